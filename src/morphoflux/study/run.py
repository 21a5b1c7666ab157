"""`run_study`: check, compute what is missing, and sum up."""

from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

from .. import store
from ..api.result import REPORT, Result
from ..api.study_result import SCORES, StudyResult, load_study, record_of
from ..errors import InputError
from ..fields import compile_kernels
from ..options import Source
from ..report.study import study_report
from ..runtime import Progress, Run
from . import asymmetry, change
from .plan import OPTIONS, planned, resolved, thawed
from .state import STATE, Study, locked, read_json
from .workers import Workers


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
    if analysis not in OPTIONS:
        raise InputError(f"A study is of asymmetry or of change, not of {analysis!r}.")
    folder = Path(folder).absolute()
    state = _state_in(folder, analysis, table, overwrite)
    earlier = {} if table is not None else state["options"]
    given = {name: thawed(at) for name, at in earlier.items()}
    if "exclude" in options:
        given.pop("exclude_radius", None)
    settings = resolved(OPTIONS[analysis][0](**given | options))
    with Run(settings.threads, progress) as run:
        with run.stage("Checking"):
            plan = planned(analysis, table, settings, state, set(options), run)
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
    digests = {"table": state.get("table_digest")} | study.digests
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
            name: {"path": path, "sha256": digests[name]}
            for name, path in files.items()
            if isinstance(path, str)
        },
        "settings": state["options"] | study.resolved | {"threads": study.run.threads},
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
