"""What the mesh formats share: the frame's tag, polygons and checks.

The formats are parsed here because importing trimesh takes longer than reading a
mesh does, and its loaders split and reorder vertices that carry a texture.
"""

import re
from collections.abc import Sequence

import numpy as np

from ..errors import InputError
from ..geometry import Frame, Surface, moved
from .files import damaged
from .frames import Space, space_named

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
    if not np.isfinite(vertices).all():
        raise damaged("a vertex is not a number")
    return Surface(moved(frame.to_world, vertices), faces, frame, values or {}, colours)


def _triangles(polygons: Polygons) -> np.ndarray:
    """Cut each polygon into a fan from its first corner."""
    if isinstance(polygons, np.ndarray):
        fan = [(0, k, k + 1) for k in range(1, polygons.shape[1] - 1)]
        return polygons[:, fan].reshape(-1, 3).astype(np.int64, order="C")
    fans = [(p[0], p[k], p[k + 1]) for p in polygons for k in range(1, len(p) - 1)]
    return np.array(fans, np.int64)
