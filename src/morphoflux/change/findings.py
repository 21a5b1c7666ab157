"""From the peaks of the bands to findings: one for each change, at its own scale."""

from dataclasses import dataclass

import numpy as np

from ..runtime import Run
from .bands import Bands, Cell, Core, Peak
from .significance import Tests

ALPHA = 0.05
_BLENDED = 0.75  # of a peak's strength, which one ball keeps over a factor of 3 in size
_BLENDED_BANDS = 4  # a factor of 4
_SAME_SCALE = 2  # bands; radii within a factor of two
_LEAST_LOG_CHANGE = 0.002  # below this lie the errors of interpolation
_LEAST_AGREEMENT = 0.3  # of the tested change, which the field must show too


@dataclass(frozen=True, eq=False)
class Spot:
    """A finding, in the cells of the halfway space."""

    peak: Peak
    radius: float
    core: Core
    z: float
    """How surely the scans show it, beyond what stronger findings explain."""

    @property
    def ball(self) -> tuple[Cell, float]:
        return self.peak.cell, self.radius

    def holds(self, other: "Spot") -> bool:
        """Whether another is a smaller part of this change."""
        is_finer = other.peak.band < self.peak.band
        same_way = other.peak.sign == self.peak.sign
        return is_finer and same_way and self.core.holds(other.peak.cell)


def find_spots(
    divergence: np.ndarray, region: np.ndarray, tests: Tests, run: Run
) -> list[Spot]:
    """The field says where and how much; the images say how surely."""
    threshold, radii = tests.threshold(ALPHA), [test.radius for test in tests.by_band]
    if all(np.abs(test.z).max() < threshold for test in tests.by_band):
        return []
    bands = Bands(divergence, region, radii, run)
    nodes = _significant_peaks(bands, tests, threshold)
    spots: list[Spot] = []
    for peak in _strongest(nodes, bands, tests, threshold):
        known = [spot.ball for spot in spots]
        around = 0.0
        for part in _nested(peak, nodes, bands) or [peak]:
            radius, alone = bands.radius(part), _surest(part, tests)
            # A strong change pushes tissue far around it, which may look like change.
            z = alone * tests.own_share((part.cell, radius), known)
            if z >= threshold:
                spots.append(Spot(part, radius, bands.core(part, alone, around), z))
                around = bands.height(part)
    return spots


def _surest(peak: Peak, tests: Tests) -> float:
    alike = tests.by_band[max(peak.band - 1, 0) : peak.band + 2]
    return max(test.best_near(peak.cell, peak.sign)[0] for test in alike)


def _significant_peaks(bands: Bands, tests: Tests, threshold: float) -> list[Peak]:
    def is_significant(peak: Peak) -> bool:
        if bands.height(peak) < _LEAST_LOG_CHANGE:
            return False
        z, error = tests.by_band[peak.band].best_near(peak.cell, peak.sign)
        return z >= threshold and bands.height(peak) > _LEAST_AGREEMENT * z * error

    return [
        peak
        for band, test in enumerate(tests.by_band)
        if np.abs(test.z).max() >= threshold
        for peak in bands.peaks(band)
        if is_significant(peak)
    ]


def _nested(peak: Peak, nodes: list[Peak], bands: Bands) -> list[Peak]:
    """A small strong change and a large weak one, if they blend into this peak.

    One change fades fast in wider bands. Two stay strong over many.
    """
    line = [bands.climb(peak, peak.band)]
    for band in range(peak.band + 1, len(bands.radii)):
        line.append(bands.climb(line[-1], band))
    for band in reversed(range(peak.band)):
        line.insert(0, bands.climb(line[0], band))
    top = bands.strength(peak)

    def end(step: int) -> Peak:
        last, band = peak, peak.band + step
        while (
            0 <= band < len(line)
            and _BLENDED * top <= bands.strength(line[band]) <= top
        ):
            last, band = line[band] if line[band] in nodes else last, band + step
        return last

    large, small = end(1), end(-1)
    return [large, small] if large.band - small.band >= _BLENDED_BANDS else []


def _strongest(
    nodes: list[Peak], bands: Bands, tests: Tests, threshold: float
) -> list[Peak]:
    """The peaks that no linked peak of a like scale outdoes, the strongest first."""
    significant, struck = set(nodes), set()
    for node in nodes:
        above = node
        for band in range(node.band + 1, len(bands.radii))[:_SAME_SCALE]:
            above = bands.climb(above, band)
            if above in significant:
                struck.add(min(node, above, key=bands.strength))
    kept: list[Peak] = []
    for node in sorted(nodes, key=bands.strength, reverse=True):
        if node in struck:
            continue
        # An even change has many peaks, with no real dip between them.
        _, error = tests.by_band[node.band].best_near(node.cell, node.sign)
        level = max(0.5, 1 - threshold * error / bands.height(node))
        rivals = [other for other in kept if other.sign == node.sign]
        plateau = bands.plateau(node, level) if rivals else None
        if not (plateau and any(plateau.holds(other.cell) for other in rivals)):
            kept.append(node)
    return kept
