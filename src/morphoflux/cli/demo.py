"""The ``demo`` command."""

import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from .common import Flat, FolderOutput, OutputName, app
from .terminal import progress_bars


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
