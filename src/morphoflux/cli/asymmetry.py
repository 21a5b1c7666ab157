"""The ``asymmetry`` command."""

from pathlib import Path
from typing import Annotated

import morphoflux

from ..options import AsymmetryOptions
from .common import Flat, FolderOutput, analyse, app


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
    return analyse(analysis, out, scan, left=left, right=right, **given)
