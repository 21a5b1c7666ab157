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
        box = _box_of(tracking.cells.corners, grid)
        near = grid.cropped(box)
        ratios = jacobian(displacement(mapping, near, run), run).data
        seen, tissue = (
            map_image(halfway, image, near, run).data > 0.5
            for image in (tracking.seen, tracking.tissue)
        )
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
        measured = seen & (tissue | wanted)
        if labels is not None:
            measured |= seen & (labels.data[box] != 0)
        grown = np.where(measured, ratios - 1, 0)
        log_ratios = np.log(np.maximum(grown + 1, _LEAST_RATIO))
    with run.stage("Testing"):
        searched = counted if mask is not None else measured
        spots, tests = _search(tracking, Image(searched, near), baseline.length, run)
        findings, ids = _findings(
            spots, tests, tracking, Image(searched, near), grown, run
        )
    asked = None if covers == "foreground" else part
    return Change(
        tracking.fit,
        _quality(tracking.fit, ratios[counted], asked, exclude),
        _placed(log_ratios, box, grid),
        _placed(measured, box, grid),
        Amount.of(counted.sum(), grown[counted].sum(dtype=np.float64), grid),
        covers,
        findings,
        _placed(ids, box, grid),
        {} if labels is None else _regions(labels, box, seen, grown),
    )


def _box_of(points: np.ndarray, grid: Grid) -> Box:
    indices = grid.to_index(points)
    low = np.clip(np.floor(indices.min(axis=0)), 0, np.array(grid.shape) - 1)
    high = np.clip(np.ceil(indices.max(axis=0)) + 1, low + 1, grid.shape)
    return tuple(slice(int(a), int(b)) for a, b in zip(low, high, strict=True))


def _placed(values: np.ndarray, box: Box, grid: Grid) -> Image:
    whole = np.zeros(grid.shape, values.dtype, order="F")
    whole[box] = values
    return Image(whole, grid)


def _search(
    tracking: Tracking, searched: Image, length: float, run: Run
) -> tuple[list[Spot], Tests]:
    cells, back = tracking.cells, tracking.fit.mapping.to_halfway().inverse()
    region = np.ascontiguousarray(map_image(back, searched, cells, run).data > 0.5)
    width = cells.spacing[0]
    voxel, sizes = tracking.voxel / width, radii(length / width)
    tests = Tests(tracking.evidence, region, sizes, voxel, run)
    return find_spots(divergence(tracking.velocity).data, region, tests, run), tests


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
                parent and numbers[parent],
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
    box = _box_of((places[:, None] + reach).reshape(-1, 3), searched.grid)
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
