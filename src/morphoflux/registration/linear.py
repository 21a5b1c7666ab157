"""The rigid, similarity and affine fits. Each step moves both scans, half each."""

from typing import NamedTuple

import numpy as np

from ..fields import single
from ..geometry import Grid, Mapping, affine_from
from ..options import MetricName, Transform
from ..runtime import Run
from .halfway import Pair
from .metric import Metric, grown

_WINDOW = 0.8
_FEWEST_CELLS = 8


class LinearFit(NamedTuple):
    pair: Pair
    matched: float
    """The volume, in cells, of texture that the two scans have in common."""
    present: float

    @property
    def score(self) -> float:
        """Ranks poses: a small overlap that matches beats a large, poor one."""
        return self.matched**3 / self.present**2 if self.present else 0.0


def fit_linear(
    pair: Pair,
    transform: Transform,
    metric_name: MetricName,
    spacing: float,
    run: Run,
    *,
    most_steps: int = 40,
    tolerance: float = 0.005,
) -> LinearFit:
    """Climb the metric at one resolution, until a step is under ``tolerance`` cells."""
    grid = pair.grid(spacing, margin=2 * spacing)
    cells = grid.binned(2)
    region = grown(pair.region(cells, run))
    metric = Metric(metric_name, region, _WINDOW, run)

    def seen(trial: Pair) -> tuple[np.ndarray, ...]:
        one, other = trial.weights(cells, run)
        return *trial.values(grid, run), single(one * other * region)

    counted = seen(pair)[2]
    if np.count_nonzero(counted) < _FEWEST_CELLS:
        return LinearFit(pair, 0.0, 0.0)
    motions = _motions(transform, counted)

    def measure(trial: Pair) -> tuple[float, np.ndarray]:
        value = metric.measure(*seen(trial))
        return value, np.tensordot(motions[:, :3], _torques(metric.force), 2)

    value, slope = measure(pair)
    reach = 0.5  # cells, RMS over the object
    inverse_curvature = np.eye(len(motions)) * reach / (np.linalg.norm(slope) + 1e-30)
    for _ in range(most_steps):
        step = inverse_curvature @ slope
        step *= min(1.0, reach / (np.linalg.norm(step) + 1e-30))
        size = float(np.linalg.norm(step))
        if size < tolerance:
            break
        trial = _advanced(pair, np.tensordot(step, motions, 1), cells)
        trial_value, trial_slope = measure(trial)
        inverse_curvature = _bfgs(inverse_curvature, step, slope - trial_slope)
        # Interpolation ripples the value, so close in only the slope is trusted.
        if trial_value < value and size > 0.1:
            reach = size / 2
        else:
            pair, value, slope = trial, trial_value, trial_slope
    return LinearFit(pair, *metric.texture(*seen(pair)))


def _torques(force: np.ndarray) -> np.ndarray:
    """Sum each component of the force times i, j, k and 1."""
    by_row = (np.ones(force.shape[2], np.float32) @ force).astype(np.float64)
    by_depth = force.sum(axis=0).sum(axis=0, dtype=np.float64)
    profiles = by_row.sum(axis=1), by_row.sum(axis=0), by_depth
    moments = [np.arange(len(profile)) @ profile for profile in profiles]
    return np.stack([*moments, by_depth.sum(axis=0)], axis=1)


def _motions(transform: Transform, weight: np.ndarray) -> np.ndarray:
    """Independent generators, in cell indices; each moves the object by one cell."""
    points = np.argwhere(weight > 0)
    centre, spread = points.mean(axis=0), np.cov(points.T) + np.eye(3) / 12
    linear = [np.cross(np.eye(3), axis) for axis in np.eye(3)]
    if transform == "similarity":
        linear.append(np.eye(3))
    elif transform == "affine":
        linear = list(np.eye(9).reshape(9, 3, 3))
    overlaps = np.einsum("aij,jk,bik->ab", linear, spread, linear)
    linear = list(np.tensordot(np.linalg.inv(np.linalg.cholesky(overlaps)), linear, 1))
    motions = np.array(
        [affine_from(np.zeros((3, 3)), axis) for axis in np.eye(3)]
        + [affine_from(part, -part @ centre) for part in linear]
    )
    motions[:, 3, 3] = 0
    return motions


def _advanced(pair: Pair, motion: np.ndarray, cells: Grid) -> Pair:
    # Cayley's map keeps a turn a turn, and the opposite motion gives the inverse.
    quarter = cells.affine @ motion @ cells.inverse / 4
    swelling = np.trace(quarter) / 3
    # Swell about the grid's middle, or the step would depend on the world's origin.
    middle = cells.to_world((np.array(cells.shape) - 1) / 2)
    outward = np.vstack([np.column_stack([np.eye(3), -middle]), np.zeros(4)])
    quarter, swell = quarter - swelling * outward, np.expm1(swelling) * outward
    turn = np.linalg.solve(np.eye(4) - quarter, np.eye(4) + quarter)
    half = (np.eye(4) + swell) @ turn @ (np.eye(4) + swell)
    old = pair.mapping
    return pair.placed(
        Mapping(old.to_fixed @ np.linalg.inv(half), old.to_moving @ half)
    )


def _bfgs(inverse: np.ndarray, step: np.ndarray, drop: np.ndarray) -> np.ndarray:
    curvature = step @ drop
    if curvature <= 0:  # still on a slope that steepens
        return 2 * inverse
    turn = np.eye(len(step)) - np.outer(step, drop) / curvature
    return turn @ inverse @ turn.T + np.outer(step, step) / curvature
