"""Real heads, as they left the scanner."""

import numpy as np
import pytest

import morphoflux
from morphoflux import Image, Landmarks, measure_asymmetry
from morphoflux.geometry import moved

CONDYLES = Landmarks(np.array([[14.1, 10.6, 6.8], [4.4, 10.7, 6.6]]), ("r", "l"))
MIRROR = np.diag([-1.0, 1.0, 1.0, 1.0])


@pytest.fixture(scope="module")
def heads(data):
    return data / "bone" / "mouse-heads"


@pytest.fixture(scope="module")
def template(heads):
    stem = heads / "template" / "low_res_template_UCHAR"
    files = {"atlas": f"{stem}.nii.gz", "atlas_labels": f"{stem}-label.nii.gz"}
    return {"left": 21, "right": 2, **files}


@pytest.fixture(scope="module")
def first(heads, template, tmp_path_factory):
    """A saved result, with landmarks and incisors that were marked on the template."""
    labels = morphoflux.load(template["atlas_labels"])
    forward = labels.grid.to_world(np.moveaxis(np.indices(labels.grid.shape), 0, -1))
    jaws = np.isin(labels.data, (2, 21))
    tips = jaws & (forward[..., 1] > forward[jaws][:, 1].max() - 2)
    marks = {"landmarks": CONDYLES, "exclude": Image(tips, labels.grid)}
    result = measure_asymmetry(heads / "scans/CBA_CAJ_.nii.gz", **template, **marks)
    return result.save(tmp_path_factory.mktemp("first") / "result")


def check_head(result, heads, name):
    """The skull's own landmarks say where the snout is, and which way is right."""
    on_skull = morphoflux.load(heads / "landmarks" / f"{name}.mrk.json").points
    wanted = morphoflux.load(heads / "template" / "45_LM-skull.mrk.json").points
    to_template = np.linalg.lstsq(np.column_stack([on_skull, np.ones(45)]), wanted)[0].T
    summary, surface = result.summary, result.surface
    assert result.verdict == "ok"
    assert 0.9 < summary["volume_ratio"] < 1.1
    assert 18 < summary["sizes"]["right"]["volume_mm3"] < 32
    vertices = moved(to_template, surface.vertices)
    assert vertices[:, 0].mean() > 10.5
    excluded = surface.values["left_out"] == 1
    assert 0.02 < excluded.mean() < 0.15
    assert vertices[excluded, 1].min() > vertices[:, 1].max() - 3
    for mark in summary["landmarks"]:
        at = moved(to_template, mark["position_mm"])
        assert np.linalg.norm(at - CONDYLES.points[0]) < 1
    assert [mark["name"] for mark in summary["landmarks"]] == ["r", "l"]


def test_the_template_finds_the_jaws_and_lends_its_marks(first, heads):
    result = morphoflux.load_result(first)
    check_head(result, heads, "CBA_CAJ_")
    assert set(np.unique(result.segmentation.data)) == {0, 2, 21}


def test_a_result_does_the_same_for_the_next_head(first, heads):
    result = measure_asymmetry(heads / "scans/NU_J_.nii.gz", atlas=first)
    check_head(result, heads, "NU_J_")
    assert result.summary["inputs"]["atlas"]["path"] == str(first)


def test_a_low_knob_on_one_ramus_is_no_break(data):
    heads = data / "bone/mouse-heads"
    stem = heads / "template/low_res_template_UCHAR"
    atlas = {"atlas": f"{stem}.nii.gz", "atlas_labels": f"{stem}-label.nii.gz"}
    scan = heads / "scans/CAST_EIJ_.nii.gz"
    assert measure_asymmetry(scan, left=21, right=2, **atlas).verdict == "ok"


def test_a_mirrored_head_has_the_inverse_volume_ratio(first, heads, template):
    scan = morphoflux.load(heads / "scans/CBA_CAJ_.nii.gz").moved(MIRROR)
    mirrored = measure_asymmetry(scan, **template).summary["volume_ratio"]
    plain = morphoflux.load_result(first).summary["volume_ratio"]
    assert abs(plain - 1) > 0.015
    assert plain * mirrored == pytest.approx(1, abs=0.01)
