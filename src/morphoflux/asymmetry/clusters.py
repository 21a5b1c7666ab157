"""Divides a surface into compact patches, each alike in one feature."""

from dataclasses import dataclass

import numpy as np

from ..fields.rasterise import nearest_centres
from ..runtime import Run
from ..surfaces import evenly, mean_and_spread, weighted_mean
from .features import Features

CLUSTERS = 100
_STEPS, _SAMPLE = 30, 5000


@dataclass(frozen=True)
class Cluster:
    """Means by area over one patch of the right side; the centre is in RAS+ mm."""

    id: int
    center_mm: tuple[float, ...]
    area_mm2: float
    magnitude_mm: float
    normal_cosine: float
    signed_distance_mm: float
    asymmetric: bool


def cluster_ids(
    vertices: np.ndarray, areas: np.ndarray, feature: np.ndarray, floor: float, run: Run
) -> np.ndarray:
    """Cluster by place and feature; number from 1, by falling mean of the feature.

    Place counts in widths of a patch, and the feature in its standard deviations or
    in ``floor``, so that noise is not blown up. Vertices with no area get 0.
    """
    used = areas > 0
    vertices, areas, feature = vertices[used], areas[used], feature[used]
    width = np.sqrt(areas.sum() / CLUSTERS)
    spread = max(mean_and_spread(feature, areas)[1], floor)
    points = np.column_stack([vertices / width, feature / spread])
    some = np.append(feature.argmax(), evenly(areas, _SAMPLE))
    nearest = _nearest(points, _k_means(points[some], run), run)

    _, nearest = np.unique(nearest, return_inverse=True)
    means = np.bincount(nearest, areas * feature) / np.bincount(nearest, areas)
    ids = np.zeros(len(used), np.int32)
    ids[used] = np.argsort(np.argsort(-means, kind="stable"))[nearest] + 1
    return ids


def without_excluded(
    ids: np.ndarray, vertices: np.ndarray, areas: np.ndarray, excluded: np.ndarray
) -> np.ndarray:
    """Drop the clusters whose middle vertex is excluded, and number the rest anew."""
    kept = np.zeros(ids.max() + 1, np.int32)
    for number in range(1, len(kept)):
        own = np.flatnonzero(ids == number)
        offsets = vertices[own] - weighted_mean(vertices[own], areas[own])
        kept[number] = not excluded[own[np.linalg.norm(offsets, axis=1).argmin()]]
    return (np.cumsum(kept, dtype=np.int32) * kept)[ids]


def describe_clusters(
    ids: np.ndarray,
    vertices: np.ndarray,
    areas: np.ndarray,
    features: Features,
    threshold_mm: float,
) -> list[Cluster]:
    """List the clusters in the order of their ids."""
    area = np.bincount(ids, areas)[1:]
    columns = features.magnitude, features.normal_cosine, features.signed_distance
    means = [
        np.bincount(ids, areas * part)[1:] / area for part in (*vertices.T, *columns)
    ]
    return [
        Cluster(
            row + 1,
            (x, y, z),
            float(area[row]),
            size,
            cosine,
            signed,
            size > threshold_mm,
        )
        for row, (x, y, z, size, cosine, signed) in enumerate(
            np.transpose(means).tolist()
        )
    ]


def _spread_out(points: np.ndarray) -> np.ndarray:
    """Pick centres, one a column, each as far as can be from the earlier ones."""
    columns = np.ascontiguousarray(points.T)
    picked, gaps = [0], np.full(len(points), np.inf)
    while len(picked) < min(CLUSTERS, len(points)):
        squares = ((columns - columns[:, picked[-1:]]) ** 2).sum(axis=0)
        gaps = np.minimum(gaps, squares)
        picked.append(int(gaps.argmax()))
    return np.ascontiguousarray(columns[:, picked])


def _nearest(points: np.ndarray, centres: np.ndarray, run: Run) -> np.ndarray:
    nearest = np.zeros(len(points), np.int64)
    work = len(points), centres.shape[1]
    run.slabs(nearest_centres, work, points, centres, nearest)
    return nearest


def _k_means(points: np.ndarray, run: Run) -> np.ndarray:
    """Give the centres, one a column; the first starts at the first point."""
    centres, rows = _spread_out(points), np.ascontiguousarray(points.T)
    for _ in range(_STEPS):
        nearest = _nearest(points, centres, run)
        totals = np.bincount(nearest, minlength=centres.shape[1])
        sums = np.array([np.bincount(nearest, row, len(totals)) for row in rows])
        np.divide(sums, totals, out=centres, where=totals > 0)
    return centres
