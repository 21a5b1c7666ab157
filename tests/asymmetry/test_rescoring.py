"""A stored result gives the scores of a fresh run, with no second fit."""

from dataclasses import replace

import numpy as np
import pytest

from morphoflux import InputError, Landmarks, load_result, measure_asymmetry
from morphoflux.geometry import Frame

KEYS = "mean_mm", "max_mm", "u_max_mm", "volume_ratio", "threshold_mm"


def assert_same(one, other):
    for key in KEYS:
        assert one.summary[key] == pytest.approx(other.summary[key], rel=1e-3), key
    local = other.summary["scores"]["local"]
    assert one.summary["scores"]["local"] == (local and pytest.approx(local, rel=1e-3))
    for name in ("signed_distance", "left_out"):
        expected = other.surface.values[name]
        assert one.surface.values[name] == pytest.approx(expected, abs=1e-4)


@pytest.fixture(scope="module")
def marked(jaws):
    marks = Landmarks(jaws.right.vertices[[10, 900]], ("a", "b"))
    spot = Landmarks(jaws.center_mm[None], ("tip",))
    return {"landmarks": marks, "exclude": spot, "exclude_radius": 2, "align": "affine"}


@pytest.fixture(scope="module")
def stored(jaws, marked, tmp_path_factory):
    right = replace(jaws.right, frame=Frame("LPS", 0.5))
    result = measure_asymmetry(left=jaws.left, right=right, **marked)
    return load_result(result.save(tmp_path_factory.mktemp("a") / "out", report=False))


def test_new_marks_score_as_in_a_fresh_run(measured, stored, marked):
    assert_same(measured.rescored(**marked), stored)


def test_an_exclusion_can_be_taken_back(measured, stored, tmp_path):
    cleared = stored.rescored(landmarks=[], exclude=[], align="rigid")
    assert_same(load_result(cleared.save(tmp_path / "out")), measured)
    assert set(cleared.summary["inputs"]) == {"left", "right"}


def test_what_is_not_given_stays(jaws, stored):
    assert_same(stored.rescored(), stored)
    gaps = np.linalg.norm(jaws.right.vertices - jaws.center_mm, axis=1)
    wider = stored.rescored(exclude_radius=3)
    assert np.array_equal(wider.surface.values["left_out"] == 1, gaps <= 3)
    by_vertex = stored.rescored(exclude=gaps <= 3)
    assert_same(by_vertex.rescored(), wider)


def test_a_wider_landmark_takes_in_more_of_the_quiet_surface(jaws, measured):
    narrow, wide = (
        measured.rescored(landmarks=[jaws.center_mm], landmark_radius=radius)
        for radius in (0.3, 3)
    )
    assert narrow.summary["scores"]["local"] == pytest.approx(jaws.peak_mm, rel=0.08)
    assert wide.summary["scores"]["local"] < 0.7 * jaws.peak_mm


@pytest.mark.parametrize(
    "wrong", [{"threshold": 3}, {"exclude": [1, 2]}, {"exclude_radius": 2}]
)
def test_what_cannot_be_rescored_is_refused(measured, wrong):
    with pytest.raises(InputError):
        measured.rescored(**wrong)
