"""Is the mean of all cases zero? A test by the largest t under flips of sign."""

import numpy as np

from .design import design_of
from .permutation import Relabellings

FEWEST_CASES = 3
_FLIPS = 1999
_CHUNK = 2048  # places


def flips_for(cases: int) -> Relabellings:
    return Relabellings.of(design_of({}, cases, "1", "1", None), _FLIPS, seed=0)


def flipped(values: np.ndarray, flips: Relabellings) -> tuple[np.ndarray, np.ndarray]:
    """A signed height at each place that rises with t, and its maximum for each flip.

    ``values`` has the shape (cases, places); NaN is missing.
    """
    signs = flips.signs.astype(np.float32)
    heights, maxima = np.empty(values.shape[1], np.float32), np.zeros(len(signs))
    for start in range(0, values.shape[1], _CHUNK):
        part = np.nan_to_num(values[:, start : start + _CHUNK])
        part /= np.maximum(np.linalg.norm(part, axis=0), 1e-30)
        heights[start : start + _CHUNK] = part.sum(axis=0)
        sums = signs @ part
        maxima = np.maximum(maxima, np.maximum(sums.max(axis=1), -sums.min(axis=1)))
    return heights, maxima
