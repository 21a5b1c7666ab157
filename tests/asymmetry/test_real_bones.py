"""A short form of benchmarks/jaws.py, and pairs that must not pass."""

import runpy
from itertools import islice
from pathlib import Path

import nibabel
import numpy as np
import pytest
import trimesh

from morphoflux import Landmarks, load, measure_asymmetry

BENCHMARK = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "jaws.py"))


def cases(kind, data, count):
    return islice(BENCHMARK[kind](data / "bone", np.random.default_rng(7)), count)


def test_landmarks_are_found_on_another_animal(data):
    errors = []
    for _, left, right, points, truth in cases("landmark_cases", data, 2):
        result = measure_asymmetry(left=left, right=right)
        found = result.apply(Landmarks(points, ("",) * len(points)), to="left").points
        errors.append(np.linalg.norm(found - truth, axis=1).mean())
        assert result.verdict == "ok"
    assert np.mean(errors) < 0.13


def test_a_bump_on_each_process_is_followed(data):
    for name, left, right, felt, truth in cases("bump_cases", data, 3):
        result = measure_asymmetry(left=left, right=right)
        errors = np.linalg.norm(BENCHMARK["partners"](result)[felt] - truth, axis=1)
        assert errors.mean() < 0.035, name
        assert result.summary["max_mm"] == pytest.approx(0.5, rel=0.1), name


def test_porous_labels_are_sealed_and_keep_their_volume_ratio(data):
    path = data / "bone/mouse-heads/template/low_res_template_UCHAR-label.nii.gz"
    voxels = np.asarray(nibabel.load(path).dataobj)
    summary = measure_asymmetry(path, left=21, right=2).summary
    ratio = np.sum(voxels == 21) / np.sum(voxels == 2)
    assert summary["volume_ratio"] == pytest.approx(ratio, abs=0.001)
    assert summary["quality"]["verdict"] == "ok"
    assert summary["settings"]["seal_mm"] > 0
    assert summary["mean_mm"] < 0.14  # an average head is symmetric to within a voxel


def test_femurs_need_no_option_and_swap_alike(data):
    left, right = (data / f"bone/vsd-femur-hip/z027_Femur_{side}.ply" for side in "LR")
    one = measure_asymmetry(left=left, right=right).summary
    other = measure_asymmetry(left=right, right=left).summary
    ratio = trimesh.load(left).volume / trimesh.load(right).volume
    assert one["quality"]["verdict"] == "ok"
    assert one["volume_ratio"] == pytest.approx(ratio, abs=1e-4)
    assert other["mean_mm"] == pytest.approx(one["mean_mm"], rel=0.05)


@pytest.mark.parametrize(
    ("left", "reason"),
    [("z023_Femur_R", "same side"), ("z027_Hip_L", "different bones")],
)
def test_a_wrong_pair_fails(data, left, reason):
    folder = data / "bone/vsd-femur-hip"
    result = measure_asymmetry(
        left=folder / f"{left}.ply", right=folder / "z027_Femur_R.ply"
    )
    assert result.verdict == "failed"
    assert reason in result.summary["quality"]["reasons"][0]


def test_a_porous_mask_matches_its_filled_twin(data):
    folder = data / "bone/mouse-hemimandibles/masks"
    raw = load(folder / "152_4__rec-subvolume-scale_2-label.nii.gz", spacing=0.036)
    filled = load(folder / "152_4_smooth.nii.gz", spacing=0.036)
    result = measure_asymmetry(left=raw.moved(np.diag([-1, 1, 1, 1])), right=filled)
    assert result.verdict == "ok"
    assert result.summary["mean_mm"] < 0.036
