"""Slices through volumes, along the anatomical axes."""

from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..fields import Order, resample
from ..geometry import Grid, Image, affine_from
from ..runtime import Run

_PIXELS = 256
_ENDS = ("LR", "PA", "IS")
_INCHES = 3.0


@dataclass(frozen=True, eq=False)
class Plane:
    """A square slice that shows two of the axes x, y and z."""

    across: int
    up: int
    grid: Grid

    def cut(self, image: Image, run: Run, order: Order = Order.LINEAR) -> np.ndarray:
        """The slice as rows of pixels, bottom first; NaN outside the image."""
        return resample(image, self.grid, run, order=order, outside=np.nan).data[0]

    def show(self, axes: Axes, pixels: np.ndarray, title: str = "") -> None:
        """Draw colours, or greys from 0 to 1, with the directions and a scale bar."""
        axes.imshow(pixels, "gray", vmin=0, vmax=1, origin="lower")
        left, right = _ENDS[self.across]
        bar = _round_length(self.grid.spacing[1] * _PIXELS / 4)
        for x, y, text, side in (
            (0.02, 0.5, left, "left"),
            (0.98, 0.5, right, "right"),
            (0.5, 0.95, _ENDS[self.up][1], "center"),
            (0.02, 0.95, title, "left"),
            (0.03, 0.07, f"{bar:g} mm", "left"),
        ):
            style = {"boxstyle": "square,pad=0.1", "fc": "#0008", "lw": 0}
            place = axes.transAxes
            axes.text(
                x, y, text, c="w", ha=side, va="center", transform=place, bbox=style
            )
        axes.plot([8, 8 + bar / self.grid.spacing[1]], [7, 7], c="w", scalex=False)


def _round_length(most: float) -> float:
    power = 10 ** np.floor(np.log10(most))
    return float(max(step * power for step in (1, 2, 5) if step * power <= most))


def three_planes(outline: np.ndarray, through: np.ndarray | None = None) -> list[Plane]:
    """Axial, coronal and sagittal planes that frame some points."""
    middle = (outline.min(axis=0) + outline.max(axis=0)) / 2
    pixel = 1.12 * np.ptp(outline, axis=0).max() / _PIXELS
    planes = []
    for across, up, depth in ((0, 1, 2), (0, 2, 1), (1, 2, 0)):
        corner = middle - pixel * (_PIXELS - 1) / 2
        corner[depth] = (middle if through is None else through)[depth]
        axes = np.eye(3)[:, [depth, up, across]] * pixel
        grid = Grid((1, _PIXELS, _PIXELS), affine_from(axes, corner))
        planes.append(Plane(across, up, grid))
    return planes


def greys(slices: list[np.ndarray]) -> list[np.ndarray]:
    """Scale the slices of one scan alike, from 0 to 1."""
    values = np.array(slices)
    values = values[np.isfinite(values)]
    low = np.percentile(values, 1) if values.size else 0.0
    tissue = values[values > low]
    span = np.percentile(tissue, 99.5) - low if tissue.size else 1.0
    return [np.nan_to_num(np.clip((pixels - low) / span, 0, 1)) for pixels in slices]


def panels(rows: int, footer: float = 0.0) -> tuple[Figure, list[list[Axes]]]:
    """Rows of three bare panels, above ``footer`` inches of free space."""
    height = rows * _INCHES + footer
    figure = Figure(figsize=(3 * _INCHES, height), dpi=105)
    share = _INCHES / height
    grid = [
        [
            figure.add_axes((column / 3, 1 - (row + 1) * share, 0.331, 0.993 * share))
            for column in range(3)
        ]
        for row in range(rows)
    ]
    for axes in figure.axes:
        axes.set_axis_off()
    return figure, grid
