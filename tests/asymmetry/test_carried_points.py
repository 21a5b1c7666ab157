"""Points keep their place through `apply` and the app, in any space and unit."""

import json
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from morphoflux import Landmarks, io, load_result
from morphoflux.geometry import Frame
from morphoflux.web.explore import keep
from morphoflux.web.guard import Folder
from morphoflux.web.reach import checked

LPS = [-1, -1, 1]


@pytest.fixture(scope="module")
def points(jaws, measured):
    right = jaws.right.vertices[::500]
    return right, measured.apply(Landmarks(right, ("",) * len(right)), "left").points


def as_if(result, scale=None, **spaces):
    """The same fit, of meshes with these tags and this --scale."""
    summary = result.summary | {
        "inputs": {side: {"path": None, "space": spaces[side]} for side in spaces},
        "settings": result.summary["settings"] | {"scale": scale},
    }
    return type(result)(replace(result._record, summary=summary), result._parts)


def tps(path, points, scale):
    rows = "".join(f"{x} {y} {z}\n" for x, y, z in points / scale)
    path.write_text(f"LM3={len(points)}\n{rows}ID=a\nSCALE={scale}\n")
    return path


@pytest.mark.parametrize("suffix", [".csv", ".fcsv", ".mrk.json"])
@pytest.mark.parametrize("turn", [1, LPS])
def test_untagged_pixels_land_on_the_bone(measured, points, tmp_path, suffix, turn):
    given = tps(tmp_path / "a.tps", points[0] * turn, 0.05)
    carried = as_if(measured, left="LPS", right="LPS").apply(given, "left")
    io.write(tmp_path / f"b{suffix}", carried)
    assert_allclose(io.read(tmp_path / f"b{suffix}").points, points[1], atol=1e-3)


@pytest.mark.parametrize(("left", "turn"), [("RAS", 1), (None, LPS)])
def test_only_an_untagged_target_is_turned_too(measured, points, left, turn):
    marks = Landmarks(points[0] * LPS, ("",) * len(points[0]))
    carried = as_if(measured, left=left, right=None).apply(marks, "left")
    assert_allclose(carried.points, points[1] * turn, atol=1e-3)


def test_a_table_is_in_mm_at_any_scale(measured, points, tmp_path):
    marks = Landmarks(points[0], ("",) * len(points[0]), Frame(None, 0.001))
    for name in ("a.csv", "a.fcsv"):
        io.write(tmp_path / name, marks)
        carried = as_if(measured, 0.001).apply(tmp_path / name, "left")
        assert_allclose(carried.points, points[1], atol=1e-3)


def test_the_app_keeps_clicks_and_figures_at_any_scale(measured, points, tmp_path):
    scaled = as_if(measured, 0.001).rescored()
    scaled.summary["reference"] = {"study": "earlier"}
    scaled.summary["settings"] |= {"left": 1, "right": 2}
    first = scaled.save(tmp_path / "a", report=False)
    figure = '<svg id="masks"></svg>'
    (first / "figure_segmentation.svg").write_text(figure)
    record = json.loads((first / "result.json").read_text())
    record["files"].append("figure_segmentation.svg")
    (first / "result.json").write_text(json.dumps(record))

    clicks = [{"name": "tip", "point": points[0][0].tolist()}]
    made = tmp_path / keep(Folder(tmp_path), {"path": "a", "landmarks": clicks})["path"]
    summary = load_result(made).summary
    assert_allclose(summary["landmarks"][0]["position_mm"], points[0][0])
    assert "reference" not in summary
    assert (made / "figure_segmentation.svg").read_text() == figure


def test_the_app_takes_one_specimen_of_a_file(tmp_path):
    tps(tmp_path / "all.tps", np.eye(3), 1)
    assert_allclose(io.read(checked(Folder(tmp_path), "all.tps#a")).points, np.eye(3))
