"""The report of a change."""

from typing import Any

import numpy as np

from ..change import Change
from ..fields import Order, reduced, smooth
from ..geometry import Image
from ..runtime import Run
from .page import render
from .slices import Panel, Plane, greys, three_planes

# Blue to red, which every common kind of colour vision tells apart.
_COLOURS = np.array(
    [[16, 72, 150], [70, 150, 215], [245, 245, 245], [235, 110, 80], [165, 15, 35]]
)
_OUTLINE = np.array([240, 228, 66]) / 255
_SMOOTHING = 1 / 60  # of the object's length
_LEAST_RANGE = 10.0  # per cent; a narrower scale would paint noise in full colour


def change_report(
    summary: dict[str, Any],
    baseline: Image,
    followup: Image | None,
    change: Change,
    outline: np.ndarray,
    run: Run,
) -> str:
    top = np.array(change.findings[0].center_mm) if change.findings else None
    planes = three_planes(outline, top)
    aligned = (
        followup.moved(np.linalg.inv(change.mapping.linear)) if followup else baseline
    )
    befores, afters = (
        greys([plane.cut(scan, run) for plane in planes])
        for scan in (baseline, aligned)
    )
    width = summary["length_mm"] * _SMOOTHING
    known = Image(np.nan_to_num(change.log_jacobian.data), change.log_jacobian.grid)
    small = reduced(known.row_major(), width / 2, run)
    smoothed = Image(smooth(small.data, width / small.grid.spacing, run), small.grid)
    logs = np.array([plane.cut(smoothed, run) for plane in planes])
    measured = np.array([plane.cut(change.measured, run) for plane in planes]) > 0.5
    percents = 100 * np.expm1(np.nan_to_num(logs)) * measured
    limit = float(np.ceil(max(_LEAST_RANGE, np.percentile(np.abs(percents), 99.8))))
    rows = [
        [Panel(*cut, title) for cut in zip(planes, slices, strict=True)]
        for title, slices in (("Baseline", befores), ("Follow-up", afters))
    ]
    cuts = zip(planes, befores, percents / limit, strict=True)
    rows.append([_painted(*cut, change.finding_ids, run) for cut in cuts])
    scale = {"limit": limit, "colours": _COLOURS.tolist(), "smoothing": width}
    return render("change.html", summary, rows=rows, **scale)


def _painted(
    plane: Plane, grey: np.ndarray, change: np.ndarray, findings: Image, run: Run
) -> Panel:
    """A slice tinted by a change from -1 to 1, with the findings outlined."""
    stops = np.linspace(-1, 1, len(_COLOURS))
    tint = np.dstack([np.interp(change, stops, part / 255) for part in _COLOURS.T])
    cover = np.clip(2 * np.abs(change) - 0.3, 0, 0.85)[..., None]
    pixels = cover * tint + (1 - cover) * grey[..., None]
    ids = np.nan_to_num(plane.cut(findings, run, Order.NEAREST))
    pixels[(ids != np.roll(ids, 1, 0)) | (ids != np.roll(ids, 1, 1))] = _OUTLINE
    marks = {}
    for number in np.unique(ids[ids > 0]):
        y, x = np.argwhere(ids == number).mean(axis=0) / len(ids)
        marks[f"{number:.0f}"] = x, y
    return Panel(plane, pixels, "Change", marks)
