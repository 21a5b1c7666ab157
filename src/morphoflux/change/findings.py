"""From the peaks of the bands to findings: one for each change, at its own scale."""

from dataclasses import dataclass

import numpy as np

from ..runtime import Run
from .bands import Bands, Cell, Core, Peak
from .significance import Tests

ALPHA = 0.05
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
    error: float
    """The standard error of its log change."""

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
    spots = _confirmed(
        _strongest_peaks(bands, tests, threshold), [], bands, tests, threshold
    )
    # A small strong change outshines a large weak one around it, so look again.
    rest = divergence.copy()
    for spot in spots:
        rest[spot.core.box][spot.core.cells] = 0
    bands = Bands(rest, region, radii, run)

    def flux(spot: Spot, of: np.ndarray) -> float:
        return abs(float(of[spot.core.box][spot.core.cells].sum()))

    peaks = _strongest_peaks(bands, tests, threshold)
    for spot in _confirmed(peaks, spots, bands, tests, threshold):
        inner = [other for other in spots if spot.holds(other)]
        is_coarser = all(o.peak.band + _SAME_SCALE <= spot.peak.band for o in inner)
        inner_flux = sum(flux(other, divergence) for other in inner)
        if inner and is_coarser and flux(spot, rest) > inner_flux:
            spots.append(spot)
    return spots


def _strongest_peaks(bands: Bands, tests: Tests, threshold: float) -> list[Peak]:
    """The significant peaks that no linked peak of a like scale outdoes."""

    def is_significant(peak: Peak) -> bool:
        if bands.height(peak) < _LEAST_LOG_CHANGE:
            return False
        z, error = tests.by_band[peak.band].best_near(peak.cell, peak.sign)
        return z >= threshold and bands.height(peak) > _LEAST_AGREEMENT * z * error

    nodes = [
        peak
        for band, test in enumerate(tests.by_band)
        if np.abs(test.z).max() >= threshold
        for peak in bands.peaks(band)
        if is_significant(peak)
    ]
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


def _confirmed(
    peaks: list[Peak], known: list[Spot], bands: Bands, tests: Tests, threshold: float
) -> list[Spot]:
    """Keep the peaks that stay significant beside those that are stronger."""
    found: list[Spot] = []
    for peak in sorted(peaks, key=bands.strength, reverse=True):
        alike = tests.by_band[max(peak.band - 1, 0) : peak.band + 2]
        z, error = max(test.best_near(peak.cell, peak.sign) for test in alike)
        radius = bands.radius(peak)
        z *= tests.own_share((peak.cell, radius), [spot.ball for spot in known + found])
        if z >= threshold:
            found.append(Spot(peak, radius, bands.core(peak), z, error))
    return found
