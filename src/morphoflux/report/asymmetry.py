"""The colours and the report of an asymmetry.

Every result's surface is coloured, so Matplotlib is imported only for a report.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from ..asymmetry import Asymmetry, Shape, decimals_for
from ..fields import resample
from ..geometry import Grid, Image, Surface, affine_from, moved
from ..runtime import Run
from ..surfaces import projected, vertex_normals

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

# Blue against orange, and one ramp that darkens, read alike to all kinds of eyes.
_DIVERGING = np.array(
    [[20, 70, 150], [110, 170, 215], [245, 245, 245], [245, 165, 80], [170, 65, 5]]
)
_RISING = np.array(
    [[245, 245, 235], [250, 210, 110], [230, 115, 70], [160, 45, 110], [55, 15, 105]]
)
_EXCLUDED = np.array([130, 130, 130])
_INSIDE = 0.9
_LIGHT = np.array([-0.35, -0.3, 0.89])  # from the upper left
_PIXELS = 640  # along a view
_SLICE_PIXELS = 200
_OUTLINES = "#f5a550", "#6eaad7"
_ROWS_SHOWN, _NUMBERS_SHOWN = 12, 5


@dataclass(frozen=True, eq=False)
class _HeatMap:
    values: np.ndarray
    limits: tuple[float, float]
    palette: np.ndarray
    label: str

    def colours(self, counted: np.ndarray) -> np.ndarray:
        stops = np.linspace(*self.limits, len(self.palette))
        channels = [np.interp(self.values, stops, part) for part in self.palette.T]
        return np.where(counted[:, None], np.column_stack(channels), _EXCLUDED)


def _heat_maps(found: Asymmetry) -> tuple[_HeatMap, _HeatMap]:
    """The scales reach the threshold at least, so that noise stays pale."""
    size, signed = found.features.magnitude, found.features.signed_distance
    top, reach = (
        max(float(np.abs(values[found.areas > 0]).max()), found.threshold_mm)
        for values in (size, signed)
    )
    left = found.match.names.labels[0]
    sides = f"← {left} falls short      Signed distance, mm      {left} stands out →"
    return (
        _HeatMap(
            size,
            (0, top),
            _RISING,
            f"Distance to the same place on {found.match.names.full[0]}, mirrored, mm",
        ),
        _HeatMap(signed, (-reach, reach), _DIVERGING, sides),
    )


def signed_colours(found: Asymmetry) -> np.ndarray:
    """Colour a vertex orange where the left stands out, blue where it falls short."""
    return np.rint(_heat_maps(found)[1].colours(found.areas > 0)).astype(np.uint8)


def asymmetry_report(
    summary: dict[str, Any],
    found: Asymmetry,
    scan: object,
    masks: list[Shape],
    run: Run,
) -> str:
    """The page. The masks that were found in a grey ``scan`` are drawn over it."""
    from .page import picture, render

    count = sum(cluster.asymmetric for cluster in found.clusters)
    return render(
        "asymmetry.html",
        summary,
        heat_maps=picture(_figure(found)),
        outlines=isinstance(scan, Image)
        and picture(_outlines(scan, masks, found, run)),
        names=found.match.names,
        asymmetric=count,
        fixed=_fixed,
        decimals=decimals_for(found),
        rows=summary["clusters"][: min(max(count, 3), _ROWS_SHOWN)],
    )


def _outlines(scan: Image, masks: list[Shape], found: Asymmetry, run: Run) -> "Figure":
    """Three slices across each side's long axis."""
    from matplotlib.figure import Figure

    from .slices import greys

    figure = Figure(figsize=(9, 6), dpi=100)
    edges = {
        "left": 0,
        "right": 1,
        "bottom": 0,
        "top": 1,
        "wspace": 0.01,
        "hspace": 0.01,
    }
    rows = figure.subplots(2, 3, gridspec_kw=edges)
    match = found.match
    for row, bone, label in zip(
        rows, (match.left, match.right), match.names.labels, strict=True
    ):
        moments = bone.moments
        along = (bone.surface.vertices - moments.centroid) @ moments.axes
        pixel = 1.5 * np.ptp(along[:, :2], axis=0).max() / _SLICE_PIXELS
        steps = moments.axes[:, ::-1] * pixel
        for axes, depth in zip(
            row, np.quantile(along[:, 2], [0.15, 0.5, 0.85]), strict=True
        ):
            middle = moments.centroid + depth * moments.axes[:, 2]
            corner = middle - steps[:, 1:].sum(axis=1) * _SLICE_PIXELS / 2
            grid = Grid((1, _SLICE_PIXELS, _SLICE_PIXELS), affine_from(steps, corner))
            grey = resample(
                scan.cropped(scan.grid.box_of(grid.corners)),
                grid,
                run,
                outside=np.nan,
            ).data[0]
            axes.imshow(greys([grey])[0], "gray", vmin=0, vmax=1)
            for shape, colour in zip(masks, _OUTLINES, strict=False):
                inside = resample(shape.mask, grid, run, outside=0).data[0]
                if inside.max() > 0.5:
                    axes.contour(inside, [0.5], colors=colour, linewidths=0.9)
            axes.set_axis_off()
            axes.text(0.03, 0.93, label, c="w", transform=axes.transAxes)
    return figure


def _fixed(value: float, decimals: int, sign: str = "") -> str:
    return f"{value:{sign}z.{decimals}f}".replace("-", "−")


def _figure(found: Asymmetry) -> "Figure":
    from matplotlib.cm import ScalarMappable
    from matplotlib.colors import LinearSegmentedColormap, Normalize
    from matplotlib.figure import Figure

    maps, surface = _heat_maps(found), found.match.right.surface
    colours = np.hstack([each.colours(found.areas > 0) for each in maps]) / 255
    views, shape = _views(found)
    tall, bar = 4.9 * shape[0] / shape[1], 0.8  # inches
    height = 2 * (tall + bar)
    figure = Figure(figsize=(9.9, height), dpi=110)
    for column, view in enumerate(views):
        pixels = _shaded(surface.moved(view), colours, shape)
        for row in (0, 1):
            bottom = (1 - row) / 2 + bar / height
            axes = figure.add_axes((column / 2, bottom, 0.5, tall / height))
            axes.imshow(pixels[..., 3 * row : 3 * row + 3])
            axes.set_axis_off()
            if row == 0:
                _number_clusters(axes, found, view)
    for row, each in enumerate(maps):
        axes = figure.add_axes((0.25, (1 - row) / 2 + 0.6 / height, 0.5, 0.13 / height))
        ramp = LinearSegmentedColormap.from_list("", each.palette / 255)
        key = ScalarMappable(Normalize(*each.limits), ramp)
        figure.colorbar(key, axes, orientation="horizontal", label=each.label)
    return figure


def _views(found: Asymmetry) -> tuple[list[np.ndarray], tuple[int, int]]:
    """Matrices to (row, column, height) for the two broad faces; a view's size."""
    right = found.match.right
    thin, wide, long = right.moments.axes.T
    upright = -1 if wide[2] > 0 else 1  # rows run downward
    axes = np.array([upright * wide, upright * long, thin])
    along = right.surface.vertices @ axes.T
    middle, spans = (along.min(axis=0) + along.max(axis=0)) / 2, np.ptp(along, axis=0)
    zoom = 0.94 * _PIXELS / spans[:2].max()
    shape = int(zoom * spans[0]) + 40, _PIXELS
    centre = np.array([*shape, 0]) / 2
    scales = zoom * np.array([[1, 1, 1], [1, -1, -1]])
    return [affine_from(s[:, None] * axes, centre - s * middle) for s in scales], shape


def _shaded(seen: Surface, colours: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    light = 0.5 + 0.5 * (vertex_normals(seen) @ _LIGHT).clip(0, 1)
    pixels = projected(seen, colours * light[:, None], shape)
    # Through an opening, such as a half's cut, the inside shows.
    inside = Surface(seen.vertices, seen.faces[:, ::-1])
    behind = projected(inside, np.full((len(light), 1), _INSIDE), shape)
    return np.nan_to_num(np.where(np.isnan(pixels), behind, pixels), nan=1.0).clip(0, 1)


def _number_clusters(axes: "Axes", found: Asymmetry, view: np.ndarray) -> None:
    """Number the worst clusters, but none so near a worse one as to hide it."""
    placed: list[np.ndarray] = []
    for cluster in found.clusters[:_ROWS_SHOWN]:
        at = moved(view, cluster.center_mm)[1::-1]
        is_clear = all(np.linalg.norm(at - other) > _PIXELS / 12 for other in placed)
        if cluster.asymmetric and is_clear and len(placed) < _NUMBERS_SHOWN:
            placed.append(at)
            box = {"boxstyle": "circle,pad=0.15", "fc": "#fffc", "lw": 0.5}
            axes.text(
                at[0],
                at[1],
                str(cluster.id),
                size=8,
                ha="center",
                va="center",
                bbox=box,
            )
