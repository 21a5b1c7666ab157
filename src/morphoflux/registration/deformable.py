"""The deformable fit: a stationary velocity, with both images meeting halfway."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy import float32

from ..fields import Order, deform, doubled, from_cells, halved, single, smooth
from ..geometry import Grid, VectorField
from ..runtime import Run
from .halfway import Pair
from .metric import Metric, grown
from .recipe import Recipe

_MEAN_DECAY, _POWER_DECAY = 0.7, 0.95
_SHADING = 1 / 20  # of the object's length
_DARK = 0.03  # of the grey range; too near the noise to show shading
_CHECK_EVERY = 5
_FEWEST_VOXELS = 8  # across a level


def evened(
    one: np.ndarray, other: np.ndarray, gain: np.ndarray, run: Run
) -> list[np.ndarray]:
    """Dim one image and brighten the other by a gain that is given on the cells."""
    gain = doubled(gain, run)
    return run.each(lambda: one / gain, lambda: other * gain)


@dataclass(frozen=True, eq=False)
class Level:
    """Both scans at one resolution of the halfway space, before any deformation."""

    grid: Grid
    images: list[np.ndarray]
    weights: list[np.ndarray]
    region: np.ndarray

    @classmethod
    def of(cls, pair: Pair, grid: Grid, run: Run) -> "Level":
        cells = grid.binned(2)
        images = pair.values(grid, run, Order.CUBIC)
        return cls(grid, images, pair.weights(cells, run), pair.region(cells, run))

    @property
    def cells(self) -> Grid:
        return self.grid.binned(2)

    def evenly_shaded(self, width: float, run: Run) -> "Level":
        """Share out the scans' difference in shading, as seen over ``width`` voxels.

        A coarse level's window is so wide that it takes shading for structure.
        """
        a, b = (halved(image, run) for image in self.images)
        both = self.weights[0] * self.weights[1] * (np.minimum(a, b) > _DARK)
        one, other = (smooth(x * both, width / 2, run) + 1e-5 for x in (a, b))
        first, second = self.images
        return replace(self, images=evened(first, second, np.sqrt(one / other), run))

    def coarser(self, run: Run) -> "Level":
        images = [halved(image, run) for image in self.images]
        weights = [halved(weight, run) ** 2 for weight in self.weights]
        return Level(self.cells, images, weights, halved(self.region, run) > 0)


class Meeting:
    """Warps the two images of a level to the middle of a velocity, in cells."""

    def __init__(self, level: Level, recipe: Recipe, run: Run) -> None:
        self._level, self._run = level, run
        self.region = grown(level.region, 2)
        self.metric = Metric(recipe.metric, self.region, recipe.window, run)
        self._warped = run.each(*(image.copy for image in level.images))
        self._shifts = np.empty((2, *self.region.shape, 3), float32)
        self._weighted = [bool(weight.min() < 1) for weight in level.weights]

    def __call__(self, velocity: np.ndarray) -> tuple[np.ndarray, ...]:
        """Give the two images and the weight of each cell."""
        run, level, work = self._run, self._level, velocity.shape
        weight = single(self.region)
        for side, shift in enumerate(self._shifts_of(velocity)):
            image, out = level.images[side], self._warped[side]
            run.slabs(deform.warp_voxels, work, image, shift, self.metric.spans, out)
            if self._weighted[side]:
                run.slabs(deform.weigh_cells, work, level.weights[side], shift, weight)
        return *self._warped, weight

    def carried(self, weights: list[np.ndarray], velocity: np.ndarray) -> np.ndarray:
        """Bring a weight on the cells of each side to the middle, and multiply them."""
        product = np.ones(self.region.shape, float32)
        for weight, shift in zip(weights, self._shifts_of(velocity), strict=True):
            self._run.slabs(deform.weigh_cells, shift.shape, weight, shift, product)
        return product

    def _shifts_of(self, velocity: np.ndarray) -> Iterator[np.ndarray]:
        """exp(-v/2), then exp(v/2): each by one midpoint step and one squaring."""
        run, work, (quarter, half) = self._run, velocity.shape, self._shifts
        for time in (-0.25, 0.25):
            run.slabs(deform.compose, work, velocity, 0.0, time / 2, time, quarter)
            run.slabs(deform.compose, work, quarter, 1.0, 1.0, 1.0, half)
            yield half


def pyramid(pair: Pair, spacing: float, recipe: Recipe, run: Run) -> list[Level]:
    """The levels of a fit, finest first."""
    grid, count = finest_grid(pair, spacing, recipe)
    return levels_on(Level.of(pair, grid, run), count, pair.length, recipe, run)


def finest_grid(pair: Pair, spacing: float, recipe: Recipe) -> tuple[Grid, int]:
    """The grid of a fit, and its count of levels."""
    thinnest = min(pair.grid(spacing, 4 * spacing).shape)
    room = min(pair.length / spacing / recipe.coarsest, thinnest / _FEWEST_VOXELS)
    count = 1 + int(np.log2(max(room, 1)))
    return pair.grid(spacing, 4 * spacing, 2**count), count


def levels_on(
    finest: Level, count: int, length: float, recipe: Recipe, run: Run
) -> list[Level]:
    levels = [finest]
    if recipe.metric == "correlation":
        levels = [finest.evenly_shaded(_SHADING * length / finest.grid.spacing[0], run)]
    while len(levels) < count:
        levels.append(levels[-1].coarser(run))
    return levels


def fit_velocity(
    levels: list[Level], recipe: Recipe, run: Run
) -> tuple[np.ndarray, Meeting]:
    """Fit from coarse to fine. Give the velocity in the finest level's cells."""
    last = len(recipe.iterations) - 1
    limits = [recipe.iterations[min(n, last)] for n in range(len(levels))]
    costs = np.array(limits) / 8.0 ** np.arange(len(levels))
    costs /= costs.sum()
    velocity = np.zeros((*levels[-1].region.shape, 3), float32)
    for n in reversed(range(len(levels))):
        if n < len(levels) - 1:
            velocity = 2 * doubled(velocity, run)
        meeting = Meeting(levels[n], recipe, run)
        shares = costs[n + 1 :].sum() + np.linspace(0, costs[n], limits[n])
        _climb(velocity, meeting, shares, recipe, run)
    return velocity, meeting


def refine_velocity(
    velocity: np.ndarray, meeting: Meeting, pace: float, recipe: Recipe, run: Run
) -> None:
    """Go on from a velocity at the finest level, at a share of the recipe's steps."""
    first, last = pace * recipe.first_step, pace * recipe.last_step
    paced = replace(recipe, first_step=first, last_step=last)
    _climb(velocity, meeting, np.linspace(0.7, 1, recipe.iterations[0]), paced, run)


def _climb(
    velocity: np.ndarray, meeting: Meeting, shares: np.ndarray, recipe: Recipe, run: Run
) -> None:
    metric = meeting.metric
    force, mean, stepped = np.zeros((3, *velocity.shape), float32)
    power = np.zeros(velocity.shape[:3], float32)
    floor = recipe.weak_force / metric.gain
    steps = np.linspace(recipe.first_step, recipe.last_step, len(shares))
    watched = tuple(index[::37] for index in np.nonzero(meeting.region))
    before = velocity[watched]
    for done, (step, share) in enumerate(zip(steps, shares, strict=True), start=1):
        metric.measure(*meeting(velocity))
        smooth(metric.force, recipe.force_smoothing, run, force)
        rates = [(1 - d) / (1 - d**done) for d in (_MEAN_DECAY, _POWER_DECAY)]
        state = mean, power, velocity
        run.slabs(deform.adam_step, force.shape, force, *rates, step, floor, *state)
        np.copyto(velocity, smooth(velocity, recipe.velocity_smoothing, run, stepped))
        run.advance(share)
        if done % _CHECK_EVERY == 0:
            now = velocity[watched]
            moved = np.sqrt(3 * np.mean((now - before) ** 2)) / _CHECK_EVERY
            if moved < recipe.tolerance * step:
                return
            before = now


def faded(velocity: np.ndarray, cells: Grid) -> VectorField:
    """Continue a velocity past its box and fade it to zero, to leave no seam."""
    faces = [velocity.take(end, axis) for axis in range(3) for end in (0, -1)]
    pad = int(np.clip(np.ceil(2 * max(np.abs(face).max() for face in faces)), 3, 24))
    padded = np.pad(velocity, [(pad, pad)] * 3 + [(0, 0)], "edge")
    ramp = single(np.sin(np.linspace(0, np.pi / 2, pad + 1)[:-1]) ** 2)
    for axis in range(3):
        view = np.moveaxis(padded, axis, -1)
        view[..., :pad] *= ramp
        view[..., -pad:] *= ramp[::-1]
    box = tuple(slice(-pad, size + pad) for size in cells.shape)
    return from_cells(padded, cells.cropped(box))
