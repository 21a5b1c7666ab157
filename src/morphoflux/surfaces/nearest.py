"""The nearest place on a mesh."""

import numpy as np

from ..fields.rasterise import nearest_on_triangles
from ..geometry import Surface
from ..runtime import Run

_WORK_PER_POINT = 100  # as many voxels of a filter take as long


class SurfaceIndex:
    """A tree of boxes about a surface's triangles, for exact nearest points."""

    def __init__(self, surface: Surface) -> None:
        triangles = surface.vertices[surface.faces].astype(np.float64)
        self._triangles = triangles[_tree_order(triangles.sum(axis=1))]
        a, b, c = self._triangles.swapaxes(0, 1)
        leaves = len(a)
        self._boxes = np.zeros((2 * leaves, 2, 3))
        for side, outermost in enumerate((np.minimum, np.maximum)):
            bounds, level = self._boxes[:, side], leaves
            bounds[leaves:] = outermost(outermost(a, b), c)
            while level > 1:
                below = bounds[level : 2 * level]
                bounds[level // 2 : level] = outermost(below[::2], below[1::2])
                level //= 2

    def nearest(self, points: np.ndarray, run: Run) -> np.ndarray:
        """Give the place on the surface that is nearest to each of points (N, 3)."""
        points = np.ascontiguousarray(points, np.float64)
        found = np.empty_like(points)
        work = (len(points), _WORK_PER_POINT)
        run.slabs(
            nearest_on_triangles, work, points, self._triangles, self._boxes, found
        )
        return found

    def distances(self, points: np.ndarray, run: Run) -> np.ndarray:
        return np.linalg.norm(self.nearest(points, run) - points, axis=1)


def _tree_order(centres: np.ndarray) -> np.ndarray:
    """Order points so that each half, quarter and so on is compact.

    Some appear twice, to make their number a power of two.
    """
    leaves = 1 << (len(centres) - 1).bit_length()
    order = np.arange(leaves).reshape(1, -1) * len(centres) // leaves
    coordinates = np.ascontiguousarray(centres.T, np.float32)
    while (size := order.shape[1]) > 4:
        sample = coordinates[:, order[:, :: max(size // 32, 1)]]
        widest = np.ptp(sample, axis=2).argmax(axis=0)
        halves = np.argpartition(coordinates[widest[:, None], order], size // 2, axis=1)
        order = np.take_along_axis(order, halves, axis=1).reshape(-1, size // 2)
    return order.ravel()
