"""Change across scales: Lorenzi's figures 2 and 3, and the tree of the findings."""

from typing import Any

import numpy as np
from markupsafe import Markup

from ..change.scales import Scales
from ..fields import Order
from ..geometry import Image
from ..runtime import Run
from . import svg
from .charts import Chart, log_marks, span
from .colours import CONTRACTING, EXPANDING, rgb
from .maps import MapScene, change_scale, peak
from .slices import Panel, Plane, tinted

_KINDS = {"expansion": EXPANDING, "contraction": CONTRACTING}
_ON_DARK = {"expanding": "#ff7a5c", "contracting": "#5cb3ff"}
_IN_TREE, _ARROWS_ACROSS = 14, 40
_MOST_IN_BANDS = 2_400_000  # voxels of all the maps of one slider
_LEAST_RANGE = 1.0  # per cent
_UPPER, _SIDE = 400, 310  # the height of the first row, and the size of a slice


def add_scales(scene: MapScene, scales: Scales, first_mm: float | None) -> None:
    """Layers with a map for each band; the slider begins near ``first_mm``."""
    radii = np.array(scales.radii_mm)
    first = int(np.abs(np.log(radii / (first_mm or np.median(radii)))).argmin())
    levels, most = [], _MOST_IN_BANDS // len(radii)
    for number, (radius, level) in enumerate(zip(radii, scales.levels, strict=True)):
        percents = 100 * np.expm1(level)
        top = max(float(np.abs(percents).max()), _LEAST_RANGE)
        levels.append(
            {
                "volume": scene.volume(Image(percents, scales.grid), radius / 4, most),
                "scale": change_scale(top, "Local mean of the volume change, %"),
                "radius": radius,
                "first": number == first,
                "unit": "%",
            }
        )
    note = (
        "The change that a ball of this radius sees. Each radius has its own colours."
    )
    scene.add_steps("Scales", note, levels)
    if not any(region.any() for region in scales.regions):
        return
    scale = change_scale(_top(scales), "Cumulative volume change, %")
    sums = [
        step
        | {
            "volume": scene.volume(Image(change, scales.grid), most=most),
            "scale": scale,
        }
        for step, change in zip(levels, scales.cumulative, strict=True)
    ]
    note = "The change within the critical regions, summed up to this radius."
    scene.add_steps("Cumulative", note, sums)
    arrows = [
        {
            "name": name.capitalize(),
            "colour": colour,
            "volume": scene.vectors(getattr(scales, name)),
        }
        for name, colour in _ON_DARK.items()
    ]
    longest = _longest(scales)
    note = (
        "The motion within the critical regions. The longest arrow is "
        f"{svg.figures(longest, 2)} mm."
    )
    scene.add_steps("Arrows", note, [{"arrows": arrows, "longest": longest}])


def _top(scales: Scales) -> float:
    return peak(scales.cumulative[-1], _LEAST_RANGE)


def _longest(scales: Scales) -> float:
    parts = scales.expanding.vectors, scales.contracting.vectors
    squares = (np.einsum("ijkl,ijkl->ijk", part, part).max() for part in parts)
    return float(np.sqrt(max(squares))) or 1.0


def scales_figure(
    scales: Scales,
    findings: list[dict[str, Any]],
    plane: Plane,
    grey: np.ndarray,
    run: Run,
) -> Markup:
    """On one ``plane``, of which ``grey`` is the scan's slice."""
    scale = change_scale(_top(scales), "Cumulative volume change, %")
    summed = plane.cut(Image(scales.cumulative[-1], scales.grid), run)
    arrows, longest = _arrows(scales, plane, run)
    words = f"Longest arrow: {svg.figures(longest, 2)} mm"
    fields = Panel(plane, grey * 0.6, "", over=arrows)
    cumulative = Panel(plane, tinted(grey, summed, scale), "")
    top = _UPPER + 56
    return svg.document(
        "Change across scales",
        top + _SIDE + 72,
        svg.heading(0, 18, "A", "Critical regions, stacked by scale"),
        _stack(scales, plane, grey, findings[0]["center_mm"], run),
        svg.heading(545, 18, "B", "Scale tree of the findings"),
        _tree(scales, findings[:_IN_TREE]),
        svg.heading(0, top - 12, "C", "Expanding and contracting fields"),
        svg.at(0, top, fields.drawn(_SIDE)),
        svg.legend(0, top + _SIDE + 24, {"Expanding": EXPANDING}),
        svg.legend(110, top + _SIDE + 24, {"Contracting": CONTRACTING}),
        svg.text(0, top + _SIDE + 46, words, fill=svg.FAINT),
        svg.heading(_SIDE + 14, top - 12, "D", "Cumulative change"),
        svg.at(_SIDE + 14, top, cumulative.drawn(_SIDE)),
        svg.colour_bar(
            change_scale(scale.high, "% (+ is larger at follow-up)", ends=("", "")),
            1.5 * _SIDE + 14,
            top + _SIDE + 12,
            _SIDE - 50,
        ),
        svg.heading(2 * _SIDE + 34, top - 12, "E", "Volume gained and lost"),
        _curves(scales, top),
    )


def _stack(
    scales: Scales, plane: Plane, grey: np.ndarray, centre: list[float], run: Run
) -> list[Markup]:
    """The slice lies flat, and above it floats a sheet for each band.

    The axis stands as far back as ``centre``, so that its pile can be read from it.
    """
    wide, lean, deep, left, floor = 330, 110, 130, 70, _UPPER + 5
    used = max(n for n, region in enumerate(scales.regions) if not n or region.any())
    rise = min((floor - deep - 40) / (used + 2), 45)
    _, back, across = plane.grid.to_index(centre) / plane.grid.shape
    stem, foot = left + lean * back + wide * across, floor - deep * back

    def sheet(height: float, pixels: np.ndarray) -> Markup:
        matrix = (
            f"matrix({wide} 0 {-lean} {deep} {left + lean} {floor - deep - height})"
        )
        return svg.el("g", svg.picture(pixels, 1, 1), transform=matrix)

    parts = [
        sheet(0, grey),
        svg.text(left - 10, floor, plane.ends[0][0], "end"),
        svg.text(left + wide + 14, floor, plane.ends[0][1]),
        svg.line([(stem, foot), (stem, foot - 2 * rise)], "#fff", stroke_dasharray="3"),
    ]
    colours = np.array([[*rgb(CONTRACTING), 205], [0] * 4, [*rgb(EXPANDING), 205]])
    for number, region in enumerate(scales.regions[: used + 1]):
        height = rise * (number + 2)
        signs = np.nan_to_num(plane.cut(Image(region, scales.grid), run))
        kinds = np.rint(signs).astype(int)
        rim = (np.roll(kinds, -8, axis=0) != kinds)[..., None]  # darker, as of a disc
        pixels = colours[kinds + 1] * np.where(rim, [0.6, 0.6, 0.6, 1.2], 1)
        y, radius = foot - height, svg.figures(scales.radii_mm[number], 2)
        if number % (1 + used // 13) == 0:
            parts.append(svg.line([(left, y), (stem, y)], "#8a949f", opacity=0.4))
            parts.append(svg.text(left - 8, y + 4, radius, "end", font_size=13))
        parts.append(sheet(height, pixels))
    name = svg.text(0, 0, "Radius, mm", "middle", transform="rotate(-90)")
    return [*parts, svg.at(22, foot - rise * (used + 4) / 2, name)]


def _tree(scales: Scales, findings: list[dict[str, Any]]) -> list[Markup]:
    """A bar over the radii at which each finding stands out, joined to its parent's."""
    known = {row["id"] for row in findings}

    def family(parent: int | None) -> list[dict[str, Any]]:
        rows = [r for r in findings if (r["parent"] in known and r["parent"]) == parent]
        return [each for row in rows for each in (row, *family(row["id"]))]

    rows, logs = family(False), np.log(scales.radii_mm)
    column = {row["id"]: number for number, row in enumerate(rows)}
    across = -0.7, len(rows) - 0.3
    chart = Chart(610, 40, 385, _UPPER - 85, across, (logs[0] - 0.3, logs[-1] + 0.3))
    parts = chart.left_axis("Radius, mm", log_marks(*chart.up))
    parts += chart.bottom_axis("Finding", {n: str(id) for id, n in column.items()})
    for number, row in enumerate(rows):
        x, colour = chart.x(number), _KINDS[row["kind"]]
        low, own, high = (
            chart.y(np.log(row.get(key, row["radius_mm"])))
            for key in ("radius_from_mm", "radius_mm", "radius_to_mm")
        )
        if row["parent"] in column:
            parent = column[row["parent"]]
            end = chart.x(parent), chart.y(np.log(rows[parent]["radius_mm"]))
            parts.append(svg.line([(x, own), (x, end[1]), end], svg.INK))
        bar = {
            "stroke_width": 12,
            "stroke_linecap": "round",
            "stroke_linejoin": "round",
            "opacity": 0.45,
        }
        parts.append(svg.line([(x, own), (x, low), (x, high)], colour, **bar))
        parts.append(svg.el("circle", cx=x, cy=own, r=6.5, fill=colour, stroke="#fff"))
    return parts


def _arrows(scales: Scales, plane: Plane, run: Run) -> tuple[Markup, float]:
    """The fields' parts in the plane, in a unit square; and the longest, in mm."""
    assert plane.axes
    step = plane.grid.shape[1] // _ARROWS_ACROSS
    fields = {}
    for name, colour in _ON_DARK.items():
        field = getattr(scales, name)
        across, up = (
            plane.cut(Image(field.vectors[..., axis], field.grid), run, Order.LINEAR)
            for axis in plane.axes
        )
        fields[colour] = np.nan_to_num(across - 1j * up)[
            step // 2 :: step, step // 2 :: step
        ]
    longest = max(float(np.abs(field).max()) for field in fields.values()) or 1.0
    paths = []
    for colour, field in fields.items():
        strokes = ""
        for row, column in np.argwhere(np.abs(field) > 0.08 * longest):
            shaft = 1.6 * field[row, column] / longest
            tip = complex(column + 0.5, row + 0.5) + shaft / 2
            barb = shaft / abs(shaft) * min(0.5, abs(shaft) / 2)
            ends = (
                tip - shaft,
                tip,
                tip - barb * np.exp(0.5j),
                tip,
                tip - barb * np.exp(-0.5j),
            )
            strokes += "M" + " ".join(f"{at.real:.2f},{at.imag:.2f}" for at in ends)
        paths.append(svg.el("path", d=strokes, stroke=colour))
    style = {"fill": "none", "stroke_width": 0.16, "stroke_linejoin": "round"}
    return svg.el(
        "g", paths, transform=f"scale({1 / _ARROWS_ACROSS})", **style
    ), longest


def _curves(scales: Scales, top: float) -> list[Markup]:
    table, logs = scales.table, np.log(scales.radii_mm)
    gained, lost = (table[f"cumulative_{name}_mm3"] for name in _ON_DARK)
    across = logs[0] - 0.2, logs[-1] + 0.2
    chart = Chart(748, top + 8, 247, _SIDE - 8, across, span([*gained, *lost]))
    return [
        *chart.left_axis("Cumulative change, mm³"),
        *chart.bottom_axis("Up to radius, mm", log_marks(*across)),
        *chart.curve(logs, lost, CONTRACTING),
        *chart.curve(logs, gained, EXPANDING),
    ]
