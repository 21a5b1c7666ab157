"""The colour scales, which figures and the viewer share.

Each differs in lightness or along blue to yellow, so all kinds of eyes read it alike.
"""

import math
from dataclasses import dataclass

import numpy as np

Palette = tuple[str, ...]

RISING: Palette = ("#f4f1e8", "#fad26e", "#e67346", "#a02d6e", "#370f69")
BLUE_ORANGE: Palette = ("#144696", "#6eaad7", "#f5f5f5", "#f5a550", "#aa4105")
BLUE_RED: Palette = ("#104896", "#4696d7", "#f5f5f5", "#eb6e50", "#a50f23")
GROUPS: Palette = (
    *("#0072b2", "#e69f00", "#009e73", "#cc79a7"),
    *("#56b4e9", "#d55e00", "#b8a800", "#444444"),
)
"""Okabe and Ito's set, with a darker yellow."""
ORANGE, BLUE, LEFT_OUT, OUTLINE = "#f09a3e", "#4f97d1", "#8a8f94", "#f0e442"
EXPANDING, CONTRACTING = "#d6452f", "#2c7bc9"


def rgb(colour: str) -> np.ndarray:
    return np.frombuffer(bytes.fromhex(colour[1:]), np.uint8).astype(np.float32)


@dataclass(frozen=True)
class Scale:
    """A range of values as colours, with the words that explain it."""

    label: str
    low: float
    high: float
    palette: Palette
    ends: tuple[str, str] = ("", "")
    """What the low and the high end mean."""

    @property
    def ticks(self) -> list[float]:
        """Evenly spaced values that are as round as the ends."""

        def between(steps: int) -> list[float]:
            return np.linspace(self.low, self.high, steps + 1).tolist()

        choices = map(between, (4, 6) if self.low < 0 else (4, 5, 3))
        return min(choices, key=lambda at: max(len(f"{abs(x):.4g}") for x in at[-2:]))

    def shares(self, values: np.ndarray) -> np.ndarray:
        return np.clip((values - self.low) / (self.high - self.low), 0, 1)

    def colours(self, values: np.ndarray) -> np.ndarray:
        """RGB from 0 to 255 along a new last axis; NaN is grey."""
        stops = np.linspace(0, 255, len(self.palette))
        parts = np.transpose([rgb(colour) for colour in self.palette])
        ramp = np.column_stack([np.interp(np.arange(256), stops, c) for c in parts])
        table = np.vstack([ramp, rgb(LEFT_OUT)]).astype(np.float32)
        rows = np.nan_to_num(255 * self.shares(values) + 0.5, nan=256)
        return table[rows.astype(np.intp)]


def round_up(value: float) -> float:
    """The next round number, as the end of a scale."""
    if not value > 0:
        return 1.0
    power = 10.0 ** math.floor(math.log10(value))
    steps = (1, 1.2, 1.6, 2, 2.4, 3, 4, 5, 6, 8, 10)
    return float(f"{next(s for s in steps if s * power >= value * 0.999) * power:.2g}")


def rising(label: str, top: float) -> Scale:
    return Scale(label, 0.0, round_up(top), RISING)


def diverging(label: str, top: float, palette: Palette, ends: tuple[str, str]) -> Scale:
    return Scale(label, -round_up(top), round_up(top), palette, ends)
