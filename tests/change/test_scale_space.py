import numpy as np
import pytest
from scipy import special
from volumes import oblique_grid, places

from morphoflux.change.bands import Bands, Peak, radii
from morphoflux.change.helmholtz import irrotational, pressure
from morphoflux.change.paper import alignment, rank
from morphoflux.change.scales import laplacian, scales_of
from morphoflux.geometry import Grid, Image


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


def test_the_papers_pressure_is_zero_outside_the_image(run):
    source = np.random.default_rng(0).normal(size=(12, 15, 9))
    found = pressure(
        Image(source, Grid(source.shape, np.eye(4))), run, walled=True
    ).data
    assert laplacian(np.pad(found, 1))[1:-1, 1:-1, 1:-1] == pytest.approx(
        source, abs=1e-4
    )


def test_the_irrotational_part_is_in_world_axes():
    grid, slope = oblique_grid(2, 20, (1.0, 1.5, 2.5)), [0.3, -1.0, 2.0]
    field = irrotational(Image(places(grid) @ slope, grid))
    assert field.vectors == pytest.approx(
        np.broadcast_to(slope, field.vectors.shape), 1e-4
    )


def test_the_papers_probability_is_one_on_a_blob_and_a_half_on_a_slope():
    offsets = np.moveaxis(np.indices((41, 41, 41)), 0, -1) - 20.0
    blob, slope = np.exp(-np.sum(offsets**2, axis=-1) / 50), offsets @ [1, 0.3, 0.01]
    middle = np.array([[20, 20, 20]])
    found = [alignment(height, 3, middle)[0] for height in (blob, slope, -blob)]
    assert found == pytest.approx([1, 0.5, 0], abs=1e-3)
    assert rank([blob / 2, blob, blob / 3], blob, middle) == [1]
    assert rank([blob, 2 * blob], blob, middle) == [0.5]


def test_a_gaussians_region_of_greatest_flux_has_its_closed_form(run):
    offsets, width = np.moveaxis(np.indices((80, 80, 80)), 0, -1) - 40.0, 4.0
    bands = bands_of(0.1 * np.exp(-np.sum(offsets**2, axis=-1) / 2 / width**2), run)
    seeds = [Peak(band, 1, (40, 40, 40)) for band in range(len(bands.radii))]
    scales = scales_of(bands.all(), seeds, Grid((80, 80, 80), np.eye(4)))
    for region, radius in list(zip(scales.regions, bands.radii, strict=True))[2:7]:
        expected = np.sqrt(3 * (width**2 + (radius / 2.14) ** 2))
        assert np.cbrt(region.sum() * 0.75 / np.pi) == pytest.approx(expected, rel=0.03)
    assert scales.cumulative[-1][40, 40, 40] == pytest.approx(
        100 * np.expm1(0.1), rel=0.05
    )
    assert not scales.contracting.vectors.any()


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
