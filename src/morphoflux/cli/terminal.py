"""What the command shows while it works, and when it ends."""

import json
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ..runtime import Progress


@contextmanager
def progress_bars(quiet: bool) -> Iterator["Progress | None"]:
    """A bar for each stage on standard error; in a log, a line for each."""
    if quiet:
        yield None
    elif os.environ.get("MORPHOFLUX_PROGRESS") == "json":  # for programs, as the app
        yield lambda stage, done: print(
            json.dumps({"stage": stage, "done": done}) + "\n", end="", file=sys.stderr
        )
    elif sys.stderr.isatty():
        with _live_bars() as show:
            yield show
    else:
        stages: list[str] = []

        def log(stage: str, done: float) -> None:
            if stage not in stages[-1:]:
                stages.append(stage)
                print(f"{stage} ...", file=sys.stderr, flush=True)

        yield log


@contextmanager
def _live_bars() -> Iterator["Progress"]:
    from rich import progress
    from rich.console import Console

    columns = (
        progress.TextColumn("{task.description}"),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeElapsedColumn(),
    )
    tasks: dict[str, progress.TaskID] = {}
    with progress.Progress(*columns, console=Console(stderr=True)) as bars:

        def show(stage: str, done: float) -> None:
            if stage not in tasks:
                tasks[stage] = bars.add_task(stage, total=1)
            bars.update(tasks[stage], completed=done)

        yield show
