"""Following the tissue from the baseline to the follow-up."""

from dataclasses import dataclass, replace

import numpy as np

from ..errors import InputError
from ..fields import doubled, from_cells, single, smooth
from ..geometry import Grid, Image, VectorField
from ..registration import Fit, Recipe, Scan, align
from ..registration.background import foreground
from ..registration.deformable import faded, fit_velocity, pyramid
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
_SHARPNESS = 1.2  # squared bends over squared slopes, in a scan as it was acquired


@dataclass(frozen=True, eq=False)
class Tracking:
    """A fit, and what the analysis needs of it, on the cells of the halfway space."""

    fit: Fit
    velocity: VectorField
    """A stiffer fit, which outlines findings. The map's own loses less change, but its
    peaks follow the noise."""
    evidence: Evidence
    seen: Image
    """How far each cell lies in both fields of view, from 0 to 1."""
    tissue: Image
    """The foreground that both scans share."""
    voxel: float
    """The resolution of the coarser scan along its coarsest axis, in mm."""

    @property
    def cells(self) -> Grid:
        return self.velocity.grid


def track(baseline: Scan, followup: Scan, run: Run) -> Tracking:
    """Fit a symmetric map, then refine it to a small fraction of a voxel."""
    scans = [without_cut_edge(scan, run) for scan in (baseline, followup)]
    (pair, _, present), spacing = align(scans[0], scans[1], RECIPE, run)
    details = np.array([_resolution(scan.image) for scan in scans])
    if details.min() > _UPSAMPLED * spacing:  # finer voxels would only fit the noise
        spacing = max(spacing, min(details.min(), pair.length / _FEWEST_VOXELS))
    if present == 0:
        raise InputError(
            "The two scans have no detail to align. Check that they show the same "
            "object, and that the mask lies on it."
        )
    with run.stage("Deformable fit"):
        levels = pyramid(pair, spacing, RECIPE, run)
        velocity, meeting = fit_velocity(levels, RECIPE, run)
    with run.stage("Refining"):
        # Judged before the refinement, which is supple enough to flatter any pair.
        matched, present = meeting.metric.texture(*meeting(velocity))
        expected, cells = _large_motion(velocity, run), levels[0].cells
        expected += _even_stretch(velocity - expected, meeting(velocity)[2])
        start = velocity
        first = evidence = gather(meeting, velocity, run)
        for done in range(_REFINEMENTS):
            evidence = gather(meeting, velocity, run) if done else first
            velocity = refined(velocity, expected, evidence, _SUPPLE, run)
            run.advance((done + 1) / (_REFINEMENTS + 1))
        steady = refined(start, expected, evidence, _STIFF, run)
        mapping = replace(pair.mapping, velocity=faded(velocity, cells))
        views = [scan.in_view(cells, matrix, run) for scan, matrix in pair.sides]
        seen = meeting.carried(views, velocity)
        tissue = doubled(seen * meeting.region, run) > 0.5
        for scan, image in zip(scans, meeting(velocity), strict=False):
            tissue &= foreground(
                smooth(np.abs(image - (scan.background or 0)), 0.5, run)
            )
    return Tracking(
        Fit(mapping, matched / present, replace(RECIPE, spacing=spacing)),
        from_cells(steady, cells),
        first,
        Image(seen, cells),
        Image(tissue, levels[0].grid),
        float(details.max()),
    )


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
