"""Refits the pose from the correspondences, so that what differs does not steer it."""

import numpy as np

from ..geometry import affine_from, moved
from ..options import Alignment
from ..surfaces import weighted_mean

MIRROR = np.diag([-1.0, 1.0, 1.0, 1.0])

_ROUNDS = 20


def robust_alignment(
    source: np.ndarray,
    target: np.ndarray,
    areas: np.ndarray,
    kind: Alignment,
    noise_mm: float,
    rounds: int = _ROUNDS,
) -> np.ndarray:
    """Give the matrix, with no reflection, that brings most of source onto target.

    A point loses half its weight where it stays as far from its partner as the
    median point, or as ``noise_mm`` if that is more.
    """
    matrix = _least_squares(source, target, areas, kind)
    for _ in range(rounds):
        gaps = np.linalg.norm(moved(matrix, source) - target, axis=1)
        usual = max(weighted_median(gaps, areas), noise_mm)
        matrix = _least_squares(source, target, areas / (1 + (gaps / usual) ** 2), kind)
    return matrix


def mirror_alignment(
    source: np.ndarray,
    target: np.ndarray,
    areas: np.ndarray,
    noise_mm: float,
    rounds: int = _ROUNDS,
) -> np.ndarray:
    """Give the reflection in a plane that brings most of source onto target."""
    # A fit that must also bring target onto source is its own inverse.
    there, back = np.vstack([source, target]), np.vstack([target, source])
    twice = np.tile(areas, 2)
    mirrored = moved(MIRROR, there)
    return robust_alignment(mirrored, back, twice, "rigid", noise_mm, rounds) @ MIRROR


def weighted_median(values: np.ndarray, weights: np.ndarray) -> float:
    return float(np.quantile(values, 0.5, weights=weights, method="inverted_cdf"))


def _least_squares(
    source: np.ndarray, target: np.ndarray, weights: np.ndarray, kind: Alignment
) -> np.ndarray:
    start, stop = weighted_mean(source, weights), weighted_mean(target, weights)
    source, target = source - start, target - stop

    def products(one: np.ndarray, other: np.ndarray) -> np.ndarray:
        return np.einsum("ni,nj->ij", one * weights[:, None], other)

    if kind == "affine":
        linear = products(target, source) @ np.linalg.inv(products(source, source))
    else:
        turn, _, back = np.linalg.svd(products(target, source))
        linear = turn * [1, 1, np.sign(np.linalg.det(turn @ back))] @ back
    if kind == "similarity":  # a ratio of spreads inverts when the sides are swapped
        spreads = products(target, target).trace() / products(source, source).trace()
        linear = linear * np.sqrt(spreads)
    return affine_from(linear, stop - linear @ start)
