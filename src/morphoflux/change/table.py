"""The table of findings: each spot measured on the baseline's voxels."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from ..fields import map_image, map_points, single
from ..geometry import Box, Grid, Image, Mapping
from ..runtime import Run
from .findings import Spot
from .noise import Noise
from .regions import Amount, Region
from .significance import Tests


@dataclass(frozen=True, eq=False)
class Finding:
    id: int
    kind: Literal["expansion", "contraction"]
    center_mm: list[float]
    radius_mm: float
    amount: Amount
    p_value: float
    parent: int | None
    radii_mm: list[float]
    """Those of the bands through which it persists."""
    probability: float | None
    region: Region = field(repr=False)


def measure_spots(
    spots: list[Spot],
    tests: Tests,
    halfway: Mapping,
    cells: Grid,
    searched: np.ndarray,
    gains: Image,
    noise: Noise,
    run: Run,
) -> list[Finding]:
    """The largest change comes first."""
    regions, amounts, width = {}, {}, float(cells.spacing[0])
    for spot in spots:
        box, inside = _voxels_of(spot, halfway, cells, gains.grid, run)
        shares = Image(inside & searched[box], gains.grid.cropped(box))
        missed = 0.1 + 2 / max(spot.z, 4)  # a faint finding is cut short
        regions[spot] = Region.of(box, shares, noise, run, missed)
        amount = regions[spot].amount(gains)
        if (amount.change_mm3 or 0) * spot.peak.sign > 0:
            amounts[spot] = amount
    ordered = sorted(amounts, key=lambda spot: -abs(amounts[spot].change_mm3 or 0))
    numbers = {spot: number for number, spot in enumerate(ordered, start=1)}
    peaks = np.reshape([spot.peak.cell for spot in ordered], (-1, 3))
    centres = map_points(halfway.inverse(), cells.to_world(peaks), run)
    finest_first = sorted(ordered, key=lambda spot: spot.radius)
    return [
        Finding(
            numbers[spot],
            "expansion" if spot.peak.sign > 0 else "contraction",
            centre.tolist(),
            spot.radius * width,
            amounts[spot],
            tests.p_value(spot.z),
            next((numbers[other] for other in finest_first if other.holds(spot)), None),
            [radius * width for radius in spot.radii],
            spot.probability,
            regions[spot],
        )
        for spot, centre in zip(ordered, centres, strict=True)
    ]


def _voxels_of(
    spot: Spot, halfway: Mapping, cells: Grid, grid: Grid, run: Run
) -> tuple[Box, np.ndarray]:
    whole = Image(spot.core.cells, cells.cropped(spot.core.box))
    tight = whole.cropped(whole.box())
    around = tuple(slice(-1, size + 1) for size in tight.grid.shape)
    core = Image(single(np.pad(tight.data, 1)), tight.grid.cropped(around))
    places = core.grid.to_world(np.argwhere(core.data))
    places = map_points(halfway.inverse(), places[:: 1 + len(places) // 5000], run)
    reach = 2 * cells.spacing[0] * np.concatenate([np.eye(3), -np.eye(3)])
    box = grid.box_of((places[:, None] + reach).reshape(-1, 3))
    return box, map_image(halfway, core, grid.cropped(box), run).data > 0.5


def painted(findings: list[Finding], shape: tuple[int, ...]) -> np.ndarray:
    """Each finding's id on its region, the small over the large."""
    ids = np.zeros(shape, np.uint16, order="F")
    for finding in sorted(findings, key=lambda finding: -finding.amount.volume_mm3):
        ids[finding.region.box][finding.region.shares] = finding.id
    return ids
