"""The smooth vector field that best answers a pull, within the spans of a region.

The solver keeps a plane for each component, with a rim of zeros, so that every loop
runs along plain rows.
"""

import numpy as np
from numpy import float32, uint64

from ..runtime import Run
from . import tensors
from .filters import single, smooth
from .jit import Double1, Integer3, Kernel, Single3, Single4, helper

_FADE = 1.5  # cells, over which the field dies away outside the region


class Membrane:
    """A region of cells, in which fields are held together by their neighbours."""

    def __init__(self, spans: np.ndarray, length: int, run: Run) -> None:
        self._spans, self._run = spans, run
        along = np.arange(length)
        self._inside = (along >= spans[..., :1]) & (along < spans[..., 1:])
        self._mask = np.pad(single(self._inside), 1)
        self._degree = sum(
            np.roll(self._mask, step, axis) for axis in range(3) for step in (-1, 1)
        )
        self._sums = np.zeros(len(spans))

    def step(
        self,
        information: np.ndarray,
        pull: np.ndarray,
        departure: np.ndarray,
        penalties: tuple[float, float],
        rounds: int,
    ) -> np.ndarray:
        """Solve ``information @ x + penalty(departure + x) = pull``.

        The penalties are those on the first derivatives and on the second.
        """
        run, ridge = self._run, 6 * penalties[0] + 42 * penalties[1]
        matrix, inverse, residual, direction = run.each(
            lambda: self._planes(information),
            lambda: self._planes(tensors.inverted(information, ridge, run)),
            lambda: self._planes(pull),
            lambda: self._planes(departure),
        )
        found, guess, bumps, response = np.zeros((4, *residual.shape), float32)

        def respond(matrix: np.ndarray) -> float:
            self._sweep(_laplace, self._degree, direction, bumps)
            how = self._degree, matrix, *penalties, direction, bumps, response
            return self._sweep(_respond, *how)

        def descend(reach: float) -> float:
            how = inverse, reach, direction, response, found, residual, guess
            return self._sweep(_descend, *how)

        respond(np.zeros_like(matrix))
        residual -= response
        progress, before = descend(0.0), np.inf
        for _ in range(rounds):  # preconditioned conjugate gradients
            if progress < 1e-12:
                break
            self._sweep(_turn, progress / before, guess, direction)
            progress, before = descend(progress / respond(matrix)), progress
        return self._continued(single(np.moveaxis(found[:, 1:-1, 1:-1, 1:-1], 0, 3)))

    def _sweep(self, kernel: Kernel, *arguments: object) -> float:
        self._run.slabs(kernel, self._inside.shape, self._spans, *arguments, self._sums)
        return float(self._sums.sum())

    def _planes(self, field: np.ndarray) -> np.ndarray:
        planes = np.zeros((field.shape[3], *self._mask.shape), float32)
        inner = planes[:, 1:-1, 1:-1, 1:-1]
        np.multiply(np.moveaxis(field, 3, 0), self._inside, out=inner)
        return planes

    def _continued(self, field: np.ndarray) -> np.ndarray:
        share = ~self._inside / (smooth(self._inside, _FADE, self._run) + 0.03)
        return field + smooth(field, _FADE, self._run) * share[..., None]


@helper
def _laplace_row(
    degree: np.ndarray, field: np.ndarray, i: int, j: int, low: int, out: np.ndarray
) -> None:
    """Minus the Laplacian. Nothing flows over the region's edge."""
    own, count = field[i, j][low:], degree[i, j][low + 1 :]
    a, b = field[i - 1, j][low + 1 :], field[i + 1, j][low + 1 :]
    c, d = field[i, j - 1][low + 1 :], field[i, j + 1][low + 1 :]
    for k in range(out.size):
        around = own[k] + own[uint64(k + 2)] + a[k] + b[k] + c[k] + d[k]
        out[k] = count[k] * own[uint64(k + 1)] - around


@helper
def _product_row(
    matrix: np.ndarray, field: np.ndarray, part: int, at: tuple, out: np.ndarray
) -> None:
    i, j, start = at
    one, two, three = ((0, 3, 4), (3, 1, 5), (4, 5, 2))[part]
    a, x = matrix[one, i, j][start:], field[0, i, j][start:]
    b, y = matrix[two, i, j][start:], field[1, i, j][start:]
    c, z = matrix[three, i, j][start:], field[2, i, j][start:]
    for k in range(out.size):
        out[k] = a[k] * x[k] + b[k] * y[k] + c[k] * z[k]


@helper
def _dot(one: np.ndarray, other: np.ndarray) -> float32:
    total = float32(0)
    for k in range(one.size):
        total += one[k] * other[k]
    return total


@helper
def _add(target: np.ndarray, weight: float32, source: np.ndarray) -> None:
    for k in range(target.size):
        target[k] += weight * source[k]


@Kernel
def _laplace(
    first: int,
    end: int,
    spans: Integer3,
    degree: Single3,
    field: Single4,
    out: Single4,
    sums: Double1,
) -> None:
    for i in range(first + 1, end + 1):
        for part in range(3):
            for j in range(1, spans.shape[1] + 1):
                low, high = spans[i - 1, j - 1, 0], spans[i - 1, j - 1, 1]
                row = out[part, i, j][low + 1 : high + 1]
                _laplace_row(degree, field[part], i, j, low, row)


@Kernel
def _respond(
    first: int,
    end: int,
    spans: Integer3,
    degree: Single3,
    matrix: Single4,
    stiffness: float,
    bending: float,
    field: Single4,
    bumps: Single4,
    out: Single4,
    sums: Double1,
) -> None:
    twice = np.empty(out.shape[3], float32)
    for i in range(first + 1, end + 1):
        sums[i - 1] = 0
        for j in range(1, spans.shape[1] + 1):
            low, high = spans[i - 1, j - 1, 0], spans[i - 1, j - 1, 1]
            for part in range(3 if high > low else 0):
                row = out[part, i, j][low + 1 : high + 1]
                _product_row(matrix, field, part, (i, j, low + 1), row)
                _laplace_row(degree, bumps[part], i, j, low, twice[: row.size])
                _add(row, float32(stiffness), bumps[part, i, j][low + 1 :])
                _add(row, float32(bending), twice)
                sums[i - 1] += _dot(row, field[part, i, j][low + 1 :])


@Kernel
def _descend(
    first: int,
    end: int,
    spans: Integer3,
    inverse: Single4,
    reach: float,
    direction: Single4,
    response: Single4,
    found: Single4,
    residual: Single4,
    guess: Single4,
    sums: Double1,
) -> None:
    for i in range(first + 1, end + 1):
        sums[i - 1] = 0
        for j in range(1, spans.shape[1] + 1):
            start, stop = spans[i - 1, j - 1, 0] + 1, spans[i - 1, j - 1, 1] + 1
            parts = 3 if stop > start else 0
            for part in range(parts):
                ahead, back = (
                    direction[part, i, j][start:],
                    response[part, i, j][start:],
                )
                _add(found[part, i, j][start:stop], float32(reach), ahead)
                _add(residual[part, i, j][start:stop], float32(-reach), back)
            for part in range(parts):
                row = guess[part, i, j][start:stop]
                _product_row(inverse, residual, part, (i, j, start), row)
                sums[i - 1] += _dot(row, residual[part, i, j][start:])


@Kernel
def _turn(
    first: int,
    end: int,
    spans: Integer3,
    keep: float,
    guess: Single4,
    direction: Single4,
    sums: Double1,
) -> None:
    for part in range(3):
        for i in range(first + 1, end + 1):
            for j in range(1, spans.shape[1] + 1):
                start, stop = spans[i - 1, j - 1, 0] + 1, spans[i - 1, j - 1, 1] + 1
                old, new = direction[part, i, j][start:stop], guess[part, i, j][start:]
                for k in range(old.size):
                    old[k] = new[k] + float32(keep) * old[k]
