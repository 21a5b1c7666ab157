"""The ``info`` command."""

from pathlib import Path
from typing import Annotated

import morphoflux

from ..options import Options
from .common import Flat, app


@app.command(sort_key=8)
def info(file: Path, /, *, options: Annotated[Options, Flat] | None = None) -> int:
    """Show what we read in a file: size, spacing, units, orientation and doubts.

    Parameters
    ----------
    file
        A scan, a folder of slices, a mesh or points.
    """
    print(morphoflux.info(file, **vars(options or Options())))
    return 0
