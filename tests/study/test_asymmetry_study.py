import hashlib
import io
import shutil

import numpy as np
import pandas as pd
import pytest
from studies import SITES, changed_since, command, pose, times_of, write_pair

import morphoflux
from morphoflux import InputError, Landmarks
from morphoflux.geometry import moved


@pytest.fixture
def study(jaws):
    return morphoflux.load_result(jaws / "study")


@pytest.fixture
def copy(jaws, tmp_path):
    return shutil.copytree(jaws, tmp_path / "moved")


def test_cases_are_ranked_with_the_failed_one_first(study):
    scores = study.scores
    assert scores.id.tolist() == ["blank", "NA", "=a/b", "007"]
    assert scores.verdict.tolist() == ["failed", "ok", "ok", "ok"]
    assert "blank.nii" in scores.reasons[0] and study.verdict == "failed"
    assert scores["global"][1:].mean() == pytest.approx(1, abs=1e-5)
    planted = [0.7 * 0.97, 0.55 * 0.99, 0.4 * 0.95]
    assert scores.max_mm[1:].tolist() == pytest.approx(planted, rel=0.2)
    case = study.case("NA").summary
    assert case["scores"]["global"] == pytest.approx(scores["global"][1], rel=1e-5)
    assert case["mean_mm"] == pytest.approx(scores.mean_mm[1], rel=1e-5)
    assert study.summary["ratings"]["scores"]["global"]["spearman"] == pytest.approx(1)
    assert (study.folder / "cases" / "007" / "report.html").exists()
    table = hashlib.sha256((study.folder.parent / "table.csv").read_bytes())
    assert study.summary["inputs"]["table"]["sha256"] == table.hexdigest()
    assert "\n'=a/b," in (study.folder / "scores.csv").read_text()


def test_the_maps_show_the_shared_dent_with_its_sign(study):
    template, own = study.template, study.carried("007").values["signed_distance"]
    deepest = template.values["directional"].argmin()
    assert template.values["directional"][deepest] == pytest.approx(-0.3, abs=0.06)
    assert own[deepest] == pytest.approx(own.min(), rel=0.1)
    assert abs(study.carried("NA").values["signed_distance"][deepest]) < 0.03


def test_points_correspond_across_cases(study):
    points = study.table("points.csv")
    right = points[points.side == "right"][["x", "y", "z"]].to_numpy().reshape(3, -1, 3)
    right -= right.mean(axis=1, keepdims=True)
    shapes = right / np.reshape([0.95, 0.99, 0.97], (3, 1, 1))
    assert np.linalg.norm(shapes - shapes[0], axis=2).mean() < 0.03
    lines = (study.folder / "points.tps").read_text().splitlines()
    assert lines[0] == "LM3=150" and lines[151] == "ID=007_L_1"
    assert set(study.table("anova.csv").trait) == {"shape", "size"}


@pytest.mark.parametrize("by", ["magnitude", "direction"])
def test_the_nearest_case_shares_the_site(study, by, capsys):
    assert command("similar", study.folder, "007", "--by", by) == 0
    found = pd.read_csv(io.StringIO(capsys.readouterr().out), keep_default_na=False)
    assert found.id.tolist() == ["'=a/b", "NA"]
    matrix = study.table(f"distances_{by}.csv").set_index("id")
    assert found.distance.tolist() == pytest.approx(
        matrix["007"][1:].tolist(), abs=1e-5
    )
    assert matrix.to_numpy() == pytest.approx(matrix.to_numpy().T, abs=1e-6)


def test_similar_takes_features_and_refuses_strangers(study, capsys):
    assert study.similar("NA", features="magnitude").id[0] == "=a/b"
    for words in ["7"], ["blank"], ["007", "--features", "colour"]:
        assert command("similar", study.folder, *words) == 2
    assert "has no case 7" in capsys.readouterr().err


def test_a_new_row_costs_one_case_and_scores_as_against_the_reference(study, copy):
    then, before = times_of(copy / "study"), study.scores.set_index("id")["global"]
    with (copy / "table.csv").open("a") as table:
        table.write(f"\nnew,{write_pair(copy, 3, 'condyle', 0.8)},,")
    grown = morphoflux.run_study("asymmetry", copy / "table.csv", copy / "study")
    after = grown.scores.set_index("id")["global"]
    assert changed_since(copy / "study", then) == {"new"}
    assert after[before.index].equals(before) and after["new"] > 1.3
    assert np.array_equal(grown.template.vertices, study.template.vertices)
    alone = morphoflux.measure_asymmetry(
        left=copy / "3_left.ply", right=copy / "3_right.ply", reference=study.folder
    )
    assert alone.summary["scores"]["global"] == pytest.approx(after["new"], rel=1e-3)


def test_marks_on_one_case_reach_all_without_a_new_fit(study, copy):
    for file in copy.glob("*.ply"):
        file.unlink()
    tip, condyle = moved(pose(2), [SITES["incisor"], SITES["condyle"]])
    choices = {"exclude": [tip], "exclude_radius": 3.5, "alpha": 0.5}
    marks = Landmarks(condyle[None], ("condyle",))
    scored = morphoflux.run_study(
        "asymmetry", None, copy / "study", landmarks=marks, report=False, **choices
    )
    scores = scored.scores.set_index("id")
    assert scores.index.tolist() == ["blank", "=a/b", "007", "NA"]
    assert scores.max_mm["NA"] < 0.1 and scores.local["NA"] < 0.03
    assert scores.local["=a/b"] == pytest.approx(0.5, abs=0.07)
    template = scored.template
    assert np.isnan(
        template.values["directional"][template.values["left_out"] > 0]
    ).all()

    (mark,) = scored.summary["landmarks"]
    left_out = template.vertices[template.values["left_out"] > 0]
    choices |= {"exclude": left_out, "exclude_radius": 0.01}
    preview = study.preview(landmarks=[mark["position_mm"]], **choices).set_index("id")
    assert preview.to_numpy() == pytest.approx(
        scores[list(preview)][1:].to_numpy(), abs=0.04
    )


def test_alpha_alone_weighs_the_peak(study, copy):
    then = times_of(copy / "study")
    scores = morphoflux.run_study("asymmetry", None, copy / "study", alpha=1).scores[1:]
    expected = (scores.u_max_mm / scores.u_max_mm.mean()).tolist()
    assert scores["global"].tolist() == pytest.approx(expected, rel=1e-4)
    assert study.preview(alpha=1)["global"].tolist() == pytest.approx(
        expected, rel=1e-4
    )
    assert not changed_since(copy / "study", then)


def test_a_study_with_a_reference_scores_by_its_alpha(copy):
    known = morphoflux.run_study("asymmetry", None, copy / "study", alpha=0.3)
    fitted = shutil.copytree(known.folder, copy / "new")
    (copy / "one.csv").write_text("id,left,right\nNA,1_left.ply,1_right.ply")
    choices = {"reference": known, "report": False, "rebuild": True}
    found = morphoflux.run_study("asymmetry", copy / "one.csv", fitted, **choices)
    assert found.scores["global"][0] == pytest.approx(
        known.case("NA").summary["scores"]["global"], rel=1e-3
    )
    assert found.summary["settings"]["alpha"] == 0.3


def test_an_option_that_would_cost_the_study_is_refused(copy):
    with pytest.raises(InputError, match=r"made with no --scale.*--rebuild"):
        morphoflux.run_study("asymmetry", copy / "table.csv", copy / "study", scale=2)
    with pytest.raises(InputError, match="study of asymmetry"):
        morphoflux.run_study("change", copy / "table.csv", copy / "study")
    with pytest.raises(InputError, match="already exists"):
        morphoflux.run_study("asymmetry", copy / "table.csv", copy)


def test_stats_says_when_it_can_find_nothing(study, tmp_path, capsys):
    assert command("stats", study.folder, "-o", tmp_path / "mean") == 0
    found = morphoflux.load_result(tmp_path / "mean")
    assert found.summary["clusters"] == [] and found.verdict == "check"
    assert "no p-value under 0.2" in capsys.readouterr().err
    assert found.maps["effect"] == pytest.approx(
        study.template.values["directional"], abs=1e-6
    )
    assert command("stats", study.folder, "--model", "sex", "-o", tmp_path / "b") == 2
    assert command("stats", study.folder, "-o", study.folder, "--overwrite") == 2


def test_a_swapped_pair_is_flagged_and_a_rescan_is_a_replicate(copy):
    """The swapped pair has the middle size, so it is tried as the seed first."""
    (copy / "again").mkdir()
    write_pair(copy / "again", 0, "condyle", 0.45)
    lines = [
        "id,left,right,replicate",
        "007,0_left.ply,0_right.ply,1",
        "007,again/0_left.ply,0_right.ply,2",
        "swapped,1_right.ply,1_left.ply,1",
        "=a/b,2_left.ply,2_right.ply,1",
    ]
    (copy / "table.csv").write_text("\n".join(lines))
    choices = {"rebuild": True, "report": False}
    study = morphoflux.run_study(
        "asymmetry", copy / "table.csv", copy / "study", **choices
    )
    scores = study.scores.set_index("id")
    assert scores.verdict.to_dict() == {"007": "ok", "=a/b": "ok", "swapped": "check"}
    assert scores.index.tolist() == ["swapped", "=a/b", "007"]
    assert scores.loc["swapped", ["rank", "global"]].isna().all()
    assert scores["rank"][1:].tolist() == [1, 2]
    assert study.headline().startswith("Of 2 cases, =a/b is")
    assert "the left one" in scores.reasons["swapped"]
    assert study.summary["reference"]["ids"] == ["007", "=a/b"]
    assert study.table("anova.csv").df.tolist() == [1, 1, 1, 2] * 2
    one, other = (
        study.carried("007", n).values["signed_distance"].min() for n in (1, 2)
    )
    assert other / one == pytest.approx(0.45 / 0.4, abs=0.04)
