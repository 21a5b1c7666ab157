import numpy as np
import pytest

import morphoflux


def test_two_peoples_labels_overlap_as_well_as_with_greedy(data):
    """On this pair, greedy reaches a Dice of 0.646 (benchmarks/brains.py)."""
    scans, (fixed, moving) = (
        [morphoflux.load(data / f"brains/{n}_{kind}.nii.gz") for n in (1002, 1003)]
        for kind in ("t1", "labels")
    )
    result = morphoflux.register(*scans)
    carried = result.apply(moving, "fixed")
    target, found, source, both = (
        np.bincount(labels.astype(int).ravel("K"), minlength=256)[1:]
        for labels in (
            fixed.data,
            carried.data,
            moving.data,
            fixed.data[fixed.data == carried.data],
        )
    )
    used = (target > 100) & (source > 100)
    assert np.mean(2 * both[used] / (target + found)[used]) > 0.646
    assert result.verdict == "ok"
    assert result.summary["folded_voxels"] == 0


@pytest.mark.parametrize("strain", ["A_J_", "CAST_EIJ_"])
def test_a_mouse_head_in_any_pose_meets_the_template(data, strain):
    heads = data / "bone/mouse-heads"
    result = morphoflux.register(
        heads / "template/low_res_template_UCHAR.nii.gz",
        heads / f"scans/{strain}.nii.gz",
    )
    carried = result.apply(heads / f"landmarks/{strain}.mrk.json", "fixed")
    truth = morphoflux.load(heads / "template/45_LM-skull.mrk.json")
    assert np.linalg.norm(carried.points - truth.points, axis=1).mean() < 0.4  # mm


def test_a_coils_shading_moves_nothing(data):
    scans = [
        morphoflux.load(data / f"change/coil-bias/{name}_t1.nii.gz")
        for name in ("uncorrected", "normalised")
    ]
    points = scans[1].grid.to_world(np.argwhere(scans[1].data > 150)[::100])
    marks = morphoflux.Landmarks(points, ("",) * len(points))
    carried = morphoflux.register(*scans).apply(marks, "moving").points
    assert np.linalg.norm(carried - points, axis=1).mean() < 0.3  # mm, of 2 a voxel
