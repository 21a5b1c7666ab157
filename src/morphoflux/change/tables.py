"""The change in findings and in labels, summed over the baseline's voxels."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from ..fields import map_image, map_points, single
from ..geometry import Box, Grid, Image, Mapping
from ..runtime import Run
from .findings import Spot
from .significance import Tests
from .tracking import Tracking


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


@dataclass(frozen=True, eq=False)
class Finding:
    id: int
    kind: Literal["expansion", "contraction"]
    center_mm: list[float]
    radius_mm: float
    amount: Amount
    p_value: float
    parent: int | None
    voxels: np.ndarray = field(repr=False)
    """Its region, as flat indices into the baseline's grid."""


def measure_spots(
    spots: list[Spot],
    tests: Tests,
    tracking: Tracking,
    searched: Image,
    grown: np.ndarray,
    grid: Grid,
    run: Run,
) -> tuple[list[Finding], np.ndarray]:
    """Measure each spot in a box of the baseline's grid, and paint its id there."""
    corner = np.rint(grid.to_index(searched.grid.corners[0])).astype(int)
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
        box, inside = voxels[spot]
        indices = np.argwhere(inside) + corner + [side.start for side in box]
        findings.append(
            Finding(
                numbers[spot],
                "expansion" if spot.peak.sign > 0 else "contraction",
                centre[0].tolist(),
                float(spot.radius * cells.spacing[0]),
                amounts[spot],
                tests.p_value(spot.z),
                None if parent is None else numbers[parent],
                np.ravel_multi_index(tuple(indices.T), grid.shape),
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


def measure_labels(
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
