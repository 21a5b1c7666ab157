"""The kernels that compare two images and say which way each cell should move.

``a`` and ``b`` lie on one grid; cells and spans are as in `deform`. Each kernel runs
over planes of cells, and sums go to a slot per plane, so that threads change no bit.
"""

import numpy as np
from numpy import float32, uint64

from .interpolate import ONE, ZERO, clamp, split
from .jit import Double2, Double3, Integer3, Kernel, Single3, Single4, helper

BINS = 32
BRIGHTEST = 1.5  # images are scaled and clipped to 0..BRIGHTEST
_TO_BIN = float32((BINS - 1) / BRIGHTEST)


@Kernel
def cell_moments(
    first: int,
    end: int,
    a: Single3,
    b: Single3,
    weight: Single3,
    spans: Integer3,
    out: Single4,
) -> None:
    """Weighted means of 1, a, b, aa, bb and ab in each cell."""
    sums = np.empty((5, a.shape[2]), float32)
    for i in range(first, end):
        for j in range(weight.shape[1]):
            low, high = spans[i, j, 0], spans[i, j, 1]
            sums[:] = 0
            for corner in range(4):
                p = a[2 * i + corner // 2, 2 * j + corner % 2][2 * low :]
                q = b[2 * i + corner // 2, 2 * j + corner % 2][2 * low :]
                for k in range(2 * (high - low)):
                    x, y = p[k], q[k]
                    sums[0, k] += x
                    sums[1, k] += y
                    sums[2, k] += x * x
                    sums[3, k] += y * y
                    sums[4, k] += x * y
            cells, weights = out[i, j][low:], weight[i, j][low:]
            for k in range(high - low):
                cells[k, 0] = weights[k]
                for m in range(5):
                    pair = sums[m, uint64(2 * k)] + sums[m, uint64(2 * k + 1)]
                    cells[k, m + 1] = pair * weights[k] * float32(0.125)


@Kernel
def correlation_terms(
    first: int,
    end: int,
    moments: Single4,
    weight: Single3,
    spans: Integer3,
    flat_variance: float,
    out: Single4,
    sums: Double2,
) -> None:
    """From local moments, the five terms of the squared correlation's derivative.

    By ``a`` it is ``t0 b - t1 a + t3``, and by ``b`` it is ``t0 a - t2 b + t4``.
    Sums: the metric, the texture that matches, and the texture that there is.
    """
    noise = float32(flat_variance)
    for i in range(first, end):
        sums[i] = 0
        for j in range(weight.shape[1]):
            low, high = spans[i, j, 0], spans[i, j, 1]
            m, terms = moments[i, j].ravel()[6 * low :], out[i, j].ravel()[5 * low :]
            weights = weight[i, j][low:]
            metric, matched, texture = ZERO, ZERO, ZERO
            for k in range(high - low):
                n, t = uint64(6 * k), uint64(5 * k)
                share = ONE / (m[n] + float32(1e-12))
                mean_a, mean_b = m[n + uint64(1)] * share, m[n + uint64(2)] * share
                over_a = ONE / (m[n + uint64(3)] * share - mean_a * mean_a + noise)
                over_b = ONE / (m[n + uint64(4)] * share - mean_b * mean_b + noise)
                shared = m[n + uint64(5)] * share - mean_a * mean_b
                cross = (shared + noise) * over_a * over_b
                squared = cross * (shared + noise)
                terms[t] = cross
                terms[t + uint64(1)] = squared * over_a
                terms[t + uint64(2)] = squared * over_b
                terms[t + uint64(3)] = squared * over_a * mean_a - cross * mean_b
                terms[t + uint64(4)] = squared * over_b * mean_b - cross * mean_a
                metric += weights[k] * squared
                matched += weights[k] * shared * shared * over_a * over_b
                texture += weights[k] * (ONE - noise * min(over_a, over_b)) ** 2
            sums[i, 0] += metric
            sums[i, 1] += matched
            sums[i, 2] += texture


@Kernel
def joint_histogram(
    first: int,
    end: int,
    a: Single3,
    b: Single3,
    weight: Single3,
    spans: Integer3,
    counts: Double3,
) -> None:
    """Count pairs of grey values, each shared between its nearest bins."""
    for i in range(2 * first, 2 * end):
        table = counts[i // 2]
        for j in range(a.shape[1]):
            for k in range(2 * spans[i // 2, j // 2, 0], 2 * spans[i // 2, j // 2, 1]):
                p, x = split(a[i, j, k] * _TO_BIN, BINS)
                q, y = split(b[i, j, k] * _TO_BIN, BINS)
                w = weight[i // 2, j // 2, k // 2]
                table[p, q] += w * (ONE - x) * (ONE - y)
                table[p, q + 1] += w * (ONE - x) * y
                table[p + 1, q] += w * x * (ONE - y)
                table[p + 1, q + 1] += w * x * y


@helper
def _look_up(table: np.ndarray, a: float32, b: float32) -> float32:
    p, x = split(a * _TO_BIN, BINS)
    q, y = split(b * _TO_BIN, BINS)
    low = table[p, q] + y * (table[p, q + 1] - table[p, q])
    high = table[p + 1, q] + y * (table[p + 1, q + 1] - table[p + 1, q])
    return low + x * (high - low)


@helper
def add_gradient(
    image: np.ndarray,
    i: int,
    j: int,
    low: int,
    count: int,
    factors: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Add ``factors`` times twice the gradient, along part of a row of voxels."""
    planes, rows, _ = image.shape
    up, down = (
        image[clamp(i + 1, planes), j][low:],
        image[clamp(i - 1, planes), j][low:],
    )
    ahead, back = image[i, clamp(j + 1, rows)][low:], image[i, clamp(j - 1, rows)][low:]
    row = image[i, j][low:]
    for k in range(count):
        sums[0, k] += factors[k] * (up[k] - down[k])
    for k in range(count):
        sums[1, k] += factors[k] * (ahead[k] - back[k])
    inner, inner_factors = sums[2][1:], factors[1:]
    for k in range(count - 2):
        inner[k] += inner_factors[k] * (row[uint64(k + 2)] - row[k])


@Kernel
def cell_forces(
    first: int,
    end: int,
    a: Single3,
    b: Single3,
    weight: Single3,
    spans: Integer3,
    terms: Single4,
    tables: Single3,
    out: Single4,
) -> None:
    """The metric's gradient when ``b`` is read a step ahead and ``a`` a step back.

    Its derivatives by the grey values come from ``tables`` over pairs of values if
    there are any, else from each cell's ``terms`` if there are any, else they are
    those of the squared difference.
    """
    length = a.shape[2]
    sums, spread = np.empty((3, length), float32), np.empty((5, length), float32)
    by_a, by_b = np.empty(length, float32), np.empty(length, float32)
    for i in range(first, end):
        for j in range(weight.shape[1]):
            low, high = spans[i, j, 0], spans[i, j, 1]
            count = 2 * (high - low)
            if count == 0:
                continue
            for m in range(5 if terms.size else 0):
                source, target = terms[i, j].ravel()[5 * low + m :], spread[m]
                for k in range(high - low):
                    value = source[uint64(5 * k)]
                    target[uint64(2 * k)], target[uint64(2 * k + 1)] = value, value
            sums[:] = 0
            for corner in range(4):
                vi, vj = 2 * i + corner // 2, 2 * j + corner % 2
                p, q = a[vi, vj][2 * low :], b[vi, vj][2 * low :]
                if tables.size:
                    for k in range(count):
                        by_a[k] = -_look_up(tables[0], p[k], q[k])
                        by_b[k] = _look_up(tables[1], p[k], q[k])
                elif terms.size:
                    for k in range(count):
                        x, y, cross = p[k], q[k], spread[0, k]
                        by_a[k] = spread[1, k] * x - cross * y - spread[3, k]
                        by_b[k] = cross * x - spread[2, k] * y + spread[4, k]
                else:
                    for k in range(count):
                        by_a[k] = by_b[k] = p[k] - q[k]
                add_gradient(a, vi, vj, 2 * low, count, by_a, sums)
                add_gradient(b, vi, vj, 2 * low, count, by_b, sums)
            cells, weights = out[i, j][low:], weight[i, j][low:]
            for k in range(high - low):
                for axis in range(3):
                    pair = sums[axis, uint64(2 * k)] + sums[axis, uint64(2 * k + 1)]
                    cells[k, axis] = pair * weights[k] * float32(0.5)
