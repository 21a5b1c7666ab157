"""Axes for the figures that are charts."""

import math
from dataclasses import dataclass
from typing import Any

from markupsafe import Markup

from . import svg


def ticks(low: float, high: float, most: int = 6) -> list[float]:
    """Round values within a range."""
    power = 10.0 ** math.floor(math.log10((high - low) / most))
    step = next(s * power for s in (1, 2, 5, 10) if (high - low) / (s * power) <= most)
    return [n * step for n in range(math.ceil(low / step), math.floor(high / step) + 1)]


def span(values: Any) -> tuple[float, float]:
    """A range that holds zero and some values, with a little room."""
    known = [0.0, *(value for value in values if value is not None)]
    low, high = min(known), max(known)
    room = 0.06 * (high - low) or 1.0
    return low - room * (low < 0), high + room * (high > 0 or low == 0)


def shortened(words: str, most: int = 14) -> str:
    return words if len(words) <= most else f"{words[: most - 7]}…{words[-6:]}"


@dataclass(frozen=True)
class Chart:
    """A box in a figure, and the values at its edges."""

    left: float
    top: float
    width: float
    height: float
    across: tuple[float, float]
    up: tuple[float, float]

    def x(self, value: float) -> float:
        low, high = self.across
        return self.left + self.width * (value - low) / (high - low)

    def y(self, value: float) -> float:
        low, high = self.up
        return self.top + self.height * (high - value) / (high - low)

    def curve(self, xs: Any, ys: Any, colour: str, **style: Any) -> list[Markup]:
        points = [(self.x(x), self.y(y)) for x, y in zip(xs, ys, strict=True)]
        dots = [svg.el("circle", cx=x, cy=y, r=3.5, fill=colour) for x, y in points]
        return [svg.line(points, colour, stroke_width=2, **style), *dots]

    def band(self, xs: Any, *bounds: Any, colour: str) -> Markup:
        """The area between a lower and an upper curve, where both are known."""
        low, high = (
            [
                (self.x(x), self.y(y))
                for x, y in zip(xs, ys, strict=True)
                if y is not None
            ]
            for ys in bounds
        )
        return svg.line(low + high[::-1], "none", fill=colour, fill_opacity=0.14)

    def left_axis(
        self, label: str, marks: dict[float, str] | None = None
    ) -> list[Markup]:
        """Rules across the box, their values, and a name."""
        if marks is None:
            signed = self.up[0] < 0
            marks = {at: svg.figures(at, signed=signed) for at in ticks(*self.up)}
        parts = []
        for value, words in marks.items():
            y, is_zero = self.y(value), words == "0"
            ends = (self.left, y), (self.left + self.width, y)
            parts.append(svg.line(ends, svg.FAINT if is_zero else svg.RULE))
            parts.append(svg.text(self.left - 8, y + 4.5, words, "end", font_size=13))
        name = svg.text(0, 0, label, "middle", transform="rotate(-90)")
        beside = 24 + 7 * max(map(len, marks.values()), default=0)
        return [*parts, svg.at(self.left - beside, self.top + self.height / 2, name)]

    def bottom_axis(
        self, label: str, marks: dict[float, str] | None = None
    ) -> list[Markup]:
        if marks is None:
            marks = {at: svg.figures(at) for at in ticks(*self.across)}
        y = self.top + self.height
        parts = [svg.line([(self.left, y), (self.left + self.width, y)], svg.FAINT)]
        for value, words in marks.items():
            x = self.x(value)
            parts.append(svg.line([(x, y), (x, y + 5)], svg.FAINT))
            parts.append(svg.text(x, y + 20, words, "middle", font_size=13))
        return [*parts, svg.text(self.left + self.width / 2, y + 42, label, "middle")]


def log_marks(low: float, high: float) -> dict[float, str]:
    """Round values on an axis of natural logarithms."""
    powers = range(math.floor(low / math.log(10)), math.ceil(high / math.log(10)))
    values = [step * 10.0**power for power in powers for step in (1, 2, 5)]
    return {math.log(v): svg.figures(v) for v in values if low <= math.log(v) <= high}
