"""What all commands share: the parser, where results go, and exit statuses."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import App, Parameter

import morphoflux

from .terminal import progress_bars

if TYPE_CHECKING:
    from ..api.result import Result

MENDABLE, FIT_FAILED, INTERRUPTED = 2, 3, 130

app = App(
    name="morphoflux",
    help="Measure how anatomy differs between two 3-D scans.",
    version=morphoflux.__version__,
    default_parameter=Parameter(negative=()),
    result_action="return_value",
)
Flat = Parameter(name="*")
OutputName = Parameter(name=["--output", "-o"])


@dataclass(frozen=True, kw_only=True)
class Output:
    """Where the result goes.

    Parameters
    ----------
    output
        Where to write.
    overwrite
        Replace an earlier result there. Other files in its folder are kept.
    quiet
        Show no progress.
    """

    output: Annotated[Path, OutputName]
    overwrite: bool = False
    quiet: bool = False


@dataclass(frozen=True, kw_only=True)
class FolderOutput(Output):
    """Where a result folder goes.

    Parameters
    ----------
    no_report
        Write no report.html.
    """

    no_report: bool = False


def analyse(
    analysis: Callable[..., "Result"], out: FolderOutput, *inputs: Any, **options: Any
) -> int:
    from ..store import check_target

    check_target(out.output, out.overwrite)
    with progress_bars(out.quiet) as progress:
        result = analysis(*inputs, progress=progress, **options)
        report = not out.no_report
        result.save(
            out.output, overwrite=out.overwrite, report=report, progress=progress
        )
    for reason in result.summary["quality"]["reasons"]:
        print(f"{result.verdict}: {reason}", file=sys.stderr)
    if not out.quiet:
        if voxel := result.summary["settings"].get("voxel"):
            print(f"Read in voxels of about {voxel:.4g} mm; --voxel sets the size.")
        print(f"{result.headline()}\nFit: {result.verdict}. Saved in {out.output}")
    return FIT_FAILED if result.verdict == "failed" else 0
