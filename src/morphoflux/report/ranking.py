"""A study's cases as bars."""

from typing import Any
from urllib.parse import quote

from markupsafe import Markup

from . import svg
from .charts import Chart, shortened, span
from .colours import GROUPS, LEFT_OUT

Row = dict[str, Any]

_MOST_NAMED = 60
_HEIGHT = 190
_SCORES = {"global": "Global score", "local": "Local score, mm"}


def report_link(row: Row) -> str | None:
    return row["folder"] and f"{quote(row['folder'])}/report.html"


def group_column(summary: Row) -> str | None:
    """The one that was named, or ``group``, or the first with a few words in it."""
    for name in [summary["settings"].get("groups"), "group", *summary["covariates"]]:
        if (name := name and name.strip().lower()) in summary["covariates"]:
            levels = {row["covariates"][name] for row in summary["cases"]} - {None}
            are_words = name == "group" or all(isinstance(at, str) for at in levels)
            if are_words and 1 < len(levels) <= len(GROUPS):
                return name
    return None


def ranking_figure(summary: Row, rows: list[Row]) -> Markup | None:
    """The cases in order of each score that they have, coloured by group."""
    measures = _SCORES
    if summary["analysis"] == "change":
        measures = {"change_percent": "Volume change, % (+ is larger)"}
        if summary.get("per_year"):
            measures = {"percent_per_year": "Change, % a year (+ is larger)"}
    column = group_column(summary)
    group_of = {row["id"]: column and row["covariates"][column] for row in rows}
    levels = sorted({at for at in group_of.values() if at is not None}, key=str)
    palette = dict(zip(levels, GROUPS, strict=False))
    colours = {
        id: palette.get(level, LEFT_OUT if column else GROUPS[0])
        for id, level in group_of.items()
    }
    panels = [
        _bars(sorted(known, key=lambda row: -row[key]), key, label, colours)
        for key, label in measures.items()
        if (known := [row for row in rows if row[key] is not None])
    ]
    names = {shortened(_level(column, at), 22): palette[at] for at in levels}
    return _stacked("The cases, ranked", panels, names)


def _level(column: str | None, level: Any) -> str:
    return level if isinstance(level, str) else f"{column} {level:g}"


def ratings_figure(summary: Row) -> Markup | None:
    """Rolfe's figures 1 and 2: the scores in the order of someone's ratings."""
    if not (ratings := summary.get("ratings")):
        return None
    cases = {row["id"]: row for row in summary["cases"]}
    rated = sorted(ratings["cases"], key=lambda row: row["rating"])
    colours = {row["id"]: GROUPS[row["high"]] for row in rated}
    panels = [
        _bars(known, key, label, colours, ratings["scores"][key]["threshold"])
        for key, label in _SCORES.items()
        if (known := [cases[r["id"]] for r in rated if cases[r["id"]][key] is not None])
    ]
    names = {"rated low": GROUPS[0], "rated high": GROUPS[1]}
    return _stacked("The scores, in the order of the ratings", panels, names)


def _stacked(
    title: str, panels: list[tuple[list[Markup], float]], names: dict[str, str]
) -> Markup | None:
    parts, top = [svg.legend(80, 16, names)], 18.0 * bool(names)
    for panel, height in panels:
        parts.append(svg.at(0, top, panel))
        top += height
    return svg.document(title, top, parts) if panels else None


def _bars(
    rows: list[Row],
    key: str,
    label: str,
    colours: dict[str, str],
    threshold: float | None = None,
) -> tuple[list[Markup], float]:
    """One chart, and its height."""
    across = -0.6, max(len(rows), 12) - 0.4
    chart = Chart(80, 14, 915, _HEIGHT, across, span(row[key] for row in rows))
    width, parts = 0.8 * (chart.x(1) - chart.x(0)), chart.left_axis(label)
    is_named, floor = len(rows) <= _MOST_NAMED, 14 + _HEIGHT
    for number, row in enumerate(rows):
        top, bottom = sorted([chart.y(row[key]), chart.y(0)])
        x, words = chart.x(number), f"{row['id']}: {svg.figures(row[key])}"
        box = {"x": x - width / 2, "y": top, "width": width, "height": bottom - top + 1}
        bar = [svg.el("rect", svg.el("title", words), fill=colours[row["id"]], **box)]
        if row["verdict"] != "ok":
            bar.append(svg.text(x, top - 4, "!", "middle", font_weight="bold"))
        if is_named:
            turned = {"transform": "rotate(-50)", "font_size": 12}
            name = svg.text(0, 0, shortened(row["id"]), "end", **turned)
            bar.append(svg.at(x + 4, floor + 12, name))
        parts.append(svg.el("g", bar, data_id=row["id"]))
    if threshold is not None:
        ends = [(chart.x(at), chart.y(threshold)) for at in across]
        parts.append(svg.line(ends, svg.INK, stroke_dasharray="6 4"))
    if not is_named:
        parts.append(svg.text(537, floor + 22, f"{len(rows)} cases", "middle"))
    longest = max(len(shortened(row["id"])) for row in rows) if is_named else 2
    return parts, floor + 26 + 5.6 * longest
