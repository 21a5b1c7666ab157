"""The report of a registration."""

from typing import Any

import numpy as np

from ..geometry import Image
from ..runtime import Run
from .page import render
from .slices import Panel, greys, three_planes


def register_report(
    summary: dict[str, Any], fixed: Image, warped: Image, outline: np.ndarray, run: Run
) -> str:
    planes = three_planes(outline)
    ones, others = (
        greys([plane.cut(image, run) for plane in planes]) for image in (fixed, warped)
    )
    both = [np.dstack([a, (a + b) / 2, b]) for a, b in zip(ones, others, strict=True)]
    rows = [
        [Panel(*cut, title) for cut in zip(planes, slices, strict=True)]
        for title, slices in (("Fixed", ones), ("Warped", others), ("Overlay", both))
    ]
    return render("register.html", summary, rows=rows)
