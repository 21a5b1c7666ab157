"""What is read from the displacement at each vertex, and over the whole surface."""

from dataclasses import dataclass

import numpy as np

from ..geometry import Surface
from ..surfaces import (
    connected_parts,
    edges_of,
    vertex_normals,
    weighted_mean,
)

_TOP_SHARE = 0.01  # of the area, over which the peak is averaged
PEAK_WEIGHT = 0.75
"""The paper's alpha, in the global and the local score."""


@dataclass(frozen=True, eq=False)
class Features:
    """Values on the right side's vertices, in RAS+ mm.

    ``displacement`` leads to the mirrored left side. ``signed_distance`` is its part
    along the outward normal: positive where the left stands out beyond the right.
    """

    displacement: np.ndarray
    magnitude: np.ndarray
    normal_cosine: np.ndarray
    signed_distance: np.ndarray


def read_features(
    surface: Surface, displacement: np.ndarray, noise_mm: float
) -> Features:
    """A displacement under ``noise_mm`` has no direction: its cosine is 0."""
    magnitude = np.linalg.norm(displacement, axis=1)
    signed = (displacement * vertex_normals(surface)).sum(axis=1)
    cosine = signed / np.where(magnitude >= noise_mm, magnitude, np.inf)
    return Features(displacement, magnitude, cosine.clip(-1, 1), signed)


def top_mean(values: np.ndarray, areas: np.ndarray) -> float:
    """Average the largest values, over exactly 1 % of the area."""
    order = np.argsort(-values, kind="stable")
    covered = np.cumsum(areas[order]).clip(max=_TOP_SHARE * areas.sum())
    return float(weighted_mean(values[order], np.diff(covered, prepend=0.0)))


def patch_around(surface: Surface, point: np.ndarray, radius: float) -> np.ndarray:
    """Mark the connected surface within ``radius`` of the vertex nearest a point.

    The far face of a thin plate may be as near, but is another place.
    """
    seed = np.linalg.norm(surface.vertices - point, axis=1).argmin()
    near = np.linalg.norm(surface.vertices - surface.vertices[seed], axis=1) <= radius
    edges = edges_of(surface.faces)
    parts = connected_parts(len(near), edges[near[edges].all(axis=1)])
    return parts == parts[seed]


def local_score(
    at_landmarks: list[float | None], alpha: float = PEAK_WEIGHT
) -> float | None:
    """Blend the worst landmark's asymmetry with the mean, in mm."""
    measured = [value for value in at_landmarks if value is not None]
    if not measured:
        return None
    worst, mean = max(measured), float(np.mean(measured))
    return alpha * worst + (1 - alpha) * mean
