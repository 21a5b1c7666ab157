"""Directional asymmetry, fluctuating asymmetry and antisymmetry, as dense maps."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from .flips import FEWEST_CASES, flipped, flips_for
from .permutation import LEAST_SEEN

_NORMAL_SAMPLES = 4000
_FEWEST_FOR_KURTOSIS = 5
_CHUNK = 2048  # vertices


@dataclass(frozen=True, eq=False)
class SideMaps:
    values: dict[str, np.ndarray]
    """By vertex; NaN where too few cases have a value."""
    includes_error: bool
    """Whether there were no replicates, so that ``fluctuating`` is an upper bound."""
    signed_scores: np.ndarray
    """How much of the cohort's leading pattern each case shows, in mm RMS."""
    kurtosis: float | None
    kurtosis_p: float | None
    """How seldom normal scores are as flat, or as split in two."""


def side_maps(
    individuals: Iterable[np.ndarray], count: int, areas: np.ndarray
) -> SideMaps:
    """Each individual is an array (replicates, vertices) of left less right, in mm."""
    means = np.empty((count, len(areas)), np.float32)
    error, freedom, shares = np.zeros((3, len(areas)))
    for mean, replicates in zip(means, individuals, strict=True):
        seen = np.isfinite(replicates).sum(axis=0)
        mean[:] = np.nansum(replicates, axis=0) / np.where(seen, seen, np.nan)
        error += np.nansum((replicates - mean) ** 2, axis=0)
        freedom += np.maximum(seen - 1, 0)
        shares += (seen > 0) / np.maximum(seen, 1)
    cases = sum(np.isfinite(mean).astype(int) for mean in means)
    known = np.where(cases >= LEAST_SEEN * count, cases, np.nan)
    directional = sum(np.nan_to_num(mean) for mean in means) / known
    squares, fourths = (
        sum(np.nan_to_num(mean - directional) ** power for mean in means)
        for power in (2, 4)
    )
    variance = squares / np.where(known > 1, known - 1, np.nan)
    noise = error / np.maximum(freedom, 1) * shares / known
    means[:, np.isnan(known)] = np.nan
    p_values = np.full(len(areas), np.nan)
    if count >= FEWEST_CASES:
        flips = flips_for(count)
        heights, maxima = flipped(means, flips)
        p_values = flips.p_values(maxima, np.abs(heights)) + 0 * known
    values = {
        "directional": directional,
        "directional_p": p_values,
        "fluctuating": np.sqrt((variance - noise).clip(min=0)),
        "kurtosis": known * fourths / np.where(squares > 0, squares, np.nan) ** 2 - 3,
        "cases": cases,
    }
    scores = _leading_scores(means, directional, areas * np.isfinite(known))
    return SideMaps(values, not freedom.any(), scores, *_flatness(scores))


def _leading_scores(
    means: np.ndarray, mean: np.ndarray, areas: np.ndarray
) -> np.ndarray:
    """Project each case on the first principal component, whose peak is positive."""
    roots = np.sqrt(areas / (areas.sum() or 1))
    products = np.zeros((len(means), len(means)))
    for start in range(0, len(areas), _CHUNK):
        at = slice(start, start + _CHUNK)
        part = np.nan_to_num(means[:, at] - mean[at]) * roots[at]
        products += np.einsum("iv,jv->ij", part, part)
    weights = np.linalg.eigh(products)[1][:, -1]
    pattern = np.zeros(len(areas))
    for weight, case in zip(weights, means, strict=True):
        pattern += weight * np.nan_to_num(case - mean)
    size = np.sqrt(((pattern * roots) ** 2).sum()) or np.inf
    pattern *= np.sign(pattern[np.abs(pattern).argmax()]) * roots**2 / size
    return np.array([np.nansum(case * pattern) for case in means])


def _flatness(scores: np.ndarray) -> tuple[float | None, float | None]:
    if len(scores) < _FEWEST_FOR_KURTOSIS or np.ptp(scores) == 0:
        return None, None
    normal = np.random.default_rng(0).standard_normal((_NORMAL_SAMPLES, len(scores)))
    samples = np.vstack([scores, normal])
    samples -= samples.mean(axis=1, keepdims=True)
    excess = (samples**4).mean(axis=1) / samples.var(axis=1) ** 2 - 3
    return float(excess[0]), float(np.mean(excess <= excess[0]))
