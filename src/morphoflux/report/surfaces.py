"""Surfaces with heat maps: as pictures of both faces, and as the viewer's scene."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from markupsafe import Markup

from ..geometry import Surface, affine_from, moved
from ..surfaces import projected, vertex_normals
from . import svg
from .colours import Scale
from .packing import packed

_MOST_VERTICES = 100_000  # so that a page stays small and turns smoothly
_PROBES = 50_000
_LIGHT = np.array([-0.35, -0.3, 0.89])  # from the upper left
_INSIDE = 215
_UPRIGHT = 0.8  # a cosine
_DOTS = 1.5  # pixels to a unit of the figure


@dataclass(frozen=True, eq=False)
class Layer:
    """A value for each vertex or voxel; NaN where there is none."""

    name: str
    values: np.ndarray
    scale: Scale
    note: str = ""


def thinned(surface: Surface, most: int = _MOST_VERTICES) -> tuple[Surface, np.ndarray]:
    """Merge near vertices until about ``most`` are left; also say which those are."""
    vertices = surface.vertices
    if len(vertices) <= most:
        return surface, np.arange(len(vertices))
    faces, step = surface.faces, 1 + len(surface.faces) // _PROBES
    a, b, c = vertices[faces[::step].T]
    area = step * np.linalg.norm(np.cross(b - a, c - a), axis=1).sum() / 2
    across, up, depth = broad_view(surface) @ vertices.T
    # The two faces of a thin plate share cells, and must not be merged.
    (x0, x1, x2), (y0, y1, y2) = across[faces.T], up[faces.T]
    turns = (x1 - x0) * (y2 - y0) - (x2 - x0) * (y1 - y0)
    keys = sum(np.bincount(at, turns, len(vertices)) for at in faces.T) > 0
    for along in (across, up, depth):
        cells = ((along - along.min()) / (1.3 * np.sqrt(area / most))).astype(np.int64)
        keys = keys * (cells.max() + 1) + cells
    _, kept, merged = np.unique(keys, return_index=True, return_inverse=True)
    a, b, c = corners = merged[faces.T]
    faces = corners.T[(a != b) & (b != c) & (c != a)]
    values = {name: column[kept] for name, column in surface.values.items()}
    return Surface(vertices[kept], faces, surface.frame, values), kept


def broad_view(surface: Surface) -> np.ndarray:
    """The directions right, up and to the eye, for a view of the broadest face."""
    some = surface.vertices[:: 1 + len(surface.vertices) // _PROBES]
    offsets = some - some.mean(axis=0)
    axes = np.linalg.eigh(offsets.T @ offsets)[1]
    # By their skew, like bones show alike in any pose; but what is upright stays so.
    _, up, right = (axes * np.copysign(1, ((offsets @ axes) ** 3).sum(axis=0))).T
    up = -up if up[2] < -_UPRIGHT else up
    return np.array([right, up, np.cross(right, up)])


def mesh_scene(surface: Surface) -> dict[str, Any]:
    return {"vertices": packed(surface.vertices), "faces": packed(surface.faces)}


def surface_scene(surface: Surface, layers: list[Layer], title: str) -> dict[str, Any]:
    return mesh_scene(surface) | {
        "title": title,
        "view": broad_view(surface),
        "layers": [vars(layer) | {"values": packed(layer.values)} for layer in layers],
    }


class View:
    """One face of a surface, drawn once and then coloured by any of ``columns``."""

    def __init__(
        self, surface: Surface, columns: list[np.ndarray], width: float, back: bool
    ) -> None:
        right, up, eye = broad_view(surface) * ([[-1], [1], [-1]] if back else 1)
        axes = np.array([-up, right, eye])  # rows run downward
        along = surface.vertices @ axes.T
        low, high = along.min(axis=0), along.max(axis=0)
        tall, wide, _ = high - low
        self.width, self.per_mm = width, 0.94 * width / max(wide, 1.25 * tall)
        self.height = self.per_mm * tall + 0.06 * width
        size = np.array([self.height, width, 0])
        shift = size / 2 - self.per_mm * (low + high) / 2
        self._matrix = affine_from(self.per_mm * axes, shift)
        seen = surface.moved(affine_from(_DOTS * np.eye(3)) @ self._matrix)
        shape = int(_DOTS * self.height), int(_DOTS * width)
        light = 0.52 + 0.48 * (vertex_normals(seen) @ _LIGHT).clip(0, 1)
        self._pixels = projected(seen, np.column_stack([*columns, light]), shape)
        self._empty = np.full((*shape, 1), 255.0, np.float32)
        if len(seen.faces) < 2 * len(seen.vertices) - 4:  # open, so its inside shows
            inside = Surface(seen.vertices, seen.faces[:, ::-1])
            self._empty[np.isfinite(projected(inside, light[:, None], shape))] = _INSIDE

    def picture(self, column: int, scale: Scale) -> Markup:
        covered = np.isfinite(self._pixels[..., -1])
        pixels, shown = np.repeat(self._empty, 3, axis=2), self._pixels[covered]
        pixels[covered] = scale.colours(shown[:, column]) * shown[:, -1:]
        return svg.picture(pixels, self.width, self.height)

    def mean_square(self, column: int) -> float:
        return float(np.mean(np.nan_to_num(self._pixels[..., column]) ** 2))

    def badges(self, marks: dict[str, Sequence[float]]) -> list[Markup]:
        """Number places, but none so near an earlier one as to hide it."""
        placed: dict[str, np.ndarray] = {}
        for name, point in marks.items():
            spot = moved(self._matrix, point)[1::-1]
            if all(np.linalg.norm(spot - other) > 40 for other in placed.values()):
                placed[name] = spot
        return [svg.badge(x, y, name) for name, (x, y) in placed.items()]

    def scale_bar(self) -> Markup:
        return svg.scale_bar(12, self.height + 20, self.per_mm, self.width / 5, svg.INK)


def surface_figure(
    surface: Surface,
    layers: list[Layer],
    title: str,
    marks: dict[str, Sequence[float]] | None = None,
) -> Markup:
    """A row for each layer, with both broad faces."""
    columns, half = [layer.values for layer in layers], svg.WIDTH / 2
    views = [View(surface, columns, half, back) for back in (False, True)]
    tall, rows = views[0].height, []
    for row, layer in enumerate(layers):
        faces = [
            svg.at(
                half * side,
                22,
                view.picture(row, layer.scale),
                view.badges(marks or {}) if row == 0 else None,
                None if side else view.scale_bar(),
            )
            for side, view in enumerate(views)
        ]
        rows.append(
            svg.at(
                0,
                row * (tall + 104),
                faces,
                svg.heading(8, 18, chr(65 + row), layer.name),
                svg.text(svg.WIDTH - 12, 18, title, "end", fill=svg.FAINT),
                svg.colour_bar(layer.scale, half, tall + 30),
            )
        )
    return svg.document(title, len(layers) * (tall + 104) - 12, rows)
