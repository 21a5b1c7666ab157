"""Maps over a scan: for the viewer, and as the slices of a figure."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from markupsafe import Markup

from ..fields import Order
from ..geometry import Image, VectorField
from ..runtime import Run
from .colours import BLUE_RED, Scale, diverging
from .slices import (
    ANATOMICAL,
    Ends,
    Panel,
    Plane,
    greys,
    numbered,
    on_grid,
    outlined,
    scans_scene,
    slice_figure,
    three_planes,
    tinted,
    view_grid,
    volume_scene,
)
from .surfaces import Layer

_MOST_MARKED, _MOST_MAPPED, _MOST_ARROWS = 1_500_000, 400_000, 120_000  # voxels


def change_scale(
    top: float,
    label: str = "Volume change, %",
    ends: tuple[str, str] = ("smaller at follow-up", "larger at follow-up"),
) -> Scale:
    return diverging(label, top, BLUE_RED, ends)


def peak(values: np.ndarray, least: float = 0.0) -> float:
    """How far a scale must reach for all but the odd voxel."""
    sizes = np.abs(values[np.isfinite(values) & (values != 0)])
    return max(float(np.percentile(sizes, 99.9)) if sizes.size else 0.0, least)


@dataclass
class MapScene:
    """Gathers what the viewer shows around an object's ``outline``."""

    outline: np.ndarray
    run: Run
    ends: Ends = ANATOMICAL
    layers: list[dict[str, Any]] = field(default_factory=list)

    def volume(
        self, image: Image, finest: float = 0.0, most: int = _MOST_MAPPED
    ) -> dict[str, Any]:
        grid = view_grid(self.outline, max(image.grid.spacing.min(), finest), most)
        return volume_scene(np.nan_to_num(on_grid(image, grid, self.run)), grid)

    def vectors(self, field: VectorField) -> dict[str, Any]:
        grid = view_grid(self.outline, field.grid.spacing.min(), _MOST_ARROWS)
        parts = (Image(field.vectors[..., axis], field.grid) for axis in range(3))
        stacked = np.stack([on_grid(part, grid, self.run) for part in parts], axis=-1)
        return volume_scene(np.nan_to_num(stacked), grid)

    def add(
        self, name: str, note: str, scale: Scale, image: Image, **more: Any
    ) -> None:
        self.add_steps(
            name, note, [{"volume": self.volume(image), "scale": scale} | more]
        )

    def add_steps(self, name: str, note: str, steps: list[dict[str, Any]]) -> None:
        """A layer with a map for each scale, or just one."""
        self.layers.append({"name": name, "note": note, "steps": steps})

    def whole(
        self,
        scans: dict[str, Image],
        inside: Image,
        ids: Image,
        rows: list[dict[str, Any]],
    ) -> dict[str, Any]:
        """Maps show only ``inside``; ``rows`` describe the regions in ``ids``."""
        grid = view_grid(self.outline, ids.grid.spacing.min(), _MOST_MARKED)
        mask, regions = (
            np.nan_to_num(on_grid(image, grid, self.run, Order.NEAREST))
            for image in (inside, ids)
        )
        return {
            "scans": scans_scene(scans, self.outline, self.ends, self.run),
            "layers": self.layers,
            "inside": volume_scene((mask != 0).view(np.uint8), grid),
            "regions": volume_scene(regions.astype(np.uint16), grid),
            "places": {row["id"]: row["center_mm"] for row in rows},
        }


def map_panel(
    plane: Plane,
    grey: np.ndarray,
    title: str,
    values: np.ndarray,
    scale: Scale,
    ids: Image,
    run: Run,
) -> Panel:
    """A slice tinted by a map, with regions outlined and numbered."""
    regions = np.nan_to_num(plane.cut(ids, run, Order.NEAREST))
    pixels = outlined(tinted(grey, values, scale), regions)
    return Panel(plane, pixels, title, numbered(regions))


def template_maps(
    template: Image,
    inside: Image,
    layers: list[Layer],
    unit: str,
    ids: Image,
    rows: list[dict[str, Any]],
    run: Run,
) -> tuple[dict[str, Any], Markup]:
    """The scene and the figure of a group's maps, which lie on the grid of ``ids``."""
    part = inside.cropped(inside.box()) if inside.data.any() else template
    scene = MapScene(part.grid.corners, run)
    planes = three_planes(scene.outline, rows[0]["center_mm"] if rows else None)
    slices = greys(np.array([plane.cut(template, run) for plane in planes]))
    images = [Image(np.nan_to_num(layer.values), ids.grid) for layer in layers]
    for layer, image in zip(layers, images, strict=True):
        scene.add(layer.name, layer.note, layer.scale, image, unit=unit)
    first = layers[0]
    panels = [
        map_panel(plane, grey, "", plane.cut(images[0], run), first.scale, ids, run)
        for plane, grey in zip(planes, slices, strict=True)
    ]
    figure = slice_figure(first.name, [panels], first.scale)
    return scene.whole({"Template": template}, inside, ids, rows), figure
