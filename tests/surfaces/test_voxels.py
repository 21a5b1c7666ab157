"""From meshes to voxels and back."""

import numpy as np
import pytest
from scipy import ndimage

from morphoflux.geometry import Grid, Image, Surface, affine_from, moved
from morphoflux.runtime import Run
from morphoflux.surfaces import (
    genus,
    occupancy,
    outer_surface,
    sealed,
    solid_moments,
    without_specks,
)


def centred_grid(pose, spacing, reach):
    """An oblique grid about the origin; a negative spacing mirrors it."""
    shape = np.ceil(2 * reach / np.abs(spacing)).astype(int)
    axes = pose[:3, :3] * spacing
    return Grid(tuple(shape), affine_from(axes, -axes @ (shape - 1.3) / 2))


def centres(grid):
    return grid.to_world(np.moveaxis(np.indices(grid.shape), 0, -1))


@pytest.mark.parametrize("spacing", [(0.2, 0.2, 0.2), (-0.1, 0.2, 0.3)])
def test_occupancy_has_the_volume_and_centre_of_the_solid(brick, pose, spacing):
    grid, shift = centred_grid(pose, spacing, 6), [0.03, -0.2, 0.11]
    results = []
    for threads in (1, 3):
        with Run(threads) as run:
            results.append(
                occupancy(brick.moved(affine_from(np.eye(3), shift)), grid, run)
            )
    shares = results[0].data
    assert np.array_equal(shares, results[1].data)
    assert shares.sum() * grid.voxel_mm3 == pytest.approx(48, rel=1e-3)
    centre = np.tensordot(shares, centres(grid), 3) / shares.sum()
    assert centre == pytest.approx(shift, abs=2e-3)


def test_rays_through_edges_and_corners_do_not_leak(brick, run):
    # The box's sides pass through voxel centres, where the middle rays run.
    grid = Grid((9, 11, 21), affine_from(np.eye(3) / 2, [-2, -2.5, -5]))
    shares = occupancy(brick, grid, run).data
    assert shares.sum() / 8 == pytest.approx(48)
    assert shares[4, 5].tolist() == [0, 0, 0.5, *[1] * 15, 0.5, 0, 0]


def test_holes_do_not_leak_and_overlaps_count_once(ball, pose, run):
    grid = centred_grid(pose, (0.05, 0.05, 0.05), 2.2)
    holed = ball.faces[np.random.default_rng(0).random(len(ball.faces)) > 0.02]
    vertices = np.vstack([ball.vertices, ball.vertices + np.array([1, 0, 0])])
    twins = Surface(vertices, np.vstack([holed, ball.faces + len(ball.vertices)]))
    union = np.pi * (8 / 3 - 5 / 12)
    volume = occupancy(twins, grid, run).data.sum() * grid.voxel_mm3
    assert volume == pytest.approx(union, rel=5e-3)


@pytest.mark.parametrize("spacing", [(1, 1, 1), (-0.6, 1, 1.5)])
def test_surface_of_a_hollow_ball_is_true_to_a_fraction_of_a_voxel(pose, spacing, run):
    grid = centred_grid(pose, spacing, 14)
    radii = np.linalg.norm(centres(grid), axis=-1)
    surface = outer_surface(Image((radii < 12) & (radii > 7), grid), run)
    errors = np.linalg.norm(surface.vertices, axis=1) - 12
    assert np.sqrt(np.mean(errors**2)) < 0.15
    filled = np.count_nonzero(radii < 12) * grid.voxel_mm3
    assert solid_moments(surface).volume == pytest.approx(filled, rel=1e-4)


def test_a_spine_one_voxel_thick_is_kept_and_a_speck_is_not(pose, run):
    mask = np.zeros((30, 20, 20), bool)
    mask[2:12, 5:15, 5:15] = mask[12:24, 9, 9] = mask[28, 1, 1] = True
    kept = without_specks(Image(mask, Grid(mask.shape, pose)))
    assert kept.data.sum() == mask.sum() - 1
    indices = moved(np.linalg.inv(pose), outer_surface(kept, run).vertices)
    assert indices[:, 0].max() == pytest.approx(23.5, abs=0.4)


def test_sealing_closes_foramina_and_fills_the_marrow(pose, run):
    grid = centred_grid(pose, (0.8, 1, 1.2), 20)
    points = centres(grid)
    radii = np.linalg.norm(points, axis=-1)
    bored = (np.sort(np.abs(points))[..., :2] ** 2).sum(axis=-1) < 2.5**2
    shell = Image((radii < 18) & (radii > 14) & ~bored, grid)
    assert genus(outer_surface(shell, run)) == 5
    surface = outer_surface(sealed(shell, 5.0), run)
    assert genus(surface) == 0
    assert solid_moments(surface).volume == pytest.approx(
        4 / 3 * np.pi * 18**3, rel=0.015
    )


def test_sealing_agrees_with_distance_transforms():
    spacing = np.array([0.5, 1.0, 1.5])
    mask = (
        ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(60, 30, 20)), 3)
        > 0.02
    )
    closed = sealed(Image(mask, Grid(mask.shape, affine_from(np.diag(spacing)))), 2.9)
    padded = np.pad(mask, [(6, 6), (3, 3), (2, 2)])
    swollen = ndimage.distance_transform_edt(~padded, spacing) <= 2.9
    expected = (
        ndimage.distance_transform_edt(ndimage.binary_fill_holes(swollen), spacing)
        > 2.9
    )
    assert np.array_equal(closed.data, expected)
    assert expected.sum() > padded.sum()
