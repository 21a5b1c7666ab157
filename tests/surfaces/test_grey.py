"""Surfaces from grey values, against shapes that are known exactly."""

import numpy as np
import pytest
from scipy import ndimage

from morphoflux import Grid, Image
from morphoflux.surfaces import genus, object_depth, outer_surface, sealed, two_largest

GRID = Grid((56, 56, 56), np.eye(4))
X, Y, Z = np.indices(GRID.shape) - np.reshape([27.3, 27.6, 27.1], (3, 1, 1, 1))
RADII = np.sqrt(X**2 + Y**2 + Z**2)


def ball(radius):
    return np.clip(radius + 0.5 - RADII, 0, 1)


def scanned(shares, noise):
    grey = ndimage.gaussian_filter(shares, 0.6)
    grey += np.random.default_rng(0).normal(0, noise, grey.shape)
    return Image(2000 * grey - 1000, GRID)


def radii_found(scan, run, seal=0.0, threshold=None):
    depth = object_depth(scan, run, threshold)
    mask = Image(two_largest(depth.data > 0)[0], depth.grid)
    surface = outer_surface(sealed(mask, seal) if seal else mask, run, depth)
    return np.linalg.norm(surface.vertices - [27.3, 27.6, 27.1], axis=1), surface


def test_a_noisy_hollow_ball_with_a_foramen(run):
    shell = (ball(18) - ball(13)) * ~((np.hypot(X, Y) < 2.5) & (Z > 0))
    radii, surface = radii_found(scanned(shell, 0.1), run, seal=5)
    assert genus(surface) == 0
    assert np.sqrt(np.mean((radii - 18) ** 2)) < 0.2


def test_a_plate_too_thin_to_be_half_as_bright_is_kept(run):
    plate = 0.55 * np.clip(1 - np.abs(Z), 0, 1) * (RADII < 22)
    radii, _ = radii_found(scanned(np.maximum(ball(12), plate), 0.02), run)
    assert 21 < radii.max() < 23


def test_bone_is_told_from_the_body_around_it(run):
    scan = scanned(0.5 * ball(22) + 0.5 * ball(10), 0.01)
    assert radii_found(scan, run)[0].mean() == pytest.approx(10, abs=0.2)
    skin = radii_found(scan, run, threshold=-500)[0]
    assert skin.mean() == pytest.approx(22, abs=0.2)


def test_noise_alone_holds_no_object(run):
    assert object_depth(scanned(np.zeros(GRID.shape), 0.1), run) is None
