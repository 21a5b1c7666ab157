"""The scale space of the pressure.

The Gaussian is the heat kernel, so the difference of two smoothed pressures is a
smoothed divergence, and the bands need no Poisson solve. A band's value is the local
mean of the log volume change.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..fields import smooth
from ..geometry import Box
from ..runtime import Run

RADIUS_PER_WIDTH = 2.14
"""A ball stands out most in the band whose Gaussian is this much narrower."""
SMALLEST_RADIUS = 2.125  # cells
BAND_RATIO = np.sqrt(2)
_SAME_SCALE = 2  # bands; radii within a factor of two
_CORE_LEVEL = 0.25  # of the peak
_ABOVE_NOISE = 3.0  # standard errors

Cell = tuple[int, ...]


def radii(length: float) -> list[float]:
    """The radii, in cells, of the balls that are sought in an object this long."""
    steps = np.log(max(length / 2 / SMALLEST_RADIUS, 1)) / np.log(BAND_RATIO)
    return [SMALLEST_RADIUS * BAND_RATIO**step for step in range(round(steps) + 1)]


@dataclass(frozen=True, eq=False)
class Band:
    """One band of the pressure. Lengths are in cells."""

    radius: float
    pressure: np.ndarray
    level: np.ndarray
    """The local mean of the log volume change."""


@dataclass(frozen=True)
class Peak:
    band: int
    sign: int
    cell: Cell


@dataclass(frozen=True, eq=False)
class Core:
    """The cells around a peak on which a finding is measured."""

    box: Box
    cells: np.ndarray

    def holds(self, cell: Cell) -> bool:
        at = _within(self.box, cell)
        inside = all(
            0 <= n < size for n, size in zip(at, self.cells.shape, strict=True)
        )
        return inside and bool(self.cells[at])


def _within(box: Box, cell: Cell) -> Cell:
    return tuple(index - side.start for index, side in zip(cell, box, strict=True))


def box_around(cell: Cell, reach: float, shape: tuple[int, ...]) -> Box:
    steps = int(np.ceil(reach))
    return tuple(
        slice(max(index - steps, 0), min(index + steps + 1, size))
        for index, size in zip(cell, shape, strict=True)
    )


def local_maxima(values: np.ndarray) -> np.ndarray:
    highest = values.copy()
    for axis in range(3):
        view = np.moveaxis(highest, axis, 0)
        pairs = np.maximum(view[1:], view[:-1])
        view[1:] = pairs
        np.maximum(view[:-1], pairs, out=view[:-1])
    return (values == highest) & (values > 0)


class Bands:
    """A divergence at every scale, searched within a region."""

    def __init__(
        self, divergence: np.ndarray, region: np.ndarray, radii: list[float], run: Run
    ) -> None:
        self.radii, self._region = radii, region
        self._bands, width = [], 0.0
        for radius in radii:
            width, before = radius / RADIUS_PER_WIDTH, width
            divergence = smooth(divergence, np.sqrt(width**2 - before**2), run)
            self._bands.append(divergence)

    def all(self) -> Iterator[Band]:
        """Each band spans a doubling of the variance; the first starts from none."""
        for radius, level in zip(self.radii, self._bands, strict=True):
            share = (math.sqrt(2) if radius == self.radii[0] else math.log(2)) / 2
            variance = float(radius / RADIUS_PER_WIDTH) ** 2
            yield Band(radius, -share * variance * level, level)

    def peaks(self, band: int) -> Iterator[Peak]:
        for sign in (1, -1):
            tops = local_maxima(sign * self._bands[band]) & self._region
            for cell in np.argwhere(tops).tolist():
                yield Peak(band, sign, tuple(cell))

    def height(self, peak: Peak) -> float:
        return peak.sign * float(self._bands[peak.band][peak.cell])

    def strength(self, peak: Peak) -> float:
        """The band's pressure, by which peaks of different scales compare."""
        return self.radii[peak.band] * self.height(peak)

    def climb(self, peak: Peak, band: int) -> Peak:
        """The peak of a band that lies uphill of a place."""
        values, cell = self._bands[band], peak.cell
        while True:
            box = box_around(cell, 1, values.shape)
            near = peak.sign * values[box]
            if near.max() <= peak.sign * values[cell]:
                return Peak(band, peak.sign, cell)
            best = np.unravel_index(near.argmax(), near.shape)
            cell = tuple(s.start + int(n) for s, n in zip(box, best, strict=True))

    def line(self, peak: Peak) -> list[Peak]:
        """A peak followed through every band."""
        line = [self.climb(peak, peak.band)]
        for band in range(peak.band + 1, len(self.radii)):
            line.append(self.climb(line[-1], band))
        for band in reversed(range(peak.band)):
            line.insert(0, self.climb(line[0], band))
        return line

    def unrivalled(self, nodes: list[Peak]) -> list[Peak]:
        """Those that no linked one of a like scale outdoes, the strongest first."""
        given, struck = set(nodes), set()
        for node in nodes:
            above = node
            for band in range(node.band + 1, len(self.radii))[:_SAME_SCALE]:
                above = self.climb(above, band)
                if above in given:
                    struck.add(min(node, above, key=self.strength))
        kept = (node for node in nodes if node not in struck)
        return sorted(kept, key=self.strength, reverse=True)

    def radius(self, peak: Peak) -> float:
        """The radius at which a peak is strongest, between its neighbouring bands."""
        if not 0 < peak.band < len(self.radii) - 1:
            return self.radii[peak.band]
        below, here, above = (
            self.strength(self.climb(peak, peak.band + step)) for step in (-1, 0, 1)
        )
        bend = max(2 * here - below - above, 1e-9)
        shift = np.clip((above - below) / (2 * bend), -0.5, 0.5)
        return float(self.radii[peak.band] * BAND_RATIO**shift)

    def plateau(self, peak: Peak, level: float) -> Core:
        """All that is joined to a peak without falling below a share of its height."""
        from scipy.ndimage import label

        values = peak.sign * self._bands[peak.band]
        box = box_around(peak.cell, 8 * self.radii[peak.band], values.shape)
        parts, _ = label(values[box] > level * self.height(peak))
        return Core(box, parts == parts[_within(box, peak.cell)])

    def core(self, peak: Peak, z: float = np.inf, around: float = 0.0) -> Core:
        """The peak's own basin, down to a quarter of its height above ``around``.

        With a low ``z`` it stops higher, or its edge would follow the noise and
        inflate the volume.
        """
        from skimage.segmentation import watershed

        box = box_around(peak.cell, 3 * self.radii[peak.band], self._region.shape)
        values = peak.sign * self._bands[peak.band][box] - around
        at = _within(box, peak.cell)
        high = values > max(_CORE_LEVEL, _ABOVE_NOISE / z) * values[at]
        markers = (local_maxima(values) & high).astype(np.int32)
        markers[at] = 2
        return Core(box, watershed(-values, markers, mask=high) == 2)
