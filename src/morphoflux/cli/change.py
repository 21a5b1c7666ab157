"""The ``change`` command."""

from pathlib import Path
from typing import Annotated

import morphoflux

from ..options import ChangeOptions
from .common import Flat, FolderOutput, analyse, app


@app.command(sort_key=2)
def change(
    baseline: Path,
    followup: Path | None = None,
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
        A later scan of the same individual. It may be left out with --field.
    later
        Any further visits, in order.
    """
    given = vars(options or ChangeOptions())
    return analyse(morphoflux.measure_change, out, baseline, followup, *later, **given)
