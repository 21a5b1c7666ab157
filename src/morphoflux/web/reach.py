"""Every file that a command would open, so that none outside the folder is."""

import json
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from .. import io
from ..errors import InputError
from ..options import AsymmetryStudyOptions, ChangeStudyOptions
from ..store import RECORD
from ..study.entries import Cohort
from ..study.plan import cohort_of
from .guard import Folder


def checked(folder: Folder, name: str | Path) -> Path:
    """An input's path, if all that it links to and that its header names is inside."""
    path = folder.path(name)
    if not io.file_in(path).exists():
        raise InputError(f"{name} does not exist in the served folder.")
    if path.is_dir():
        folder.require(_named_in(path))
    else:
        with suppress(InputError):  # whoever reads it will say what is wrong
            folder.require(io.files_of(path))
    return path


def _named_in(path: Path) -> Iterator[Path]:
    """The links in a folder, and the folders of a study's cases."""
    for home, folders, files in os.walk(path):
        yield from filter(Path.is_symlink, (Path(home, at) for at in folders + files))
    with suppress(OSError, ValueError, KeyError, TypeError):
        for case in json.loads((path / RECORD).read_bytes())["cases"]:
            yield from (path / at for at in [*case["carried"], case["folder"] or ""])


def check_table(folder: Folder, analysis: str, values: dict[str, Any]) -> Cohort:
    """Check the scans that a study's table or BIDS folder names."""
    layout = {n: values[n] for n in ("modality", "times", "time_unit") if values.get(n)}
    options = (
        ChangeStudyOptions(**layout)
        if analysis == "change"
        else AsymmetryStudyOptions()
    )
    cohort = cohort_of(analysis, folder.path(values["table"]), options)
    for entry in cohort.entries:
        for path in entry.paths:
            if io.file_in(folder.path(path)).exists():  # the study lists the missing
                checked(folder, path)
    return cohort
