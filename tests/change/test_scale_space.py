import numpy as np
import pytest
from scipy import special
from volumes import oblique_grid, places

from morphoflux.change.bands import Bands, Peak, radii
from morphoflux.change.helmholtz import pressure
from morphoflux.geometry import Image


def test_the_pressure_of_a_gaussian_source_has_its_closed_form(run):
    grid, width = oblique_grid(1, 70, (1.0, 1.25, 1.5)), 5.0
    r = np.linalg.norm(places(grid) - [6.1, -4, 3], axis=-1)
    source = np.exp(-0.5 * (r / width) ** 2) / (2 * np.pi * width**2) ** 1.5
    expected = -special.erf(r / width / np.sqrt(2)) / (4 * np.pi * r)
    assert pressure(Image(source, grid), run).data == pytest.approx(expected, rel=0.01)


def test_the_laplacian_of_the_pressure_is_the_divergence(run):
    grid = oblique_grid(0, 40)
    source = np.random.default_rng(0).normal(size=grid.shape)
    found = pressure(Image(source, grid), run).data
    laplacian = sum(
        (np.roll(found, 1, axis) + np.roll(found, -1, axis) - 2 * found) / step**2
        for axis, step in enumerate(grid.spacing)
    )
    inner = (slice(1, -1),) * 3
    assert laplacian[inner] == pytest.approx(source[inner], abs=1e-4)


def ball(radius, centre=(40, 40, 40)):
    offsets = np.moveaxis(np.indices((80, 80, 80)), 0, -1) - centre
    return np.clip(radius + 0.5 - np.linalg.norm(offsets, axis=-1), 0, 1)


def bands_of(divergence, run):
    return Bands(divergence, np.ones(divergence.shape, bool), radii(60), run)


@pytest.mark.parametrize(("radius", "change"), [(3.5, 0.2), (5, -0.1), (10, 0.02)])
def test_a_ball_peaks_at_its_radius_and_its_core_holds_its_flux(run, radius, change):
    divergence = change * ball(radius)
    bands, sign = bands_of(divergence, run), int(np.sign(change))
    peaks = [Peak(band, sign, (40, 40, 40)) for band in range(len(bands.radii))]
    best = max(peaks, key=bands.strength)
    core = bands.core(best)
    assert bands.radius(best) == pytest.approx(radius, rel=0.06)
    assert divergence[core.box][core.cells].sum() == pytest.approx(divergence.sum())


def test_touching_twins_are_split(run):
    bands = bands_of(ball(6, (33, 40, 40)) + ball(6, (46, 40, 40)), run)
    peaks = [peak for peak in bands.peaks(3) if peak.sign > 0]
    one, other = map(bands.core, peaks)
    assert one.cells.sum() == other.cells.sum()
    assert not one.holds(peaks[1].cell)
