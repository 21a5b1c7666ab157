"""Makes a mesh as it comes into the outward-facing outside of a solid."""

import numpy as np

from ..geometry import Surface
from .measures import area_vectors, solid_moments
from .topology import capped, connected_parts, edge_keys, edges_of, open_edges

_SPECK_AREA = 0.01  # of the largest piece's
_PROBES = 15  # faces of a piece that must all lie inside another, for it to go


def repaired(surface: Surface) -> Surface:
    """Weld seams, turn all faces outward, and drop specks and inner surfaces.

    Holes stay open. The vertices that remain keep their order, so a sound mesh
    keeps its numbering.
    """
    vertices = np.asarray(surface.vertices, np.float64)
    faces, piece_of = _wound_alike(_welded(vertices, surface.faces.astype(np.int64)))
    areas = np.linalg.norm(area_vectors(Surface(vertices, faces)), axis=1)
    piece_areas = np.bincount(piece_of, areas)

    volumes = {}
    for piece in np.flatnonzero(piece_areas > _SPECK_AREA * piece_areas.max()):
        own = piece_of == piece
        volume = solid_moments(Surface(vertices, faces[own])).volume
        if volume < 0:
            faces[own] = faces[own, ::-1]
        volumes[piece] = abs(volume)

    keep = np.zeros(len(faces), bool)
    for piece in sorted(volumes, key=lambda piece: -volumes[piece]):
        own = piece_of == piece
        probes = vertices[faces[own][:: -(-own.sum() // _PROBES)]].mean(axis=1)
        if not (keep.any() and _encloses(Surface(vertices, faces[keep]), probes)):
            keep |= own

    used, renumbered = np.unique(faces[keep], return_inverse=True)
    return Surface(vertices[used], renumbered.reshape(-1, 3), surface.frame)


def _welded(vertices: np.ndarray, faces: np.ndarray) -> np.ndarray:
    """Join the copies of a vertex along open edges, and drop repeated faces."""
    seam = np.unique(open_edges(faces))
    if not len(seam):
        return faces
    _, first, copy_of = np.unique(
        vertices[seam], axis=0, return_index=True, return_inverse=True
    )
    target = np.arange(len(vertices))
    target[seam] = seam[first][copy_of.ravel()]
    faces = target[faces]
    _, distinct = np.unique(np.sort(faces, axis=1), axis=0, return_index=True)
    return faces[np.sort(distinct)]


def _wound_alike(faces: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Flip faces to agree with their neighbours; also name each face's piece."""
    count, edges = len(faces), edges_of(faces)
    keys = edge_keys(edges)
    order = np.argsort(keys, kind="stable")
    starts = np.flatnonzero(np.diff(keys[order], prepend=-1, append=-1))
    pairs = starts[:-1][np.diff(starts) == 2]
    one, other = order[pairs], order[pairs + 1]
    # Node f is a face as it is, node f + count the same face flipped.
    clash = edges[one, 0] == edges[other, 0]
    links = np.column_stack([one // 3, other // 3 + count * clash])
    parts = connected_parts(
        2 * count, np.vstack([links, (links + count) % (2 * count)])
    )
    kept, flipped = parts[:count], parts[count:]
    wound = np.where((flipped < kept)[:, None], faces[:, ::-1], faces)
    return wound, np.minimum(kept, flipped)


def _encloses(surface: Surface, points: np.ndarray) -> bool:
    """Tell by solid angle whether all points lie inside an outward surface."""
    closed = capped(surface)
    corners = closed.vertices[closed.faces.T]
    for point in points:
        rays = corners - point
        a, b, c = rays / np.linalg.norm(rays, axis=2, keepdims=True).clip(1e-300)
        spans = (a * np.cross(b, c)).sum(axis=1)
        if np.arctan2(spans, 1 + (a * b + b * c + c * a).sum(axis=1)).sum() < np.pi:
            return False
    return True
