"""Parses the commands and calls the API. The science is imported on demand."""

import os
import re
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NoReturn

from cyclopts import App, CycloptsError, Parameter

import morphoflux

from ..errors import InputError
from ..options import ApplyOptions, AsymmetryOptions, ChangeOptions, RegisterOptions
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


@dataclass(frozen=True, kw_only=True)
class DemoOutput(FolderOutput):
    """Where the demo goes.

    Parameters
    ----------
    output
        Where to write; by default, a new temporary folder.
    threads
        How many threads to use.
    """

    output: Annotated[Path | None, OutputName] = None  # type: ignore[assignment]
    threads: int | None = None


def _analyse(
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
        print(f"{result.headline()}\nFit: {result.verdict}. Saved in {out.output}")
    return FIT_FAILED if result.verdict == "failed" else 0


@app.command(sort_key=0)
def demo(*, out: Annotated[DemoOutput, Flat] | None = None) -> int:
    """Run both analyses on generated phantoms, against their known truth."""
    from ..api.demo import run_demo

    out = out or DemoOutput()
    folder = out.output or Path(tempfile.mkdtemp(prefix="morphoflux-demo-"))
    with progress_bars(out.quiet) as progress:
        rows = run_demo(
            folder,
            overwrite=out.overwrite,
            report=not out.no_report,
            threads=out.threads,
            progress=progress,
        )
    for what, planted, found in [("", "planted", "found"), *rows]:
        print(f"{what:30}{planted:>20}{found:>20}")
    print(f"\nThe phantoms and both results are in {folder}")
    for report in sorted(folder.glob("*/report.html")):
        print(f"Open {report.resolve().as_uri()}")
    return 0


@app.command(sort_key=1)
def asymmetry(
    scan: Path | None = None,
    /,
    *,
    left: str | None = None,
    right: str | None = None,
    out: Annotated[FolderOutput, Flat],
    options: Annotated[AsymmetryOptions, Flat] | None = None,
) -> int:
    """Measure left against right: two bones, or the halves of a midline object.

    Parameters
    ----------
    scan
        A grey scan, label map, mask or mesh that holds both sides.
    left
        The left side: a mesh, a mask or a grey scan, or its label's value.
    right
        The right side, likewise.
    """
    given = vars(options or AsymmetryOptions())
    analysis = morphoflux.measure_asymmetry
    return _analyse(analysis, out, scan, left=left, right=right, **given)


@app.command(sort_key=2)
def change(
    baseline: Path,
    followup: Path,
    /,
    *later: Path,
    out: Annotated[FolderOutput, Flat],
    options: Annotated[ChangeOptions, Flat] | None = None,
) -> int:
    """Measure before against after: where the volume changed, and by how much.

    Parameters
    ----------
    baseline
        The earlier scan.
    followup
        A later scan of the same individual.
    later
        Any further visits, in order.
    """
    given = vars(options or ChangeOptions())
    return _analyse(morphoflux.measure_change, out, baseline, followup, *later, **given)


@app.command(sort_key=3)
def register(
    fixed: Path,
    moving: Path,
    /,
    *,
    out: Annotated[FolderOutput, Flat],
    options: Annotated[RegisterOptions, Flat] | None = None,
) -> int:
    """Align one scan to another, from any starting pose.

    Parameters
    ----------
    fixed
        The scan that stays.
    moving
        The scan that is brought onto it.
    """
    given = vars(options or RegisterOptions())
    return _analyse(morphoflux.register, out, fixed, moving, **given)


@app.command(sort_key=4)
def apply(
    result: Path,
    file: Path,
    /,
    *,
    to: str,
    out: Annotated[Output, Flat],
    options: Annotated[ApplyOptions, Flat] | None = None,
) -> int:
    """Carry an image, a label map, a mesh or points through a result's map.

    Parameters
    ----------
    result
        The folder of a result.
    file
        What to carry. It lies in the other space of that result.
    to
        Where to carry it: fixed or moving, left or right, baseline or followup.
    """
    from ..api.carry import carry_file

    with progress_bars(out.quiet) as progress:
        given = options or ApplyOptions()
        carry_file(result, file, to, out.output, out.overwrite, given, progress)
    return 0


def _join_spacing(words: list[str]) -> list[str]:
    """Let ``--spacing`` take one number or three, and never a file name after them."""
    joined: list[str] = []
    for word in words:
        if joined[-2:-1] == ["--spacing"] and re.fullmatch(r"[\d.]+(e-?\d+)?", word):
            joined[-1] += f",{word}"
        else:
            joined.append(word)
    return joined


def main(words: list[str] | None = None) -> NoReturn:
    # Our matrices are tiny, and idle BLAS threads spin on the cores that we need.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    try:
        status = app(
            _join_spacing(sys.argv[1:] if words is None else words), exit_on_error=False
        )
    except CycloptsError:  # it has printed its message
        status = MENDABLE
    except InputError as error:
        print(f"morphoflux: {error}", file=sys.stderr)
        status = MENDABLE
    except KeyboardInterrupt:
        status = INTERRUPTED
    sys.exit(status)
