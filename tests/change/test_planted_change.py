import numpy as np
import pytest
from volumes import oblique_grid, places, scan_of

from morphoflux import Image, InputError, load, measure_change
from morphoflux.geometry import affine_from
from morphoflux.io import read_vector_field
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
def labels(heads):
    grid = heads.baseline.grid
    return Image(7 * within(GROWTH, grid, 6) + 300 * within(LOSS, grid, 6), grid)


@pytest.fixture(scope="module")
def both(heads, labels):
    return measure_change(
        heads.baseline, heads.followup, labels=labels, all_fields=True
    )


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


def test_intervals_hold_the_truth_and_not_zero(both):
    for table in (both.findings, both.regions):
        for row, ball in zip(table.itertuples(), (GROWTH, LOSS), strict=True):
            assert row.low_mm3 < ball.change_mm3 < row.high_mm3
            assert row.low_percent * row.high_percent > 0


def test_a_finding_persists_around_its_own_radius(both):
    for row in both.findings.itertuples():
        assert row.radius_from_mm < row.radius_mm < row.radius_to_mm
        assert row.radius_to_mm / row.radius_from_mm == pytest.approx(
            2 ** ((row.persistence - 1) / 2)
        )


def test_the_sparse_parts_flow_out_of_growth_and_into_loss(both, tmp_path):
    both.save(tmp_path, report=False)
    cumulative = load(tmp_path / "cumulative_change.nii.gz")
    whole = read_vector_field(tmp_path / "irrotational.nii.gz")
    for name, ball, other in ("expanding", GROWTH, LOSS), ("contracting", LOSS, GROWTH):
        part = read_vector_field(tmp_path / f"{name}.nii.gz")
        assert not part.vectors[within(other, part.grid)].any()
        for field, share in ((whole, 0.75), (part, 0.3)):
            inside = within(ball, field.grid, -2)
            true = (
                (places(field.grid)[inside] - ball.centre) * np.log1p(ball.change) / 3
            )
            assert share < np.sum(field.vectors[inside] * true) / np.sum(true**2) < 1.1
        middle = cumulative.data[within(ball, cumulative.grid, -6)].mean()
        assert 0.4 < middle / (100 * ball.change) < 1.1


def test_a_ball_is_found_above_the_detection_limit_and_not_below(both):
    limit, centre = both.detection_limit, (24, -24, 14)
    radius = both.summary["detection"]["radius_mm"]
    least = np.mean(limit.data[within(Ball(centre, 3, 0), limit.grid)]) / 100
    found = [
        len(measured([Ball(centre, radius, least * times)]).findings)
        for times in (0.5, 2)
    ]
    assert found == [0, 1]
    assert np.isnan(limit.data[0, 0, 0])


def test_a_rescan_sharpens_p_values_intervals_and_limits(heads, labels, both):
    rescan = head_pair([], spacing=2, seed=5).followup
    pair = heads.baseline, heads.followup
    sharper = measure_change(*pair, labels=labels, rescan=rescan)
    assert sharper.verdict == "ok"
    assert_found(sharper.summary["findings"][0], GROWTH)
    assert np.log(sharper.findings.p_value).sum() < np.log(both.findings.p_value).sum()
    widths = [sum(x.regions.high_mm3 - x.regions.low_mm3) for x in (sharper, both)]
    assert widths[0] < widths[1]
    limits = [np.nanmedian(x.detection_limit.data) for x in (sharper, both)]
    assert limits[0] < 0.95 * limits[1]


def test_a_repeat_of_the_followup_is_no_rescan(heads):
    again = head_pair([GROWTH, LOSS], spacing=2, seed=5).followup
    quality = measure_change(heads.baseline, heads.followup, rescan=again).summary[
        "quality"
    ]
    assert "more like the follow-up" in quality["reasons"][0]


def test_the_papers_preset_finds_the_balls_among_the_noise(heads):
    result = measure_change(heads.baseline, heads.followup, preset="paper")
    rows = result.summary["findings"]
    for row, ball in zip(rows, (GROWTH, LOSS), strict=False):
        assert np.linalg.norm(np.subtract(row["center_mm"], ball.centre)) < 5
        assert row["change_mm3"] == pytest.approx(ball.change_mm3, rel=0.35)
        assert row["probability"] > 0.95
    assert len(rows) > 50
    assert np.median(result.findings.p_value) > 0.5
    assert len(result.scales) == 16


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


def test_threads_change_no_bit(heads, labels, both):
    alone = measure_change(heads.baseline, heads.followup, labels=labels, threads=1)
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


def test_what_is_excluded_stays_out_of_a_rescans_fit(heads):
    cavity = Image(within(GROWTH, heads.baseline.grid, 4), heads.baseline.grid)
    rescan = head_pair([], spacing=2, seed=5).followup
    speeds = []
    for inside in (heads.followup.data, np.roll(heads.followup.data, 1, axis=0)):
        followup = Image(
            np.where(within(GROWTH, cavity.grid, -3), inside, heads.followup.data),
            cavity.grid,
        )
        found = measure_change(heads.baseline, followup, exclude=cavity, rescan=rescan)
        velocity = found.mapping.velocity
        speeds.append(velocity.vectors[within(GROWTH, velocity.grid, -6)].mean(axis=0))
    assert speeds[0] == pytest.approx(speeds[1], abs=0.1)  # mm; the shift was 2


def test_a_mask_of_a_few_voxels_has_a_total_and_a_report(heads, tmp_path):
    mask = Image(within(GROWTH, heads.baseline.grid, -10), heads.baseline.grid)
    result = measure_change(heads.baseline, heads.followup, mask=mask)
    result.save(tmp_path)
    total = result.summary["total"]
    assert 0 < total["low_percent"] < 100 * GROWTH.change < total["high_percent"]


def test_wrong_labels_are_refused(heads):
    scans, grid = (heads.baseline, heads.followup), heads.baseline.grid
    with pytest.raises(InputError, match="grey values, not labels"):
        measure_change(*scans, labels=heads.baseline)
    elsewhere = Image(within(LOSS, grid), grid).moved(affine_from(np.eye(3), 500))
    with pytest.raises(InputError, match="marks nothing inside its scan"):
        measure_change(*scans, mask=elsewhere)
