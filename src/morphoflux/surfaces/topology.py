"""What is joined to what in a mesh."""

import numpy as np

from ..geometry import Surface


def edges_of(faces: np.ndarray) -> np.ndarray:
    """List the directed edges, shape (3M, 2); edge e belongs to face e // 3."""
    return faces[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2).astype(np.int64)


def edge_keys(edges: np.ndarray) -> np.ndarray:
    """Give each edge a number that it shares only with its copies and reverses."""
    start, stop = edges.T
    return np.minimum(start, stop) << 32 | np.maximum(start, stop)


def connected_parts(count: int, links: np.ndarray) -> np.ndarray:
    """Name each of ``count`` nodes by the lowest node that ``links`` (N, 2) reach."""
    root = np.arange(count)
    one, other = links.T
    while len(one):
        np.minimum.at(root, np.maximum(one, other), np.minimum(one, other))
        while not np.array_equal(above := root[root], root):
            root = above
        apart = root[one] != root[other]
        one, other = root[one[apart]], root[other[apart]]
    return root


def open_edges(faces: np.ndarray) -> np.ndarray:
    """List the directed edges that no face runs along the other way."""
    edges = edges_of(faces)
    keys, which = np.unique(edge_keys(edges), return_inverse=True)
    surplus = np.bincount(which, np.sign(edges[:, 1] - edges[:, 0])).astype(int)
    keys, surplus = (np.repeat(values, np.abs(surplus)) for values in (keys, surplus))
    rising = np.column_stack([keys >> 32, keys & 0xFFFFFFFF])
    return np.where(surplus[:, None] > 0, rising, rising[:, ::-1])


def capped(surface: Surface) -> Surface:
    """Close each hole with a fan of triangles about the middle of its rim."""
    rim, vertices = open_edges(surface.faces), surface.vertices
    if not len(rim):
        return surface
    loops = connected_parts(len(vertices), rim)[rim[:, 0]]
    _, hole, sizes = np.unique(loops, return_inverse=True, return_counts=True)
    middles = np.zeros((len(sizes), 3))
    np.add.at(middles, hole, vertices[rim[:, 0]] / sizes[hole, None])
    fans = np.column_stack([rim[:, ::-1], len(vertices) + hole])
    return Surface(np.vstack([vertices, middles]), np.vstack([surface.faces, fans]))
