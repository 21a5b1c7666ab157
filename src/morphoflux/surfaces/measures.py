"""Areas, normals and sizes of a mesh. None depends on how finely it is meshed.

Long sums use ``einsum``: a BLAS product would change with its own thread count.
"""

from dataclasses import dataclass

import numpy as np

from ..geometry import Surface, principal_axes
from .topology import capped, connected_parts, edge_keys, edges_of


@dataclass(frozen=True, eq=False)
class Moments:
    """The volume in mm³, the centroid and the covariance of a solid."""

    volume: float
    centroid: np.ndarray
    covariance: np.ndarray

    @property
    def length(self) -> float:
        """The long diameter, in mm, of the ellipsoid with these moments."""
        return float(np.sqrt(20 * np.linalg.eigvalsh(self.covariance)[-1]))

    @property
    def axes(self) -> np.ndarray:
        """A rotation whose columns are the principal axes, the longest last."""
        return principal_axes(self.covariance)[1]


def weighted_mean(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Average over the first axis."""
    return np.einsum("n,n...->...", weights, values) / weights.sum()


def mean_and_spread(values: np.ndarray, weights: np.ndarray) -> tuple[float, float]:
    """The weighted mean and standard deviation."""
    mean = float(weighted_mean(values, weights))
    return mean, float(np.sqrt(weighted_mean((values - mean) ** 2, weights)))


def evenly(weights: np.ndarray, count: int) -> np.ndarray:
    """Pick indices, each of which stands for the same weight; some may repeat."""
    reached = np.cumsum(weights)
    return np.searchsorted(reached, (np.arange(count) + 0.5) / count * reached[-1])


def area_vectors(surface: Surface) -> np.ndarray:
    """Give each face's normal, as long as the face is large."""
    a, b, c = surface.vertices[surface.faces.T]
    return np.cross(b - a, c - a) / 2


def _shared_by_corners(surface: Surface, per_face: np.ndarray) -> np.ndarray:
    thirds = np.repeat(per_face / 3, 3)
    return np.bincount(surface.faces.ravel(), thirds, len(surface.vertices))


def vertex_areas(surface: Surface) -> np.ndarray:
    """Give each vertex a third of its triangles' area, in mm²."""
    return _shared_by_corners(surface, np.linalg.norm(area_vectors(surface), axis=1))


def vertex_normals(surface: Surface) -> np.ndarray:
    """Give unit normals; a vertex whose triangles have no area gets zero."""
    parts = [_shared_by_corners(surface, part) for part in area_vectors(surface).T]
    sums = np.column_stack(parts)
    lengths = np.linalg.norm(sums, axis=1, keepdims=True)
    return sums / np.where(lengths > 0, lengths, 1.0)


def solid_moments(surface: Surface) -> Moments:
    """Integrate exactly over what an outward surface encloses, its holes capped."""
    closed = capped(surface)
    origin = closed.vertices.mean(axis=0)
    corners = closed.vertices[closed.faces.T] - origin
    volumes = np.einsum("ni,ni->n", corners[0], np.cross(corners[1], corners[2])) / 6
    volume = float(volumes.sum())
    if volume == 0:
        return Moments(0.0, origin, np.zeros((3, 3)))
    summed = corners.sum(axis=0)
    centroid = weighted_mean(summed, volumes) / 4
    squares = sum(
        np.einsum("ni,nj->ij", part * volumes[:, None], part)
        for part in (*corners, summed)
    )
    covariance = squares / (20 * volume) - np.outer(centroid, centroid)
    return Moments(volume, origin + centroid, covariance)


def volume_above(surface: Surface, point: np.ndarray, normal: np.ndarray) -> float:
    """What an outward surface encloses on the side of a plane that its normal shows."""
    closed = capped(surface)
    heights = ((closed.vertices - point) @ normal).clip(min=0)[closed.faces]
    return float((heights.mean(axis=1) * (area_vectors(closed) @ normal)).sum())


def centroid_size(surface: Surface) -> float:
    """The root mean square distance of the surface from its own centre, in mm."""
    areas = vertex_areas(surface)
    offsets = surface.vertices - weighted_mean(surface.vertices, areas)
    return float(np.sqrt(weighted_mean((offsets**2).sum(axis=1), areas)))


def handedness(surface: Surface) -> float:
    """A number that no turn or scaling changes, and whose sign a mirror does.

    It is the product of the surface's skews along its principal axes.
    """
    areas = vertex_areas(surface)
    offsets = surface.vertices - weighted_mean(surface.vertices, areas)
    spread = weighted_mean(offsets[:, :, None] * offsets[:, None], areas)
    variances, axes = principal_axes(spread)
    even = offsets @ axes / np.sqrt(variances)
    return float(weighted_mean(even * (even**2).sum(axis=1)[:, None], areas).prod())


def genus(surface: Surface) -> int:
    """Count the tunnels through a surface, its holes capped."""
    surface = capped(surface)
    count, edges = len(surface.vertices), edges_of(surface.faces)
    pieces = np.count_nonzero(connected_parts(count, edges) == np.arange(count))
    distinct = np.count_nonzero(np.diff(np.sort(edge_keys(edges)))) + 1
    return int(pieces - (count - distinct + len(surface.faces)) // 2)
