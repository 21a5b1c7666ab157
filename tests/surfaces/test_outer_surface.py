"""The outside of a hollow, pierced ball, whose radius is known."""

import numpy as np
import pytest
from scipy import ndimage
from skimage.measure import marching_cubes

from morphoflux import Grid, Image, Surface
from morphoflux.asymmetry import Shape, bones_of
from morphoflux.surfaces import active_contour, genus, outer_surface, tunnels

GRID = Grid((72, 72, 72), np.eye(4))
OFFSETS = np.indices(GRID.shape) - 35.5
RADII = np.linalg.norm(OFFSETS, axis=0)


def radii(surface):
    return np.linalg.norm(surface.vertices - 35.5, axis=1)


@pytest.fixture(scope="module")
def shell():
    """Its twelve pores lead to the inner wall."""
    level = np.minimum(30 - RADII, RADII - 24)
    for axis in range(3):
        one, other = np.delete(OFFSETS, axis, 0)
        level = np.minimum(level, np.hypot(np.abs(one) - 7, other - 5) - 0.9)
    return level


def test_tunnels_are_counted(shell):
    assert tunnels(Image(shell > 0, GRID)) == 11
    assert tunnels(Image((RADII > 24) & (RADII < 30), GRID)) == 0


def test_a_porous_mesh_loses_its_inner_wall(shell, run):
    mesh = Surface(*marching_cubes(shell, 0.0)[:2])
    (bone,) = bones_of([Shape(mesh, "shell")], run)
    assert genus(mesh) == 11 and genus(bone.surface) == 0
    assert np.percentile(np.abs(radii(bone.surface) - 30), 95) < 0.1
    assert bone.volume_mm3 == pytest.approx(4 / 3 * np.pi * (30**3 - 24**3), rel=0.02)


@pytest.mark.parametrize("start", [29, 31])
def test_an_active_contour_settles_on_the_edge_from_either_side(start, run):
    noise = np.random.default_rng(0).normal(0, 0.03, GRID.shape)
    grey = ndimage.gaussian_filter((30.5 - RADII).clip(0, 1), 0.7) - 0.5 + noise
    first = outer_surface(Image(start > RADII, GRID), run)
    settled = active_contour(first, Image(grey, GRID), run)
    assert np.abs(radii(settled) - 30).mean() < 0.15
