"""The curves of three or more visits."""

from typing import Any

from markupsafe import Markup

from . import svg
from .charts import Chart, span
from .colours import GROUPS

_HEIGHT = 250
_CURVES = "change_mm3", "low_mm3", "high_mm3"


def series_figure(summary: dict[str, Any]) -> Markup:
    visits, tracks = summary["visits"], summary["tracks"][: len(GROUPS)]
    has_times = visits[-1]["years"] is not None
    when = [visit["years" if has_times else "visit"] for visit in visits]
    room = 0.04 * (when[-1] - when[0])
    across = when[0] - room, when[-1] + room
    label = "Years since the baseline" if has_times else "Visit"
    marks = None if has_times else {visit: str(visit) for visit in when}

    totals = [0.0] + [visit["total"]["change_percent"] for visit in visits[1:]]
    bounds = [
        [visit["total"][end] for visit in visits]
        for end in ("low_percent", "high_percent")
    ]
    whole = Chart(80, 44, 380, _HEIGHT, across, span([*totals, *bounds[0], *bounds[1]]))
    parts = [
        svg.heading(8, 18, "A", f"All of the {summary['total']['covers']}"),
        *whole.left_axis("Volume change, % (+ is larger)"),
        *whole.bottom_axis(label, marks),
        whole.band(when, *bounds, colour=svg.INK),
        *whole.curve(when, totals, svg.INK),
    ]
    if not tracks:
        return svg.document("Change by visit", _HEIGHT + 106, parts, width=500)

    gains = [gain for row in tracks for key in _CURVES for gain in row[key]]
    local = Chart(590, 44, 370, _HEIGHT, across, span(gains))
    parts += [
        svg.heading(508, 18, "B", "Tracks: local changes, followed through the visits"),
        *local.left_axis("Volume change, mm³ (+ is larger)"),
        *local.bottom_axis(label, marks),
    ]
    for track, colour in zip(tracks, GROUPS, strict=False):
        parts.append(
            local.band(when, track["low_mm3"], track["high_mm3"], colour=colour)
        )
        parts += local.curve(when, track["change_mm3"], colour)
        end = local.x(when[-1]) + 22, local.y(track["change_mm3"][-1])
        parts.append(svg.badge(*end, str(track["id"])))
        if track["onset_years"] is not None:
            x, y = local.x(track["onset_years"]), local.y(0)
            onset = [(x, y - 2), (x - 6, y - 13), (x + 6, y - 13)]
            parts.append(svg.line(onset, "none", fill=colour))
    return svg.document("Change by visit", _HEIGHT + 106, parts)
