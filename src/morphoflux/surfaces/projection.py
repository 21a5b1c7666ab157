"""A mesh as seen from one direction."""

import numpy as np

from ..geometry import Surface


def projected(
    surface: Surface, values: np.ndarray, shape: tuple[int, int]
) -> np.ndarray:
    """Interpolate vertex values (N, C) at the pixels of a view down the third axis.

    The vertices' first two coordinates are pixel indices. Of several faces the one
    with the largest third coordinate shows; pixels that show none are NaN.
    """
    a, b, c = corners = surface.vertices[surface.faces.T]
    doubled = _cross(b - a, c - a)
    low = np.ceil(corners.min(axis=0)[:, :2]).astype(int).clip(min=0)
    end = np.minimum(np.floor(corners.max(axis=0)[:, :2]).astype(int) + 1, shape)
    spans = (end - low).clip(min=0)
    counts = spans.prod(axis=1) * (doubled > 0)  # faces turned away are hidden

    face = np.repeat(np.arange(len(counts)), counts)
    rank = np.arange(len(face)) - (np.cumsum(counts) - counts)[face]
    pixels = low[face] + np.column_stack(np.divmod(rank, spans[face, 1]))
    a, b, c = corners[:, face, :2] - pixels
    weights = np.array([_cross(b, c), _cross(c, a), _cross(a, b)]) / doubled[face]
    hit = (weights >= 0).all(axis=0)
    face, pixels, weights = face[hit], pixels[hit], weights[:, hit]

    heights, front = (
        (weights * corners[:, face, 2]).sum(axis=0),
        np.full(shape, -np.inf),
    )
    np.maximum.at(front, tuple(pixels.T), heights)
    seen = heights == front[tuple(pixels.T)]
    picture = np.full((*shape, values.shape[1]), np.nan)
    picture[tuple(pixels[seen].T)] = np.einsum(
        "kn,nkc->nc", weights[:, seen], values[surface.faces[face[seen]]]
    )
    return picture


def _cross(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    return one[:, 0] * other[:, 1] - one[:, 1] * other[:, 0]
