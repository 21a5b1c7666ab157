from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from volumes import bent, inside_pebble, oblique_grid, places, scan_of

from morphoflux import InputError
from morphoflux.fields import map_points
from morphoflux.geometry import Image, affine_from, moved
from morphoflux.registration import Recipe, fit, prepare
from morphoflux.runtime import Run

POINTS = inside_pebble()


def pose(seed):
    shift = np.random.default_rng(seed).normal(0, 100, 3)
    return affine_from(Rotation.random(rng=100 + seed).as_matrix(), shift)


def error(found, truth, run, points=POINTS):
    gaps = map_points(found.mapping, points, run) - truth
    return np.linalg.norm(gaps, axis=1).mean()


@pytest.fixture(scope="module")
def bent_pair():
    """The fixed scan's point x shows what the moving scan has at bent(x)."""
    return scan_of(oblique_grid(0), bent), scan_of(oblique_grid(1), seed=1)


@pytest.mark.parametrize("seed", range(8))
def test_any_pose_is_found(run, seed):
    fixed, moving = scan_of(oblique_grid(seed)), scan_of(oblique_grid(seed + 9), seed=1)
    found = fit(fixed, moving.moved(pose(seed)), Recipe("rigid"), run)
    turn = found.mapping.linear[:3, :3]
    assert turn @ turn.T == pytest.approx(np.eye(3), abs=1e-9)
    assert error(found, moved(pose(seed), POINTS), run) < 0.08
    assert found.quality.verdict == "ok"


def test_a_mirror_image_is_never_reflected(run):
    fixed = scan_of(oblique_grid(0))
    found = fit(fixed, fixed.moved(np.diag([-1, 1, 1, 1])), Recipe("affine"), run)
    assert np.linalg.det(found.mapping.linear) > 0
    assert found.agreement < fit(fixed, fixed, Recipe("affine"), run).agreement - 0.1


@pytest.mark.parametrize(
    ("transform", "linear"),
    [
        ("similarity", 1.07 * np.eye(3)),
        ("similarity", 0.5 * np.eye(3)),
        ("affine", [[1.1, 0.08, 0], [0, 0.93, -0.05], [0.03, 0, 1.02]]),
        ("affine", 1000 * np.eye(3)),
    ],
)
def test_stretch_is_recovered(run, transform, linear):
    truth = pose(3) @ affine_from(linear)
    moving = scan_of(oblique_grid(1), seed=1).moved(truth)
    found = fit(scan_of(oblique_grid(0)), moving, Recipe(transform), run)
    assert error(found, moved(truth, POINTS), run) < 0.15 * np.max(linear)


@pytest.mark.parametrize("transform", ["rigid", "similarity", "affine"])
def test_the_place_of_the_origin_changes_nothing(run, bent_pair, transform):
    far = affine_from(np.eye(3), [3000.0, -2000.0, 1000.0])
    pair = bent_pair[0], bent_pair[1].moved(affine_from(1.07 * np.eye(3)))
    here, there = (
        fit(*(s.moved(at) for s in pair), Recipe(transform), run, start=np.eye(4))
        for at in (np.eye(4), far)
    )
    truth = moved(far @ here.mapping.linear, POINTS)
    assert error(there, truth, run, moved(far, POINTS)) < 1e-4


@pytest.mark.parametrize("metric", ["correlation", "ssd", "mi"])
def test_a_warp_is_recovered(run, bent_pair, metric):
    linear = fit(*bent_pair, Recipe("affine", metric=metric), run)
    found = fit(*bent_pair, Recipe(metric=metric), run)
    assert error(linear, bent(POINTS), run) > 1
    assert error(found, bent(POINTS), run) < 0.45


def test_mutual_information_bridges_contrasts(run, bent_pair):
    fixed, moving = bent_pair
    reversed_inside = np.minimum(3 * moving.data, 1.3 - moving.data)
    other = Image(reversed_inside, moving.grid).moved(pose(1))
    found = fit(fixed, other, Recipe(metric="mi"), run)
    assert error(found, moved(pose(1), bent(POINTS)), run) < 0.7


def test_swapping_the_scans_inverts_the_map(run, bent_pair):
    there = fit(*bent_pair, Recipe(), run)
    back = fit(*bent_pair[::-1], Recipe(), run)
    assert error(back, POINTS, run, map_points(there.mapping, POINTS, run)) < 0.03


@pytest.mark.parametrize("metric", ["correlation", "mi"])
def test_threads_change_no_bit(bent_pair, metric):
    results = set()
    for threads in (1, 2, 5):
        with Run(threads) as run:
            mapping = fit(*bent_pair, Recipe(metric=metric, spacing=1.0), run).mapping
        results.add(mapping.velocity.vectors.tobytes() + mapping.linear.tobytes())
    assert len(results) == 1


def test_the_unit_of_length_does_not_matter(run, bent_pair):
    tiny = affine_from(np.eye(3) / 1024)
    found = fit(*(scan.moved(tiny) for scan in bent_pair), Recipe(), run)
    usual = map_points(fit(*bent_pair, Recipe(), run).mapping, POINTS, run)
    assert error(found, usual / 1024, run, POINTS / 1024) < 0.01 / 1024


def test_a_scan_against_itself_converges_at_once(bent_pair):
    steps = []
    with Run(1, lambda stage, done: steps.append(stage)) as run:
        found = fit(bent_pair[0], bent_pair[0], Recipe(iterations=(500,)), run)
        assert error(found, POINTS, run) < 0.02  # mm; a hundredth of a voxel
    assert steps.count("Deformable fit") < 50


@pytest.mark.parametrize("first", [8, 14, 22])
def test_a_slab_finds_its_place_in_the_whole(run, first):
    whole, other = scan_of(oblique_grid(0)), scan_of(oblique_grid(2), seed=1)
    slab = other.cropped((slice(0, 62), slice(0, 50), slice(first, first + 11)))
    shift = affine_from(np.eye(3), [200, -150, 90])
    found = fit(slab.moved(shift), whole, Recipe(), run)
    seen = POINTS[np.abs(slab.grid.to_index(POINTS)[:, 2] - 5) < 4]
    assert error(found, seen, run, moved(shift, seen)) < 0.3


@pytest.mark.parametrize("how", ["exclude", "include", "nan"])
def test_what_is_masked_does_not_pull(run, how):
    grid = oblique_grid(0)
    lesion = np.linalg.norm(places(grid) - [8, 0, 0], axis=-1) < 13
    shifted = scan_of(grid, affine_from(np.eye(3), [3, 0, 0])).data
    fixed = Image(np.where(lesion, shifted, scan_of(grid).data), grid)
    moving, centre = scan_of(oblique_grid(1), seed=1), np.array([[8.0, 0, 0]])
    other = oblique_grid(4)  # masks are placed by their own grids
    distance = np.linalg.norm(places(other) - centre, axis=-1)
    masked = {
        "exclude": lambda: prepare(fixed, run, None, Image(distance < 13, other)),
        "include": lambda: prepare(fixed, run, Image(distance > 21, other)),
        "nan": lambda: Image(np.where(lesion, np.nan, fixed.data), grid),
    }[how]()
    assert error(fit(fixed, moving, Recipe(), run), centre, run, centre) > 2
    assert error(fit(masked, moving, Recipe(), run), centre, run, centre) < 0.5


def test_unrelated_scans_fail_the_check(run):
    fixed = scan_of(oblique_grid(0))
    noise = np.random.default_rng(0).random(fixed.grid.shape)
    assert fit(fixed, replace(fixed, data=noise), Recipe(), run).quality.verdict != "ok"


@pytest.mark.parametrize(("value", "cause"), [(3, "same value"), (np.nan, "a number")])
def test_an_empty_scan_is_refused_by_name(run, value, cause):
    grid = oblique_grid(0, 20)
    with pytest.raises(InputError, match=f"blank.nii: .*{cause}"):
        prepare(Image(np.full(grid.shape, value), grid), run, name="blank.nii")
