"""What the mesh formats share: the frame's tag, polygons and checks.

The formats are parsed here because importing trimesh takes longer than reading a
mesh does, and its loaders split and reorder vertices that carry a texture.
"""

import re
from collections.abc import Sequence
from itertools import chain

import numpy as np

from ..errors import InputError
from ..geometry import Frame, Surface, moved
from .files import damaged
from .frames import Space, space_named
from .stated import are_coordinates

MAX_BYTES = 2**31
Polygons = np.ndarray | Sequence[Sequence[int]]


def space_in(comments: str) -> Space | None:
    """Find the tag that 3D Slicer leaves in a header."""
    tag = re.search(r"\bSPACE\s*=\s*(RAS|LPS)", comments.upper())
    return None if tag is None else space_named(tag[1])


def comment_for(frame: Frame) -> str:
    return "morphoflux" if frame.space is None else f"morphoflux SPACE={frame.space}"


def surface_from(
    vertices: np.ndarray,
    polygons: Polygons,
    frame: Frame,
    values: dict[str, np.ndarray] | None = None,
    colours: np.ndarray | None = None,
) -> Surface:
    """Check a mesh as its file has it, and bring it into RAS+ mm."""
    faces = _triangles(polygons)
    if not len(faces):
        raise InputError(
            "it holds no faces. Export a surface mesh, not a cloud of points."
        )
    if faces.min() < 0 or faces.max() >= len(vertices):
        raise damaged(f"a face names a vertex that is not among its {len(vertices)}")
    if not are_coordinates(np.abs(vertices).max() * (frame.mm_per_unit or 1)):
        raise damaged("a vertex is not a number, or absurdly far")
    return Surface(moved(frame.to_world, vertices), faces, frame, values or {}, colours)


def fans(corners: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """Cut polygons, whose corners stand in one row, into fans from their first."""
    first, step = _triangle_places(corners, ends)
    return corners[np.column_stack([first, first + step + 1, first + step + 2])]


def strips(corners: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """Cut strips likewise. Every second triangle of one is wound the other way."""
    first, step = _triangle_places(corners, ends)
    at, odd = first + step, step % 2
    return corners[np.column_stack([at + odd, at + 1 - odd, at + 2])]


def _triangle_places(
    corners: np.ndarray, ends: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For each triangle, where its cell starts and which of the cell's it is."""
    sizes = np.diff(ends, prepend=0)
    if not ((sizes >= 0) & (sizes <= len(corners))).all() or sizes.sum() != len(
        corners
    ):
        raise damaged("its cells do not add up")
    counts = (sizes - 2).clip(0)
    before = np.repeat(np.cumsum(counts) - counts, counts)
    return np.repeat(ends - sizes, counts), np.arange(len(before)) - before


def _triangles(polygons: Polygons) -> np.ndarray:
    """Cut each polygon into a fan from its first corner."""
    if isinstance(polygons, np.ndarray):
        fan = [(0, k, k + 1) for k in range(1, polygons.shape[1] - 1)]
        return polygons[:, fan].reshape(-1, 3).astype(np.int64, order="C")
    corners = np.fromiter(chain.from_iterable(polygons), np.int64)
    return fans(corners, np.cumsum(list(map(len, polygons)), dtype=np.int64))
