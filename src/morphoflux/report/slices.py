"""Slices through volumes, along the anatomical axes.

They are laid out as SVG by a template: a plotting library takes longer to start than
a registration takes to run.
"""

from dataclasses import dataclass, field
from io import BytesIO

import numpy as np
from PIL.Image import fromarray

from ..fields import Order, resample
from ..geometry import Grid, Image, affine_from
from ..runtime import Run
from .page import png_source

_PIXELS = 300
_ENDS = ("LR", "PA", "IS")


@dataclass(frozen=True, eq=False)
class Plane:
    """A square slice that shows two of the axes x, y and z."""

    across: int
    up: int
    grid: Grid

    def cut(self, image: Image, run: Run, order: Order = Order.LINEAR) -> np.ndarray:
        """The slice as rows of pixels, top first; NaN outside the image."""
        near = image.cropped(image.grid.box_of(self.grid.corners))
        return resample(near, self.grid, run, order=order, outside=np.nan).data[0, ::-1]


@dataclass(frozen=True, eq=False)
class Panel:
    """Greys or colours from 0 to 1 on a plane, with words at places from 0 to 1."""

    plane: Plane
    pixels: np.ndarray
    title: str
    marks: dict[str, tuple[float, float]] = field(default_factory=dict)

    @property
    def source(self) -> str:
        stream = BytesIO()
        picture = fromarray(np.rint(255 * self.pixels).astype(np.uint8))
        picture.save(stream, "png", compress_level=1)
        return png_source(stream)

    @property
    def directions(self) -> str:
        """The letters at the left, the right and the top."""
        return _ENDS[self.plane.across] + _ENDS[self.plane.up][1]

    @property
    def scale_bar(self) -> tuple[float, float]:
        """A round length in mm, and its share of the panel's width."""
        width = self.plane.grid.spacing[1] * _PIXELS
        power = 10 ** np.floor(np.log10(width / 4))
        length = max(step * power for step in (1, 2, 5) if step * power <= width / 4)
        return float(length), float(length / width)


def three_planes(outline: np.ndarray, through: np.ndarray | None = None) -> list[Plane]:
    """Axial, coronal and sagittal planes that frame some points."""
    middle = (outline.min(axis=0) + outline.max(axis=0)) / 2
    pixel = 1.12 * (np.ptp(outline, axis=0).max() or 1) / _PIXELS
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
