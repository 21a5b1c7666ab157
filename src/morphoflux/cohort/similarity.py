"""How alike two cases' asymmetries are (Rolfe et al. 2013, eq. 3 to 5)."""

from collections.abc import Sequence

import numpy as np

from ..surfaces import weighted_mean

PATCH_COLUMNS = "x", "y", "z", "area", "magnitude", "cosine"
"""A case is an array with these columns, and a row for each asymmetric cluster."""
_COLUMNS = {"center": [0, 1, 2], "area": [3], "magnitude": [4], "cosine": [5]}
_AREA, _MAGNITUDE = 3, 4


def patches_of(
    ids: np.ndarray,
    places: np.ndarray,
    areas: np.ndarray,
    magnitude: np.ndarray,
    cosine: np.ndarray,
) -> np.ndarray:
    """Describe the clusters whose magnitude is an SD above the case's own mean.

    Every case has at least one. ``places`` are the vertices' places on the template;
    the area is a share of the whole.
    """
    used = areas > 0
    ids, areas = np.unique(ids[used], return_inverse=True)[1], areas[used]
    columns = np.column_stack([places, used, magnitude, cosine])[used]
    sizes = np.bincount(ids, areas)
    patches = np.column_stack([np.bincount(ids, areas * c) / sizes for c in columns.T])
    patches[:, _AREA] = sizes / sizes.sum()
    mean = weighted_mean(columns[:, _MAGNITUDE], areas)
    spread = np.sqrt(weighted_mean((columns[:, _MAGNITUDE] - mean) ** 2, areas))
    heights = patches[:, _MAGNITUDE]
    return patches[heights >= min(mean + spread, heights.max())]


def feature_scales(cases: Sequence[np.ndarray]) -> dict[str, float]:
    """Each feature's spread. The three of a centre share one, to keep it round."""
    variances = np.vstack(cases).var(axis=0)
    return {
        name: float(np.sqrt(variances[columns].sum())) or 1.0
        for name, columns in _COLUMNS.items()
    }


def distances(
    cases: Sequence[np.ndarray],
    scales: dict[str, float],
    features: Sequence[str],
    queries: Sequence[int],
    *,
    as_paper: bool = False,
) -> np.ndarray:
    """The distance from each of ``queries`` to every case.

    Each cluster's distance to the other case's nearest is averaged by area. The paper
    divides by the count of clusters instead, which ties the result to their number.
    """
    from scipy.spatial.distance import cdist

    patches, counts = np.vstack(cases), [len(case) for case in cases]
    starts = np.cumsum([0, *counts])
    points = np.hstack([patches[:, _COLUMNS[name]] / scales[name] for name in features])
    totals = counts if as_paper else np.add.reduceat(patches[:, _AREA], starts[:-1])
    weights = patches[:, _AREA] / np.repeat(totals, counts)
    rows = []
    for query in queries:
        own = slice(starts[query], starts[query + 1])
        gaps = cdist(points[own], points)
        there = np.minimum.reduceat(gaps, starts[:-1], axis=1) * weights[own, None]
        back = np.add.reduceat(gaps.min(axis=0) * weights, starts[:-1])
        rows.append((there.sum(axis=0) + back) / 2)
    return np.array(rows)
