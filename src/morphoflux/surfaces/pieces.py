"""Takes a mask or a mesh apart."""

from collections.abc import Iterator

import numpy as np

from ..geometry import Image, Surface
from .measures import vertex_areas
from .topology import connected_parts, edges_of

_DEPTHS = 0.15, 0.25, 0.35, 0.5, 0.65  # of the thickest place's


def two_largest(mask: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The largest piece of a mask and the next; either may be empty."""
    from scipy import ndimage

    pieces, _ = ndimage.label(mask, np.ones((3, 3, 3)))
    sizes = np.bincount(pieces[pieces > 0], minlength=3)[1:]
    first, second = np.argsort(-sizes, kind="stable")[:2] + 1
    return pieces == first, pieces == second


def parted_at_necks(mask: Image) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield ways to cut a mask in two, at its thinnest necks first."""
    from scipy import ndimage
    from skimage.segmentation import watershed

    depth = ndimage.distance_transform_edt(mask.data, mask.grid.spacing)
    for share in _DEPTHS:
        one, other = two_largest(depth > share * depth.max())
        if other.any():
            parts = watershed(-depth, one + 2 * other, mask=mask.data)
            yield parts == 1, parts == 2


def mesh_pieces(surface: Surface) -> list[Surface]:
    """The connected pieces of a mesh, the largest in area first."""
    piece_of = connected_parts(len(surface.vertices), edges_of(surface.faces))
    areas = np.bincount(piece_of, vertex_areas(surface))
    order = np.argsort(-areas, kind="stable")[: np.count_nonzero(areas)]
    return [part_of(surface, piece_of == piece)[0] for piece in order]


def part_of(surface: Surface, chosen: np.ndarray) -> tuple[Surface, np.ndarray]:
    """Keep the faces with most of their corners chosen; list the vertices kept."""
    faces = surface.faces[chosen[surface.faces].sum(axis=1) >= 2]
    used, renumbered = np.unique(faces, return_inverse=True)
    faces = renumbered.reshape(-1, 3)
    return Surface(surface.vertices[used], faces, surface.frame), used
