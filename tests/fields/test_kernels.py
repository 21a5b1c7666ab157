import numpy as np
import pytest
from scipy import linalg, ndimage
from volumes import oblique_grid, places

from morphoflux import fields
from morphoflux.fields import Order, tensors
from morphoflux.geometry import Grid, Image, Mapping, VectorField, affine_from, moved
from morphoflux.runtime import Run

STRAIN = np.array([[0.10, 0.2, 0.0], [-0.1, -0.05, 0.1], [0.05, 0.0, 0.15]])


def linear_flow(seed):
    grid = oblique_grid(seed)
    velocity = VectorField((places(grid) @ STRAIN.T).astype(np.float32), grid)
    return Mapping(np.eye(4), np.eye(4), velocity)


@pytest.mark.parametrize("sigma", [0.3, 0.8, 2.5])
def test_smoothing_has_the_variance_asked_for(run, sigma):
    impulse = np.zeros((31, 31, 31, 2), np.float32)
    impulse[15, 15, 15, 1] = 1
    spread = fields.smooth(impulse, [sigma, sigma / 2, 1], run)
    offsets = np.indices((31, 31, 31)) - 15
    variances = (spread[..., 1] * offsets**2).sum(axis=(1, 2, 3))
    assert variances == pytest.approx([sigma**2, sigma**2 / 4, 1], rel=1e-3)
    assert spread[..., 1].sum() == pytest.approx(1)
    assert not spread[..., 0].any()


def test_smoothing_matches_scipy_up_to_the_edges(run):
    noise = np.random.default_rng(0).random((20, 9, 30), np.float32)
    expected = ndimage.gaussian_filter(noise, 2, mode="nearest")
    assert fields.smooth(noise, 2, run) == pytest.approx(expected, abs=2e-3)


def test_binning_keeps_a_ramp_in_its_place(run):
    grid = oblique_grid(1, 48, (1, 2, 4))
    small = fields.binned(Image(places(grid) @ [1, 2, 3], grid), [4, 2, 3], run)
    assert small.data == pytest.approx(places(small.grid) @ [1, 2, 3], abs=1e-3)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("order", [Order.NEAREST, Order.LINEAR])
def test_resampling_matches_scipy(run, seed, order):
    source, target = oblique_grid(seed, 40), oblique_grid(seed + 5, 50)
    data = np.random.default_rng(seed).random(source.shape)
    image = Image(np.asfortranarray(data) if seed < 2 else data, source)
    at = source.to_index(places(target))
    expected = ndimage.map_coordinates(data, at.T, order=order, mode="nearest").T
    expected[((at < -0.5) | (at >= np.array(source.shape) - 0.5)).any(axis=-1)] = -7
    found = fields.resample(image, target, run, order=order, outside=-7).data
    assert np.mean(np.abs(found - expected) > 1e-4) < 1e-3  # ties may round either way


@pytest.mark.parametrize("shape", [(4, 4, 4), (7, 5, 6)])
def test_cubic_resampling_continues_the_edges(run, shape):
    expected = np.random.default_rng(0).random(shape)
    image = Image(expected, Grid(shape, np.eye(4)))
    for axis in range(3):  # halfway between voxels, the weights are sixteenths
        expected = ndimage.correlate1d(expected, [-1, 9, 9, -1], axis, mode="nearest")
    between = image.grid.affine.copy()
    between[:3, 3] = 0.5
    target = Grid(tuple(size - 1 for size in shape), between)
    found = fields.resample(image, target, run, order=Order.CUBIC).data
    assert found == pytest.approx(expected[1:, 1:, 1:] / 16**3, abs=1e-5)


def test_cubic_resampling_is_exact_for_a_parabola(run):
    source, target = oblique_grid(0, 60), oblique_grid(1, 20)
    image = Image(np.sum(places(source) ** 2, axis=-1), source)
    found = fields.resample(image, target, run, order=Order.CUBIC).data
    assert found == pytest.approx(np.sum(places(target) ** 2, axis=-1), abs=2e-3)


def test_a_nan_position_reads_inside_the_array(run):
    image = Image(np.ones((4, 4, 4)), Grid((4, 4, 4), np.eye(4)))
    points = np.array([[np.nan, 1, 1], [1e30, -1e30, 2]] * 40)
    assert (fields.sample(image, points, run)[1::2] == 1).all()


@pytest.mark.parametrize("seed", [0, 1])
def test_a_linear_velocity_flows_to_the_matrix_exponential(run, seed):
    mapping, target = linear_flow(seed), oblique_grid(seed + 3, 30)
    points, truth = places(target), linalg.expm(STRAIN)
    sent = fields.map_points(mapping, points.reshape(-1, 3), run)
    assert sent == pytest.approx(points.reshape(-1, 3) @ truth.T, abs=1e-4)
    shift = fields.displacement(mapping, target, run)
    assert points + shift.vectors == pytest.approx(points @ truth.T, abs=1e-3)
    ratios = fields.jacobian(shift, run).data
    assert ratios == pytest.approx(np.exp(np.trace(STRAIN)), abs=1e-3)
    assert fields.divergence(mapping.velocity).data == pytest.approx(0.2, abs=1e-4)


def test_images_travel_against_points(run):
    turn = affine_from(linalg.expm(np.cross(np.eye(3), [0.2, 0.1, 0])), [3, -2, 1])
    mapping = Mapping(affine_from(np.eye(3) * 0.9), turn, linear_flow(0).velocity)
    source, target = oblique_grid(3), oblique_grid(4, 24)
    ramp = Image(places(source) @ [1, 2, 3], source)
    sent = moved(turn, places(target) / 0.9 @ linalg.expm(STRAIN).T)
    found = fields.map_image(mapping, ramp, target, run).data
    assert found == pytest.approx(sent @ [1, 2, 3], abs=5e-3)


@pytest.mark.parametrize("seed", range(3))
def test_a_rough_flow_is_undone_by_its_inverse(run, seed):
    grid, rng = oblique_grid(seed), np.random.default_rng(seed)
    vectors = ndimage.gaussian_filter(rng.normal(0, 30, (*grid.shape, 3)), (2, 2, 2, 0))
    mapping = Mapping(np.eye(4), np.eye(4), VectorField(vectors.astype("f4"), grid))
    points = rng.uniform(-20, 20, (1000, 3))
    there = fields.map_points(mapping, points, run)
    assert np.abs(there - points).max() > 3
    assert fields.map_points(mapping.inverse(), there, run) == pytest.approx(
        points, abs=0.005
    )


def test_tensors_invert(run):
    rng = np.random.default_rng(0)
    roots, vectors = rng.normal(size=(4, 5, 6, 3, 3)), rng.normal(size=(4, 5, 6, 3))
    matrices = roots @ roots.swapaxes(-1, -2)
    inverse = tensors.inverted(matrices[..., tensors.ROWS, tensors.COLUMNS], 0.5, run)
    expected = np.linalg.solve(matrices + 0.5 * np.eye(3), vectors[..., None])[..., 0]
    assert tensors.times(inverse, vectors, run) == pytest.approx(expected, abs=2e-3)


def test_jobs_may_nest_and_their_errors_reach_the_caller():
    with Run(3) as run:
        nested = [lambda n=n: run.each(lambda: n, lambda: -n) for n in range(6)]
        assert run.each(*nested) == [[n, -n] for n in range(6)]
        with pytest.raises(ZeroDivisionError):
            run.each(*[lambda n=n: 1 / n for n in (3, 2, 1, 0, 4)])
