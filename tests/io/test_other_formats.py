"""Slicer's segmentations, NIfTI pairs, VTK's variants and landmarks in plain text."""

import nibabel
import nrrd
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from morphoflux import io
from morphoflux.geometry import Frame, Surface

TWO = [[1.5, -2, 30], [4, 5.25, -6]]
TPS = "LM3=2\n3 -4 60\n8 10,5 -12\nCURVES=1\nPOINTS=1\n0 0 0\nID=jaw 7\nSCALE=0.5\n"
TAG = "MNI Tag Point File\nVolumes = 1;\n% a; note\nPoints =\n"
TAG += ' 1.5 -2 30 1 1 1 "a; b"\n 4 5.25 -6 "c";\n'


def test_layers_of_a_segmentation_are_merged_unless_they_overlap(tmp_path, refusal):
    layers = np.zeros((2, 4, 5, 6), "u1")
    layers[0, 0], layers[0, 1], layers[1, 3] = 1, 2, 1
    header = {
        "space": "left-posterior-superior",
        "space directions": np.vstack([[np.nan] * 3, np.diag([1, 2, 3])]),
        "kinds": ["list", "domain", "domain", "domain"],
    }
    for n, values in enumerate([("jaw", 0, 1), ("skull", 0, 2), ("tooth", 1, 1)]):
        keys = (f"Segment{n}_{key}" for key in ("Name", "Layer", "LabelValue"))
        header |= dict(zip(keys, values, strict=True))
    path = tmp_path / "a.seg.nrrd"
    nrrd.write(str(path), layers, header)
    image = io.read(path)
    assert_array_equal(
        image.data, np.broadcast_to(np.c_[[1, 2, 0, 3]][..., None], (4, 5, 6))
    )
    assert_allclose(image.grid.affine, np.diag([-1, -2, 3, 1]))
    layers[1, 0, 0, 0] = 1
    nrrd.write(str(path), layers, header)
    assert "'jaw' and 'tooth' overlap" in refusal(path)


@pytest.mark.parametrize("kind", [nibabel.Nifti1Pair, nibabel.Nifti2Pair])
def test_a_nifti_pair_keeps_its_place(tmp_path, oblique, refusal, kind):
    image = oblique()
    kind(image.data, image.grid.affine).to_filename(tmp_path / "a.1.img")
    for name in ("a.1.hdr", "a.1.img"):
        found = io.read(tmp_path / name)
        assert_array_equal(found.data, image.data)
        assert_allclose(found.grid.affine, image.grid.affine, atol=1e-5)
    (tmp_path / "a.1.hdr").unlink()
    assert "a.1.hdr, is missing" in refusal(tmp_path / "a.1.img")


@pytest.mark.parametrize("suffix", [".vtk", ".vtp"])
@pytest.mark.parametrize("space", ["LPS", "RAS", None])
def test_vtk_keeps_its_tag(tmp_path, suffix, space):
    mesh = Surface(
        np.eye(4, 3) + 2, np.array([[0, 1, 2], [1, 3, 2]]), Frame(space, None)
    )
    io.write(tmp_path / f"a{suffix}", mesh)
    back = io.read(tmp_path / f"a{suffix}")
    assert back.frame == mesh.frame
    assert_array_equal(back.vertices, mesh.vertices)
    assert_array_equal(back.faces, mesh.faces)


def test_vtk_strips_and_what_stands_between(saved):
    text = (
        "# vtk DataFile Version 3.0\n3D Slicer output. SPACE=LPS\nASCII\n"
        "DATASET POLYDATA\nFIELD FieldData 1\nSPACE 1 1 string\nLPS\n\n"
        "POINTS 4 float\n0 0 0 1 0 0\n0 1 0 1 1 0\nMETADATA\nINFORMATION 0\n\n"
        "LINES 1 3\n2 0 1\nTRIANGLE_STRIPS 1 5\n4 0 1 2 3\nPOINT_DATA 4\n"
    )
    mesh = io.read(saved("a.vtk", text.replace("\n", "\r\n")))
    assert_array_equal(mesh.faces, [[0, 1, 2], [2, 1, 3]])
    assert_array_equal(mesh.vertices[3], [-1, -1, 0])


@pytest.mark.parametrize(
    ("name", "text", "names"),
    [
        ("a.tag", TAG, ("a; b", "c")),
        (
            "a.pts",
            "\ufeffVersion 1.0\r\n2\r\nS0 1.5 -2 3e1\r\n\r\nS1\t4 5.25 -6",
            ("S0", "S1"),
        ),
        ("a.TPS", TPS, ("1", "2")),
    ],
)
def test_landmarks_in_plain_text(saved, name, text, names):
    marks = io.read(saved(name, text))
    assert_allclose(marks.points, TWO)
    assert marks.names == names


def test_a_specimen_is_chosen_by_its_id(saved, refusal):
    path = saved("a.tps", "LM3=2\n-1 -1 -1\n1 2 3\nID=007\n" + TPS)
    assert "a.tps#007" in refusal(path)
    assert_allclose(io.read(f"{path}#jaw 7").points, TWO)
    assert_array_equal(io.read(f"{path}#007").points, [[np.nan] * 3, [1, 2, 3]])
    assert io.files_of(f"{path}#007") == [path]


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.tag", TAG[:-2], "cut short"),
        ("a.tag", TAG.replace("= 1", "= 2"), "two volumes"),
        ("a.pts", "Version 1.0\n2\nS0 1 2 3\n", "announces 2 points and holds 1"),
        ("a.tps", TPS.replace("=2", "=3"), "announces 3 points and holds 2"),
        (
            "a.vtk",
            "# vtk DataFile Version 3.0\n\nASCII\nDATASET STRUCTURED_POINTS\n",
            "no polygons",
        ),
    ],
)
def test_refusals(saved, refusal, name, text, cause):
    assert cause in refusal(saved(name, text))
