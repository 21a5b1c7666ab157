"""The report of a registration."""

from typing import Any

import numpy as np

from ..geometry import Image
from ..runtime import Run
from .page import picture, render
from .slices import greys, panels, three_planes


def register_report(
    summary: dict[str, Any], fixed: Image, warped: Image, outline: np.ndarray, run: Run
) -> str:
    planes = three_planes(outline)
    ones, others = (
        greys([plane.cut(image, run) for plane in planes]) for image in (fixed, warped)
    )
    figure, rows = panels(3)
    for plane, one, other, *column in zip(planes, ones, others, *rows, strict=True):
        plane.show(column[0], one, "Fixed")
        plane.show(column[1], other, "Moving, warped")
        plane.show(column[2], np.dstack([one, (one + other) / 2, other]), "Overlay")
    return render("register.html", summary, slices=picture(figure))
