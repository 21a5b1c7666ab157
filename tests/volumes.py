"""Images whose values are known everywhere, on awkward grids."""

import numpy as np
from scipy.spatial.transform import Rotation

from morphoflux.geometry import Grid, Image, affine_from, moved


def oblique_grid(seed, extent=100.0, spacing=(1.6, 2.0, 2.4)):
    """Turned, anisotropic and, for odd seeds, mirrored; centred on the origin."""
    axes = Rotation.random(rng=seed).as_matrix() * spacing * [(-1) ** seed, 1, 1]
    shape = np.rint(extent / np.array(spacing)).astype(int)
    return Grid(tuple(shape), affine_from(axes, -axes @ (shape - 1) / 2))


def places(grid):
    return grid.to_world(np.moveaxis(np.indices(grid.shape), 0, -1))


def pebble(points):
    """A textured ellipsoid, 70 mm long, with no symmetry."""
    rng = np.random.default_rng(7)
    texture = np.sin(points @ rng.normal(0, 0.25, (3, 12)) + rng.uniform(0, 6, 12))
    radius = np.linalg.norm(points / [35, 28, 23], axis=-1)
    inside = 0.5 + 0.5 * np.tanh((1 - radius) * 14)
    return inside * (0.65 + 0.3 * np.tanh(texture.sum(axis=-1) / 2))


def scan_of(grid, to_pebble=np.eye(4), noise=0.01, seed=0):  # noqa: B008
    """``to_pebble`` takes the scan's points to the pebble's: a matrix or function."""
    points = places(grid)
    points = to_pebble(points) if callable(to_pebble) else moved(to_pebble, points)
    grain = np.random.default_rng(seed).normal(0, noise, grid.shape)
    return Image((pebble(points) + grain).astype(np.float32), grid)


def inside_pebble(count=300):
    points = np.random.default_rng(1).uniform(-1, 1, (4 * count, 3))
    return points[np.linalg.norm(points, axis=1) < 0.85][:count] * [35, 28, 23]


def bent(points):
    """A smooth warp of up to 3 mm along each axis."""
    return points + 3 * np.sin(points[..., [1, 2, 0]] / 14 + [0.3, 1.0, 2.0])
