from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import tifffile
from studies import coarse_jaw, command, write_blank

import morphoflux
from morphoflux import InputError
from morphoflux.geometry import Grid, Image
from morphoflux.options import AsymmetryStudyOptions, ChangeStudyOptions
from morphoflux.study.change import own_template
from morphoflux.study.entries import folder_name
from morphoflux.study.plan import cohort_of
from morphoflux.study.state import Study

OPTIONS = {"asymmetry": AsymmetryStudyOptions, "change": ChangeStudyOptions}


def read(folder, analysis, text, **options):
    (folder / "t.csv").write_text(text)
    return cohort_of(analysis, folder / "t.csv", OPTIONS[analysis](**options))


def names(paths):
    return [Path(path).name for path in paths]


def test_a_table_is_read_as_people_type_it(tmp_path):
    text = "Jaws\n\nID;Left;Right;Sex;Mass;Cage\n007;a\\l.ply;r.ply;Male;21,5;01\n"
    cohort = read(tmp_path, "asymmetry", text + "NA;l.ply;r.ply;male ;NA;02\n")
    assert [entry.id for entry in cohort.entries] == ["007", "NA"]
    assert cohort.entries[0].files["left"] == str(tmp_path / "a" / "l.ply")
    assert cohort.covariates == {
        "sex": {"007": "Male", "NA": "Male"},
        "mass": {"007": 21.5, "NA": None},
        "cage": {"007": "01", "NA": "02"},
    }


def test_a_data_frame_with_rescans_and_labels():
    rows = {"id": ["a", "a"], "scan": ["y.nii", "x.nii"], "Replicate": [10, 9]}
    options = AsymmetryStudyOptions(left=21, right=2)
    first, second = cohort_of("asymmetry", pd.DataFrame(rows), options).entries
    assert (first.folder, second.folder) == ("cases/a", "rescans/a/2")
    assert first.scans == [str(Path("x.nii").absolute())]
    assert first.values == {"left": 21, "right": 2}


def test_visits_go_by_time_and_runs_are_rescans(tmp_path):
    text = (
        "id,scan,time,labels,replicate,age\n"
        "a,c.nii,2022-01-01,,,72\na,a.nii,2020-01-01,l.nii,1,70\n"
        "a,a2.nii,2020-01-01,,2,70\na,b.nii,2021-01-01,,,71\n"
    )
    cohort = read(tmp_path, "change", text)
    case, one, two = cohort.entries
    assert names(case.scans) == ["a.nii", "b.nii", "c.nii"]
    assert names(case.files.values()) == ["l.nii", "a2.nii"]
    years = [float(time[:-1]) for time in case.values["times"]]
    assert years == pytest.approx([0, 366 / 365.25, 731 / 365.25])
    assert names(one.paths) == ["a.nii", "c.nii", "l.nii"]
    assert names(two.paths) == ["a2.nii", "c.nii", "l.nii", "a.nii"]
    assert cohort.covariates == {"age": {"a": 70}}


@pytest.mark.parametrize(
    ("analysis", "text", "words"),
    [
        ("asymmetry", "id,left,right", "no rows"),
        ("asymmetry", "name,left,right\na,x.nii,y.nii", "names the columns"),
        ("asymmetry", "id,scan\na,x.nii\na,y.nii", "line 3 repeats the id a"),
        ("asymmetry", "id,scan\na,x.nii\nA,y.nii", "differ only in case"),
        ("asymmetry", "id,scan\n,x.nii", "line 2 has no id"),
        ("asymmetry", "id,left,right\na,x.nii,", "line 2: give a left and a right"),
        ("asymmetry", "id,left,right\na,x.nii,x.nii", "one file twice"),
        (
            "asymmetry",
            "id,scan\na,x.nii\nb,gone.nii\nc,cut.nii",
            "gone.nii.*\n.*line 4",
        ),
        ("asymmetry", "id,scan,left\na,x.nii,21", "both labels"),
        ("asymmetry", "id,scan,rating\na,x.nii,1\nb,x.nii,2\nc,x.nii,bad", "'bad'"),
        ("change", "id,scan,time\na,x.nii,0y", "only one visit"),
        ("change", "id,scan,time\na,x.nii,0\na,y.nii,6", "--time-unit"),
        ("change", "id,scan,time\na,x.nii,1y\na,y.nii,12mo", "repeats this time"),
        ("change", "id,scan,labels\na,x.nii,\na,y.nii,x.nii", "belong to the baseline"),
        ("change", "id,scan,replicate\na,x.nii,1\na,y.nii,2", "column named time"),
    ],
)
def test_a_bad_row_is_refused_before_any_work(analysis, text, words, tmp_path, capsys):
    for name in "x.nii", "y.nii":
        write_blank(tmp_path / name)
    (tmp_path / "cut.nii").write_bytes((tmp_path / "x.nii").read_bytes()[:100])
    (tmp_path / "t.csv").write_text(text + "\n")
    assert command("study", analysis, tmp_path / "t.csv", "-o", tmp_path / "out") == 2
    assert pd.Series(capsys.readouterr().err).str.contains(words)[0]
    assert not (tmp_path / "out").exists()


def test_labels_go_with_the_first_replicate_in_any_order_of_rows(tmp_path):
    text = (
        "id,scan,time,labels,replicate\na,2.nii,0y,{},2\na,1.nii,0y,{},1\na,b.nii,1y,,"
    )
    case = read(tmp_path, "change", text.format("", "l.nii")).entries[0]
    assert names(case.paths) == ["1.nii", "b.nii", "l.nii", "2.nii"]
    with pytest.raises(InputError, match=r"line 2: labels belong .*line 3"):
        read(tmp_path, "change", text.format("l.nii", ""))


@pytest.mark.parametrize(
    ("analysis", "options", "words"),
    [
        ("change", {"preset": "paper"}, "line 2: a has 3 visits"),
        ("change", {"template": "mesh.ply"}, "must be a grey scan"),
        ("asymmetry", {"template": "grey.nii"}, "must be a mesh or a mask"),
    ],
)
def test_a_bad_option_is_refused_before_any_work(
    analysis, options, words, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    morphoflux.write("mesh.ply", coarse_jaw())
    morphoflux.write("grey.nii", grey())
    for name in "xyz":
        write_blank(tmp_path / f"{name}.nii")
    later = "a,y.nii\na,z.nii\n" * (analysis == "change")
    Path("t.csv").write_text("id,scan\na,x.nii\n" + later)
    with pytest.raises(InputError, match=words):
        morphoflux.run_study(analysis, "t.csv", "out", **options)
    assert not Path("out").exists()


def grey():
    values = np.random.default_rng(0).random((12, 12, 12), np.float32)
    return Image(values, Grid(values.shape, np.eye(4)))


def test_a_template_takes_a_stated_spacing_only_where_it_is_meant(tmp_path):
    cohort = read(tmp_path, "change", "id,scan\na,x.nii\na,y.nii")
    for name in "x.nii", "other.nii":
        morphoflux.write(tmp_path / name, grey())
    tifffile.imwrite(tmp_path / "bare.tif", grey().data)
    for name, mm in ("x.nii", 2), ("other.nii", 1), ("bare.tif", 2):
        options = ChangeStudyOptions(template=str(tmp_path / name), spacing=2.0)
        assert own_template(cohort, options).grid.spacing == pytest.approx([mm] * 3)


def test_a_given_template_is_made_anew_at_another_scale():
    def key(**options):
        state = {"fitted_with": {"reference": "digest", **options}}
        study = SimpleNamespace(state=state, digests={"reference": "digest"})
        return Study.template_key(study, [])

    assert key() == key() != key(scale=0.001)


def test_ids_name_distinct_plain_folders():
    ids = ["..", "a/b", "a%2Fb", "a\\b", "NUL", "x.", ".x", "C:", "Maus ü.1"]
    folders = list(map(folder_name, ids))
    assert len(set(folders)) == len(ids) and folders[-1] == ids[-1]
    assert folders[:5] == ["%2E%2E", "a%2Fb", "a%252Fb", "a%5Cb", "%4EUL"]


def bids(folder, files, **options):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return cohort_of("change", folder, ChangeStudyOptions(**options))


def scans(subject, *sessions):
    return {f"{subject}/{at}/anat/{subject}_{at}_T1w.nii.gz": "" for at in sessions}


def test_a_bids_folder_gives_dates_runs_labels_and_covariates(tmp_path):
    prep = "derivatives/smriprep/sub-2/anat/sub-2_"
    files = {
        **scans("sub-1", "ses-pre", "ses-post"),
        **scans("sub-2", "ses-a"),
        **scans("sub-3", "ses-a"),
        "sub-1/ses-pre/anat/sub-1_ses-pre_acq-scout_T1w.nii.gz": "",
        "sub-1/ses-pre/anat/sub-1_ses-pre_T1w.json": "",
        "sub-1/sub-1_sessions.tsv": "session_id\tacq_time\n"
        "ses-pre\t2020-01-01T10:00:00\nses-post\t2020-12-31T09:00:00\n",
        "sub-2/ses-b/anat/sub-2_ses-b_run-1_T1w.nii": "",
        "sub-2/ses-b/anat/sub-2_ses-b_run-2_T1w.nii": "",
        "sub-2/sub-2_sessions.tsv": "session_id\tacq_time\nses-a\t2019-01-01",
        "sub-2/ses-b/sub-2_ses-b_scans.tsv": "filename\tacq_time\n"
        "anat/sub-2_ses-b_run-1_T1w.nii\t2021-01-01T08:00:00\n",
        "participants.tsv": "participant_id\tgroup\nsub-2\tAD\nsub-1\tn/a\n",
        "derivatives/freesurfer/sub-1_ses-pre/mri/aseg.mgz": "",
        "derivatives/freesurfer/sub-1_ses-post/mri/aseg.mgz": "",
        f"{prep}space-MNI152_desc-aseg_dseg.nii.gz": "",
        f"{prep}desc-aseg_dseg.nii.gz": "",
        f"{prep}desc-preproc_T1w.nii.gz": "",
    }
    cohort = bids(tmp_path, files)
    one, two, again = cohort.entries
    assert names(one.scans) == ["sub-1_ses-pre_T1w.nii.gz", "sub-1_ses-post_T1w.nii.gz"]
    assert "sub-1_ses-pre" in one.files["labels"] and one.drawn_on is None
    assert float(two.values["times"][1][:-1]) == pytest.approx(731 / 365.25)
    assert names(two.paths[2:]) == [
        "sub-2_desc-aseg_dseg.nii.gz",
        "sub-2_desc-preproc_T1w.nii.gz",
    ]
    assert again.folder == "rescans/sub-2/2" and "run-2" in again.scans[1]
    assert cohort.covariates == {"group": {"sub-1": None, "sub-2": "AD"}}
    assert "sub-3" in cohort.notes[0]


def test_undated_sessions_need_numbers(tmp_path):
    (case,) = bids(tmp_path / "a", scans("sub-1", "ses-10", "ses-2")).entries
    assert "ses-2" in case.scans[0] and case.values == {}
    with pytest.raises(InputError, match="order of ses-post, ses-pre is not known"):
        bids(tmp_path / "b", scans("sub-1", "ses-pre", "ses-post"))
