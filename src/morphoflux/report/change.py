"""The report of a change."""

from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize

from ..change import Change
from ..fields import Order, reduced, smooth
from ..geometry import Image
from ..runtime import Run
from .page import picture, render
from .slices import greys, panels, three_planes

_COLOURS = colormaps["RdBu_r"]
_SMOOTHING = 1 / 60  # of the object's length
_LEAST_RANGE = 10.0  # per cent; a narrower scale would paint noise in full colour
_FOOTER = 0.75  # inches


def change_report(
    summary: dict[str, Any],
    baseline: Image,
    followup: Image,
    change: Change,
    outline: np.ndarray,
    run: Run,
) -> str:
    top = np.array(change.findings[0].center_mm) if change.findings else None
    planes, mapping = three_planes(outline, top), change.fit.mapping
    aligned = followup.moved(np.linalg.inv(mapping.linear))
    befores, afters = (
        greys([plane.cut(scan, run) for plane in planes])
        for scan in (baseline, aligned)
    )
    width = summary["length_mm"] * _SMOOTHING
    smoothed = _smoothed(change.log_jacobian, width, run)
    percents = [
        100
        * np.expm1(np.nan_to_num(plane.cut(smoothed, run)))
        * (plane.cut(change.measured, run) > 0.5)
        for plane in planes
    ]
    limit = max(_LEAST_RANGE, float(np.percentile(np.abs(percents), 99.8)))
    scale = Normalize(-limit, limit)
    figure, rows = panels(3, _FOOTER)
    for plane, before, after, percent, *column in zip(
        planes, befores, afters, percents, *rows, strict=True
    ):
        cover = np.clip(np.abs(percent) / limit * 2 - 0.3, 0, 0.8)[..., None]
        tinted = (
            cover * _COLOURS(scale(percent))[..., :3] + (1 - cover) * before[..., None]
        )
        plane.show(column[0], before, "Baseline")
        plane.show(column[1], after, "Follow-up, aligned")
        plane.show(column[2], tinted, "Volume change")
        ids = np.nan_to_num(plane.cut(change.finding_ids, run, Order.NEAREST))
        for number in np.unique(ids[ids > 0]):
            inside = ids == number
            column[2].contour(inside, [0.5], colors="#f0e442", linewidths=1)
            y, x = np.argwhere(inside).mean(axis=0)
            column[2].text(
                x, y, f"{number:.0f}", c="#f0e442", weight="bold", ha="center"
            )
    height = _FOOTER / figure.get_figheight()
    figure.colorbar(
        ScalarMappable(scale, _COLOURS),
        figure.add_axes((0.2, 0.68 * height, 0.6, 0.18 * height)),
        orientation="horizontal",
        label="Volume change, % (positive: larger at follow-up)",
    )
    return render("change.html", summary, slices=picture(figure), smoothing=width)


def _smoothed(image: Image, width: float, run: Run) -> Image:
    small = reduced(image.row_major(), width, run)
    return Image(smooth(small.data, width / small.grid.spacing, run), small.grid)
