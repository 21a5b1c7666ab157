"""The smooth vector field that best answers a pull, within the spans of a region.

The solver keeps each component flat, with zeros all around the region. A loop is one
run over a plane, from its first cell to its last: single rows are too short to be fast.
"""

import numpy as np
from numpy import float32, uint64

from ..runtime import Run
from . import tensors
from .filters import single, smooth
from .interpolate import ONE, ZERO
from .jit import Double1, Integer2, Kernel, Single1, Single2, helper

_FADE = 1.5  # cells, over which the field dies away outside the region


class Membrane:
    """A region of cells, in which fields are held together by their neighbours."""

    def __init__(self, spans: np.ndarray, length: int, run: Run) -> None:
        self._run, along = run, np.arange(length)
        self._inside = (along >= spans[..., :1]) & (along < spans[..., 1:])
        mask = np.pad(single(self._inside), 1)
        around = sum(np.roll(mask, step, axis) for axis in range(3) for step in (-1, 1))
        self._shape, plane = mask.shape, mask[0].size
        self._lattice = mask.shape[2], plane, (around * mask).ravel()
        flat = mask[1:-1].reshape(len(spans), plane) > 0
        first = flat.argmax(axis=1)
        end = np.where(flat.any(axis=1), plane - flat[:, ::-1].argmax(axis=1), first)
        starts = plane * np.arange(1, len(spans) + 1)
        self._runs = np.column_stack([starts + first, starts + end])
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
            self._sweep(_laplace, *self._lattice, direction, bumps)
            how = *self._lattice, matrix, *penalties, direction, bumps, response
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
        inner = found.reshape(3, *self._shape)[:, 1:-1, 1:-1, 1:-1]
        return self._continued(single(np.moveaxis(inner, 0, 3)))

    def _sweep(self, kernel: Kernel, *arguments: object) -> float:
        self._run.slabs(kernel, self._inside.shape, self._runs, *arguments, self._sums)
        return float(self._sums.sum())

    def _planes(self, field: np.ndarray) -> np.ndarray:
        planes = np.zeros((field.shape[3], *self._shape), float32)
        inner = planes[:, 1:-1, 1:-1, 1:-1]
        np.multiply(np.moveaxis(field, 3, 0), self._inside, out=inner)
        return planes.reshape(len(planes), -1)

    def _continued(self, field: np.ndarray) -> np.ndarray:
        share = ~self._inside / (smooth(self._inside, _FADE, self._run) + 0.03)
        return field + smooth(field, _FADE, self._run) * share[..., None]


@helper
def _laplace_at(
    field: np.ndarray, degree: float32, n: uint64, row: uint64, plane: uint64
) -> float32:
    """Minus the Laplacian. Nothing flows over the region's edge."""
    around = (
        field[n - uint64(1)] + field[n + uint64(1)] + field[n - row] + field[n + row]
    )
    return degree * field[n] - around - field[n - plane] - field[n + plane]


@helper
def _product_at(matrix: np.ndarray, field: np.ndarray, part: int, n: uint64) -> float32:
    one, two, three = ((0, 3, 4), (3, 1, 5), (4, 5, 2))[part]
    total = matrix[one, n] * field[0, n] + matrix[two, n] * field[1, n]
    return total + matrix[three, n] * field[2, n]


@Kernel
def _laplace(
    first: int,
    end: int,
    runs: Integer2,
    row: int,
    plane: int,
    degree: Single1,
    field: Single2,
    out: Single2,
    sums: Double1,
) -> None:
    for i in range(first, end):
        for part in range(3):
            source, target = field[part], out[part]
            for n in range(uint64(runs[i, 0]), uint64(runs[i, 1])):
                bump = _laplace_at(source, degree[n], n, uint64(row), uint64(plane))
                target[n] = bump * min(degree[n], ONE)


@Kernel
def _respond(
    first: int,
    end: int,
    runs: Integer2,
    row: int,
    plane: int,
    degree: Single1,
    matrix: Single2,
    stiffness: float,
    bending: float,
    field: Single2,
    bumps: Single2,
    out: Single2,
    sums: Double1,
) -> None:
    for i in range(first, end):
        sums[i] = 0
        for part in range(3):
            own, once, target, total = field[part], bumps[part], out[part], ZERO
            cells = range(uint64(runs[i, 0]), uint64(runs[i, 1]))
            for n in cells:
                twice = _laplace_at(once, degree[n], n, uint64(row), uint64(plane))
                held = float32(stiffness) * once[n] + float32(bending) * twice
                target[n] = held * min(degree[n], ONE)
            for n in cells:
                target[n] += _product_at(matrix, field, part, n)
                total += target[n] * own[n]
            sums[i] += total


@Kernel
def _descend(
    first: int,
    end: int,
    runs: Integer2,
    inverse: Single2,
    reach: float,
    direction: Single2,
    response: Single2,
    found: Single2,
    residual: Single2,
    guess: Single2,
    sums: Double1,
) -> None:
    for i in range(first, end):
        sums[i], cells = 0, range(uint64(runs[i, 0]), uint64(runs[i, 1]))
        for part in range(3):
            for n in cells:
                found[part, n] += float32(reach) * direction[part, n]
            for n in cells:
                residual[part, n] -= float32(reach) * response[part, n]
        for part in range(3):
            total = ZERO
            for n in cells:
                guess[part, n] = _product_at(inverse, residual, part, n)
                total += guess[part, n] * residual[part, n]
            sums[i] += total


@Kernel
def _turn(
    first: int,
    end: int,
    runs: Integer2,
    keep: float,
    guess: Single2,
    direction: Single2,
    sums: Double1,
) -> None:
    for part in range(3):
        for i in range(first, end):
            for n in range(uint64(runs[i, 0]), uint64(runs[i, 1])):
                direction[part, n] = guess[part, n] + float32(keep) * direction[part, n]
