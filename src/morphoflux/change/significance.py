"""Tests for a ball of change at every place and size, corrected together."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from .bands import Cell, box_around

ALPHA = 0.05
PER_MAD = 1.4826
Ball = tuple[Cell, float]


@dataclass(frozen=True, eq=False)
class BallTest:
    """The test of one radius, on cells that are ``step`` of the finest ones wide."""

    radius: float
    step: int
    z: np.ndarray
    """Standard normal where nothing changed, positive for growth, 0 if not sought."""
    error: np.ndarray
    """The standard error of a ball's log change."""
    resels: float

    def best_near(self, cell: Cell, sign: int) -> tuple[float, float]:
        """The highest z for a sign within half a radius of a cell, and its error."""
        centre = tuple(index // self.step for index in cell)
        box = box_around(centre, round(self.radius / self.step / 2), self.z.shape)
        at = np.argmax(sign * self.z[box])
        return sign * float(self.z[box].flat[at]), float(self.error[box].flat[at])


class Tests:
    response = 1.0
    """The share of a ball's log change that its test sees."""

    def __init__(self, by_band: list[BallTest]) -> None:
        self.by_band = by_band
        self.threshold = next(
            float(z) for z in np.arange(2, 10, 0.01) if self.p_value(z) <= ALPHA
        )

    @property
    def highest(self) -> float:
        return max(float(np.abs(test.z).max()) for test in self.by_band)

    def p_value(self, z: float) -> float:
        """The chance of so high a peak, of either sign, at any place and size."""
        resels = sum(test.resels for test in self.by_band)
        z = max(z, 2.0)  # the expected count of peaks holds only in the tail
        peaks = resels * (z * z - 1) * np.exp(-z * z / 2) / (2 * np.pi) ** 2
        peaks += len(self.by_band) * special.ndtr(-z)
        return float(-np.expm1(-2 * peaks))

    def nearest_band(self, radius: float) -> int:
        return int(np.argmin([abs(np.log(t.radius / radius)) for t in self.by_band]))

    def surest(self, ball: Ball, sign: int) -> float:
        """The highest z of the balls that are about this one."""
        band = self.nearest_band(ball[1])
        alike = self.by_band[max(band - 1, 0) : band + 2]
        return max(test.best_near(ball[0], sign)[0] for test in alike)

    def own_share(self, ball: Ball, others: list[Ball]) -> float:
        """The share of a ball's z that is left once others explain what they can."""
        return 1.0

    def limit(self, test: BallTest) -> np.ndarray:
        """The change in per cent at which a ball is found half of the time."""
        return 100 * np.expm1(
            np.minimum(self.threshold * test.error / self.response, 3)
        )
