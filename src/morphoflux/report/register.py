"""The report of a registration."""

from typing import Any

import numpy as np

from ..geometry import Image
from ..runtime import Run
from . import Report
from .page import render
from .slices import Panel, ends_of, greys, scans_scene, slice_figure, three_planes


def register_report(
    summary: dict[str, Any], fixed: Image, warped: Image, outline: np.ndarray, run: Run
) -> Report:
    scans, ends = {"Fixed": fixed, "Moving, aligned": warped}, ends_of(summary, "fixed")
    planes = three_planes(outline, ends=ends)
    ones, others = (
        greys(np.array([plane.cut(scan, run) for plane in planes]))
        for scan in scans.values()
    )
    both = np.stack([ones, ones // 2 + others // 2, others], axis=-1)
    rows = [
        [Panel(*cut, title) for cut in zip(planes, slices, strict=True)]
        for title, slices in zip([*scans, "Overlay"], (ones, others, both), strict=True)
    ]
    figure = slice_figure("The two scans after the fit, in three planes", rows)
    scene = {"scans": scans_scene(scans, outline, ends, run)}
    return render("register", summary, scene, {"slices": figure})
