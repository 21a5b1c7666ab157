"""Mended headers, stacks of unknown direction, reduced scans, and unusable inputs."""

import json
import subprocess
import sys

import nibabel
import numpy as np
import pytest
import tifffile
from numpy.testing import assert_allclose, assert_array_equal
from volumes import oblique_grid, places, scan_of

import morphoflux
from morphoflux import Grid, Image, InputError
from morphoflux.api import budget
from morphoflux.api.asymmetry_atlas import grey_guide
from morphoflux.api.asymmetry_inputs import OWN_LABELS
from morphoflux.api.case import open_case
from morphoflux.api.drawn import read_drawn
from morphoflux.api.info import examine
from morphoflux.cli import main
from morphoflux.geometry import Quality, affine_from
from morphoflux.options import Options

SCAN = scan_of(oblique_grid(0, spacing=(2.4, 2.7, 3.0)))
BALL = np.linalg.norm(places(SCAN.grid) - [15, 8, -9], axis=-1) < 10


def save_slices(folder, data):
    folder.mkdir()
    for number, plane in enumerate(data.T):
        tifffile.imwrite(folder / f"s{number}.tif", plane)
    return folder


def command(capfd, *words):
    with pytest.raises(SystemExit) as stop:
        main([str(word) for word in words])
    return stop.value.code, *capfd.readouterr()


def summary_of(options, **sources):
    with open_case(options, None) as case:
        return case.read(**sources), case.summary("test", Quality(), {})


MENDS = [{}, {"spacing": 0.036}, {"orientation": "SAL"}, {"flip_slices": True}]


@pytest.mark.parametrize("mend", MENDS)
@pytest.mark.parametrize("made", ["alike", "cropped", "transposed", "after the mend"])
def test_a_mask_stays_on_its_voxels_when_the_header_is_mended(tmp_path, mend, made):
    morphoflux.write(tmp_path / "scan.nii", SCAN)
    with open_case(Options(**mend), None) as case:
        (scan,) = case.read(scan=tmp_path / "scan.nii")
        mask = Image(BALL, scan.grid if made == "after the mend" else SCAN.grid)
        mask = mask.cropped(mask.box(2)) if made == "cropped" else mask
        morphoflux.write(
            tmp_path / "m.nrrd", mask.transposed() if made == "transposed" else mask
        )
        assert_array_equal(
            read_drawn(case, "mask", tmp_path / "m.nrrd", scan).data, BALL
        )


def test_a_mask_without_a_place_goes_only_with_a_stack_of_its_size(tmp_path):
    stack, mask = save_slices(tmp_path / "s", SCAN.data), tmp_path / "m.tif"
    tifffile.imwrite(mask, BALL.T.astype("u1"))
    with open_case(Options(spacing=0.5, flip_slices=True), None) as case:
        (scan,) = case.read(scan=stack)
        assert_array_equal(read_drawn(case, "mask", mask, scan).data, BALL)
        (other,) = case.read(other=SCAN)
        with pytest.raises(InputError, match=r"m\.tif: the file does not say where"):
            read_drawn(case, "mask", mask, other)


def test_a_stack_meets_a_file_with_a_left_only_once_it_has_one(tmp_path):
    stack, scan = save_slices(tmp_path / "s", SCAN.data), tmp_path / "a.nii"
    morphoflux.write(scan, SCAN)
    summary_of(Options(spacing=0.5), one=stack, other=stack)
    for source in (stack, morphoflux.load(stack, spacing=0.5)):
        with pytest.raises(
            InputError, match=r"mirrored against .*a\.nii.*--orientation"
        ):
            summary_of(Options(spacing=0.5), one=source, other=scan)
    (one, other), _ = summary_of(
        Options(spacing=0.5, orientation="LAS"), one=stack, other=scan
    )
    assert_allclose(one.grid.affine, np.diag([-0.5, 0.5, 0.5, 1]))
    assert_allclose(other.grid.affine, SCAN.grid.affine, atol=1e-4)


def test_slices_out_of_order_are_noticed(tmp_path):
    data = scan_of(Grid.around(np.array([[-40.0] * 3, [40] * 3]), np.eye(3), 1)).data
    for name, shift, verdict in (("a", 0, "ok"), ("b", 25, "check")):
        stack = save_slices(
            tmp_path / name, data[..., np.r_[:30, 30 + shift : 81, 30 : 30 + shift]]
        )
        quality = summary_of(Options(spacing=1), scan=stack)[1]["quality"]
        assert quality["verdict"] == verdict
    assert "jumps near s30.tif" in quality["reasons"][0]


def test_forms_that_disagree_and_microns_taken_for_mm_are_doubted(tmp_path):
    image = nibabel.Nifti1Image(SCAN.data, np.diag([90.0, 90, 90, 1]))
    image.set_qform(affine_from(np.eye(3) * 90, [900, 0, 0]), 1)
    image.to_filename(tmp_path / "a.nii")
    (scan,), summary = summary_of(Options(), scan=tmp_path / "a.nii")
    forms, size = summary["quality"]["reasons"]
    assert "10 voxels apart" in forms and "3.78 m" in size
    assert_allclose(scan.grid.affine[:3, 3], 0)


def test_scans_too_large_are_cropped_and_reduced_alike(tmp_path, monkeypatch):
    grid = Grid((150, 140, 130), affine_from(np.eye(3), [-50, -60, -70]))
    scan = scan_of(grid, noise=0.05)
    morphoflux.write(tmp_path / "a.nii", scan)
    stack = save_slices(tmp_path / "s", scan.data)
    monkeypatch.setattr(budget, "memory_bytes", lambda: 2e7)
    assert examine(tmp_path / "a.nii").memory_bytes < scan.data.nbytes / 4
    options = Options(spacing=1, orientation="RAS")
    (one, other), summary = summary_of(options, one=tmp_path / "a.nii", other=stack)
    assert summary["settings"]["voxel"] == 2
    assert summary["inputs"]["other"]["scan"]["working"]["voxel_mm"] == [2, 2, 2]
    assert one.data.size * 8 < scan.data.size / 2
    assert_array_equal(one.data, other.data)
    truth = scan_of(one.grid, noise=0).data
    assert np.abs(one.data - truth).mean() < 0.02
    assert truth.sum() * 8 == pytest.approx(scan_of(grid, noise=0).data.sum(), rel=1e-3)
    with pytest.raises(InputError, match=r"needs about .* larger --voxel"):
        summary_of(Options(voxel=1), one=tmp_path / "a.nii")
    with pytest.raises(InputError, match="smaller --voxel, in mm"):
        summary_of(Options(voxel=36), one=tmp_path / "a.nii")


def test_reduced_labels_stay_labels_and_none_is_cropped_away():
    labels = np.zeros((90, 60, 600), "u2")
    labels[10:30, 10:40, 100:160], labels[70:74, 50:54, 500:502] = 21, 300
    found = morphoflux.load(Image(labels, Grid(labels.shape, np.eye(4))), voxel=2)
    assert found.data.dtype == labels.dtype and found.grid.shape[2] < 250
    assert [8 * np.sum(found.data == x) for x in (21, 300)] == [36_000, 32]
    assert_array_equal(
        labels[*found.grid.to_world(np.argwhere(found.data == 300)).astype(int).T], 300
    )


def test_a_small_mask_is_kept_at_any_working_size():
    mask = Image(BALL, SCAN.grid)
    with open_case(Options(voxel=6), None) as case:
        (scan,) = case.read(scan=SCAN)
        placed = read_drawn(case, "mask", mask.cropped(mask.box()), scan)
    assert placed.data.sum() * scan.grid.voxel_mm3 == pytest.approx(4189, rel=0.15)


def test_info_tells_what_is_known_and_what_is_not(tmp_path, capfd):
    stack = save_slices(tmp_path / "s", SCAN.data)
    status, out, _ = command(capfd, "info", stack)
    assert status == 0 and "42 x 37 x 33 voxels, float32" in out
    assert "Spacing      unknown" in out and "--spacing" in out and "mirror" in out
    with pytest.raises(InputError, match="--spacing"):
        examine(stack)
    _, out, _ = command(capfd, "info", stack, "--spacing", 0.5, "--orientation", "PIR")
    assert "21 x 18.5 x 16.5 mm" in out and "PIR" in out and "Doubt" not in out


def test_info_loads_no_science(tmp_path):
    morphoflux.write(tmp_path / "a.nii.gz", SCAN)
    script = (
        "import sys, morphoflux, morphoflux.cli; morphoflux.info('a.nii.gz');"
        "print({'numba', 'pandas', 'matplotlib', 'nibabel'} & set(sys.modules))"
    )
    found = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path)
    assert found.strip() == b"set()"


UNUSABLE = {
    "empty": (None, "cut short"),
    "truncated": (None, "cut short"),
    "zero": (np.zeros(SCAN.grid.shape), ""),
    "constant": (np.full(SCAN.grid.shape, 7.5), ""),
    "nan": (np.full(SCAN.grid.shape, np.nan), ""),
    "flat": (SCAN.data[:, :, 15], "2-D"),
    "series": (np.stack([SCAN.data] * 2, -1), "4-D"),
}
COMMANDS = [
    "register GOOD BAD",
    "change BAD GOOD",
    "asymmetry BAD",
    "asymmetry BAD --left 1 --right 2",
    "asymmetry --left BAD --right GOOD",
]


@pytest.mark.parametrize("words", COMMANDS)
@pytest.mark.parametrize("kind", UNUSABLE)
def test_an_unusable_scan_gets_one_message(tmp_path, capfd, kind, words):
    paths = {"GOOD": tmp_path / "good.nii", "BAD": tmp_path / "bad.nii"}
    morphoflux.write(paths["GOOD"], SCAN)
    data, cause = UNUSABLE[kind]
    if data is None:
        paths["BAD"].write_bytes(
            paths["GOOD"].read_bytes()[: 0 if kind == "empty" else -9]
        )
    else:
        nibabel.Nifti1Image(data, SCAN.grid.affine).to_filename(paths["BAD"])
    words = [paths.get(word, word) for word in words.split()]
    status, out, error = command(capfd, *words, "-o", tmp_path / "out", "--quiet")
    (message,) = error.splitlines()
    assert (status, out) == (2, "") and not (tmp_path / "out").exists()
    assert str(paths["BAD"]) in message and cause in message and ". " in message


def test_a_mask_elsewhere_and_a_wrong_label_get_one_message(tmp_path, capfd):
    scan, mask, out = tmp_path / "a.nii", tmp_path / "m.nii", tmp_path / "out"
    morphoflux.write(scan, SCAN)
    morphoflux.write(
        mask, Image(BALL, SCAN.grid.moved(affine_from(np.eye(3), [500, 0, 0])))
    )
    for words, cause in (
        (["change", scan, scan, "--mask", mask], "m.nii marks nothing inside its scan"),
        (["asymmetry", mask, "--left", 1, "--right", 2], "m.nii has no label 2"),
    ):
        status, _, error = command(capfd, *words, "-o", out, "--quiet")
        assert status == 2 and cause in error and error.count("\n") == 1


def test_apply_mends_a_file_as_its_scan_was_mended(tmp_path, capfd):
    scan, mask, out = tmp_path / "a.nii", tmp_path / "m.nii", tmp_path / "out"
    morphoflux.write(scan, SCAN)
    ball = Image(BALL, SCAN.grid)
    morphoflux.write(mask, ball.cropped(ball.box(3)))
    mends = ["--spacing", 0.024, 0.027, 0.03, "--flip-slices", "--transform", "rigid"]
    assert (
        command(capfd, "register", scan, scan, *mends, "--no-report", "-o", out)[0] == 0
    )
    assert json.loads((out / "result.json").read_text())["settings"]["flip_slices"]
    assert_array_equal(morphoflux.load_result(out).apply(mask, "fixed").data, BALL)


def test_info_names_unplaced_points_and_doubts_metres(tmp_path):
    (tmp_path / "a.csv").write_text("label,x,y,z\na,0,0,0\ntip,,,\nb,0,0.45,0\n")
    unit, unplaced = morphoflux.info(tmp_path / "a.csv").doubts
    assert "--scale 1000" in unit and unplaced == "Not placed: tip."
    assert morphoflux.info(tmp_path / "a.csv", scale=1000).doubts == (unplaced,)


@pytest.mark.parametrize("cropped", [False, True])
def test_a_map_on_a_reduced_and_flipped_stack_is_not_flipped_again(tmp_path, cropped):
    stack, path = save_slices(tmp_path / "s", SCAN.data), tmp_path / "m.nii"
    with open_case(Options(spacing=0.5, flip_slices=True, voxel=1), None) as case:
        (scan,) = case.read(scan=stack)
        made = Image(np.ones(scan.grid.shape, "u1"), scan.grid)
        made = made.cropped((slice(2, 9),) * 3) if cropped else made
        morphoflux.write(path, made)
        found = case.read_beside("mask", path, scan.grid)
    assert_allclose(found.grid.affine, made.grid.affine, atol=1e-4)


def test_an_atlas_gets_only_what_it_lacks(tmp_path):
    labels = 2 * BALL
    labels[:6, :6, :6] = 1
    for name, data in (("a.img", SCAN.data), ("b.img", labels)):
        sizes = np.diag([0.141, 0.141, 0.141, 1])
        nibabel.save(nibabel.AnalyzeImage(data.astype("f4"), sizes), tmp_path / name)
    with open_case(Options(spacing=0.018, orientation="LPS"), None) as case:
        guide = grey_guide(case, *sorted(tmp_path.glob("*.img")), OWN_LABELS)
    assert_allclose(
        guide.right.mask.grid.affine, np.diag([-0.141, -0.141, 0.141, 1]), atol=1e-6
    )
