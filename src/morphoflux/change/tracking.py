"""Following the tissue from the baseline to the follow-up."""

from dataclasses import dataclass, replace

import numpy as np

from ..errors import InputError
from ..fields import divergence, doubled, from_cells, resample, single, smooth
from ..fields.membrane import Membrane
from ..geometry import Grid, Image, Mapping, Quality, VectorField
from ..registration import Fit, Recipe, Scan, align
from ..registration.background import foreground
from ..registration.deformable import (
    Level,
    Meeting,
    faded,
    finest_grid,
    fit_velocity,
    levels_on,
)
from ..registration.halfway import Pair
from ..registration.mirror import fits_better_mirrored
from ..runtime import Run
from .cut_edge import without_cut_edge
from .evidence import Evidence, gather, refined

RECIPE = Recipe(
    linear="rigid",  # so that all volume change is in the velocity
    coarsest=20,
    iterations=(4, 25, 50),
    window=0.8,
    force_smoothing=2.0,
    velocity_smoothing=0.35,
    first_step=0.15,
    last_step=0.01,
    weak_force=0.1,
)
_REFINEMENTS = 3
_UPSAMPLED = 1.5
_FEWEST_VOXELS = 64  # along the object
_SUPPLE, _STIFF = 8.0, 30.0
_LARGE_MOTION = 0.5  # cells
_DOUBTFUL_AGREEMENT, _SURE_AGREEMENT, _UNMIRRORED_AGREEMENT = 0.6, 0.75, 0.8
_ODD_TURN = 60  # degrees
_SHARPNESS = 1.2  # squared bends over squared slopes, in a scan as it was acquired


@dataclass(frozen=True, eq=False)
class Tracking:
    """A map, and what the analysis needs of it, on the cells of the halfway space."""

    mapping: Mapping
    quality: Quality
    velocity: VectorField
    """What outlines findings. The map's own loses less change, but its peaks follow
    the noise."""
    seen: Image
    """How far each cell lies in both fields of view, from 0 to 1."""
    tissue: Image
    """The foreground that both scans share."""
    voxel: float
    """The resolution of the coarser scan along its coarsest axis, in mm."""
    fit: Fit | None = None
    evidence: Evidence | None = None
    unchanged: np.ndarray | None = None
    """With a rescan, a divergence that is all noise, and as noisy as the map's."""

    @property
    def cells(self) -> Grid:
        return self.velocity.grid


@dataclass(frozen=True, eq=False)
class _Motion:
    """One pair's arrays, in cells."""

    velocity: np.ndarray
    steady: np.ndarray
    evidence: Evidence
    seen: np.ndarray
    tissue: np.ndarray
    agreement: float

    def pooled(self, other: "_Motion") -> "_Motion":
        """Two pairs that share a scan. Their mean has 3/4 of the variance."""
        ours, theirs = self.evidence, other.evidence
        return _Motion(
            (self.velocity + other.velocity) / 2,
            (self.steady + other.steady) / 2,
            Evidence(
                (ours.pull + theirs.pull) * (2 / 3),
                (ours.information + theirs.information) * (2 / 3),
                (ours.weight + theirs.weight) / 2,
            ),
            np.minimum(self.seen, other.seen),
            self.tissue,
            min(self.agreement, other.agreement),
        )


def track(baseline: Scan, followup: Scan, rescan: Scan | None, run: Run) -> Tracking:
    """Fit a symmetric map, then refine it to a small fraction of a voxel."""
    scans = [without_cut_edge(scan, run) for scan in (baseline, followup)]
    pair, spacing = _aligned(scans[0], scans[1], run)
    details = np.array([_resolution(scan.image) for scan in scans])
    if details.min() > _UPSAMPLED * spacing:  # finer voxels would only fit the noise
        spacing = max(spacing, min(details.min(), pair.length / _FEWEST_VOXELS))
    grid, count = finest_grid(pair, spacing, RECIPE)
    cells, motion = grid.binned(2), _follow(pair, grid, count, run)
    unchanged = None
    if rescan is not None:
        again, _ = _aligned(without_cut_edge(rescan, run), scans[1], run)
        to_followup = pair.mapping.to_moving
        placed = Mapping(np.linalg.inv(again.mapping.linear) @ to_followup, to_followup)
        again = again.placed(placed)
        if (weight := baseline.weight) is not None:  # what is excluded, here too
            repeat = again.fixed
            weight = weight.moved(
                placed.to_fixed @ np.linalg.inv(pair.mapping.to_fixed)
            )
            kept = resample(weight, repeat.image.grid, run, outside=1).data
            kept *= 1 if repeat.weight is None else repeat.weight.data
            repeat = replace(repeat, weight=Image(kept, repeat.image.grid))
            again = replace(again, fixed=repeat)
        second = _follow(again, grid, count, run)
        between = from_cells(motion.velocity - second.velocity, cells)
        unchanged = divergence(between).data * 0.75**0.5
        motion = motion.pooled(second)
    mapping = replace(pair.mapping, velocity=faded(motion.velocity, cells))
    fit = Fit(mapping, motion.agreement, replace(RECIPE, spacing=spacing))
    return Tracking(
        mapping,
        fit.quality + _doubts(fit) + _mirroring(fit, pair, run),
        from_cells(motion.steady, cells),
        Image(motion.seen, cells),
        Image(motion.tissue, grid),
        float(details.max()),
        fit,
        motion.evidence,
        unchanged,
    )


def _aligned(one: Scan, other: Scan, run: Run) -> tuple[Pair, float]:
    (pair, _, present), spacing = align(one, other, RECIPE, run)
    if present == 0:
        raise InputError(
            "The two scans have no detail to align. Check that they show the same "
            "object, and that the mask lies on it."
        )
    return pair, spacing


def _follow(pair: Pair, grid: Grid, count: int, run: Run) -> _Motion:
    with run.stage("Deformable fit"):
        finest = Level.of(pair, grid, run)
        levels = levels_on(finest, count, pair.length, RECIPE, run)
        velocity, meeting = fit_velocity(levels, RECIPE, run)
    with run.stage("Refining"):
        # Judged before the refinement, which is supple enough to flatter any pair.
        matched, present = meeting.metric.texture(*meeting(velocity))
        # Evening out the shading before the fit took a share of the motion with it.
        del levels
        meeting = Meeting(finest, RECIPE, run)
        expected, cells = _large_motion(velocity, run), finest.cells
        expected += _even_stretch(velocity - expected, meeting(velocity)[2])
        start, membrane = velocity, Membrane(meeting.metric.spans, cells.shape[2], run)
        first = evidence = gather(meeting, velocity, run)
        for done in range(_REFINEMENTS):
            evidence = gather(meeting, velocity, run) if done else first
            velocity = refined(velocity, expected, evidence, membrane, _SUPPLE, run)
            run.advance((done + 1) / (_REFINEMENTS + 1))
        steady = refined(start, expected, evidence, membrane, _STIFF, run)
        views = [scan.in_view(cells, matrix, run) for scan, matrix in pair.sides]
        seen = meeting.carried(views, velocity)
        tissue = doubled(seen * meeting.region, run) > 0.5
        one, other, _ = meeting(velocity)
        for shown in run.each(
            lambda: _shown(pair.fixed, one, run),
            lambda: _shown(pair.moving, other, run),
        ):
            tissue &= shown
    return _Motion(velocity, steady, first, seen, tissue, matched / present)


def _shown(scan: Scan, warped: np.ndarray, run: Run) -> np.ndarray:
    return foreground(smooth(np.abs(warped - (scan.background or 0)), 0.5, run))


def _doubts(fit: Fit) -> Quality:
    doubts = []
    if fit.quality.verdict == "ok" and fit.agreement < _DOUBTFUL_AGREEMENT:
        doubts.append(f"Only {fit.agreement:.0%} of the two scans' detail matches.")
    turn = np.degrees(np.arccos(np.clip((np.trace(fit.mapping.linear) - 2) / 2, -1, 1)))
    if turn > _ODD_TURN and fit.agreement < _SURE_AGREEMENT:
        doubts.append(
            f"The follow-up was turned by {turn:.0f}° and matches only fairly. If the "
            "scans overlap little, that pose may be wrong."
        )
    return Quality(tuple(doubts))


def _mirroring(fit: Fit, pair: Pair, run: Run) -> Quality:
    if fit.agreement > _UNMIRRORED_AGREEMENT or not fits_better_mirrored(pair, run):
        return Quality()
    reason = (
        "One scan fits the other's mirror image better than the other itself. Check "
        "the order of its slices and its orientation, and export it again."
    )
    return Quality(failures=(reason,))


def _large_motion(velocity: np.ndarray, run: Run) -> np.ndarray:
    """The part of a first fit to build on; small motion is better found afresh."""
    power = smooth(np.einsum("ijkl,ijkl->ijk", velocity, velocity), 4, run) ** 2
    return velocity * (power / (power + _LARGE_MOTION**4))[..., None]


def _even_stretch(velocity: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """The affine part of a velocity, which goes on to a cut edge that shows nothing."""
    cells = np.argwhere(weight >= weight.max() / 2)
    cells = cells[:: 1 + len(cells) // 20_000]
    design = np.column_stack([cells, np.ones(len(cells))])
    normal = np.einsum("ni,nj->ij", design, design)
    moments = np.einsum("ni,nj->ij", design, velocity[tuple(cells.T)])
    *slopes, stretch = single(np.linalg.lstsq(normal, moments)[0])
    for index, slope in zip(np.ix_(*map(range, weight.shape)), slopes, strict=True):
        stretch = stretch + single(index)[..., None] * slope
    return stretch


def _resolution(image: Image) -> np.ndarray:
    """The finest detail along each axis: over a voxel, if the scan was upsampled."""
    middle = image.data[tuple(slice(n // 4, n - n // 4) for n in image.grid.shape)]
    sizes = image.grid.spacing.copy()
    for axis in np.flatnonzero(np.array(middle.shape) > 3):
        slopes = np.diff(middle, axis=axis)
        bends = np.sum(np.diff(slopes, axis=axis) ** 2) + 1e-12
        sizes[axis] *= np.clip(np.sqrt(_SHARPNESS * np.sum(slopes**2) / bends), 1, 3)
    return sizes
