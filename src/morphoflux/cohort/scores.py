"""The global score (Rolfe et al. 2013, eq. 1), and how scores agree with ratings."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..surfaces import weighted_mean

_LEAST_SHARE = 0.01  # or one speck above the threshold would decide a symmetric cohort


@dataclass(frozen=True, eq=False)
class Magnitudes:
    """One case's asymmetry, by vertex."""

    values: np.ndarray
    weights: np.ndarray
    u_max_mm: float
    threshold_mm: float
    asymmetric_share: float
    """The last two are the case's own, as its result gives them."""

    def share_above(self, threshold_mm: float | None) -> float:
        if threshold_mm is None:
            return self.asymmetric_share
        return float(weighted_mean(self.values > threshold_mm, self.weights))


@dataclass(frozen=True)
class Reference:
    """What a cohort takes as usual. Its own cases score about 1."""

    threshold_mm: float | None
    """None in the paper's way, where each case has its own."""
    mean_u_max_mm: float
    mean_share: float

    @classmethod
    def of(
        cls, cases: Callable[[], Iterable[Magnitudes]], as_paper: bool
    ) -> "Reference":
        """``cases`` is gone through twice, so that none need stay in memory."""
        rows: list[Any] = [
            [
                weighted_mean(case.values.astype(float) ** n, case.weights)
                for n in (1, 2)
            ]
            + [case.threshold_mm, case.u_max_mm]
            for case in cases()
        ]
        mean, square, floor, u_max = np.mean(rows, axis=0).tolist()
        pooled = mean + max(square - mean**2, 0) ** 0.5
        threshold = None if as_paper else max(pooled, floor)
        share = float(np.mean([case.share_above(threshold) for case in cases()]))
        return cls(threshold, max(u_max, 1e-9), max(share, _LEAST_SHARE))

    def score(self, case: Magnitudes, alpha: float) -> float:
        extent = case.share_above(self.threshold_mm) / self.mean_share
        return alpha * case.u_max_mm / self.mean_u_max_mm + (1 - alpha) * extent


def against_ratings(
    scores: np.ndarray, ratings: np.ndarray, high: np.ndarray
) -> dict[str, float | None]:
    """Correlations, and the cut that best parts the ``high`` cases from the rest.

    ``accuracy`` is the mean of the two classes' hit rates, on these same cases.
    """
    import pandas as pd

    found = dict.fromkeys(["spearman", "pearson", "threshold", "accuracy"])
    if np.ptp(scores) == 0 or np.ptp(ratings) == 0:
        return found
    ranks = pd.DataFrame([scores, ratings]).rank(axis=1).to_numpy()
    found["spearman"] = float(np.corrcoef(ranks)[0, 1])
    found["pearson"] = float(np.corrcoef(scores, ratings)[0, 1])
    if high.any() and not high.all():
        levels = np.unique(scores)
        cuts = (levels[1:] + levels[:-1]) / 2
        above = scores > cuts[:, None]
        hits = (above[:, high].mean(axis=1) + 1 - above[:, ~high].mean(axis=1)) / 2
        hits = np.maximum(hits, 1 - hits)  # a distance falls as the rating rises
        best = np.lexsort([np.diff(levels), hits.round(12)])[-1]
        found |= {"threshold": float(cuts[best]), "accuracy": float(hits[best])}
    return found
