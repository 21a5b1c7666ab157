import shutil

import numpy as np
import pytest
from studies import changed_since, command, times_of

import morphoflux
from morphoflux import Image
from morphoflux.geometry import affine_from
from morphoflux.phantoms.head import Ball, head_pair

CENTRE, RADIUS, RATE, SPACING = (24.0, 14.0, 12.0), 16.0, -0.08, 4.0
COUNT, RESCANNED, LABEL = 8, 3, 17


def years_of(n):
    return 2 + n % 3 / 2


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """Heads of several sizes, each with a ball that shrinks at one rate."""
    home, lines = (
        tmp_path_factory.mktemp("heads"),
        ["id,scan,time,labels,replicate,group"],
    )
    for n in range(COUNT):
        ball = Ball(CENTRE, RADIUS, np.expm1(RATE * years_of(n)))
        pair = head_pair([ball], spacing=SPACING, noise=0.01, seed=n)
        grid, place = (
            pair.baseline.grid,
            affine_from(np.eye(3) * (0.96 + n / 100), 5 * n),
        )
        points = grid.to_world(np.moveaxis(np.indices(grid.shape), 0, -1))
        inside = np.linalg.norm(points - CENTRE, axis=-1) < RADIUS
        images = {"a": pair.baseline, "b": pair.followup}
        images["labels"] = Image(np.uint8(LABEL) * inside, grid)
        lines += [f"s{n},{n}a.nii,0y,{n}labels.nii,,{'xy'[n % 2]}"]
        lines += [f"s{n},{n}b.nii,{years_of(n)}y,,1,"]
        if n < RESCANNED:
            images["c"] = head_pair(
                [ball], spacing=SPACING, noise=0.01, seed=n + 50
            ).followup
            lines += [f"s{n},{n}c.nii,{years_of(n)}y,,2,"]
        for name, image in images.items():
            morphoflux.write(home / f"{n}{name}.nii", image.moved(place))
    (home / "table.csv").write_text("\n".join(lines))
    words = home / "table.csv", "-o", home / "study", "--template", home / "4a.nii"
    assert command("study", "change", *words, "--quiet", "--no-report") == 0
    return morphoflux.load_result(home / "study")


def centre_in(study):
    labels = morphoflux.load(study.folder / "labels.nii.gz")
    return labels.grid.to_world(np.argwhere(labels.data == LABEL).mean(axis=0))


def at_centre(image, study):
    return image.data[tuple(np.rint(image.grid.to_index(centre_in(study))).astype(int))]


def test_rates_are_per_year(study):
    assert study.scores.years.tolist() == [years_of(n) for n in range(COUNT)]
    rates = study.table("regions.csv").percent_per_year
    assert rates.tolist() == pytest.approx(
        [100 * RATE] * COUNT, rel=0.4
    )  # the voxels are 4 mm
    summary = study.table("summary.csv").query("label == '17'")
    assert summary.cases.tolist() == [8, 4, 4]
    assert summary["mean"].iloc[0] == pytest.approx(rates.mean(), rel=1e-4)
    repeats = study.table("reliability.csv")
    assert (
        repeats.cases.tolist() == [RESCANNED] * 2
        and 0 < repeats.smallest_detectable[0] < 2
    )


def test_the_group_s_critical_region_is_the_ball(study):
    top, mean = (
        study.summary["findings"][0],
        morphoflux.load(study.folder / "mean_change.nii.gz"),
    )
    assert study.table("findings.csv").id[0] == 1
    assert (top["kind"], top["label"]) == ("contraction", LABEL)
    assert top["center_mm"] == pytest.approx(centre_in(study), abs=SPACING * 1.5)
    assert centre_in(study) == pytest.approx(np.add(CENTRE, 20), abs=SPACING / 2)
    assert at_centre(mean, study) == pytest.approx(100 * RATE, rel=0.3)


def test_stats_finds_the_ball_and_nothing_between_the_groups(study, tmp_path):
    found = morphoflux.run_stats(study)
    shrinking = found.clusters.query("effect < 0").iloc[0]
    assert shrinking.label == LABEL
    assert shrinking[["x", "y", "z"]].tolist() == pytest.approx(centre_in(study), abs=6)
    assert command("stats", study.folder, "--model", "group", "-o", tmp_path / "t") == 0
    sham = morphoflux.load_result(tmp_path / "t")
    assert sham.summary["clusters"] == [] and sham.summary["contrast"] == "y minus x"
    assert sham.maps["p_value"].grid.shape == study.template.grid.shape


def test_the_ladder_and_a_new_template_need_no_new_cases(study, tmp_path):
    home = shutil.copytree(study.folder.parent, tmp_path / "copy")
    lines = (home / "table.csv").read_text().splitlines()
    (home / "table.csv").write_text("\n".join([lines[0], *lines[-4:]]))
    then, choices = times_of(home / "study"), {"transport": "ladder", "rebuild": True}
    found = morphoflux.run_study(
        "change", home / "table.csv", home / "study", **choices
    )
    assert not changed_since(home / "study", then)
    assert found.summary["inputs"].keys() == {"table"}
    for id in "s6", "s7":
        rates = [at_centre(at.carried(id), at) for at in (found, study)]
        assert rates[0] == pytest.approx(rates[1], rel=0.1)


def test_an_atlas_keeps_the_rest_of_the_head_out_of_the_maps(study, tmp_path):
    home = study.folder.parent
    (tmp_path / "t.csv").write_text(f"id,scan\na,{home}/4a.nii\na,{home}/4b.nii")
    atlas = {"atlas": home / "4a.nii", "atlas_labels": home / "4labels.nii"}
    found = morphoflux.run_study(
        "change", tmp_path / "t.csv", tmp_path / "out", report=False, **atlas
    )
    rates = found.carried("a")
    seen = rates.grid.to_world(np.argwhere(np.isfinite(rates.data)))
    reach = np.linalg.norm(seen - centre_in(found), axis=1).max()
    assert reach == pytest.approx(RADIUS, abs=SPACING * 1.5)


def test_bids_labels_reach_the_baseline_from_the_image_under_them(study, tmp_path):
    home, elsewhere = study.folder.parent, affine_from(np.eye(3), [40, -30, 0])
    prep = tmp_path / "derivatives/smriprep/sub-4/anat"
    prep.mkdir(parents=True)
    for ours, theirs in ("a", "preproc_T1w"), ("labels", "aseg_dseg"):
        image = morphoflux.load(home / f"4{ours}.nii").moved(elsewhere)
        morphoflux.write(prep / f"sub-4_desc-{theirs}.nii.gz", image)
    for visit, name in enumerate("ab"):
        (anat := tmp_path / f"sub-4/ses-{visit}/anat").mkdir(parents=True)
        shutil.copy(home / f"4{name}.nii", anat / f"sub-4_ses-{visit}_T1w.nii")
    found = morphoflux.run_study("change", tmp_path, tmp_path / "derivatives/ours")
    expected = study.scores.set_index("id").change_percent["s4"]
    assert found.scores.change_percent.tolist() == pytest.approx([expected], rel=1e-3)
    assert not found.summary["per_year"]
