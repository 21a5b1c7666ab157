"""From a table and options to the cases that are to be computed."""

from dataclasses import asdict, fields, replace
from pathlib import Path
from typing import Any

import numpy as np

from .. import io
from ..api.case import is_path
from ..api.study_result import StudyResult
from ..errors import InputError
from ..geometry import Landmarks
from ..options import (
    AsymmetryOptions,
    AsymmetryStudyOptions,
    ChangeOptions,
    ChangeStudyOptions,
    Source,
    StudyOptions,
)
from ..runtime import Run
from . import asymmetry, change
from .bids import bids_cohort
from .checks import Digests, checked
from .entries import DRAWN, Cohort, Entry
from .state import key_of
from .table import asymmetry_cohort, change_cohort

OPTIONS: dict[str, Any] = {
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


def resolved(options: Any) -> Any:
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


def thawed(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    points = np.array([point or [np.nan] * 3 for point in value["points"]])
    return Landmarks(points, tuple(value["names"]))


def planned(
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
    steps = asymmetry if analysis == "asymmetry" else change
    steps.check(cohort, settings)
    if "template" in files:
        steps.own_template(cohort, settings)
    known = kept | {name: digests.of(path) for name, path in files.items()}
    known |= {n: key_of(plain[n]) for n in sources if isinstance(plain[n], dict)}
    names = {item.name for item in fields(OPTIONS[analysis][1])} - {"threads"}
    names -= _NOT_SHARED[analysis]
    single = {name: getattr(settings, name) for name in sorted(names)}
    fit = {name: known.get(name, plain[name]) for name in single if name != "align"}
    # Without defaults, so that an option which a later release adds costs no case.
    usual = vars(type(settings)())
    fit = {name: value for name, value in fit.items() if value != usual[name]}
    if table is not None:
        cohort = digests.keyed(cohort, key_of(fit), run)
    fit |= {name: known[name] for name in ("template", "reference") if name in known}
    if table is None and fit != state["fitted_with"]:
        raise InputError("These options need new fits. Give the table again.")
    news = {
        "analysis": analysis,
        **({} if table is None else _noted(table)),
        "options": {name: at for name, at in plain.items() if name not in _OF_ONE_RUN},
        "fitted_with": fit,
        "cohort": asdict(cohort),
        "bytes": needed,
        "digests": digests.known,
        "option_digests": known,
    }
    return cohort, single, news


def _noted(table: Source) -> dict[str, str | None]:
    """A data frame has no path, and a BIDS folder no digest."""
    path = Path(table).absolute() if is_path(table) else None
    digest = io.digest_of([path]) if path and path.is_file() else None
    return {"table": str(path) if path else None, "table_digest": digest}
