"""The vertices or voxels of a template, as one kind of graph."""

from dataclasses import dataclass

import numpy as np

from ..fields import local_mean
from ..fields.enhance import enhanced
from ..geometry import Image, Surface
from ..runtime import Run
from ..surfaces import connected_parts, edges_of, vertex_areas


@dataclass(frozen=True, eq=False)
class Places:
    points: np.ndarray
    sizes: np.ndarray
    """The area in mm², or the volume in mm³, of each."""
    starts: np.ndarray
    neighbours: np.ndarray
    extent_power: float

    @classmethod
    def on_surface(cls, surface: Surface, kept: np.ndarray) -> "Places":
        edges = edges_of(surface.faces)
        links = (np.cumsum(kept) - 1)[edges[kept[edges].all(axis=1)]]
        areas = vertex_areas(surface)[kept]
        return cls._linked(surface.vertices[kept], areas, links, 1.0)

    @classmethod
    def in_volume(cls, mask: Image) -> "Places":
        """The marked voxels, in the order of ``data[mask]``; they touch by faces."""
        points = mask.grid.to_world(np.argwhere(mask.data))
        numbers = np.full(mask.grid.shape, -1)
        numbers[mask.data] = np.arange(len(points))
        pairs = []
        for axis in range(3):
            along = np.moveaxis(numbers, axis, 0)
            both = (along[1:] >= 0) & (along[:-1] >= 0)
            pairs.append(np.column_stack([along[1:][both], along[:-1][both]]))
        sizes = np.full(len(points), mask.grid.voxel_mm3)
        return cls._linked(points, sizes, np.vstack(pairs), 0.5)

    @classmethod
    def _linked(
        cls, points: np.ndarray, sizes: np.ndarray, links: np.ndarray, power: float
    ) -> "Places":
        count = len(points)
        keys = np.unique(np.concatenate([links @ [count, 1], links @ [1, count]]))
        starts = np.searchsorted(keys, np.arange(count + 1) * count)
        return cls(points, sizes.astype(np.float32), starts, keys % count, power)

    def enhanced(self, heights: np.ndarray) -> np.ndarray:
        """The TFCE of a map, without its sign."""
        graph = self.sizes, self.starts, self.neighbours
        return enhanced(heights, *graph, self.extent_power)

    def pieces(self, kinds: np.ndarray) -> list[np.ndarray]:
        """The connected sets of places that are of one kind other than 0."""
        one = np.repeat(np.arange(len(kinds)), np.diff(self.starts))
        links = np.column_stack([one, self.neighbours])
        alike = (kinds[one] != 0) & (kinds[one] == kinds[self.neighbours])
        parts = connected_parts(len(kinds), links[alike])
        return [np.flatnonzero(parts == part) for part in np.unique(parts[kinds != 0])]


def blur(values: np.ndarray, mask: Image, width_mm: float, run: Run) -> None:
    """Smooth each row of (cases, marked voxels) in place, to a FWHM. NaN is missing."""
    sigma = width_mm / mask.grid.spacing / np.sqrt(8 * np.log(2))
    volume, seen = np.zeros((2, *mask.grid.shape), np.float32)
    for row in values:
        volume[mask.data], seen[mask.data] = np.nan_to_num(row), np.isfinite(row)
        row[:] = local_mean(volume, seen, sigma[0], run)[mask.data] + 0 * row
