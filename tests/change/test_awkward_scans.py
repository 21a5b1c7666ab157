import numpy as np
import pytest
from volumes import places, scan_of

from morphoflux import Grid, Image, InputError, measure_change, register, write
from morphoflux.geometry import affine_from

GRID = Grid((64, 64, 48), affine_from(np.eye(3) * 1.5, [-47.25, -47.25, -35.25]))
FINE = Grid((96, 96, 72), affine_from(np.eye(3), [-47.5, -47.5, -35.5]))
GROWN = affine_from(np.eye(3) / 1.02)
PERCENT = 100 * (1.02**3 - 1)


def near(centre, radius, grid=GRID):
    return np.linalg.norm(places(grid) - centre, axis=-1) < radius


def total(*scans, **options):
    return measure_change(*scans, **options).summary["total"]


@pytest.fixture(scope="module")
def scans():
    return scan_of(GRID), scan_of(GRID, GROWN, seed=1)


@pytest.mark.parametrize("padding", [-3024, -1024, np.nan])
def test_the_padding_around_a_ct_is_no_object(padding):
    outside = np.linalg.norm(places(GRID)[..., :2], axis=-1) > 47
    moved = GROWN @ affine_from(np.eye(3), [5, -3, 0])
    pair = [
        Image(np.where(outside, padding, 1500 * scan.data - 1000), GRID)
        for scan in (scan_of(GRID), scan_of(GRID, moved, seed=1))
    ]
    result = measure_change(*pair)
    assert result.mapping.linear[:3, 3] == pytest.approx([-5, 3, 0], abs=0.3)
    assert result.summary["total"]["change_percent"] == pytest.approx(PERCENT, rel=0.1)


@pytest.mark.parametrize("blank", [0, np.nan])
def test_a_stripped_object_grows_up_to_its_cut_edge(scans, blank):
    pair = [Image(np.where(s.data > 0.2, s.data, blank), GRID) for s in scans]
    assert total(*pair)["change_percent"] == pytest.approx(PERCENT, rel=0.1)


def test_a_plain_ball_that_grows_is_a_finding():
    distance = np.linalg.norm(places(FINE), axis=-1)
    noise = np.random.default_rng(0).normal(0, 0.02, (2, *FINE.shape))
    pair = [
        Image(np.clip(radius + 0.5 - distance, 0, 1) + grain, FINE)
        for radius, grain in zip((15, 16), noise, strict=True)
    ]
    summary = measure_change(*pair).summary
    assert summary["total"]["change_percent"] == pytest.approx(21.4, rel=0.1)
    (finding,) = summary["findings"]
    assert finding["change_mm3"] == pytest.approx(3020, rel=0.2)


def test_a_small_object_is_found_in_a_wide_noisy_field():
    grid = FINE.moved(affine_from(np.eye(3) * 4))
    pair = scan_of(grid, noise=0.02), scan_of(grid, noise=0.02, seed=1)
    assert register(*pair, transform="rigid").summary["length_mm"] < 100


def test_a_symmetric_object_is_not_turned_over():
    noise = np.random.default_rng(0).normal(0, 0.02, (2, *GRID.shape))
    boxes = [
        Image((np.abs(places(GRID) / [30, 21, 15]).max(axis=-1) < size) + grain, GRID)
        for size, grain in zip((1, 1.1), noise, strict=True)
    ]
    assert np.trace(register(*boxes).mapping.linear[:3, :3]) > 3


def test_scans_that_overlap_in_part_keep_their_true_pose(scans):
    low = scans[0].cropped((slice(0, 41), slice(0, 64), slice(0, 48)))
    high = scan_of(GRID, seed=2).cropped((slice(23, 64), slice(0, 64), slice(0, 48)))
    found = register(low, high, transform="rigid").mapping.linear
    assert found == pytest.approx(np.eye(4), abs=0.1)


@pytest.mark.parametrize("side", [0, 1])
def test_missing_values_are_not_measured(scans, side):
    pair = list(scans)
    pair[side] = Image(np.where(near([15, 0, 0], 12), np.nan, scans[side].data), GRID)
    labels = Image(near([15, 0, 0], 7) + 2 * near([-15, 0, 0], 10), GRID)
    blank, whole = measure_change(*pair, labels=labels).summary["regions"]
    assert (blank["measured_percent"], blank["change_mm3"]) == (0, None)
    assert whole["change_percent"] == pytest.approx(PERCENT, rel=0.25)


@pytest.mark.parametrize("top", [1.0, 1.02, 255.0])
def test_a_smooth_mask_is_cut_at_half_its_height(scans, top):
    soft = 0.5 + 0.5 * np.tanh(15 - np.linalg.norm(places(GRID), axis=-1)) + 1e-6
    found = total(*scans, mask=Image(top * soft, GRID))
    assert found["volume_mm3"] == pytest.approx(4 / 3 * np.pi * 15**3, rel=0.03)


def test_large_label_values_stay_apart_on_another_grid(scans):
    ids = 614454276 * near([12, 0, 0], 9, FINE) + 614454280 * near([-12, 0, 0], 9, FINE)
    regions = measure_change(*scans, labels=Image(ids, FINE)).regions
    assert list(regions["label"]) == [614454276, 614454280]


def test_a_stated_spacing_leaves_labels_of_another_grid_alone(scans, tmp_path):
    for name, scan in zip("ab", scans, strict=True):
        write(tmp_path / f"{name}.nii", scan.moved(affine_from(np.eye(3) / 1.5)))
    write(tmp_path / "labels.nii", Image(near(0, 10, FINE), FINE))
    files = [tmp_path / f"{name}.nii" for name in ("a", "b", "labels")]
    found = total(*files[:2], labels=files[2], spacing=1.5)
    assert found["volume_mm3"] == pytest.approx(4189, rel=0.05)


def test_masks_that_mark_everything_or_nothing_are_refused(scans):
    with pytest.raises(InputError, match="no mask"):
        measure_change(*scans, mask=Image(1000 * scans[0].data, GRID))
    elsewhere = Image(near(0, 9), GRID).moved(affine_from(np.eye(3), 500))
    with pytest.raises(InputError, match="marks nothing inside"):
        measure_change(*scans, exclude=elsewhere)
