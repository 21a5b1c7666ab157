"""The whole analysis, on generated jaws with a known difference."""

import json
from dataclasses import replace

import numpy as np
import pytest
import trimesh

import morphoflux
from morphoflux import Grid, Image, Landmarks, Surface, measure_asymmetry
from morphoflux.asymmetry import Shape, bones_of, match_sides, read_asymmetry
from morphoflux.geometry import Frame, affine_from, moved
from morphoflux.phantoms.jaw import jaw_pair
from morphoflux.surfaces import occupancy

MIRROR = np.diag([-1.0, 1, 1, 1])


def points(rows):
    return Landmarks(np.array(rows), tuple(map(str, range(len(rows)))))


def as_trimesh(surface):
    return trimesh.Trimesh(surface.vertices, surface.faces, process=False)


def test_the_bump_is_found_with_its_size_place_and_sign(jaws, measured):
    summary, top = measured.summary, measured.summary["clusters"][0]
    assert measured.verdict == "ok"
    assert summary["max_mm"] == pytest.approx(jaws.peak_mm, rel=0.08)
    assert np.linalg.norm(top["center_mm"] - jaws.center_mm) < 0.6
    assert top["asymmetric"] and top["normal_cosine"] < -0.3
    far = np.linalg.norm(jaws.right.vertices - jaws.center_mm, axis=1) > 5
    assert measured.surface.values["magnitude"][far].mean() < 0.015
    ratio = as_trimesh(jaws.left).volume / as_trimesh(jaws.right).volume
    assert summary["volume_ratio"] == pytest.approx(ratio)
    assert f"left side is {100 - 100 * ratio:.1f} % smaller" in measured.headline()
    assert "left falls short of the right" in measured.headline()


def test_the_map_leads_to_the_left_side_as_given_and_back(jaws, measured):
    near = np.linalg.norm(jaws.right.vertices - jaws.center_mm, axis=1) < 2.3
    there = measured.apply(jaws.right, to="left")
    assert np.linalg.norm(there.vertices - jaws.partners, axis=1)[near].mean() < 0.03
    assert as_trimesh(there).volume > 0
    back = measured.apply(there, to="right")
    assert back.vertices == pytest.approx(jaws.right.vertices, abs=0.002)


def test_an_exact_mirror_image_has_no_asymmetry(jaws):
    result = measure_asymmetry(left=jaws.right.moved(MIRROR), right=jaws.right)
    assert result.summary["mean_mm"] < 0.002
    assert not result.clusters.asymmetric.any()
    assert all(np.isfinite(column).all() for column in result.surface.values.values())
    assert "same volume" in result.headline() and "no region" in result.headline()


def test_one_thread_gives_the_same_bits(jaws, measured):
    alone = measure_asymmetry(left=jaws.left, right=jaws.right, threads=1)
    for name, column in measured.surface.values.items():
        assert np.array_equal(alone.surface.values[name], column), name


def test_scale_and_fineness_change_nothing(jaws, measured):
    def enlarged(side):
        vertices, faces = trimesh.remesh.subdivide(side.vertices, side.faces)
        return Surface(40 * vertices, faces)

    result = measure_asymmetry(left=enlarged(jaws.left), right=enlarged(jaws.right))
    for key in ("mean_mm", "u_max_mm", "max_mm", "threshold_mm"):
        assert result.summary[key] / 40 == pytest.approx(
            measured.summary[key], rel=0.03
        )


def test_swapping_the_sides_turns_the_sign(jaws, measured):
    swapped = measure_asymmetry(left=jaws.right, right=jaws.left).summary
    assert swapped["mean_mm"] == pytest.approx(measured.summary["mean_mm"], rel=0.05)
    assert "left stands out beyond" in swapped["headline"]


def test_size_stays_in_the_shape_unless_aligned_away(jaws, run):
    larger = jaws.right.moved(MIRROR @ affine_from(1.05 * np.eye(3)))
    bones = bones_of([Shape(larger, "left"), Shape(jaws.right, "right")], run)
    match = match_sides(*bones, run)
    assert read_asymmetry(match, "rigid", run).measures["max_mm"] > 0.05 * 5.5
    assert read_asymmetry(match, "similarity", run).measures["max_mm"] < 0.02


def test_saved_files_are_in_the_frame_and_units_of_the_input(jaws, measured, tmp_path):
    for side in ("left", "right"):
        mesh = replace(getattr(jaws, side), frame=Frame("LPS", 0.5))
        morphoflux.write(tmp_path / f"{side}.ply", mesh)
    given = {side: tmp_path / f"{side}.ply" for side in ("left", "right")}
    folder = measure_asymmetry(**given, scale=0.5).save(tmp_path / "out")

    surface = trimesh.load(folder / "surface.ply", process=False)
    assert surface.vertices == pytest.approx(
        jaws.right.vertices * [-2, -2, 2], abs=1e-5
    )
    columns = surface.metadata["_ply_raw"]["vertex"]["data"]
    steps = np.column_stack([columns[name] for name in ("dx", "dy", "dz")])
    ends = (surface.vertices + steps)[np.argsort(columns["magnitude"])[::-200]]
    left = trimesh.load(folder / "mirrored_left.ply", process=False)
    assert trimesh.proximity.closest_point_naive(left, ends)[1].max() < 1e-3
    assert left.volume > 0

    saved = json.loads((folder / "result.json").read_text())
    assert saved["max_mm"] == pytest.approx(columns["magnitude"].max())
    assert saved["max_mm"] == pytest.approx(measured.summary["max_mm"], rel=0.01)
    assert saved["scores"] == {"global": None, "local": None}
    assert saved["headline"] in (folder / "report.html").read_text()
    again = morphoflux.load_result(folder)
    assert again.clusters.magnitude_mm[0] == saved["clusters"][0]["magnitude_mm"]
    tip = again.apply(points([jaws.center_mm]), to="left").points
    assert np.linalg.norm(jaws.partners - tip, axis=1).min() < 0.05


def test_two_labels_on_a_coarse_mirrored_grid(jaws, run):
    left = jaws.left.moved(affine_from(np.eye(3), [20, -3, -5]))
    both = np.vstack([left.vertices, jaws.right.vertices])
    cubic = Grid.around(both, np.eye(3), 0.08, margin=1)
    grid = cubic.binned([1, 1, 2]).transposed()
    inside = [occupancy(side, grid, run).data > 0.5 for side in (left, jaws.right)]
    assert not (inside[0] & inside[1]).any()
    result = measure_asymmetry(
        Image(21 * inside[0] + 2 * inside[1], grid), left=21, right=2
    )
    assert result.verdict == "ok"
    assert result.summary["max_mm"] == pytest.approx(jaws.peak_mm, rel=0.15)
    assert result.summary["volume_ratio"] == pytest.approx(
        inside[0].sum() / inside[1].sum()
    )
    carried = result.apply(Image(inside[0], grid), to="right").data > 0
    assert np.sum(carried & inside[1]) / np.sum(carried | inside[1]) > 0.85


def test_landmarks_score_their_surroundings_in_either_convention(jaws):
    incisor = jaws.right.vertices[jaws.right.vertices[:, 1].argmax()]
    marks = points(np.array([jaws.center_mm, incisor, [np.nan] * 3]) * [-1, -1, 1])
    untagged = replace(jaws.right, frame=Frame(None, None))
    summary = measure_asymmetry(left=jaws.left, right=untagged, landmarks=marks).summary
    peak, quiet, unplaced = (mark["magnitude_mm"] for mark in summary["landmarks"])
    assert peak == pytest.approx(0.48, abs=0.03) and quiet < 0.02 and unplaced is None
    assert summary["scores"]["local"] == pytest.approx(0.875 * peak + 0.125 * quiet)
    assert summary["mm_assumed"]


def test_an_excluded_bump_counts_in_nothing(jaws):
    options = {"exclude": points([jaws.center_mm]), "exclude_radius": 3.5}
    result = measure_asymmetry(left=jaws.left, right=jaws.right, **options)
    values = result.surface.values
    assert result.summary["max_mm"] < 0.05
    assert not result.clusters.asymmetric.any()
    near = np.linalg.norm(jaws.right.vertices - jaws.center_mm, axis=1) <= 3.5
    assert np.array_equal(values["cluster_magnitude"] == 0, near)
    assert values["magnitude"].max() == pytest.approx(jaws.peak_mm, rel=0.08)


def test_two_right_jaws_fail(jaws):
    result = measure_asymmetry(left=jaws.left.moved(MIRROR), right=jaws.right)
    assert result.verdict == "failed"
    assert "same side" in result.summary["quality"]["reasons"][0]


@pytest.mark.parametrize(("factor", "verdict"), [(1.3, "check"), (1000, "failed")])
def test_sides_at_different_scales_are_not_ok(jaws, factor, verdict):
    left = jaws.left.moved(affine_from(factor * np.eye(3)))
    quality = measure_asymmetry(left=left, right=jaws.right).summary["quality"]
    assert quality["verdict"] == verdict
    assert ["same scale" in reason for reason in quality["reasons"]] == [True]


def test_a_broken_off_process_is_not_ok(jaws):
    right = jaws.right
    kept = (right.vertices[right.faces, 1] < 3.5).all(axis=1)
    left = Surface(right.vertices, right.faces[kept]).moved(MIRROR)
    assert measure_asymmetry(left=left, right=right).verdict != "ok"


def test_a_bone_cut_by_the_edge_of_the_scan_is_not_ok(jaws, run):
    grid = Grid((40, 90, 70), affine_from(0.1 * np.eye(3), [-2, -6, -2.5]))
    right = Image(occupancy(jaws.right, grid, run).data > 0.5, grid)
    quality = measure_asymmetry(left=right.moved(MIRROR), right=right).summary[
        "quality"
    ]
    assert quality["verdict"] == "check"
    assert "cut off" in quality["reasons"][0]


def test_the_phantom_plants_what_it_says():
    pair = jaw_pair(peak_mm=0.3, seed=5)
    still = np.linalg.norm(pair.right.vertices - pair.center_mm, axis=1) > 7
    pose, _, _ = trimesh.registration.procrustes(
        pair.partners[still], pair.right.vertices[still], scale=False
    )
    shifts = np.linalg.norm(moved(pose, pair.partners) - pair.right.vertices, axis=1)
    assert np.linalg.det(pose) == pytest.approx(-1)
    assert shifts.max() == pytest.approx(0.3, abs=1e-4)
    assert np.array_equal(pair.right.vertices[shifts.argmax()], pair.center_mm)
