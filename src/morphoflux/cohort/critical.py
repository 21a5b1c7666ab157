"""The critical regions of a group's mean change, each at its own scale.

As for one pair, the bands of the mean say where and how much. How surely is told by
how well the cases agree.
"""

from dataclasses import dataclass

import numpy as np

from ..change import ALPHA
from ..change.bands import RADIUS_PER_WIDTH, Bands, Peak, box_around, radii
from ..change.scales import Scales, scales_of
from ..fields import smooth
from ..geometry import Image
from ..runtime import Run
from .flips import FEWEST_CASES, flipped, flips_for

_FAINTEST = 0.05  # of a band's highest peak; below lie the errors of interpolation
_PLATEAU = 0.5


@dataclass(frozen=True)
class Region:
    id: int
    kind: str
    center_mm: list[float]
    radius_mm: float
    volume_mm3: float
    change_mm3: float
    change_percent: float
    p_value: float
    parent: int | None


def critical_regions(
    values: np.ndarray, mask: Image, mean: np.ndarray, length: float, run: Run
) -> tuple[list[Region], Image, Scales]:
    """``values`` (cases, places in the mask) and their ``mean`` are 100 ln(V2 / V1)."""
    grid, ids = mask.grid, np.zeros(mask.grid.shape, np.uint16)
    sizes, width = radii(length / grid.spacing[0]), float(grid.spacing[0])
    field = _placed(mean / 100, mask)
    bands = Bands(field, mask.data, sizes, run)
    p_values = {}
    if len(values) >= FEWEST_CASES:
        p_values = _significant_peaks(values, mask, bands, run)
    cores = {peak: bands.core(peak) for peak in _strongest(list(p_values), bands)}
    gains = {
        peak: float(np.expm1(field[core.box][core.cells]).sum(dtype=float))
        for peak, core in cores.items()
    }
    peaks = [peak for peak, gain in gains.items() if gain * peak.sign > 0]
    peaks.sort(key=lambda peak: -abs(gains[peak]))
    regions = []
    for number, peak in enumerate(peaks, start=1):
        around = [
            (other.band, at)
            for at, other in enumerate(peaks, start=1)
            if other.band > peak.band
            and other.sign == peak.sign
            and cores[other].holds(peak.cell)
        ]
        voxels = int(cores[peak].cells.sum())
        regions.append(
            Region(
                number,
                "expansion" if peak.sign > 0 else "contraction",
                grid.to_world(peak.cell).tolist(),
                bands.radius(peak) * width,
                voxels * grid.voxel_mm3,
                gains[peak] * grid.voxel_mm3,
                100 * gains[peak] / voxels,
                p_values[peak],
                min(around)[1] if around else None,
            )
        )
    for region in sorted(regions, key=lambda region: -region.volume_mm3):
        core = cores[peaks[region.id - 1]]
        ids[core.box][core.cells] = region.id  # the small over the large
    return regions, Image(ids * mask.data, grid), scales_of(bands.all(), p_values, grid)


def _placed(values: np.ndarray, mask: Image) -> np.ndarray:
    volume = np.zeros(mask.grid.shape, np.float32)
    volume[mask.data] = np.nan_to_num(values)
    return volume


def _significant_peaks(
    values: np.ndarray, mask: Image, bands: Bands, run: Run
) -> dict[Peak, float]:
    """The p-values are corrected for all places, bands and both signs."""
    flips, smoothed = flips_for(len(values)), np.empty_like(values)
    maxima, surest = np.zeros(len(flips.counts)), {}
    for band, radius in enumerate(bands.radii):
        for case, out in zip(values, smoothed, strict=True):
            out[:] = smooth(_placed(case, mask), radius / RADIUS_PER_WIDTH, run)[
                mask.data
            ]
        heights, highest = flipped(smoothed, flips)
        maxima, agreement = np.maximum(maxima, highest), _placed(heights, mask)
        peaks = list(bands.peaks(band))
        faintest = _FAINTEST * max(map(bands.height, peaks), default=0)
        for peak in peaks:
            if bands.height(peak) > faintest:
                near = box_around(peak.cell, radius / 2, agreement.shape)
                surest[peak] = (peak.sign * agreement[near]).max()
        run.advance((band + 1) / len(bands.radii))
    p_values = flips.p_values(maxima, np.array(list(surest.values()))).tolist()
    return {peak: p for peak, p in zip(surest, p_values, strict=True) if p <= ALPHA}


def _strongest(nodes: list[Peak], bands: Bands) -> list[Peak]:
    """Keep one peak for each change: that of the band in which it is strongest."""
    kept: list[Peak] = []
    for node in bands.unrivalled(nodes):
        plateau = bands.plateau(node, _PLATEAU)
        if not any(at.sign == node.sign and plateau.holds(at.cell) for at in kept):
            kept.append(node)
    return kept
