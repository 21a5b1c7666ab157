import numpy as np
import pytest
from volumes import oblique_grid, places, scan_of

from morphoflux import Image, InputError, measure_change
from morphoflux.geometry import affine_from
from morphoflux.phantoms import Ball, head_pair

GROWTH, LOSS = Ball((22, 16, 10), 12, 0.3), Ball((-22, -20, -12), 14, -0.15)


def measured(balls, seed=0, **options):
    heads = head_pair(balls, spacing=2, head=seed, seed=seed)
    return measure_change(heads.baseline, heads.followup, **options)


def within(ball, grid, extra=0):
    return np.linalg.norm(places(grid) - ball.centre, axis=-1) < ball.radius + extra


def assert_found(row, ball):
    assert row["kind"] == ("expansion" if ball.change > 0 else "contraction")
    assert np.linalg.norm(np.subtract(row["center_mm"], ball.centre)) < ball.radius / 3
    assert row["radius_mm"] == pytest.approx(ball.radius, rel=0.25)
    assert row["change_mm3"] == pytest.approx(ball.change_mm3, rel=0.2)
    assert row["p_value"] < 0.001


@pytest.fixture(scope="module")
def heads():
    return head_pair([GROWTH, LOSS], spacing=2)


@pytest.fixture(scope="module")
def both(heads):
    grid = heads.baseline.grid
    labels = 7 * within(GROWTH, grid, 6) + 300 * within(LOSS, grid, 6)
    return measure_change(heads.baseline, heads.followup, labels=Image(labels, grid))


def test_growth_and_loss_are_found_in_order_of_size(both):
    first, second = both.summary["findings"]
    assert_found(first, GROWTH)
    assert_found(second, LOSS)
    assert list(both.findings["id"]) == [1, 2]


def test_labels_change_by_what_was_planted_in_them(both):
    regions, total = both.regions, both.summary["total"]
    assert list(regions["label"]) == [7, 300]
    truth = [GROWTH.change_mm3, LOSS.change_mm3]
    assert list(regions["change_mm3"]) == pytest.approx(truth, rel=0.1)
    assert total["covers"] == "labels"
    assert total["change_mm3"] == pytest.approx(regions["change_mm3"].sum())


def test_the_log_jacobian_is_the_planted_one(both):
    image = both.log_jacobian
    for ball in (GROWTH, LOSS):
        found = image.data[within(ball, image.grid, -4)].mean()
        assert found == pytest.approx(np.log1p(ball.change), rel=0.15)


@pytest.mark.parametrize("seed", range(1, 5))
def test_noise_pose_and_shading_are_no_change(seed):
    summary = measured([], seed).summary
    assert summary["findings"] == []
    assert summary["quality"]["verdict"] == "ok"
    assert abs(summary["total"]["change_percent"]) < 0.1


def test_a_scan_against_itself_has_no_change(heads):
    summary = measure_change(heads.baseline, heads.baseline).summary
    assert summary["findings"] == []
    assert abs(summary["total"]["change_percent"]) < 1e-3


def test_without_noise_one_ball_is_one_finding():
    clean = head_pair([GROWTH], spacing=2, noise=0)
    (row,) = measure_change(clean.baseline, clean.followup).summary["findings"]
    assert_found(row, GROWTH)


def test_a_small_strong_change_inside_a_large_weak_one_is_its_child():
    small, large = Ball((16, 16, 5), 6, 0.8), Ball((5, 5, 5), 30, 0.08)
    heads = head_pair([large, small])
    parent, child = measure_change(heads.baseline, heads.followup).summary["findings"]
    assert (parent["parent"], child["parent"]) == (None, parent["id"])
    assert np.linalg.norm(np.subtract(child["center_mm"], small.centre)) < 4
    total = small.change_mm3 + large.change_mm3
    assert parent["change_mm3"] == pytest.approx(total, rel=0.2)


def test_swapping_the_scans_negates_the_log_change(heads):
    there, back = (
        measure_change(*pair).summary["total"]["change_percent"]
        for pair in ((heads.baseline, heads.followup), (heads.followup, heads.baseline))
    )
    assert abs(np.log1p(there / 100) + np.log1p(back / 100)) < 2e-4


@pytest.mark.parametrize("is_mask", [False, True])
@pytest.mark.parametrize("ratio", [0.97, 1.2])
def test_even_growth_is_measured_whole(ratio, is_mask):
    shrink = affine_from(np.eye(3) / np.cbrt(ratio))
    grids = [oblique_grid(seed, 90, (1.0, 1.1, 1.2)) for seed in (0, 1)]
    scans = scan_of(grids[0]), scan_of(grids[1], shrink, seed=1)
    if is_mask:
        scans = [Image(scan.data > 0.2, scan.grid) for scan in scans]
    total = measure_change(*scans).summary["total"]
    assert total["change_percent"] == pytest.approx(100 * (ratio - 1), rel=0.15)


def test_threads_change_no_bit(heads, both):
    alone = measure_change(heads.baseline, heads.followup, threads=1)
    assert np.array_equal(alone.mapping.velocity.vectors, both.mapping.velocity.vectors)
    assert alone.summary["findings"] == both.summary["findings"]


def test_a_mask_limits_the_total_and_the_search(heads):
    grid = oblique_grid(1, 120)
    mask = Image(within(LOSS, grid, 8), grid)
    summary = measure_change(heads.baseline, heads.followup, mask=mask).summary
    assert summary["total"]["change_mm3"] == pytest.approx(LOSS.change_mm3, rel=0.1)
    assert [row["kind"] for row in summary["findings"]] == ["contraction"]


def test_what_is_excluded_is_not_measured(heads):
    grid = heads.baseline.grid
    cavity = within(GROWTH, grid, 4)
    result = measure_change(heads.baseline, heads.followup, exclude=Image(cavity, grid))
    assert [row["kind"] for row in result.summary["findings"]] == ["contraction"]
    assert np.array_equal(np.isnan(result.log_jacobian.data), cavity)


def test_wrong_labels_are_refused(heads):
    scans, grid = (heads.baseline, heads.followup), heads.baseline.grid
    with pytest.raises(InputError, match="grey values, not labels"):
        measure_change(*scans, labels=heads.baseline)
    elsewhere = Image(within(LOSS, grid), grid).moved(affine_from(np.eye(3), 500))
    with pytest.raises(InputError, match="marks nothing inside its scan"):
        measure_change(*scans, mask=elsewhere)
