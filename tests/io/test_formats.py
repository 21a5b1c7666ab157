"""Names, options, damage and imports: what all formats share."""

import subprocess
import sys
from contextlib import suppress

import numpy as np
import pytest

from morphoflux import io
from morphoflux.errors import InputError
from morphoflux.geometry import Landmarks, Surface
from morphoflux.io.formats import _identify

SUFFIXES = {
    "image": [".nii", ".nii.gz", ".nrrd", ".mha", ".mgz", ".mgh"],
    "surface": [".ply", ".stl", ".obj", ".vtk", ".vtp"],
    "landmarks": [".csv", ".fcsv", ".mrk.json"],
}
FORMATS = [(kind, suffix) for kind in SUFFIXES for suffix in SUFFIXES[kind]]
LINES_ONLY = (".obj", ".csv", ".fcsv")  # nothing in them says how long they are


@pytest.fixture
def items(oblique):
    return {
        "image": oblique(shape=(4, 3, 2)),
        "surface": Surface(np.eye(4, 3), np.array([[0, 1, 2], [1, 2, 3]])),
        "landmarks": Landmarks(np.eye(2, 3), ("a", "b")),
    }


@pytest.mark.parametrize(("kind", "suffix"), FORMATS)
def test_kind_follows_the_name_in_any_case(saved, kind, suffix):
    assert _identify(saved(f"LG.J_{suffix.upper()}", ""))[0] == kind


@pytest.mark.parametrize("name", ["a.am", "a.json", "a.aim", "a.txm", "a"])
def test_other_formats_are_refused_by_name(saved, refusal, name):
    assert ".nii.gz" in refusal(saved(name, "x,y,z\n1,2,3\n"))


def test_missing_file_and_folder(tmp_path, refusal):
    assert "no such file" in refusal(tmp_path / "a.nii")
    (tmp_path / "a.nii").mkdir()
    assert "a folder" in refusal(tmp_path / "a.nii")


@pytest.mark.parametrize("name", ["a.nhdr", "a.mhd", "a.ply", "a.png", "gone/a.nii"])
def test_refused_write_leaves_nothing(tmp_path, items, refusal, name):
    assert "cannot be written" in refusal(
        tmp_path / name, io.write, item=items["image"]
    )
    assert not list(tmp_path.iterdir())


def test_failed_write_keeps_the_old_file(saved):
    path = saved("a.csv", "old")
    with pytest.raises(ValueError, match="shorter"):
        io.write_table(path, {"a": [1, 2], "b": [1]})
    assert [file.read_text() for file in path.parent.iterdir()] == ["old"]


@pytest.mark.parametrize(
    ("option", "value"),
    [
        ("spacing", (1, 0, 1)),
        ("spacing", (1, 1)),
        ("spacing", (1, np.nan, 1)),
        ("scale", 0),
        ("scale", -1),
        ("orientation", "RLS"),
        ("orientation", "RA"),
        ("orientation", "XYZ"),
    ],
)
def test_impossible_options_are_named(saved, option, value):
    with pytest.raises(InputError, match=f"--{option}"):
        io.read(saved("a.csv", "x,y,z\n1,2,3\n"), **{option: value})


@pytest.mark.parametrize(
    ("kind", "suffix"), [each for each in FORMATS if each[1] not in LINES_ONLY]
)
def test_file_cut_anywhere_is_refused(tmp_path, items, saved, refusal, kind, suffix):
    io.write(tmp_path / f"a{suffix}", items[kind])
    content = (tmp_path / f"a{suffix}").read_bytes().rstrip(b"\n")
    for length in range(len(content)):
        refusal(saved(f"b{suffix}", content[:length]))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("kind", "suffix"), FORMATS)
def test_damage_raises_only_input_errors(tmp_path, items, saved, capfd, kind, suffix):
    io.write(tmp_path / f"a{suffix}", items[kind])
    content = np.fromfile(tmp_path / f"a{suffix}", "u1")
    rng = np.random.default_rng(0)
    for _ in range(300):
        broken = content.copy()
        broken[rng.integers(len(content), size=2)] = rng.integers(256, size=2)
        with suppress(InputError):
            io.read(saved(f"b{suffix}", broken.tobytes()))
    assert capfd.readouterr() == ("", "")


def test_no_heavy_library_is_imported(tmp_path, items):
    for kind, suffix in FORMATS:
        io.write(tmp_path / f"a{suffix}", items[kind])
    script = """
import pathlib, sys, numpy
from morphoflux import io
assert "nibabel" not in sys.modules
for path in list(pathlib.Path().iterdir()):
    io.write(path, io.read(path))
io.write_table("table.csv", {"a": [1]})
io.write_itk_affine("linear.mat", numpy.eye(4))
print({"SimpleITK", "trimesh", "pandas", "scipy.io", "numba"} & set(sys.modules))
"""
    found = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path)
    assert found.strip() == b"set()"
