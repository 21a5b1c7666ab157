"""The steps of an asymmetry study: fit, template, carry, score."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from .. import io
from ..api.asymmetry import AsymmetryResult, measure_asymmetry
from ..api.asymmetry_inputs import is_grey
from ..api.asymmetry_scores import UNPAIRED, flagged
from ..api.reference import Frozen, Marks, magnitudes_of, steps_of
from ..api.result import Parts, load_result
from ..api.study_result import CARRIED, READING
from ..asymmetry import PEAK_WEIGHT, Shape, bones_of
from ..cohort.similarity import patches_of
from ..cohort.surface_template import (
    Correspondence,
    as_template,
    correspond,
    mean_shape,
    most_typical,
)
from ..errors import InputError
from ..geometry import Image, Landmarks, Surface, moved
from ..options import AsymmetryStudyOptions
from ..runtime import Run
from ..surfaces import vertex_areas
from .asymmetry_group import summed_up
from .checks import given_template
from .entries import Cohort, Entry
from .marks import PLACES, marks_on_template
from .ratings import rated
from .rows import Notes, note_of
from .state import Job, Study, key_of

_SEED, _TEMPLATE = "state/seed.ply", "state/template.ply"
_MOST_SEEDS = 3
_MEASURES = "mean_mm", "max_mm", "u_max_mm", "asymmetric_share", "volume_ratio"


def check(cohort: Cohort, options: AsymmetryStudyOptions) -> None:
    rated(cohort, options)
    if options.reference is not None:
        Frozen.read(options.reference, options)
        if any(
            getattr(options, at) is not None
            for at in ("template", "landmarks", "exclude")
        ):
            raise InputError(
                "--reference brings its own template, landmarks and exclusions. Leave "
                "those out."
            )
    is_guided = options.atlas_labels is not None
    for entry in cohort.entries:
        if len(entry.values) == 1 or (is_guided and not entry.values):
            raise InputError(
                f"{entry.where}: give a scan, and the values of both labels as --left "
                "and --right."
            )


def run(study: Study) -> tuple[dict[str, Any], Parts]:
    options, stage = study.options, study.run.stage
    frozen = options.reference and Frozen.read(options.reference, options)
    scoring = {"align": options.alignment, "landmark_radius": options.landmark_radius}
    if frozen:
        scoring = {name: frozen.summary["settings"][name] for name in scoring}
    usual = frozen.summary["settings"]["alpha"] if frozen else PEAK_WEIGHT
    alpha = usual if options.alpha is None else options.alpha
    study.resolved = scoring | {"alpha": alpha}
    is_marked = any(
        at is not None for at in (frozen, options.landmarks, options.exclude)
    )
    with stage("Cases"):
        fitted = study.do(
            "case", _fit, study.cohort.entries, "", is_final=not is_marked
        )
    if not (usable := study.usable(fitted)) or not study.members(fitted):
        return summed_up(study, fitted, {}, None, Marks([], []), None)
    with stage("Template"):
        key = _make_template(study, fitted, frozen)
    with stage("Carrying"):
        placed = study.do(
            "places", _place, usable, key, template=_TEMPLATE, file=PLACES
        )
    study.require_a_match(placed)
    usable = [entry for entry in usable if entry.name in placed]
    with stage("Scoring"):
        template = _mesh(study.folder / _TEMPLATE, study.single)
        marks = frozen.marks if frozen else marks_on_template(study, template, usable)
        key = key_of(key, asdict(marks), scoring)
        scored = study.do("scores", _score, usable, key, marks=marks, scoring=scoring)
    study.workers.close()
    with stage("Group"):
        return summed_up(study, fitted, scored, template, marks, frozen, key)


def _mesh(path: Path, options: dict[str, Any]) -> Surface:
    surface = io.read(path, scale=options["scale"])
    assert isinstance(surface, Surface)
    return surface


def _result(folder: Path) -> AsymmetryResult:
    result = load_result(folder)
    assert isinstance(result, AsymmetryResult)
    return result


def _fit(job: Job, run: Run) -> dict[str, Any]:
    entry = job.entry
    own: dict[str, Any] = entry.files | entry.values | {"threads": run.threads}
    result = measure_asymmetry(*entry.scans, **job.options | own)
    # One that is scored anew gets its report then.
    report = job.report and (job.given["is_final"] or result.verdict == "failed")
    result.save(job.case, overwrite=True, report=report)
    return note_of(result.summary, "sizes", "sides", "mm_assumed")


def _make_template(study: Study, fitted: Notes, frozen: Frozen | None) -> str:
    """Give the key of the template, which is made if none is frozen."""
    if study.is_frozen:
        return study.state["template"]
    members, own = study.members(fitted), study.options.template
    key = study.template_key(members)
    if study.state.get("template") == key:
        return key
    study.remember(template=None)
    if frozen:
        template = frozen.template
    elif own:
        (bone,) = bones_of([own_template(study.cohort, study.options)], study.run)
        template = as_template(bone.surface, study.run)
    else:
        template = _mean_of(study, members, fitted)
    _write_mesh(study.folder / _TEMPLATE, template, study.single)
    study.remember(template=key)
    return key


def _mean_of(study: Study, members: list[Entry], fitted: Notes) -> Surface:
    """The seed may itself be the odd one, such as a pair whose sides were swapped."""
    tried: list[tuple[int, Surface]] = []
    others = members
    while others and len(tried) < _MOST_SEEDS:
        sizes = [list(fitted[at.name]["sizes"]["right"].values()) for at in others]
        typical = others[most_typical(np.array(sizes))]
        seed = as_template(_result(study.job(typical).case).surface, study.run)
        _write_mesh(study.folder / _SEED, seed, study.single)
        given = {"template": _SEED, "file": "seed.npz"}
        notes = study.do("seed", _place, others, typical.key, **given)
        alike = [at for at in others if notes.get(at.name, {}).get("misfit") == ""]
        shapes = (np.load(study.job(at).carried / "seed.npz")["mapped"] for at in alike)
        tried.append((len(alike), mean_shape(seed, shapes) if alike else seed))
        others = [at for at in others if at not in (*alike, typical)]
        if len(alike) >= len(others):
            break
    return max(tried, key=lambda found: found[0])[1]


def _write_mesh(path: Path, surface: Surface, options: dict[str, Any]) -> None:
    """Every mesh of a study is read with its ``--scale``, so it is written with it."""
    frame = replace(surface.frame, mm_per_unit=options["scale"] or 1.0)
    io.write(path, replace(surface, frame=frame))


def own_template(cohort: Cohort, options: AsymmetryStudyOptions) -> Shape:
    path: Any = options.template
    item = given_template(cohort, options)
    if isinstance(item, Landmarks) or is_grey(item):
        raise InputError(
            f"--template {path} must be a mesh or a mask of the right side."
        )
    return Shape(
        item if isinstance(item, Surface) else Image(item.data != 0, item.grid), path
    )


def _place(job: Job, run: Run) -> dict[str, Any]:
    template = _mesh(job.study / job.given["template"], job.options)
    places = correspond(template, _result(job.case).surface, run)
    np.savez(job.carried / job.given["file"], **asdict(places))
    return {"misfit": places.misfit}


def _score(job: Job, run: Run) -> dict[str, Any]:
    """Apply the study's marks to a case, and read it at the template's vertices."""
    with np.load(job.carried / PLACES) as file:
        places = Correspondence(**{**file, "misfit": str(file["misfit"])})
    result = _with_marks(job, places, run)
    surface, summary = result.surface, result.summary
    template, values = _mesh(job.study / _TEMPLATE, job.options), surface.values
    is_out = values["left_out"] != 0
    seen = np.where(places.found & (places.read(is_out) < 0.5), 1, np.nan)
    maps = {
        name: places.read(values[name]) * seen
        for name in ("signed_distance", "magnitude", "normal_cosine")
    }
    carried = Surface(template.vertices, template.faces, template.frame, maps)
    io.write(job.carried / CARRIED["asymmetry"], carried)

    # The left side gets back any size that the alignment took, and stays mirrored.
    undone = np.diag([-1.0, 1, 1, 1]) @ np.linalg.inv(summary["alignment"])
    left = moved(undone, surface.vertices + steps_of(surface))
    on_template = template.vertices[places.nearest(surface.vertices)]
    described = (
        vertex_areas(surface) * ~is_out,
        values["magnitude"],
        values["normal_cosine"],
    )
    arrays = asdict(magnitudes_of(surface, summary))
    sides = [places.read(left), places.read(surface.vertices)]
    arrays["sides"] = np.array(sides, np.float32)
    arrays["paired"] = places.found & (places.read(flagged(surface, UNPAIRED)) < 0.5)
    for by in "magnitude", "direction":
        ids = values[f"cluster_{by}"]
        arrays[f"patches_by_{by}"] = patches_of(ids, on_template, *described)
    np.savez(job.carried / READING, **arrays)
    figures = {name: summary[name] for name in (*_MEASURES, "landmarks")}
    return figures | {"misfit": places.misfit}


def _with_marks(job: Job, places: Correspondence, run: Run) -> AsymmetryResult:
    """The case says which marks it has, so that a resumed run never rounds it twice."""
    result, scoring = _result(job.case), job.given["scoring"]
    marks = Marks([], []) if places.misfit else job.given["marks"]
    wanted = key_of(
        asdict(marks),
        scoring,
        places.mapped.sum() if any(asdict(marks).values()) else 0,
    )
    summary = result.summary
    as_fitted = {name: summary["settings"][name] for name in scoring}
    present = summary.get("study_marks", key_of(asdict(Marks([], [])), as_fitted, 0))
    lacks_report = job.report and not (job.case / "report.html").exists()
    if present == wanted and not lacks_report:
        return result
    # None would keep an earlier radius.
    summary["settings"]["landmark_radius"] = scoring["landmark_radius"]
    result = result.rescored(
        **marks.on(result.surface, places), **scoring, threads=run.threads
    )
    result.summary["study_marks"] = wanted
    result.save(job.case, overwrite=True, report=job.report)
    return _result(job.case)
