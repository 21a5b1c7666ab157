"""How well two images on one grid agree, and how to make them agree better."""

import numpy as np
from numpy import float32

from ..fields import similarity, single, smooth
from ..options import MetricName
from ..runtime import Run

_FLAT_VARIANCE = 1e-4  # texture fainter than 1 % of the grey range is noise
_NO_TERMS, _NO_TABLES = np.zeros((0, 0, 0, 5), float32), np.zeros((0, 0, 0), float32)
# Bring the three metrics' forces to one size, so that one recipe serves all.
_GAIN = {"correlation": 1.0, "ssd": 10.0, "mi": 0.2}


def grown(cells: np.ndarray, steps: int = 1) -> np.ndarray:
    """Dilate by a cube."""
    cells = cells.copy()
    for axis in list(range(3)) * steps:
        view = np.moveaxis(cells, axis, 0)
        view[1:] |= view[:-1].copy()
        view[:-1] |= view[1:].copy()
    return cells


class Metric:
    """Compares images within a region of cells, reusing its memory between calls."""

    def __init__(
        self, name: MetricName, region: np.ndarray, window: float, run: Run
    ) -> None:
        self._name, self._window, self._run = name, window, run
        self.gain = _GAIN[name]
        needed = grown(region)  # gradients look one voxel further
        first = needed.argmax(axis=2)
        end = needed.shape[2] - needed[..., ::-1].argmax(axis=2)
        self.spans = np.stack([first, np.where(needed.any(axis=2), end, first)], -1)
        self.force = np.zeros((*region.shape, 3), float32)
        self._moments = np.zeros((2, *region.shape, 6), float32)
        self._terms = np.zeros((2, *region.shape, 5), float32)
        self._work = (*region.shape, 8)

    def measure(self, a: np.ndarray, b: np.ndarray, weight: np.ndarray) -> float:
        """Give the mean similarity, and leave its gradient in ``force``."""
        run, pair = self._run, (a, b, weight, self.spans)
        total = float(weight.sum(dtype=np.float64)) + 1e-9
        terms, tables = _NO_TERMS, _NO_TABLES
        if self._name == "correlation":
            value = self._correlate(a, b, weight)[0] / total
            terms = smooth(self._terms[0], self._window, run, self._terms[1])
        elif self._name == "mi":
            counts = np.zeros((len(weight), similarity.BINS, similarity.BINS))
            run.slabs(similarity.joint_histogram, self._work, *pair, counts)
            value, tables = _information(counts.sum(axis=0))
        else:
            moments = self._moments[0]
            run.slabs(similarity.cell_moments, self._work, *pair, moments)
            squares = moments[..., 3] + moments[..., 4] - 2 * moments[..., 5]
            value = -float(squares.sum(dtype=np.float64)) / total
        run.slabs(similarity.cell_forces, self._work, *pair, terms, tables, self.force)
        return value

    def texture(
        self, a: np.ndarray, b: np.ndarray, weight: np.ndarray
    ) -> tuple[float, float]:
        """Count, in cells, the texture that matches and the texture that there is."""
        _, matched, present = self._correlate(a, b, weight)
        return float(matched), float(present)

    def _correlate(
        self, a: np.ndarray, b: np.ndarray, weight: np.ndarray
    ) -> np.ndarray:
        run, (raw, local), spans = self._run, self._moments, self.spans
        run.slabs(similarity.cell_moments, self._work, a, b, weight, spans, raw)
        smooth(raw, self._window, run, local)
        sums = np.zeros((len(weight), 3))
        arguments = local, weight, spans, _FLAT_VARIANCE, self._terms[0], sums
        run.slabs(similarity.correlation_terms, self._work, *arguments)
        return sums.sum(axis=0)


def _information(counts: np.ndarray) -> tuple[float, np.ndarray]:
    """Mutual information, and its derivatives by a voxel's two grey values."""
    bins = np.arange(len(counts))
    blur = np.exp(-0.5 * ((bins[:, None] - bins) / 0.7) ** 2)
    blur /= blur.sum(axis=0)
    joint = blur @ counts @ blur.T
    joint = joint / (joint.sum() + 1e-9) + 1e-7
    ratio = np.log(joint / np.outer(joint.sum(axis=1), joint.sum(axis=0)))
    slopes = np.gradient(blur.T @ ratio @ blur, similarity.BRIGHTEST / bins[-1])
    return float(np.sum(joint * ratio)), single(np.array(slopes))
