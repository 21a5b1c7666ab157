"""Fields of symmetric 3x3 matrices, stored as xx, yy, zz, xy, xz, yz."""

import numpy as np
from numpy import float32, uint64

from ..runtime import Run
from .filters import single
from .interpolate import ONE
from .jit import Integer3, Kernel, Single3, Single4
from .similarity import add_gradient

ROWS, COLUMNS = [0, 1, 2, 0, 0, 1], [0, 1, 2, 1, 2, 2]


def times(tensors: np.ndarray, vectors: np.ndarray, run: Run) -> np.ndarray:
    out = np.empty(vectors.shape, float32)
    run.slabs(_times, out.shape, single(tensors), single(vectors), out)
    return out


def inverted(tensors: np.ndarray, ridge: float, run: Run) -> np.ndarray:
    """Invert each matrix, after adding ``ridge`` to its diagonal."""
    out = np.empty(tensors.shape, float32)
    run.slabs(_invert, out.shape, single(tensors), ridge, out)
    return out


def gradient_products(
    image: np.ndarray, residual: np.ndarray, spans: np.ndarray, run: Run
) -> np.ndarray:
    """Sum ten products over each cell, with ``g`` the image's gradient per cell.

    They are ``residual * g``, the matrix ``g g'``, and ``residual ** 2``.
    """
    out = np.zeros((*spans.shape[:2], image.shape[2] // 2, 10), float32)
    run.slabs(_products, out.shape, single(image), single(residual), spans, out)
    return out


@Kernel
def _times(
    first: int, end: int, tensors: Single4, vectors: Single4, out: Single4
) -> None:
    for i in range(first, end):
        for j in range(out.shape[1]):
            t, v, o = tensors[i, j], vectors[i, j], out[i, j]
            for k in range(out.shape[2]):
                x, y, z = v[k, 0], v[k, 1], v[k, 2]
                o[k, 0] = t[k, 0] * x + t[k, 3] * y + t[k, 4] * z
                o[k, 1] = t[k, 3] * x + t[k, 1] * y + t[k, 5] * z
                o[k, 2] = t[k, 4] * x + t[k, 5] * y + t[k, 2] * z


@Kernel
def _invert(first: int, end: int, tensors: Single4, ridge: float, out: Single4) -> None:
    for i in range(first, end):
        for j in range(out.shape[1]):
            for k in range(out.shape[2]):
                t, o = tensors[i, j, k], out[i, j, k]
                extra = ridge + 1e-5 * (t[0] + t[1] + t[2])  # above float32 rounding
                a, b, c = t[0] + extra, t[1] + extra, t[2] + extra
                d, e, f = np.float64(t[3]), np.float64(t[4]), np.float64(t[5])
                xx, xy, xz = b * c - f * f, e * f - d * c, d * f - b * e
                per = 1 / (a * xx + d * xy + e * xz)
                o[0], o[1], o[2] = (
                    xx * per,
                    (a * c - e * e) * per,
                    (a * b - d * d) * per,
                )
                o[3], o[4], o[5] = xy * per, xz * per, (d * e - a * f) * per


@Kernel
def _products(
    first: int,
    end: int,
    image: Single3,
    residual: Single3,
    spans: Integer3,
    out: Single4,
) -> None:
    length = image.shape[2]
    ones = np.full(length, ONE)
    parts, sums = np.empty((4, length), float32), np.empty((10, length), float32)
    left, right = (3, 3, 3, 0, 1, 2, 0, 0, 1, 3), (0, 1, 2, 0, 1, 2, 1, 2, 2, 3)
    for i in range(first, end):
        for j in range(out.shape[1]):
            low, high = spans[i, j, 0], spans[i, j, 1]
            count = 2 * (high - low)
            sums[:] = 0
            for corner in range(4 if count else 0):
                vi, vj = 2 * i + corner // 2, 2 * j + corner % 2
                parts[:] = 0
                add_gradient(image, vi, vj, 2 * low, count, ones, parts)
                row = residual[vi, vj][2 * low :]
                for k in range(count):
                    parts[3, k] = row[k]
                for m in range(10):
                    p, q, total = parts[left[m]], parts[right[m]], sums[m]
                    for k in range(count):
                        total[k] += p[k] * q[k]
            cells = out[i, j][low:]
            for k in range(high - low):
                for m in range(10):
                    cells[k, m] = sums[m, uint64(2 * k)] + sums[m, uint64(2 * k + 1)]
