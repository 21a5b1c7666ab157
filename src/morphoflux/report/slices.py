"""Scans as slices along the anatomical axes, and as the viewer's scene."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from markupsafe import Markup

from ..fields import Order, reduced, resample
from ..geometry import Grid, Image, affine_from
from ..runtime import Run
from . import svg
from .colours import OUTLINE, Scale, rgb
from .packing import packed

_PIXELS = 400
Ends = tuple[tuple[str, str], ...]

ANATOMICAL: Ends = ("L", "R"), ("P", "A"), ("I", "S")
_MOST_VOXELS = 3_500_000  # of a scan in the page
_MARGIN = 0.08  # of the object's length
_GAP = 3


@dataclass(frozen=True, eq=False)
class Plane:
    """A square slice. ``axes`` are those of x, y and z that run across and up."""

    grid: Grid
    axes: tuple[int, int] | None = None
    ends: Ends = ANATOMICAL

    @classmethod
    def through(cls, middle: np.ndarray, directions: np.ndarray, mm: float) -> "Plane":
        """The columns of ``directions`` point into the slice, up and across."""
        steps = directions * mm / _PIXELS
        corner = middle - steps[:, 1:].sum(axis=1) * (_PIXELS - 1) / 2
        return cls(Grid((1, _PIXELS, _PIXELS), affine_from(steps, corner)))

    def cut(self, image: Image, run: Run, order: Order = Order.LINEAR) -> np.ndarray:
        """The slice as rows of pixels, top first; NaN outside the image."""
        near = image.cropped(image.grid.box_of(self.grid.corners))
        return resample(near, self.grid, run, order=order, outside=np.nan).data[0, ::-1]


@dataclass(frozen=True, eq=False)
class Panel:
    """Greys or colours from 0 to 255 on a plane, with words at places from 0 to 1."""

    plane: Plane
    pixels: np.ndarray
    title: str
    marks: dict[str, tuple[float, float]] = field(default_factory=dict)
    over: Markup | None = None
    """More to draw, in a square from 0 to 1."""

    def drawn(self, size: float) -> Markup:
        words = [svg.text(8, 19, self.title, font_weight="bold")]
        if self.plane.axes:
            (left, right), (_, top) = (
                self.plane.ends[axis] for axis in self.plane.axes
            )
            words += [
                svg.text(7, size / 2 + 5, left),
                svg.text(size - 7, size / 2 + 5, right, "end"),
                svg.text(size / 2, 19, top, "middle"),
            ]
        per_mm = size / (self.plane.grid.spacing[1] * _PIXELS)
        return svg.el(
            "g",
            svg.picture(self.pixels, size, size),
            self.over and svg.el("g", self.over, transform=f"scale({size:.1f})"),
            svg.el("g", words, fill="#fff"),
            svg.scale_bar(9, size - 10, per_mm, size / 4, "#fff"),
            [svg.badge(x * size, y * size, n) for n, (x, y) in self.marks.items()],
        )


def slice_figure(
    title: str, rows: list[list[Panel]], scale: Scale | None = None
) -> Markup:
    step = (svg.WIDTH + _GAP) / len(rows[0])
    panels = [
        svg.at(column * step, row * step, panel.drawn(step - _GAP))
        for row, cells in enumerate(rows)
        for column, panel in enumerate(cells)
    ]
    height = len(rows) * step - _GAP
    key = scale and svg.colour_bar(scale, svg.WIDTH / 2, height + 12)
    return svg.document(title, height + (72 if scale else 0), panels, key)


def ends_of(summary: dict[str, Any], role: str) -> Ends:
    """What to call the ends of each axis. A stack of slices has no left."""
    has_axes = summary["inputs"][role].get("scan", {}).get("has_axes", True)
    if has_axes or summary["settings"]["orientation"]:
        return ANATOMICAL
    return tuple((f"−{axis}", f"+{axis}") for axis in "xyz")


def three_planes(
    outline: np.ndarray, through: np.ndarray | None = None, ends: Ends = ANATOMICAL
) -> list[Plane]:
    """Axial, coronal and sagittal planes that frame some points."""
    width = (1 + 2 * _MARGIN) * (np.ptp(outline, axis=0).max() or 1)
    planes = []
    for across, up, depth in ((0, 1, 2), (0, 2, 1), (1, 2, 0)):
        middle = (outline.min(axis=0) + outline.max(axis=0)) / 2
        middle[depth] = (middle if through is None else through)[depth]
        plane = Plane.through(middle, np.eye(3)[:, [depth, up, across]], width)
        planes.append(Plane(plane.grid, (across, up), ends))
    return planes


def greys(values: np.ndarray) -> np.ndarray:
    """Scale the voxels of one scan to bytes."""
    some = values.ravel()[:: 1 + values.size // 100_003]
    some = some[np.isfinite(some)]
    low = np.percentile(some, 1) if some.size else 0.0
    tissue = some[some > low]
    span = np.percentile(tissue, 99.7) - low if tissue.size else 1.0
    scaled = (values - np.float32(low)) * np.float32(255 / span)
    return np.fmin(np.fmax(scaled, 0), 255).astype(np.uint8)


def tinted(grey: np.ndarray, values: np.ndarray, scale: Scale) -> np.ndarray:
    """Lay a map over a slice; it is clear around zero. The viewer does likewise."""
    strength = np.nan_to_num(np.abs(values)) / max(scale.high, -scale.low)
    cover = np.clip(2.2 * strength - 0.25, 0, 0.85)[..., None]
    return cover * scale.colours(values) + (1 - cover) * grey[..., None]


def outlined(pixels: np.ndarray, ids: np.ndarray, colour: str = OUTLINE) -> np.ndarray:
    edges = (ids != np.roll(ids, 1, 0)) | (ids != np.roll(ids, 1, 1))
    edges |= np.roll(edges, -1, 0) | np.roll(edges, -1, 1)
    return np.where(edges[..., None], rgb(colour), np.atleast_3d(pixels))


def numbered(ids: np.ndarray, most: int = 8) -> dict[str, tuple[float, float]]:
    """A place for each region's number, beside it so as not to hide it."""
    marks = {}
    for number in np.unique(ids[ids > 0])[:most]:
        cells = np.argwhere(ids == number)
        y, x = cells[(cells[:, 1] - cells[:, 0]).argmax()] / len(ids) + [-0.02, 0.02]
        marks[f"{number:.0f}"] = min(x, 0.96), max(y, 0.04)
    return marks


def view_grid(outline: np.ndarray, finest: float, most: int = _MOST_VOXELS) -> Grid:
    """Cubic voxels along x, y and z around some points."""
    spans = np.ptp(outline, axis=0)
    margin = max(_MARGIN * spans.max(), finest)
    spacing = max(finest, np.cbrt(np.prod(spans + 2 * margin) / most))
    return Grid.around(outline, np.eye(3), spacing, margin)


def on_grid(
    image: Image, grid: Grid, run: Run, order: Order = Order.LINEAR
) -> np.ndarray:
    """The voxels as the viewer takes them, x running fastest; NaN outside the image."""
    near = image.cropped(image.grid.box_of(grid.corners)).row_major()
    if order != Order.NEAREST and grid.spacing[0] > 2 * near.grid.spacing.min():
        near = reduced(near, grid.spacing[0], run)
    return resample(near, grid.transposed(), run, order=order, outside=np.nan).data


def volume_scene(voxels: np.ndarray, grid: Grid) -> dict[str, Any]:
    return {
        "shape": grid.shape,
        "origin": grid.affine[:3, 3],
        "spacing": grid.spacing[0],
        "values": packed(voxels, np.uint8),
    }


def scans_scene(
    scans: dict[str, Image], outline: np.ndarray, ends: Ends, run: Run
) -> list[dict[str, Any]]:
    grid = view_grid(outline, min(scan.grid.spacing.min() for scan in scans.values()))
    return [
        {"name": name, "ends": ends}
        | volume_scene(greys(on_grid(scan, grid, run)), grid)
        for name, scan in scans.items()
    ]
