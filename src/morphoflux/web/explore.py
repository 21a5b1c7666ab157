"""Questions to a stored result, which need no new registration."""

import os
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any, get_args

import numpy as np

from .. import io, store
from ..api.asymmetry import AsymmetryResult
from ..api.result import Result, load_result
from ..api.study_result import StudyResult
from ..errors import InputError
from ..geometry import Frame, Landmarks
from ..options.study import FEATURES, Likeness, features_of
from ..report.asymmetry import asymmetry_scene
from ..report.likeness import NEAREST, Gallery
from ..report.ranking import ranking_figure
from ..report.study import group_scene
from .guard import Folder
from .jobs import command_line
from .reach import checked

Json = dict[str, Any]

_ROLES = "landmarks", "exclude"
_MARKS = "marks"


@lru_cache(maxsize=4)
def _loaded(folder: Folder, name: str, written: int) -> Result:
    return load_result(checked(folder, name))


def _result(folder: Folder, question: Json, kind: type) -> Any:
    record = folder.path(Path(question["path"], store.RECORD))
    result = _loaded(folder, question["path"], record.stat().st_mtime_ns)
    if not isinstance(result, kind) or result.summary.get("analysis") == "change":
        raise InputError(f"{question['path']} holds no asymmetry of that kind.")
    return result


def _points(question: Json) -> Json:
    """The clicked points by role. A role that is left out stays as it was."""
    given = {role: question[role] for role in _ROLES if question.get(role) is not None}
    marks: Json = {
        role: Landmarks(
            np.array([row["point"] for row in rows], float).reshape(-1, 3),
            tuple(str(row["name"]) for row in rows),
        )
        if rows
        else []
        for role, rows in given.items()
    }
    if given.get("exclude"):
        marks["exclude_radius"] = float(question["radius"])
    return marks


def _written(folder: Folder, question: Json, settings: Json) -> Json:
    """The same, with the points in files that a command reads with its --scale."""
    marks, home = _points(question), Path(folder.unused(f"{_MARKS}/points"))
    for role in _ROLES:
        if isinstance(points := marks.get(role), Landmarks):
            marks[role] = folder.path(home / f"{role}.mrk.json")
            with store.new_file(marks[role], overwrite=False) as draft:
                io.write(draft, replace(points, frame=Frame("RAS", settings["scale"])))
    return marks


def rescore(folder: Folder, question: Json) -> Json:
    """One specimen with other landmarks and exclusions."""
    result = _result(folder, question, AsymmetryResult).rescored(**_points(question))
    summary = result.summary
    figures = "headline", "mean_mm", "u_max_mm", "asymmetric_share", "length_mm"
    return {
        "scene": asymmetry_scene(summary, result.surface, result.mirrored_left),
        **{key: summary[key] for key in (*figures, "excluded_points_mm")},
        "local": summary["scores"]["local"],
        "radius": summary["settings"]["exclude_radius"],
    }


def keep(folder: Folder, question: Json) -> Json:
    """Save that as a new result, beside the files of its points."""
    result = _result(folder, question, AsymmetryResult)
    name = folder.unused(f"{Path(question['path']).as_posix()}-marked")
    marks = _written(folder, question, result.summary["settings"])
    result.rescored(**marks).save(folder.path(name))
    return {"path": name}


def study(folder: Folder, question: Json) -> Json:
    """What the page of a study begins with."""
    result = _result(folder, question, StudyResult)
    summary = result.summary
    if not summary["reference"]:
        raise InputError("No case of this study could be measured.")
    return {
        "maps": group_scene(summary, result.template),
        "gallery": _gallery(result).scene(),
        "features": FEATURES,
        "usual": {
            by: features_of(by, summary["settings"]["features"])
            for by in get_args(Likeness)
        },
        "exclude": _clicked(folder, summary["settings"]),
        "length_mm": summary["length_mm"],
        "alpha": summary["settings"]["alpha"],
        "radius": summary["settings"]["exclude_radius"],
    }


def _clicked(folder: Folder, settings: Json) -> Any:
    """The points of an exclusion, if it was made here and so lies on the template."""
    marks, exclude = Folder(folder.path(_MARKS)), settings["exclude"]
    if isinstance(exclude, str) and marks.holds(exclude) and Path(exclude).is_file():
        found = io.read(checked(folder, exclude), scale=settings["scale"])
        return getattr(found, "points", [])
    return []


@lru_cache(maxsize=2)
def _gallery(result: StudyResult) -> Gallery:
    return Gallery(result.summary, result.template, result.carried)


def rank(folder: Folder, question: Json) -> Json:
    """The scores with another alpha, and other points on the template."""
    result = _result(folder, question, StudyResult)
    marks = {
        name: value.points if isinstance(value, Landmarks) else value
        for name, value in _points(question).items()
    }
    scores = result.preview(alpha=float(question["alpha"]), **marks)
    known = scores.astype(object).where(scores.notna(), None).to_dict("records")
    cases = {row["id"]: row for row in result.summary["cases"]}
    rows = [cases[row["id"]] | row for row in known]
    return {"figure": ranking_figure(result.summary, rows)}


def similar(folder: Folder, question: Json) -> Json:
    """A case and its nearest matches, with their maps."""
    result, id = _result(folder, question, StudyResult), question["id"]
    if not (features := ",".join(question["features"])):
        raise InputError("Choose at least one feature to compare.")
    found = result.similar(id, question["by"], features)
    words = [question["path"], id, "--by", question["by"], "--features", features]
    gallery = _gallery(result)
    matches = [
        gallery.case(other) | {"distance": distance}
        for other, distance in found[:NEAREST].itertuples(index=False)
    ]
    return {
        "cases": [gallery.case(id), *matches],
        "command": command_line(["similar", *words]),
    }


def study_values(folder: Folder, question: Json) -> Json:
    """The form of the command that gives a study the previewed scores for good."""
    summary = _result(folder, question, StudyResult).summary
    values = summary["settings"] | {"alpha": question["alpha"], "threads": None}
    values |= _written(folder, question, values)
    values["table"] = summary["inputs"].get("table", {}).get("path")
    if not values["table"] or any(isinstance(at, dict) for at in values.values()):
        raise InputError(
            "This study was given objects in Python, which no command can repeat. "
            "Score it anew with morphoflux.run_study."
        )
    if not values["exclude"]:
        values["exclude_radius"] = None
    return {
        name: os.path.relpath(value, folder.root) if _is_absolute(value) else value
        for name, value in values.items()
        if value not in (None, [])
    }


def _is_absolute(value: Any) -> bool:
    return isinstance(value, str | Path) and Path(value).is_absolute()
