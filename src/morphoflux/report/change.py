"""The report of a change."""

from typing import Any

import numpy as np

from ..change import Change
from ..fields import reduced, smooth
from ..geometry import Image
from ..runtime import Run
from . import Report
from .colours import BLUE_RED, diverging, rising
from .maps import MapScene, change_scale, map_panel, peak
from .page import render
from .scales import add_scales, scales_figure
from .series import series_figure
from .slices import Panel, ends_of, greys, slice_figure, three_planes
from .svg import figures

_SMOOTHING = 1 / 60  # of the object's length
_LEAST_RANGE = 10.0  # per cent; a narrower scale would paint noise in full colour
_ROWS_SHOWN = 50


def change_report(
    summary: dict[str, Any],
    baseline: Image,
    followup: Image | None,
    change: Change,
    outline: np.ndarray,
    run: Run,
) -> Report:
    findings = summary["findings"][:_ROWS_SHOWN]
    ends = ends_of(summary, "baseline")
    planes = three_planes(outline, findings[0]["center_mm"] if findings else None, ends)
    ids = change.finding_ids
    if len(summary["findings"]) > _ROWS_SHOWN:
        ids = Image(ids.data * (ids.data <= _ROWS_SHOWN), ids.grid)
    scans = {"Baseline": baseline}
    if followup is not None:
        scans["Follow-up"] = followup.moved(np.linalg.inv(change.mapping.linear))
    cuts = {
        name: greys(np.array([plane.cut(scan, run) for plane in planes]))
        for name, scan in scans.items()
    }
    width = summary["length_mm"] * _SMOOTHING
    percents = _smoothed_percents(change.log_jacobian, width, run)
    values = [
        p.cut(percents, run) * (p.cut(change.measured, run) > 0.5) for p in planes
    ]
    scale = change_scale(peak(np.array(values), _LEAST_RANGE))
    rows = [
        [Panel(*cut, name) for cut in zip(planes, slices, strict=True)]
        for name, slices in cuts.items()
    ]
    rows.append(
        [
            map_panel(plane, grey, "Change", value, scale, ids, run)
            for plane, grey, value in zip(planes, cuts["Baseline"], values, strict=True)
        ]
    )
    scene = MapScene(outline, run, ends)
    note = f"Smoothed by {figures(width, 2)} mm. Colour outside findings may be noise."
    scene.add("Change", note, scale, percents, unit="%")
    add_scales(scene, change.scales, findings[0]["radius_mm"] if findings else None)
    _add_pressure(scene, change.pressure(run))
    _add_limit(scene, change)
    across_scales = None
    if findings:
        axial = planes[0], cuts["Baseline"][0]
        across_scales = scales_figure(change.scales, findings, *axial, run)
    drawn = {
        "scales": across_scales,
        "slices": slice_figure("The scans and their volume change", rows, scale),
        "series": series_figure(summary) if "visits" in summary else None,
    }
    whole = scene.whole(scans, change.measured, ids, findings)
    return render("change", summary, whole, drawn, findings=findings, smoothing=width)


def _add_pressure(scene: MapScene, pressure: Image) -> None:
    ends = "a minimum expands", "a maximum contracts"
    top = float(np.abs(pressure.data).max())
    scale = diverging("Pressure, mm²", top, BLUE_RED[::-1], ends)
    note = "The potential of the motion that changes volume."
    scene.add("Pressure", note, scale, pressure, unit="mm²")


def _add_limit(scene: MapScene, change: Change) -> None:
    detection = change.detection
    usual = detection.limits[detection.radius_mm]
    if not np.isfinite(usual):
        return
    scale = rising("Smallest change that could be seen, %", 3 * usual)
    limit = np.fmin(detection.limit.data, 3 * scale.high)
    note = (
        f"The change at which a ball of radius {figures(detection.radius_mm, 2)} mm is "
        "found half of the time."
    )
    image = Image(limit, detection.limit.grid)
    scene.add("Limit", note, scale, image, unit="%", solid=True)


def _smoothed_percents(log_jacobian: Image, width: float, run: Run) -> Image:
    known = Image(np.nan_to_num(log_jacobian.data), log_jacobian.grid)
    small = reduced(known.row_major(), width / 2, run)
    logs = smooth(small.data, width / small.grid.spacing, run)
    return Image(100 * np.expm1(logs), small.grid)
