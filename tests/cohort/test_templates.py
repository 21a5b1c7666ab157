import numpy as np
import pytest
from scipy.linalg import expm
from scipy.spatial.transform import Rotation

from morphoflux.cohort.critical import critical_regions
from morphoflux.cohort.surface_template import as_template, correspond, mean_shape
from morphoflux.cohort.transport import carried, laddered, pushed
from morphoflux.cohort.volume_template import (
    first_template,
    fit_template,
    next_template,
    share_of,
)
from morphoflux.fields import smooth
from morphoflux.geometry import (
    Grid,
    Image,
    Mapping,
    Surface,
    VectorField,
    affine_from,
    moved,
)
from morphoflux.phantoms.head import Ball, head_pair
from morphoflux.phantoms.jaw import jaw_pair
from morphoflux.registration import prepare
from morphoflux.surfaces import solid_moments

TURN = Rotation.from_rotvec([0.4, -0.9, 0.3]).as_matrix()
GRID = Grid.around(np.array([[-16.0] * 3, [16.0] * 3]), TURN * [-1, 1, 1], 1.0)
POINTS = GRID.to_world(np.moveaxis(np.indices(GRID.shape), 0, -1))
MIDDLE = np.linalg.norm(POINTS, axis=-1) < 4


def linear_field(matrix):
    return VectorField(np.float32(POINTS @ matrix.T), GRID)


def test_transport_of_a_linear_field_has_its_closed_form(run):
    own, way = np.random.default_rng(0).normal(0, [[[0.02]], [[0.1]]], (2, 3, 3))
    mapping = Mapping(np.eye(4), affine_from(1.1 * TURN), linear_field(way))
    seen = TURN.T @ own @ TURN
    for carry, share in (pushed, 1), (laddered, 0.5):
        found = carry(linear_field(own), mapping, GRID, run).vectors
        truth = linear_field(expm(-share * way) @ seen @ expm(share * way)).vectors
        assert found[MIDDLE] == pytest.approx(truth[MIDDLE], abs=3e-4)


def test_a_scalar_keeps_its_value_and_its_gaps(run):
    values = np.where(POINTS[..., 0] > 2, np.nan, 5.0)
    mapping = Mapping(np.eye(4), affine_from(np.eye(3), [3, 0, 0]))
    found = carried(Image(values, GRID), mapping, GRID, run).data
    assert found[MIDDLE & (POINTS[..., 0] < -1.7)] == pytest.approx(5)
    assert np.isnan(found[MIDDLE & (POINTS[..., 0] > -0.3)]).all()


def test_a_template_finds_its_places_and_its_mean_shape(run):
    pair = jaw_pair(0.6)
    other = pair.left.moved(np.diag([-1.2, 1.2, 1.2, 1]))
    truth = pair.partners * [-1.2, 1.2, 1.2]
    places = correspond(pair.right, other, run)
    assert places.found.all() and not places.misfit
    assert places.read(other.vertices) == pytest.approx(places.mapped)
    assert np.linalg.norm(places.mapped - truth, axis=1).mean() < 0.05

    one, back = (
        mean_shape(Surface(seed, pair.right.faces), [pair.right.vertices, truth])
        for seed in (pair.right.vertices, truth)
    )
    sides = [pair.right, Surface(truth, pair.right.faces)]
    middle = np.sqrt(np.prod([solid_moments(side).volume for side in sides]))
    volumes = [solid_moments(mean).volume for mean in (one, back)]
    assert volumes == pytest.approx([middle] * 2, rel=0.005)
    assert "left" in correspond(pair.right, pair.left, run).misfit


def test_a_fine_mesh_is_drawn_anew(run):
    from trimesh.remesh import subdivide

    jaw = jaw_pair().right
    fine = Surface(*subdivide(jaw.vertices, jaw.faces))
    light = as_template(fine, run)
    assert len(light.vertices) < 30_000 < len(fine.vertices)
    assert solid_moments(light).volume == pytest.approx(solid_moments(jaw).volume, 0.02)


def test_the_mean_scan_has_the_mean_size_from_either_seed(run):
    head = head_pair([], spacing=4).baseline
    head = Image(head.data * (head.data > 80), head.grid)
    scans = [prepare(head.moved(affine_from(size * TURN)), run) for size in (0.9, 1.1)]
    for seed in scans:
        template = first_template(seed, run)
        fits = [fit_template(template, scan, run).mapping for scan in scans]
        shares = map(share_of, [template] * 2, scans, fits, [run] * 2)
        mean = next_template(template, shares, run)
        masses = [
            at.data.sum() * at.grid.voxel_mm3
            for at in (mean, *(s.image for s in scans))
        ]
        assert masses[0] == pytest.approx(np.sqrt(masses[1] * masses[2]), rel=0.02)


@pytest.mark.parametrize("change", [0.0, -0.05])
def test_critical_regions_are_what_the_cases_share(change, run):
    rng, mask = np.random.default_rng(1), np.linalg.norm(POINTS, axis=-1) < 15
    balls = [Ball((-7, 0, 0), 3, change), Ball((7, 3, 0), 5, -change)]
    truth = sum(
        100
        * np.log1p(at.change)
        * (np.linalg.norm(POINTS - at.centre, axis=-1) < at.radius)
        for at in balls
    )
    noise = [smooth(rng.normal(0, 3, GRID.shape), 1, run) for _ in range(14)]
    noise[0] += 30 * (
        np.linalg.norm(POINTS - [0, -9, 0], axis=-1) < 4
    )  # one case's own
    values = np.float32([(truth + at)[mask] for at in noise])
    regions, ids, _ = critical_regions(
        values, Image(mask, GRID), values.mean(0), 30, run
    )
    assert [at.kind for at in regions] == (
        ["expansion", "contraction"] if change else []
    )
    for region, ball in zip(regions, balls[::-1], strict=False):
        assert region.center_mm == pytest.approx(ball.centre, abs=1.2)
        assert region.radius_mm == pytest.approx(ball.radius, rel=0.2)
        assert region.change_mm3 == pytest.approx(ball.change_mm3, rel=0.2)
        at = np.rint(moved(GRID.inverse, ball.centre)).astype(int)
        assert ids.data[tuple(at)] == region.id
