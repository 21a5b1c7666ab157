"""Known pitfalls of morphometry that no other test covers; see docs/pitfalls.md."""

import re
from pathlib import Path

import nibabel
import numpy as np
import pytest
from volumes import bent, inside_pebble, oblique_grid, places, scan_of

import morphoflux
from morphoflux import Grid, Image, Landmarks
from morphoflux.geometry import affine_from
from morphoflux.phantoms import Ball, head_pair

ROOT = Path(__file__).parents[2]
GROWTH = Ball((22, 16, 10), 12, 0.3)


def lps_grid(spacing):
    shape = np.rint(90 / np.array(spacing)).astype(int)
    axes = np.diag(np.multiply(spacing, [-1, -1, 1]))
    return Grid(tuple(shape), affine_from(axes, -axes @ (shape - 1) / 2))


def test_the_saved_warp_has_the_least_jacobian_that_is_reported(tmp_path):
    found = morphoflux.register(
        scan_of(oblique_grid(1), bent), scan_of(oblique_grid(0))
    )
    saved = nibabel.load(found.save(tmp_path, report=False) / "warp.nii.gz")
    shift = saved.get_fdata()[:, :, :, 0] * [-1, -1, 1]
    slopes = np.stack(np.gradient(shift, axis=(0, 1, 2)), -1) @ np.linalg.inv(
        saved.affine[:3, :3]
    )
    least = np.linalg.det(np.eye(3) + slopes).min()
    assert 0 < least < 1 and found.summary["folded_voxels"] == 0
    assert found.summary["least_jacobian"] == pytest.approx(least, abs=0.02)


def test_the_jacobian_sums_to_the_carried_labels_volume_and_holds_pure_scaling():
    grid, shrink = lps_grid([1.5] * 3), affine_from(np.eye(3) / 1.06)
    found = morphoflux.measure_change(scan_of(grid), scan_of(grid, shrink, seed=1))
    label = np.linalg.norm(places(grid) - [3, -2, 1], axis=-1) < 17
    carried = found.apply(
        Image(label * 1.0, grid), "followup", interpolation="linear"
    ).data
    ratio = np.exp(found.log_jacobian.data[label]).mean()
    assert ratio == pytest.approx(carried.sum() / label.sum(), rel=0.01)
    assert ratio == pytest.approx(1.06**3, rel=0.02)


def test_thick_slices_register_as_thin_ones_do():
    marks = Landmarks(inside_pebble(), ("",) * 300)
    for spacing in ([1.5, 1.5, 1.5], [1.5, 1.5, 3], [3, 1.5, 1.5]):
        grid = lps_grid(spacing)
        found = morphoflux.register(scan_of(grid, bent), scan_of(grid, seed=1))
        errors = found.apply(marks, "moving").points - bent(marks.points)
        assert np.linalg.norm(errors, axis=1).mean() < 0.5


def test_a_mask_gives_no_one_sided_jacobian():
    grid = lps_grid([1.5] * 3)
    points = np.abs(places(grid))
    scans = [scan_of(grid, lambda _, by=by: points / by, noise=0) for by in (1, 1.04)]
    mask = Image(np.linalg.norm(points, axis=-1) < 18, grid)
    change = morphoflux.measure_change(*scans, mask=mask).log_jacobian.data
    for axis in range(3):
        assert np.abs(change - np.flip(change, axis))[mask.data].mean() < 0.01
    assert change[mask.data].mean() == pytest.approx(3 * np.log(1.04), rel=0.15)


def test_missing_values_are_counted():
    scan = scan_of(oblique_grid(0))
    scan.data[30:33, 20:24, 20:25] = np.nan
    found = morphoflux.register(scan, scan_of(oblique_grid(1)), transform="rigid")
    assert found.summary["inputs"]["fixed"]["missing_voxels"] == 60
    assert np.abs(found.mapping.linear - np.eye(4)).max() < 0.1


def test_a_mirrored_followup_is_not_taken_for_change():
    heads = head_pair([GROWTH], spacing=3)
    mirrored = heads.followup.moved(np.diag([-1.0, 1, 1, 1]))
    quality = morphoflux.measure_change(heads.baseline, mirrored).summary["quality"]
    assert quality["verdict"] == "failed" and "mirror image" in quality["reasons"][0]


def test_lesions_of_either_scan_can_be_excluded():
    heads = head_pair([], spacing=2.5)
    holes = []
    for scan, centre in (
        (heads.baseline, (22, 16, 10)),
        (heads.followup, (-22, -20, 0)),
    ):
        distance = np.linalg.norm(places(scan.grid) - centre, axis=-1)
        scan.data[distance < 9] = 0
        holes.append(distance < 16)
    both = Image(holes[0] | holes[1], heads.baseline.grid)
    found = morphoflux.measure_change(heads.baseline, heads.followup, exclude=both)
    assert found.summary["findings"] == []
    assert np.array_equal(np.isnan(found.log_jacobian.data), both.data)


def test_each_pitfall_names_a_test_that_exists():
    sources = "".join(path.read_text("utf-8") for path in ROOT.glob("tests/**/*.py"))
    rows = re.findall(
        r"^\| \d+ \|.*", (ROOT / "docs/pitfalls.md").read_text("utf-8"), re.MULTILINE
    )
    assert len(rows) == 34
    for row in rows:
        names = re.findall(r"`(\w+)`", row.split("|")[-2])
        assert names and all(f"def test_{name}(" in sources for name in names), row
