"""`run_study`: check, compute what is missing, and sum up."""

import os
from dataclasses import asdict, fields, replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from .. import store
from ..api.case import is_path
from ..api.result import REPORT, Result
from ..api.study_result import SCORES, StudyResult, load_study, record_of
from ..errors import InputError
from ..fields import compile_kernels
from ..geometry import Landmarks
from ..options import (
    AsymmetryOptions,
    AsymmetryStudyOptions,
    ChangeOptions,
    ChangeStudyOptions,
    Source,
    StudyOptions,
)
from ..report.study import study_report
from ..runtime import Progress, Run
from . import asymmetry, change
from .bids import bids_cohort
from .checks import Digests, checked
from .entries import DRAWN, Cohort, Entry
from .state import STATE, Study, key_of, locked, read_json
from .table import asymmetry_cohort, change_cohort
from .workers import Workers

_OPTIONS: dict[str, Any] = {
    "asymmetry": (AsymmetryStudyOptions, AsymmetryOptions),
    "change": (ChangeStudyOptions, ChangeOptions),
}
# Options of the single command that need no new fit, or that each case has for itself.
_NOT_SHARED = {
    "asymmetry": {
        "landmarks",
        "landmark_radius",
        "exclude",
        "exclude_radius",
        "reference",
    },
    "change": {"times", "time_unit", "rescan", "field", *DRAWN},
}
_OF_ONE_RUN = {item.name for item in fields(StudyOptions)} - {"template"}
_OF_ONE_RUN -= {item.name for item in fields(ChangeOptions)} - {"threads"}


def run_study(
    analysis: str,
    table: Source | None,
    folder: str | PathLike[str],
    *,
    progress: Progress | None = None,
    report: bool = True,
    overwrite: bool = False,
    **options: Any,
) -> StudyResult:
    """Run many cases into ``folder``, or what is still missing of them.

    Parameters
    ----------
    analysis
        ``"asymmetry"`` or ``"change"``.
    table
        A table's path, a data frame, or for change a BIDS folder. None takes the cases
        and the options of the last run, to score them anew with the options given.
    progress
        Is called with the name of each stage and the share of it that is done.
    report, overwrite
        Write reports; use a folder that holds other files.
    **options
        As on the command line; see `morphoflux.options.AsymmetryStudyOptions` and
        `ChangeStudyOptions`.
    """
    if analysis not in _OPTIONS:
        raise InputError(f"A study is of asymmetry or of change, not of {analysis!r}.")
    folder = Path(folder).absolute()
    state = _state_in(folder, analysis, table, overwrite)
    earlier = {} if table is not None else state["options"]
    given = {name: _thawed(at) for name, at in earlier.items()}
    if "exclude" in options:
        given.pop("exclude_radius", None)
    settings = _resolved(_OPTIONS[analysis][0](**given | options))
    with Run(settings.threads, progress) as run:
        with run.stage("Checking"):
            plan = _planned(analysis, table, settings, state, set(options), run)
        cohort, single, news = plan
        is_fresh = overwrite or settings.rebuild
        if not is_fresh:
            _require_same(state, news["fitted_with"], folder)
        compile_kernels(run)
        home, count = folder / "state", len(cohort.entries)
        with (
            locked(folder),
            Workers(settings, news["bytes"], count, home, run) as workers,
        ):
            state, digests = read_json(folder / STATE), news["option_digests"]
            study = Study(
                folder, settings, single, cohort, state, digests, report, run, workers
            )
            study.failures = dict(state.get("failures", {}) if table is None else {})
            study.remember(**news, frozen=study.is_frozen and not is_fresh)
            summary, parts = (asymmetry if analysis == "asymmetry" else change).run(
                study
            )
            _finish(study, analysis, summary, parts)
    return load_study(folder)


def cohort_of(analysis: str, table: Source, options: Any) -> Cohort:
    """The cases that a table or a BIDS folder names. No scan is opened."""
    is_folder = is_path(table) and Path(table).is_dir()
    if analysis == "asymmetry":
        if is_folder:
            raise InputError(
                f"{table} is a folder. Give a table of id, left and right."
            )
        return asymmetry_cohort(table, options)
    for name in ("rescan", "field"):
        if getattr(options, name, None) is not None:
            raise InputError(f"--{name} is for one case. Leave it out.")
    return (
        bids_cohort(Path(table), options)
        if is_folder
        else change_cohort(table, options)
    )


def _state_in(
    folder: Path, analysis: str, table: Source, overwrite: bool
) -> dict[str, Any]:
    state = read_json(folder / STATE)
    if not state and table is None:
        raise InputError(f"{folder} holds no study yet. Give a table.")
    if not state and not (folder / "state" / "lock").exists():
        store.check_target(folder, overwrite)
    if state.get("analysis", analysis) != analysis:
        raise InputError(
            f"{folder} is a study of {state['analysis']}. Give -o a new name."
        )
    return state


def _resolved(options: Any) -> Any:
    """Workers may run elsewhere, so every file goes by its absolute path."""
    changed: dict[str, Any] = {}
    for item in fields(options):
        value = getattr(options, item.name)
        if item.type != Source | None or value is None:
            continue
        takes_points = item.name in _NOT_SHARED["asymmetry"] and hasattr(
            options, "alpha"
        )
        if is_path(value) or isinstance(value, StudyResult):
            changed[item.name] = str(Path(getattr(value, "folder", value)).absolute())
        elif takes_points and isinstance(value, np.ndarray | list | tuple):
            points = np.reshape(value, (-1, 3)).astype(float)
            names = tuple(str(n + 1) for n in range(len(points)))
            changed[item.name] = Landmarks(points, names) if names else None
        elif not (takes_points and isinstance(value, Landmarks)):
            raise InputError(
                f"A study takes {item.name} as a path. Write it to a file."
            )
    return replace(options, **changed)


def _plain(value: Any) -> Any:
    if isinstance(value, Landmarks):
        points = [None if np.isnan(at).any() else at.tolist() for at in value.points]
        return {"points": points, "names": list(value.names)}
    if isinstance(value, list | tuple | np.ndarray):
        return ",".join(map(str, value))
    return value.item() if isinstance(value, np.generic) else value


def _thawed(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    points = np.array([point or [np.nan] * 3 for point in value["points"]])
    return Landmarks(points, tuple(value["names"]))


def _planned(
    analysis: str,
    table: Source,
    settings: Any,
    state: dict[str, Any],
    named: set[str],
    run: Run,
) -> tuple[Cohort, dict[str, Any], dict[str, Any]]:
    """The cases, the options that they share, and what the state is to note."""
    plain = {name: _plain(value) for name, value in vars(settings).items()}
    sources = [item.name for item in fields(settings) if item.type == Source | None]
    files = {name: plain[name] for name in sources if isinstance(plain[name], str)}
    digests = Digests(state.get("digests", {}))
    if table is None:
        stored = state["cohort"]
        cohort = Cohort(
            **stored | {"entries": [Entry(**at) for at in stored["entries"]]}
        )
        needed, kept = state["bytes"], state["option_digests"]
        files = {name: path for name, path in files.items() if name in named}
        kept = {name: digest for name, digest in kept.items() if name not in named}
        digests.known = state["digests"]
        checked(Cohort([], {}), analysis, settings, files.values(), run)
    else:
        cohort, kept = cohort_of(analysis, table, settings), {}
        needed = checked(cohort, analysis, settings, files.values(), run)
    (asymmetry if analysis == "asymmetry" else change).check(cohort, settings)
    known = kept | {name: digests.of(path) for name, path in files.items()}
    known |= {n: key_of(plain[n]) for n in sources if isinstance(plain[n], dict)}
    names = {item.name for item in fields(_OPTIONS[analysis][1])} - {"threads"}
    names -= _NOT_SHARED[analysis]
    single = {name: getattr(settings, name) for name in sorted(names)}
    fit = {name: known.get(name, plain[name]) for name in single if name != "align"}
    fit = {name: value for name, value in fit.items() if value}
    if table is not None:
        cohort = digests.keyed(cohort, key_of(fit), run)
    fit |= {name: known[name] for name in ("template", "reference") if name in known}
    if table is None and fit != state["fitted_with"]:
        raise InputError("These options need new fits. Give the table again.")
    news = {
        "analysis": analysis,
        "table": os.fspath(Path(table).absolute())
        if is_path(table)
        else state.get("table"),
        "options": {name: at for name, at in plain.items() if name not in _OF_ONE_RUN},
        "fitted_with": fit,
        "cohort": asdict(cohort),
        "bytes": needed,
        "digests": digests.known,
        "option_digests": known,
    }
    return cohort, single, news


def _require_same(state: dict[str, Any], now: dict[str, Any], folder: Path) -> None:
    """An option that was forgotten must not cost a finished study."""
    then = state.get("fitted_with", now)
    if then != now and state.get("frozen"):
        names = [name for name in then | now if then.get(name) != now.get(name)]
        had = [
            f"--{name.replace('_', '-')} {state['options'][name]}"
            if name in then
            else f"no --{name.replace('_', '-')}"
            for name in names
        ]
        raise InputError(
            f"{folder} was made with {', '.join(had)}. Give the same, unchanged, or "
            "add --rebuild to compute the study anew."
        )


def _finish(study: Study, analysis: str, figures: dict[str, Any], parts: Any) -> None:
    rows, state = figures["cases"], study.state
    failed = [row for row in rows if row["verdict"] == "failed"]
    doubted = [row for row in rows if row["verdict"] == "check"]
    reasons = [
        f"{row['verdict']}: {row['id']}: {' '.join(row['reasons'])}"
        for row in failed + doubted
    ] + study.cohort.notes
    opening = f"{len(failed)} of {len(rows)} cases failed. " if failed else ""
    files = {"table": state["table"]} | {
        name: state["options"][name] for name in study.digests
    }
    summary = {
        "kind": "study",
        "analysis": analysis,
        "quality": {
            "verdict": "failed" if failed else "check" if reasons else "ok",
            "reasons": reasons,
        },
        **figures,
        "headline": (opening + figures["headline"]).strip(),
        "covariates": list(study.cohort.covariates),
        "inputs": {
            name: {"path": path, "sha256": study.digests.get(name)}
            for name, path in files.items()
            if isinstance(path, str)
        },
        "settings": state["options"] | {"threads": study.run.threads},
        "seconds": study.run.seconds,
    }
    carried = StudyResult(record_of(summary), {SCORES: study.folder / SCORES}).carried
    report = partial(study_report, summary, parts, carried)
    result = StudyResult(record_of(summary), {REPORT: report, **parts})
    with study.run.stage("Writing"):
        Result.save(result, study.folder, overwrite=True, report=study.report)
    # A run in which most cases failed is no standard for those that follow.
    is_whole = 2 * len(failed) <= len(rows) and bool(state.get("template"))
    study.remember(frozen=study.is_frozen or is_whole, failures=study.failures)
