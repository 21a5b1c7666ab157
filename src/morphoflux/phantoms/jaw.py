"""A generated pair of mouse-sized jaws, with a planted difference."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy import ndimage
from scipy.spatial.transform import Rotation
from skimage.measure import marching_cubes

from ..geometry import Grid, Image, Surface, affine_from, moved

# Each limb is a chain of balls (x, y, z, radius) in mm, squeezed along x by a factor.
# x points outward, y forward and z up.
_LIMBS = {
    "body": (0.55, [(0.1, -1.6, 0.5, 1.5), (0, 1.0, 0.1, 1.3), (-0.4, 3.4, 0.1, 0.7)]),
    "incisor": (0.8, [(-0.4, 3.4, 0.1, 0.5), (-0.7, 5, 0.9, 0.4), (-0.8, 5.9, 2, 0.2)]),
    "molars": (0.8, [(-0.5, -0.2, 1.6, 0.45), (-0.5, 1.7, 1.4, 0.55)]),
    "ridge": (1.0, [(0.75, -1.7, 0.7, 0.45), (0.55, 1.2, -0.3, 0.3)]),
    "coronoid": (0.4, [(0.4, -1.2, 1.5, 0.9), (0.8, -2.7, 3.7, 0.35)]),
    "ramus": (0.35, [(0.2, -2.0, 0.9, 1.3), (0.3, -4.4, 2.5, 0.6)]),
    "condyle": (0.7, [(0.3, -4.3, 2.8, 0.45), (0.3, -4.9, 2.3, 0.45)]),
    "angular": (0.4, [(0.0, -2.0, -0.2, 1.1), (-0.5, -4.8, -1.1, 0.45)]),
}
_BLEND_MM = 0.12
_CONDYLE_TIP = np.array([0.3, -4.9, 2.9])
_BUMP_WIDTH_MM = 1.3


@dataclass(frozen=True, eq=False)
class JawPair:
    """Two jaws that mirror each other but for one bump.

    ``center_mm`` is the bump's peak on the right jaw. ``partners`` holds the true
    place, on the left jaw, of each right vertex.
    """

    left: Surface
    right: Surface
    peak_mm: float
    center_mm: np.ndarray
    partners: np.ndarray


def jaw_pair(peak_mm: float = 0.5, seed: int = 0) -> JawPair:
    """Make a right jaw, and a left one with its condyle pushed in by ``peak_mm``.

    The left jaw has other vertices, and a pose that ``seed`` picks.
    """
    turn, mesh_axes = Rotation.random(2, rng=seed).as_matrix()
    right, twin = _jaw(np.eye(3), 0.1), _jaw(mesh_axes, 0.11)
    centre = right.vertices[
        np.linalg.norm(right.vertices - _CONDYLE_TIP, axis=1).argmin()
    ]
    middle = right.vertices.mean(axis=0)

    def pushed(points: np.ndarray) -> np.ndarray:
        return points + bump(points, centre, middle, peak_mm, _BUMP_WIDTH_MM)

    to_left = affine_from(turn * [-1, 1, 1], [-14.0, 3.0, 5.0])
    left = Surface(pushed(twin.vertices), twin.faces).moved(to_left)
    partners = moved(to_left, pushed(right.vertices))
    return JawPair(left, right, peak_mm, centre, partners)


def bump(
    points: np.ndarray,
    centre: np.ndarray,
    towards: np.ndarray,
    peak: float,
    width: float,
) -> np.ndarray:
    """Give the displacements of a Gaussian push about ``centre``, towards a point."""
    heights = peak * np.exp(-((points - centre) ** 2).sum(axis=1) / (2 * width**2))
    ways = towards - points
    return ways * (heights / np.linalg.norm(ways, axis=1))[:, None]


def grey_scan(
    meshes: list[Surface], spacing: float, noise: float = 0.08, seed: int = 0
) -> Image:
    """Scan closed meshes, with blur and with ``noise`` as a share of the contrast."""
    points = np.vstack([mesh.vertices for mesh in meshes])
    fine = Grid.around(points, np.eye(3), spacing / 2, 8 * spacing, multiple=2)
    blocks = np.column_stack([np.array(fine.shape) // 2, [2, 2, 2]]).ravel()
    shares = enclosed(meshes, fine).reshape(blocks).mean(axis=(1, 3, 5))
    grey = ndimage.gaussian_filter(shares, 0.5)
    grey += np.random.default_rng(seed).normal(0, noise, grey.shape)
    return Image(np.rint(300 + 1000 * grey).astype(np.int16), fine.binned(2))


def enclosed(meshes: list[Surface], grid: Grid) -> np.ndarray:
    """Mark the voxel centres in closed meshes, by counting crossings along rays."""
    crossings = np.zeros(grid.shape, np.int8)
    for mesh in meshes:
        corners = grid.to_index(mesh.vertices)[mesh.faces.T] + [1e-6, 2.3e-6, 0]
        first = np.ceil(corners.min(axis=0)[:, :2]).astype(int)
        spans = corners.max(axis=0)[:, :2] - first
        for step in np.ndindex(*(spans.max(axis=0).astype(int) + 1)):
            near = (spans >= step).all(axis=1)
            rays = first[near] + step
            x, y = np.moveaxis(corners[:, near, :2] - rays, 2, 0)
            areas = np.roll(x * np.roll(y, -1, 0) - y * np.roll(x, -1, 0), -1, 0)
            hit = (areas > 0).all(axis=0) | (areas < 0).all(axis=0)
            whole = areas.sum(axis=0)[hit]
            depths = (areas * corners[:, near, 2]).sum(axis=0)[hit] / whole
            at = *rays[hit].T, np.ceil(depths).astype(int)
            np.add.at(crossings, at, np.sign(whole).astype(np.int8))
    return crossings.cumsum(axis=2, dtype=np.int8) != 0


def _jaw(axes: np.ndarray, spacing: float) -> Surface:
    """Mesh the right jaw on a lattice with the given axes."""
    balls = np.vstack([chain for _, chain in _LIMBS.values()])
    grid = Grid.around(balls[:, :3], axes, spacing, margin=1.5)
    points = grid.to_world(np.moveaxis(np.indices(grid.shape), 0, -1))
    near = (np.abs(points[..., 0]) < 1.6) & (np.abs(points[..., 2] - 1.2) < 3.3)
    level = np.ones(grid.shape)
    level[near] = _depth_outside(points[near])
    indices, faces, _, _ = marching_cubes(level, 0.0, allow_degenerate=False)
    return Surface(indices.astype(np.float64), faces).moved(grid.affine)


def _depth_outside(points: np.ndarray) -> np.ndarray:
    """Negative inside the smooth union of the limbs."""
    nearness = np.zeros(len(points))
    for squeeze, chain in _LIMBS.values():
        stretch = np.array([1 / squeeze, 1, 1])
        gaps = []
        for start, stop in pairwise(np.array(chain)):
            offsets, axis = (points - start[:3]) * stretch, (stop - start)[:3] * stretch
            along = (offsets @ axis / (axis @ axis)).clip(0, 1)
            radii = start[3] + along * (stop[3] - start[3])
            gaps.append(np.linalg.norm(offsets - np.outer(along, axis), axis=1) - radii)
        nearness += np.exp(-np.min(gaps, axis=0) / _BLEND_MM)
    return -_BLEND_MM * np.log(nearness)
