"""From the peaks of the bands to findings: one for each change, at its own scale."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import takewhile

import numpy as np

from ..geometry import Image
from ..runtime import Run
from .bands import Bands, Core, Peak
from .scales import Scales, scales_of
from .significance import Ball, Tests

_BLENDED = 0.75  # of a peak's strength, which one ball keeps over a factor of 3 in size
_BLENDED_BANDS = 4  # a factor of 4
_FAINTEST_BAND = 0.25  # of a finding's strength, for its sparse field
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
    radii: list[float]
    """Those of the bands through which it persists."""
    probability: float | None = None
    """The paper's."""

    @property
    def ball(self) -> Ball:
        return self.peak.cell, self.radius

    def holds(self, other: "Spot") -> bool:
        """Whether another is a smaller part of this change."""
        is_finer = other.peak.band < self.peak.band
        same_way = other.peak.sign == self.peak.sign
        return is_finer and same_way and self.core.holds(other.peak.cell)


def find_spots(
    divergence: Image, region: np.ndarray, tests: Tests, run: Run
) -> tuple[list[Spot], Scales]:
    """The field says where and how much; the tests say how surely."""
    bands = Bands(divergence.data, region, [test.radius for test in tests.by_band], run)
    nodes = _significant_peaks(bands, tests)
    spots: list[Spot] = []
    seeds: dict[Peak, None] = {}
    for peak in _strongest(nodes, bands, tests):
        known = [spot.ball for spot in spots]
        around = 0.0
        for part in _nested(peak, nodes, bands) or [peak]:
            radius = bands.radius(part)
            alone = tests.surest((part.cell, bands.radii[part.band]), part.sign)
            z = alone * tests.own_share((part.cell, radius), known)
            if z >= tests.threshold:
                seeds |= dict.fromkeys(_visible(part, bands))
                line = _followed(part, bands, nodes.__contains__)
                radii = [bands.radii[node.band] for node in line]
                core = bands.core(part, alone, around)
                spots.append(Spot(part, radius, core, z, radii))
                around = bands.height(part)
    return spots, scales_of(bands.all(), seeds, divergence.grid)


def _followed(peak: Peak, bands: Bands, holds: Callable[[Peak], bool]) -> list[Peak]:
    """The unbroken run of bands in which a peak stays in place and passes a test."""
    line, reach = bands.line(peak), bands.radii[peak.band]

    def goes_on(node: Peak) -> bool:
        return math.dist(node.cell, peak.cell) <= reach and holds(node)

    finer = takewhile(goes_on, reversed(line[: peak.band]))
    return [*list(finer)[::-1], peak, *takewhile(goes_on, line[peak.band + 1 :])]


def _visible(peak: Peak, bands: Bands) -> list[Peak]:
    least = _FAINTEST_BAND * bands.strength(peak)
    return _followed(peak, bands, lambda node: bands.strength(node) > least)


def _significant_peaks(bands: Bands, tests: Tests) -> list[Peak]:
    threshold = tests.threshold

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
    line, top = bands.line(peak), bands.strength(peak)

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


def _strongest(nodes: list[Peak], bands: Bands, tests: Tests) -> list[Peak]:
    """One peak for each change, the strongest first."""
    kept: list[Peak] = []
    for node in bands.unrivalled(nodes):
        # An even change has many peaks, with no real dip between them.
        _, error = tests.by_band[node.band].best_near(node.cell, node.sign)
        level = max(0.5, 1 - tests.threshold * error / bands.height(node))
        rivals = [other for other in kept if other.sign == node.sign]
        plateau = bands.plateau(node, level) if rivals else None
        if not (plateau and any(plateau.holds(other.cell) for other in rivals)):
            kept.append(node)
    return kept
