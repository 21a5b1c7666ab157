"""Volume change between two scans: in all, by label, and as findings."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from ..errors import InputError
from ..fields import (
    Order,
    displacement,
    divergence,
    jacobian,
    map_image,
    map_points,
    resample,
    single,
)
from ..geometry import Box, Grid, Image, Mapping, Quality
from ..registration import Fit, Scan
from ..runtime import Run
from .bands import radii
from .findings import Spot, find_spots
from .helmholtz import pressure
from .significance import Tests
from .tracking import Tracking, track

_LEAST_RATIO = 1e-3  # so that a folded voxel has a logarithm
_DOUBTFUL_AGREEMENT = 0.6


@dataclass(frozen=True)
class Amount:
    """The change of a part of the baseline. Positive is larger at follow-up."""

    volume_mm3: float
    change_mm3: float | None
    change_percent: float | None

    @classmethod
    def of(cls, voxels: float, grown: float, grid: Grid) -> "Amount":
        """From a count of voxels, and the sum of their volume ratios less one."""
        if voxels == 0:
            return cls(0.0, None, None)
        size = grid.voxel_mm3
        return cls(
            float(voxels * size), float(grown * size), float(100 * grown / voxels)
        )


@dataclass(frozen=True)
class Finding:
    id: int
    kind: Literal["expansion", "contraction"]
    center_mm: list[float]
    radius_mm: float
    amount: Amount
    p_value: float
    parent: int | None


@dataclass(frozen=True, eq=False)
class Change:
    fit: Fit
    quality: Quality
    log_jacobian: Image
    measured: Image
    """Where both scans see the object, on the baseline's grid."""
    total: Amount
    total_covers: Literal["mask", "labels", "foreground"]
    findings: list[Finding]
    finding_ids: Image
    regions: dict[int, tuple[Amount, float]]
    """Each label's change, and the share of the label that could be measured."""

    def pressure(self, run: Run) -> Image:
        """The pressure of the measured change, on the velocity's grid."""
        velocity = self.fit.mapping.velocity
        assert velocity is not None
        inside = _halfway(self.measured, self.fit.mapping, velocity.grid, run)
        return pressure(Image(divergence(velocity).data * inside, velocity.grid), run)


def measure(
    baseline: Scan,
    followup: Scan,
    grid: Grid,
    run: Run,
    *,
    labels: Image | None = None,
    mask: Image | None = None,
    exclude: Image | None = None,
) -> Change:
    """Measure on the baseline's ``grid``, where the labels and the masks lie too."""
    tracking = track(baseline, followup, run)
    mapping, halfway = tracking.fit.mapping, tracking.fit.mapping.to_halfway()
    with run.stage("Measuring"):
        box = grid.box_of(tracking.cells.corners)
        near = grid.cropped(box)
        ratios = jacobian(displacement(mapping, near, run), run).data
        seen = map_image(halfway, tracking.seen, near, run).data > 0.5
        shared = map_image(halfway, tracking.tissue, near, run).data
        tissue = shared > 0.5
        covers: Literal["mask", "labels", "foreground"] = "foreground"
        wanted = tissue
        if mask is not None or labels is not None:
            covers, part = ("labels", labels) if mask is None else ("mask", mask)
            assert part is not None
            wanted = part.data[box] != 0
        if exclude is not None:
            seen &= exclude.data[box] == 0
        if not (counted := wanted & seen).any():
            raise InputError(
                f"The two scans share no part of the {covers}, so there is nothing to "
                "measure. Check that the masks and labels belong to the baseline."
            )
        # Whole voxels would make the total depend on which scan is the baseline.
        shares = shared * seen if covers == "foreground" else counted
        gain = np.sum((ratios - 1) * shares, dtype=np.float64)
        total = Amount.of(shares.sum(dtype=np.float64), gain, grid)
        measured = seen & (tissue | wanted)
        if labels is not None:
            measured |= seen & (labels.data[box] != 0)
        grown = np.where(measured, ratios - 1, 0)
        log_ratios = np.log(np.maximum(grown + 1, _LEAST_RATIO))
    with run.stage("Testing"):
        searched = counted if mask is not None else measured
        # Change next to the searched part must be seen whole, or its rim would peak.
        known = Image(measured | tissue, near)
        spots, tests = _search(
            tracking, known, Image(searched, near), baseline.length, run
        )
        findings, ids = _findings(
            spots, tests, tracking, Image(searched, near), grown, run
        )
    log_jacobian = _placed(log_ratios, box, grid)
    if exclude is not None:
        log_jacobian.data[exclude.data != 0] = np.nan
    asked = None if covers == "foreground" else part
    return Change(
        tracking.fit,
        _quality(tracking.fit, ratios[counted], asked, exclude),
        log_jacobian,
        _placed(measured, box, grid),
        total,
        covers,
        findings,
        _placed(ids, box, grid),
        {} if labels is None else _regions(labels, box, seen, grown),
    )


def _placed(values: np.ndarray, box: Box, grid: Grid) -> Image:
    whole = np.zeros(grid.shape, values.dtype, order="F")
    whole[box] = values
    return Image(whole, grid)


def _halfway(part: Image, mapping: Mapping, grid: Grid, run: Run) -> np.ndarray:
    """Bring a part of the baseline onto a grid of the halfway space."""
    brought = map_image(mapping.to_halfway().inverse(), part, grid, run)
    return np.ascontiguousarray(brought.data > 0.5)


def _search(
    tracking: Tracking, known: Image, searched: Image, length: float, run: Run
) -> tuple[list[Spot], Tests]:
    cells, mapping = tracking.cells, tracking.fit.mapping
    region = _halfway(searched, mapping, cells, run)
    rate = divergence(tracking.velocity).data * _halfway(known, mapping, cells, run)
    width = cells.spacing[0]
    voxel, sizes = tracking.voxel / width, radii(length / width)
    tests = Tests(tracking.evidence, region, sizes, voxel, run)
    return find_spots(rate, region, tests, run), tests


def _findings(
    spots: list[Spot],
    tests: Tests,
    tracking: Tracking,
    searched: Image,
    grown: np.ndarray,
    run: Run,
) -> tuple[list[Finding], np.ndarray]:
    """Measure each spot on the baseline's voxels, and paint its id there."""
    halfway, cells = tracking.fit.mapping.to_halfway(), tracking.cells
    voxels, amounts = {}, {}
    for spot in spots:
        box, inside = _voxels_of(spot, halfway, cells, searched, run)
        gain = grown[box][inside].sum(dtype=np.float64)
        if gain * spot.peak.sign > 0:
            voxels[spot] = box, inside
            amounts[spot] = Amount.of(inside.sum(), gain, searched.grid)
    ordered = sorted(amounts, key=lambda spot: -abs(amounts[spot].change_mm3 or 0))
    numbers = {spot: number for number, spot in enumerate(ordered, start=1)}
    ids, findings = np.zeros(grown.shape, np.uint16, order="F"), []
    for spot in sorted(ordered, key=lambda spot: -amounts[spot].volume_mm3):
        box, inside = voxels[spot]
        ids[box][inside] = numbers[spot]  # the small over the large
    for spot in ordered:
        parents = [other for other in ordered if other.holds(spot)]
        parent = min(parents, key=lambda other: other.radius, default=None)
        centre = map_points(halfway.inverse(), cells.to_world([spot.peak.cell]), run)
        findings.append(
            Finding(
                numbers[spot],
                "expansion" if spot.peak.sign > 0 else "contraction",
                centre[0].tolist(),
                float(spot.radius * cells.spacing[0]),
                amounts[spot],
                tests.p_value(spot.z),
                None if parent is None else numbers[parent],
            )
        )
    return findings, ids


def _voxels_of(
    spot: Spot, halfway: Mapping, cells: Grid, searched: Image, run: Run
) -> tuple[Box, np.ndarray]:
    around = tuple(slice(side.start - 1, side.stop + 1) for side in spot.core.box)
    core = Image(single(np.pad(spot.core.cells, 1)), cells.cropped(around))
    places = map_points(
        halfway.inverse(), core.grid.to_world(np.argwhere(core.data)), run
    )
    reach = cells.spacing[0] * np.concatenate([np.eye(3), -np.eye(3)])
    box = searched.grid.box_of((places[:, None] + reach).reshape(-1, 3))
    inside = map_image(halfway, core, searched.grid.cropped(box), run).data > 0.5
    return box, inside & searched.data[box]


def _regions(
    labels: Image, box: Box, seen: np.ndarray, grown: np.ndarray
) -> dict[int, tuple[Amount, float]]:
    values, sizes = np.unique(labels.data[labels.data != 0], return_counts=True)
    inside = seen & (labels.data[box] != 0)
    which = np.searchsorted(values, labels.data[box][inside])
    counts = np.bincount(which, minlength=len(values))
    gains = np.bincount(which, grown[inside], minlength=len(values))
    return {
        int(value): (Amount.of(count, gain, labels.grid), float(count / size))
        for value, count, gain, size in zip(values, counts, gains, sizes, strict=True)
    }


def _quality(
    fit: Fit, ratios: np.ndarray, asked: Image | None, exclude: Image | None
) -> Quality:
    doubts = []
    if fit.quality.verdict == "ok" and fit.agreement < _DOUBTFUL_AGREEMENT:
        doubts.append(f"Only {fit.agreement:.0%} of the two scans' detail matches.")
    if folded := np.count_nonzero(ratios <= 0):
        doubts.append(f"The map folds over in {folded} of the measured voxels.")
    if asked is not None:
        wanted = asked.data != 0
        if exclude is not None:
            wanted &= exclude.data == 0
        if (share := ratios.size / np.count_nonzero(wanted)) < 0.9:
            doubts.append(
                f"Only {share:.0%} of the mask or labels lies in both scans, and the "
                "total covers that part alone."
            )
    return fit.quality + Quality(tuple(doubts))


def on_grid(labels: Image, grid: Grid, run: Run) -> Image:
    """Place a label map or a mask by its header. Missing values become zero."""
    data = np.nan_to_num(labels.data) if labels.data.dtype.kind == "f" else labels.data
    same_place = np.abs(
        grid.to_index(labels.grid.corners) - grid.to_index(grid.corners)
    )
    if labels.grid.shape == grid.shape and same_place.max() < 0.01:
        return Image(data, grid)
    placed = resample(
        Image(data, labels.grid), grid, run, order=Order.NEAREST, outside=0
    )
    return Image(placed.data.astype(data.dtype), grid)
