import json
import re
import subprocess
import sys
from dataclasses import replace

import nibabel
import numpy as np
import pytest
import SimpleITK as sitk
from volumes import bent, inside_pebble, oblique_grid, places, scan_of

import morphoflux
from morphoflux import Image, Landmarks, Surface
from morphoflux.cli import main
from morphoflux.geometry import Frame, affine_from
from morphoflux.phantoms import jaw_pair

SHIFT = np.array([40.0, -25.0, 10.0])
POINTS = inside_pebble()
TO_LPS = np.array([-1, -1, 1])


def command(*words):
    with pytest.raises(SystemExit) as stop:
        main([str(word) for word in words])
    return stop.value.code


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Two scans, and their registration in ``out``."""
    home = tmp_path_factory.mktemp("pair")
    moving = scan_of(oblique_grid(1), seed=1).moved(affine_from(np.eye(3), SHIFT))
    morphoflux.write(home / "fixed.nii.gz", scan_of(oblique_grid(0), bent))
    morphoflux.write(home / "moving.nrrd", moving)
    assert command("register", *scans(home), "-o", home / "out") == 0
    return home


def scans(folder):
    return folder / "fixed.nii.gz", folder / "moving.nrrd"


def itk_warp(path):
    return sitk.DisplacementFieldTransform(sitk.ReadImage(path, sitk.sitkVectorFloat64))


def test_itk_applies_our_transforms_and_gets_our_image(folder):
    out = folder / "out"
    linear = sitk.ReadTransform(out / "linear.mat")
    forward = sitk.CompositeTransform([linear, itk_warp(out / "warp.nii.gz")])
    fixed, moving = map(sitk.ReadImage, scans(folder))
    theirs = sitk.GetArrayFromImage(sitk.Resample(moving, fixed, forward))
    ours = sitk.GetArrayFromImage(sitk.ReadImage(out / "warped.nii.gz"))
    assert np.mean(np.abs(theirs - ours) > 1e-3) < 1e-4  # on the edge of the view
    back = [itk_warp(out / "inverse_warp.nii.gz"), linear.GetInverse()]
    back = sitk.CompositeTransform(back)
    there = np.array([forward.TransformPoint(point) for point in POINTS * TO_LPS])
    home = np.array([back.TransformPoint(point) for point in there])
    assert np.linalg.norm(there * TO_LPS - bent(POINTS) - SHIFT, axis=1).mean() < 0.45
    assert np.linalg.norm(home * TO_LPS - POINTS, axis=1).mean() < 0.05


def carried(folder, item, name, to, tmp_path):
    source, target = tmp_path / name, tmp_path / f"{to}-{name}"
    morphoflux.write(source, item)
    assert command("apply", folder / "out", source, "--to", to, "-o", target) == 0
    return morphoflux.load(target)


@pytest.mark.parametrize("name", ["p.csv", "p.fcsv", "p.mrk.json"])
def test_points_go_there_and_back(folder, tmp_path, name):
    names = tuple(f"={n}" for n in range(len(POINTS)))
    there = carried(folder, Landmarks(POINTS, names), name, "moving", tmp_path)
    back = carried(folder, there, name, "fixed", tmp_path)
    assert np.linalg.norm(there.points - bent(POINTS) - SHIFT, axis=1).mean() < 0.45
    assert back.points == pytest.approx(POINTS, abs=0.005)
    assert back.names == names


def test_a_mesh_moves_as_its_points_do(folder, tmp_path):
    mesh = Surface(POINTS, np.arange(len(POINTS)).reshape(-1, 3))
    there = carried(folder, mesh, "m.ply", "moving", tmp_path)
    assert np.linalg.norm(there.vertices - bent(POINTS) - SHIFT, axis=1).mean() < 0.45
    assert np.array_equal(there.faces, mesh.faces)


@pytest.mark.parametrize("value", [np.uint8(9), np.float32(9), np.int32(614454277)])
def test_a_label_map_keeps_its_values_in_both_directions(folder, tmp_path, value):
    grid = morphoflux.load(scans(folder)[0]).grid
    labels = Image(value * (np.linalg.norm(bent(places(grid)), axis=-1) < 15), grid)
    there = carried(folder, labels, "l.nii.gz", "moving", tmp_path)
    back = carried(folder, there, "l.nii.gz", "fixed", tmp_path)
    truth = np.linalg.norm(places(there.grid) - SHIFT, axis=-1) < 15
    assert there.data.dtype == value.dtype
    assert set(np.unique(there.data)) == {0, value}
    assert np.sum(truth != (there.data > 0)) < 0.15 * truth.sum()
    assert np.sum(back.data != labels.data) < 0.15 * truth.sum()


def test_a_scan_of_whole_numbers_is_interpolated(folder, tmp_path):
    moving = morphoflux.load(scans(folder)[1])
    whole = Image(np.rint(200 * moving.data).astype(np.int16), moving.grid)
    found = carried(folder, whole, "s.mha", "fixed", tmp_path)
    warped = morphoflux.load_result(folder / "out").warped
    assert np.mean(np.abs(found.data - 200 * warped.data) > 0.51) < 1e-4


def test_objects_in_memory_give_the_result_of_their_files(folder):
    fixed, moving = scans(folder)
    result = morphoflux.register(nibabel.load(fixed), sitk.ReadImage(moving))
    stored = morphoflux.load_result(folder / "out")
    assert result.warped.data == pytest.approx(stored.warped.data, abs=0.02)
    assert result.summary["inputs"]["fixed"]["path"] is None


def test_a_loaded_result_saves_whole(folder, tmp_path):
    morphoflux.load_result(folder / "out").save(tmp_path / "copy")
    for file in (folder / "out").iterdir():
        assert (tmp_path / "copy" / file.name).read_bytes() == file.read_bytes()


def test_overwriting_needs_asking_and_spares_other_files(folder, tmp_path, capsys):
    words = "register", *scans(folder), "-o", tmp_path, "--quiet"
    assert command(*words) == 0
    (tmp_path / "notes.txt").write_text("mine")
    assert command(*words) == 2
    assert "--overwrite" in capsys.readouterr().err
    assert command(*words, "--overwrite", "--transform", "rigid", "--no-report") == 0
    listed = json.loads((tmp_path / "result.json").read_text())["files"]
    assert "report.html" not in listed
    assert {file.name for file in tmp_path.iterdir()} == {
        *listed,
        "result.json",
        "notes.txt",
    }


def test_a_failed_write_leaves_the_earlier_result(folder, tmp_path, monkeypatch):
    result = morphoflux.load_result(folder / "out")
    before = {f: f.read_bytes() for f in result.save(tmp_path / "out").iterdir()}

    def full_disk(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("shutil.copyfile", full_disk)
    for name in ("out", "new"):
        with pytest.raises(morphoflux.InputError, match="No space left"):
            result.save(tmp_path / name, overwrite=True)
    assert {f: f.read_bytes() for f in tmp_path.rglob("*") if f.is_file()} == before
    assert [file.name for file in tmp_path.iterdir()] == ["out"]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["register", "fixed.nii.gz", "absent.nii"], "absent.nii"),
        (["register", "fixed.nii.gz", "moving.nrrd", "--threads", "0"], "--threads"),
        (["register", "--spacing", "1", "2", "fixed.nii.gz", "moving.nrrd"], "three"),
        (["register", "fixed.nii.gz", "moving.nrrd", "--metric", "best"], "--metric"),
        (["apply", "out", "moving.nrrd", "--to", "left"], "fixed or moving"),
        (["apply", ".", "moving.nrrd", "--to", "fixed"], "not a finished result"),
    ],
)
def test_mendable_input_ends_with_status_2(folder, monkeypatch, capsys, words, cause):
    monkeypatch.chdir(folder)
    assert command(*words, "-o", "new.nii") == 2
    assert cause in capsys.readouterr().err
    assert len(list(folder.iterdir())) == 3


def test_a_failed_fit_is_saved_and_ends_with_status_3(folder, tmp_path):
    grid = oblique_grid(0)
    noise = Image(np.random.default_rng(0).random(grid.shape), grid)
    morphoflux.write(tmp_path / "noise.nii", noise)
    words = scans(folder)[0], tmp_path / "noise.nii", "--transform", "rigid"
    assert command("register", *words, "-o", tmp_path / "out") == 3
    assert morphoflux.load_result(tmp_path / "out").verdict == "failed"


def test_a_newer_format_is_refused(tmp_path):
    (tmp_path / "result.json").write_text('{"format": 99}')
    with pytest.raises(morphoflux.InputError, match="Upgrade morphoflux"):
        morphoflux.load_result(tmp_path)


def test_a_file_name_stays_text_in_the_report(folder, tmp_path):
    odd = tmp_path / "a&lt;b'.nii.gz"
    odd.write_bytes(scans(folder)[0].read_bytes())
    page = morphoflux.register(odd, odd).save(tmp_path / "out") / "report.html"
    assert "a&amp;lt;b&#39;.nii.gz" in page.read_text(encoding="utf-8")


def test_help_loads_no_science():
    words = [sys.executable, "-X", "importtime", "-m", "morphoflux", "change", "--help"]
    done = subprocess.run(words, capture_output=True, text=True, check=True)
    assert "--labels" in done.stdout
    assert not re.search(r"\bnumpy\b", done.stderr)


def test_the_demo_finds_what_it_planted(tmp_path, capsys):
    assert command("demo", "-o", tmp_path) == 0
    rows = [
        re.split(r"\s{2,}", row) for row in capsys.readouterr().out.splitlines()[1:7]
    ]
    for what, *columns in rows:
        planted, found = (np.array(text.split(","), float) for text in columns)
        assert np.linalg.norm(found - planted) < 0.1 * np.linalg.norm(planted), what
    change = morphoflux.load_result(tmp_path / "change")
    top = change.summary["findings"][0]
    assert change.findings["change_mm3"][0] == pytest.approx(top["change_mm3"])
    ids, pressure = (
        morphoflux.load(tmp_path / f"change/{name}.nii.gz")
        for name in ("findings", "pressure")
    )
    assert ids.data.sum() * ids.grid.voxel_mm3 == pytest.approx(top["volume_mm3"])
    lowest = np.unravel_index(pressure.data.argmin(), pressure.grid.shape)
    assert pressure.grid.to_world(lowest) == pytest.approx(top["center_mm"], abs=4)
    assert len(list(tmp_path.glob("*/report.html"))) == 2


def test_overwriting_never_removes_an_input(folder, tmp_path, capsys):
    warped = morphoflux.load_result(folder / "out").save(tmp_path) / "warped.nii.gz"
    before = warped.read_bytes()
    assert (
        command("change", scans(folder)[0], warped, "-o", tmp_path, "--overwrite") == 2
    )
    assert "is an input of this run" in capsys.readouterr().err
    assert warped.read_bytes() == before


def test_labels_that_change_with_every_slice_stay_labels(folder, tmp_path):
    grid = morphoflux.load(scans(folder)[0]).grid
    slices = Image(3 * np.indices(grid.shape, np.int16)[0], grid)
    assert not (carried(folder, slices, "s.nii", "moving", tmp_path).data % 3).any()


@pytest.mark.parametrize("space", ["RAS", "LPS"])
def test_tagged_points_follow_an_untagged_mesh(space):
    jaws, untagged = jaw_pair(), Frame(None, None)
    left, right = (
        replace(side, vertices=side.vertices + 20, frame=untagged)
        for side in (jaws.left, jaws.right)
    )
    result = morphoflux.measure_asymmetry(left=left, right=right)
    signs = TO_LPS if space == "LPS" else 1
    start = Landmarks(right.vertices[::500] * signs, (), Frame(space))
    there = result.apply(start, "left")
    gaps = np.linalg.norm(there.points * signs - jaws.partners[::500] - 20, axis=1)
    assert gaps.mean() < 0.05
    assert result.apply(there, "right").points == pytest.approx(start.points, abs=0.005)
