"""The velocity as a sum of cubic B-splines, fitted by a quasi-Newton climb.

Few numbers describe a smooth field, and the climb learns how they hang together. So
what the images leave open, such as sliding along a surface, follows its surroundings.
"""

from collections import deque
from collections.abc import Callable
from functools import partial

import numpy as np
from numpy import float32

from ..fields import single
from ..runtime import Run
from .deformable import Level, Meeting, refine_velocity
from .recipe import Recipe, Spline

_MEMORY = 10  # steps
_FIRST_STEPS = 0.3, 0.05  # cells: at the coarsest level, and at those that follow it
_LONGEST_STEP, _SHORTEST_STEP = 1.0, 1e-4
_CLEAR_MISMATCH = 0.012  # of the metric; noise in equal images leaves a tenth of it


class Lattices:
    """Turns one row of coefficients into a velocity on the cells of a level."""

    def __init__(
        self, spline: Spline, shape: tuple[int, ...], length: float, level: int
    ) -> None:
        """``shape`` and the object's ``length`` count the finest level's cells."""
        self.length = length / 2**level
        self._bases = [
            [_basis(size >> level, self.length / knots) for size in shape]
            for knots in spline.knots
        ]
        self._gains = [float32(weight * self.length) for weight in spline.weights]
        self._shapes = [(*(b.shape[1] for b in bases), 3) for bases in self._bases]
        self._ends = np.cumsum(np.prod(self._shapes, axis=1))
        self.size = int(self._ends[-1])
        # The last step of all lattices is one product, since it fills the most memory.
        self._last = np.hstack([bases[0] for bases in self._bases])

    def velocity(self, coefficients: np.ndarray) -> np.ndarray:
        parts, planes = np.split(single(coefficients), self._ends[:-1]), []
        for (_, y, z), part, shape, gain in zip(
            self._bases, parts, self._shapes, self._gains, strict=True
        ):
            rows = z @ (gain * part).reshape(shape)
            planes.append((y @ rows.reshape(*shape[:2], -1)).reshape(shape[0], -1))
        return (self._last @ np.vstack(planes)).reshape(-1, len(y), len(z), 3)

    def slopes(self, force: np.ndarray) -> np.ndarray:
        """The transpose of `velocity`: a gradient by cells becomes one by knots."""
        planes, parts = self._last.T @ force.reshape(len(force), -1), []
        for (x, y, z), gain in zip(self._bases, self._gains, strict=True):
            own, planes = np.split(planes, [x.shape[1]])
            rows = y.T @ own.reshape(len(own), len(y), -1)
            parts.append(gain * (z.T @ rows.reshape(-1, len(z), 3)).ravel())
        return np.concatenate(parts)

    def reach(self, coefficients: np.ndarray) -> float:
        """No component of the velocity exceeds this many cells."""
        parts = np.split(np.abs(coefficients), self._ends[:-1])
        return float(np.dot(self._gains, [part.max() for part in parts]))


def _basis(cells: int, gap: float) -> np.ndarray:
    """The weight of each knot at each cell; knots lie evenly about the middle."""
    knots = int(np.ceil(cells / gap - 1e-6)) + 3
    places = (np.arange(cells) - (cells - 1) / 2) / gap + (knots - 1) / 2
    away = np.abs(places[:, None] - np.arange(knots))
    return single(((2 - away).clip(min=0) ** 3 - 4 * (1 - away).clip(min=0) ** 3) / 6)


def fit_spline(
    levels: list[Level], spline: Spline, length: float, recipe: Recipe, run: Run
) -> tuple[np.ndarray, Meeting]:
    """As `fit_velocity`. The object is ``length`` cells long at the finest level."""
    shape, last = levels[0].region.shape, len(spline.iterations) - 1
    coefficients = np.zeros(Lattices(spline, shape, length, 0).size, float32)
    for n in reversed(range(len(levels))):
        meeting = Meeting(levels[n], recipe, run)
        lattices = Lattices(spline, shape, length, n)
        slope = partial(_slope, meeting, lattices, spline.stiffness)
        steps, first = (
            spline.iterations[min(n, last)],
            _FIRST_STEPS[n + 1 < len(levels)],
        )
        coefficients = _climb(coefficients, slope, lattices.reach, first, steps)
        run.advance(0.7 / 8**n)
    velocity = lattices.velocity(coefficients)
    if recipe.iterations:
        # Free cells add the finest detail, but would chase noise where there is none.
        mismatch = 1 - meeting.metric.measure(*meeting(velocity))
        refine_velocity(
            velocity, meeting, min(mismatch / _CLEAR_MISMATCH, 1), recipe, run
        )
    return velocity, meeting


def _slope(
    meeting: Meeting, lattices: Lattices, stiffness: float, coefficients: np.ndarray
) -> np.ndarray:
    metric = meeting.metric
    metric.measure(*meeting(lattices.velocity(coefficients)))
    pull = lattices.slopes(metric.force) * float32(metric.gain / lattices.length**2)
    return pull - float32(stiffness) * coefficients


def _dot(one: np.ndarray, other: np.ndarray) -> float:
    """Unlike a BLAS product, the same for any number of its threads."""
    return float(np.einsum("n,n", one, other))


def _climb(
    place: np.ndarray,
    slope_at: Callable[[np.ndarray], np.ndarray],
    reach: Callable[[np.ndarray], float],
    first_step: float,
    steps: int,
) -> np.ndarray:
    """Limited-memory BFGS. Interpolation ripples the value, so only slopes count."""
    slope = slope_at(place)
    history: deque[tuple[np.ndarray, np.ndarray, float]] = deque(maxlen=_MEMORY)
    scale = first_step / max(reach(slope), _SHORTEST_STEP)
    for _ in range(steps):
        step, shares = slope.copy(), []
        for taken, drop, curvature in reversed(history):
            shares.append(_dot(taken, step) / curvature)
            step -= shares[-1] * drop
        step *= scale
        for taken, drop, curvature in history:
            step += (shares.pop() - _dot(drop, step) / curvature) * taken
        if (size := reach(step)) < _SHORTEST_STEP:
            break
        step *= min(1.0, _LONGEST_STEP / size)
        drop = slope - (ahead := slope_at(place + step))
        if (curvature := _dot(step, drop)) > 0:
            history.append((step, drop, curvature))
            scale = curvature / _dot(drop, drop)
        if _dot(step, slope + ahead) > 0:  # else it overshot, and only teaches
            place, slope = place + step, ahead
    return place
