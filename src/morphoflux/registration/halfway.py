"""Two scans placed in the space between them."""

from dataclasses import dataclass, replace
from itertools import permutations

import numpy as np

from ..fields import Order
from ..geometry import Grid, Mapping, moved
from ..runtime import Run
from .scan import Scan

_REACH = 0.25  # of the length; no fit brings in what lies further from the other object


def nearest_turn(matrix: np.ndarray) -> np.ndarray:
    """The orthogonal matrix nearest to a 3x3 one."""
    left, _, right = np.linalg.svd(matrix)
    return left @ right


def _scale(matrix: np.ndarray) -> float:
    return float(np.cbrt(abs(np.linalg.det(matrix))))


@dataclass(frozen=True, eq=False)
class Pair:
    """Swapping the two scans gives the same grids, so neither is favoured."""

    fixed: Scan
    moving: Scan
    mapping: Mapping

    @property
    def sides(self) -> tuple[tuple[Scan, np.ndarray], ...]:
        """Each scan, with the matrix that leads to it."""
        return (self.fixed, self.mapping.to_fixed), (
            self.moving,
            self.mapping.to_moving,
        )

    @property
    def length(self) -> float:
        """The smaller object's length: all that the two can share."""
        return min(scan.length / _scale(matrix) for scan, matrix in self.sides)

    @property
    def thickness(self) -> float:
        return min(scan.extents[0] / _scale(matrix) for scan, matrix in self.sides)

    def placed(self, mapping: Mapping) -> "Pair":
        return replace(self, mapping=mapping)

    def grid(self, spacing: float, margin: float, multiple: int = 2) -> Grid:
        """A grid over what both scans see, turned halfway between their lattices."""
        axes, reach = self._axes(), _REACH * self.length
        outlines = [
            moved(np.linalg.inv(matrix), scan.outline) @ axes
            for scan, matrix in self.sides
        ]
        low = np.max([outline.min(axis=0) for outline in outlines], axis=0) - reach
        high = np.min([outline.max(axis=0) for outline in outlines], axis=0) + reach
        points = np.clip(np.concatenate(outlines), low, high) @ axes.T
        slack = min(
            reach, max(s.region.grid.spacing.max() / _scale(m) for s, m in self.sides)
        )
        for scan, matrix in self.sides:  # press the points into each field of view
            to_index = scan.image.grid.inverse @ matrix
            inside = np.clip(moved(to_index, points), *scan.view)
            points = moved(np.linalg.inv(to_index), inside)
        return Grid.around(points, axes, spacing, margin + slack / 2, multiple)

    def _axes(self) -> np.ndarray:
        ours, theirs = (
            nearest_turn((np.linalg.inv(matrix) @ scan.image.grid.affine)[:3, :3])
            for scan, matrix in self.sides
        )
        matched = max(
            (theirs[:, order] for order in map(list, permutations(range(3)))),
            key=lambda axes: np.abs(np.sum(ours * axes, axis=0)).sum(),
        )
        return nearest_turn(ours + matched * np.sign(np.sum(ours * matched, axis=0)))

    def values(
        self, grid: Grid, run: Run, order: Order = Order.LINEAR
    ) -> list[np.ndarray]:
        return [scan.values(grid, matrix, run, order) for scan, matrix in self.sides]

    def weights(self, cells: Grid, run: Run) -> list[np.ndarray]:
        return [scan.weights(cells, matrix, run) for scan, matrix in self.sides]

    def region(self, cells: Grid, run: Run) -> np.ndarray:
        """The cells that hold either object."""
        one, other = (scan.covers(cells, matrix, run) for scan, matrix in self.sides)
        return one | other
