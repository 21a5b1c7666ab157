"""The elements of figures.

They are written as SVG directly: a plotting library takes longer to start than a
report may take in all.
"""

import math
import re
from base64 import b64encode
from collections.abc import Iterable
from decimal import Decimal
from io import BytesIO
from typing import Any

import numpy as np
from markupsafe import Markup, escape
from PIL.Image import fromarray

from .colours import Scale

INK, FAINT, RULE = "#1c2530", "#5b6673", "#dfe3e8"
WIDTH = 1000
_NOT_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f]")
_PRINT_MM = 180  # the width of a journal's page


def figures(value: float | None, digits: int = 3, *, signed: bool = False) -> str:
    """A number to a few significant figures, with no exponent."""
    if value is None or not math.isfinite(value):
        return "–"
    rounded = float(f"{value:.{digits}g}")
    sign = "+" if signed and rounded else ""
    return format(Decimal(repr(rounded)).normalize(), f"{sign}z,f").replace("-", "−")


def el(tag: str, *children: Any, **attributes: Any) -> Markup:
    """An element. Text is escaped; a list stands for its items."""
    written = "".join(
        f' {name.replace("_", "-")}="{escape(_short(value))}"'
        for name, value in attributes.items()
        if value is not None
    )
    return Markup(f"<{tag}{written}>{_joined(children)}</{tag}>")


def _short(value: Any) -> Any:
    return f"{value:.5g}" if isinstance(value, float | np.floating) else value


def _joined(children: Iterable[Any]) -> str:
    return "".join(
        _joined(child) if isinstance(child, list) else escape(child)
        for child in children
        if child is not None
    )


def document(title: str, height: float, *children: Any, width: float = WIDTH) -> Markup:
    """A whole figure, for a page and for a file alike."""
    whole = el(
        "svg",
        el("rect", width=width, height=height, fill="#fff"),
        *children,
        xmlns="http://www.w3.org/2000/svg",
        viewBox=f"0 0 {width:.0f} {height:.0f}",
        width=f"{_PRINT_MM * width / WIDTH:.1f}mm",
        height=f"{_PRINT_MM * height / WIDTH:.1f}mm",
        font_family="Helvetica, Arial, sans-serif",
        font_size=14,
        fill=INK,
        role="group",
        aria_label=title,
    )
    return Markup(_NOT_XML.sub("\ufffd", whole))


def at(x: float, y: float, *children: Any) -> Markup:
    return el("g", *children, transform=f"translate({x:.1f} {y:.1f})")


def text(x: float, y: float, words: str, anchor: str = "start", **style: Any) -> Markup:
    return el("text", words, x=x, y=y, text_anchor=anchor, **style)


def line(points: Iterable[Iterable[float]], colour: str, **style: Any) -> Markup:
    path = " ".join(",".join(f"{value:.1f}" for value in point) for point in points)
    return el("polyline", points=path, stroke=colour, **{"fill": "none"} | style)


def picture(pixels: np.ndarray, width: float, height: float, **style: Any) -> Markup:
    """Rows of grey, RGB or RGBA values from 0 to 255."""
    stream = BytesIO()
    fromarray(pixels.astype(np.uint8)).save(stream, "png", compress_level=2)
    source = Markup("data:image/png;base64," + b64encode(stream.getvalue()).decode())
    size = {"width": width, "height": height, "preserveAspectRatio": "none"}
    return el("image", href=source, **size, **style)


def badge(x: float, y: float, words: str) -> Markup:
    """A number in a ring, as in the tables."""
    ring = el("circle", r=10, fill="#fff", fill_opacity=0.9, stroke=INK)
    return at(x, y, ring, text(0, 4.2, words, "middle", font_size=12))


def scale_bar(x: float, y: float, per_mm: float, room: float, colour: str) -> Markup:
    """A round length that fits in ``room``, where a mm is ``per_mm`` long."""
    power = 10.0 ** math.floor(math.log10(room / per_mm))
    mm = max(step * power for step in (1, 2, 5) if step * power * per_mm <= room * 1.01)
    bar = line([(0, 0), (mm * per_mm, 0)], colour, stroke_width=2.5)
    return at(x, y, bar, text(0, -7, f"{figures(mm)} mm", fill=colour, font_size=13))


def colour_bar(scale: Scale, middle: float, y: float, width: float = 380) -> Markup:
    """A key, 56 high."""
    ramp = scale.colours(np.linspace(scale.low, scale.high, 256)[None])
    places = np.linspace(0, width, len(scale.ticks))
    ticks = [
        text(x, 50, figures(value, signed=scale.low < 0), "middle")
        for x, value in zip(places, scale.ticks, strict=True)
    ]
    return at(
        middle - width / 2,
        y,
        text(width / 2, 12, scale.label, "middle"),
        at(0, 21, picture(ramp, width, 12)),
        el("rect", y=21, width=width, height=12, fill="none", stroke=RULE),
        el("g", ticks, font_size=13),
        text(-12, 32, scale.ends[0], "end", fill=FAINT),
        text(width + 12, 32, scale.ends[1], fill=FAINT),
    )


def legend(x: float, y: float, colours: dict[str, str]) -> Markup:
    """Names beside their colours, in a row."""
    entries, start = [], 0.0
    for name, colour in colours.items():
        swatch = el("rect", y=-11, width=12, height=12, rx=2, fill=colour)
        entries.append(at(start, 0, swatch, text(17, 0, name)))
        start += 38 + 7.2 * len(name)
    return at(x, y, entries)


def heading(x: float, y: float, letter: str, words: str) -> Markup:
    """The title of one part of a figure."""
    bold = el("tspan", letter, font_weight="bold", font_size=17)
    return el("text", bold, el("tspan", words, dx=9), x=x, y=y, font_size=15)
