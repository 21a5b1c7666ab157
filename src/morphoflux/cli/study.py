"""The ``study``, ``similar`` and ``stats`` commands."""

import sys
from pathlib import Path
from typing import Annotated

from cyclopts import App

import morphoflux

from ..options import (
    AsymmetryStudyOptions,
    ChangeStudyOptions,
    Likeness,
    StatsOptions,
    StudyOptions,
)
from .common import FIT_FAILED, Flat, FolderOutput, analyse, app
from .terminal import progress_bars

study = App(
    name="study",
    help="Run many cases, and bring them into one template. Run it again to resume.",
    sort_key=3,
)
app.command(study)


@study.command(name="asymmetry")
def study_asymmetry(
    table: Path,
    /,
    *,
    out: Annotated[FolderOutput, Flat],
    options: Annotated[AsymmetryStudyOptions, Flat] | None = None,
) -> int:
    """Rank the cases by their asymmetry, and map that of the group.

    Parameters
    ----------
    table
        The columns id, left and right, or id and scan. Others are covariates.
    """
    return _run("asymmetry", table, out, options or AsymmetryStudyOptions())


@study.command(name="change")
def study_change(
    table: Path,
    /,
    *,
    out: Annotated[FolderOutput, Flat],
    options: Annotated[ChangeStudyOptions, Flat] | None = None,
) -> int:
    """Measure each individual's rate of change, and map that of the group.

    Parameters
    ----------
    table
        A BIDS folder, or a table with a row for each scan: id, scan and time, and
        optionally labels and mask. Other columns are covariates.
    """
    return _run("change", table, out, options or ChangeStudyOptions())


def _run(analysis: str, table: Path, out: FolderOutput, options: StudyOptions) -> int:
    with progress_bars(out.quiet) as progress:
        result = morphoflux.run_study(
            analysis,
            table,
            out.output,
            progress=progress,
            report=not out.no_report,
            overwrite=out.overwrite,
            **vars(options),
        )
    for reason in result.summary["quality"]["reasons"]:
        print(reason, file=sys.stderr)
    if not out.quiet:
        print(f"{result.headline()}\nSaved in {out.output}")
    return FIT_FAILED if result.verdict == "failed" else 0


@app.command(sort_key=4)
def similar(
    study: Path,
    id: str,
    /,
    *,
    by: Likeness = "magnitude",
    features: str | None = None,
) -> int:
    """List a study's other cases as CSV, the most alike in asymmetry first.

    Parameters
    ----------
    study
        The folder of an asymmetry study.
    id
        The case to compare them with.
    by
        Compare the clusters of how far the sides differ, or of which way.
    features
        What to compare, of center, area, magnitude and cosine; by default as the
        study did.
    """
    from ..api.study_result import load_study
    from ..io.table import write_rows

    found = load_study(study).similar(id, by=by, features=features)
    write_rows(sys.stdout.buffer, [found.columns, *found.itertuples(index=False)])
    return 0


@app.command(sort_key=5)
def stats(
    study: Path,
    /,
    *,
    out: Annotated[FolderOutput, Flat],
    options: Annotated[StatsOptions, Flat] | None = None,
) -> int:
    """Test where a study's asymmetry or change depends on a column of its table.

    Parameters
    ----------
    study
        The folder of a study.
    """
    if out.output.resolve() == study.resolve():
        raise morphoflux.InputError(f"-o is the study. Give one such as {study}/stats.")
    return analyse(morphoflux.run_stats, out, study, **vars(options or StatsOptions()))
