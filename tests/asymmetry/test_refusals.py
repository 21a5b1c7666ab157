"""Inputs that a user can mend are refused with the file, the cause and the mend."""

import numpy as np
import pytest

import morphoflux
from morphoflux import Grid, Image, InputError, Landmarks, Surface, measure_asymmetry


@pytest.fixture(scope="module")
def folder(tmp_path_factory, jaws):
    labels = np.zeros((20, 20, 20), np.uint8)
    labels[2:8, 2:18, 2:9], labels[12:18, 2:18, 2:9] = 21, 2
    grey = np.random.default_rng(0).integers(200, size=labels.shape, dtype=np.uint8)
    grid, folder = Grid(labels.shape, np.eye(4)), tmp_path_factory.mktemp("inputs")
    for name, item in {
        "labels.nii.gz": Image(labels, grid),
        "grey.nii.gz": Image(grey, grid),
        "empty.nii.gz": Image(0 * labels, grid),
        "sheet.ply": Surface(np.eye(3), np.array([[0, 1, 2]])),
        "jaw.ply": jaws.right,
        "far.csv": Landmarks(np.full((1, 3), 90.0), ("a",)),
        "tip.csv": Landmarks(jaws.center_mm[None], ("a",)),
    }.items():
        morphoflux.write(folder / name, item)
    return folder


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"left": "empty.nii.gz"}, "empty.nii.gz: the mask holds 0 voxels"),
        ({"left": "grey.nii.gz"}, "grey.nii.gz: nothing stands out.*--threshold"),
        ({"left": None}, "Give both --left and --right"),
        ({"atlas": "grey.nii.gz"}, "grey.nii.gz is no folder with a result.json"),
        ({"atlas_labels": "labels.nii.gz"}, "needs --atlas"),
        ({"atlas": "grey.nii.gz", "atlas_labels": "labels.nii.gz"}, "needs a scan"),
        (
            {
                "scan": "grey.nii.gz",
                "left": 21,
                "right": 2,
                "atlas": "grey.nii.gz",
                "atlas_labels": "labels.nii.gz",
            },
            "grey.nii.gz shows no bright bone",
        ),
        ({"scan": "empty.nii.gz", "left": None, "right": None}, "holds 0 voxels"),
        ({"right": "labels.nii.gz"}, r"labels.nii.gz holds several labels \(2, 21\)"),
        ({"right": "far.csv"}, "far.csv holds points"),
        ({"left": "sheet.ply"}, "sheet.ply: the mesh encloses no volume"),
        ({"left": 21, "right": 2}, "only beside a label map"),
        ({"scan": "labels.nii.gz"}, "--left is the value of a label"),
        ({"scan": "labels.nii.gz", "left": 21, "right": 3}, "no label 3.*: 2, 21"),
        ({"scan": "labels.nii.gz", "left": 2, "right": 2}, "are both 2"),
        ({"scan": "grey.nii.gz", "left": 21, "right": 2}, "holds grey values"),
        ({"scan": "jaw.ply", "left": 21, "right": 2}, "jaw.ply holds a mesh"),
        ({"landmarks": "far.csv"}, "far.csv: the points lie about"),
        ({"exclude": "jaw.ply"}, "jaw.ply holds no points"),
        ({"exclude": "grey.nii.gz"}, "grey.nii.gz is empty or holds grey values"),
        ({"exclude": "tip.csv", "exclude_radius": 50}, "smaller --exclude-radius"),
        ({"exclude_radius": 1}, "needs --exclude"),
        ({"align": "elastic"}, "rigid, similarity, affine"),
    ],
)
def test_refusal(folder, monkeypatch, given, message):
    monkeypatch.chdir(folder)
    with pytest.raises(InputError, match=message):
        measure_asymmetry(**{"left": "jaw.ply", "right": "jaw.ply"} | given)
