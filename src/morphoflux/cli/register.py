"""The ``register`` and ``apply`` commands."""

from pathlib import Path
from typing import Annotated

import morphoflux

from ..options import ApplyOptions, RegisterOptions
from .common import Flat, FolderOutput, Output, analyse, app
from .terminal import progress_bars


@app.command(sort_key=6)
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
    return analyse(morphoflux.register, out, fixed, moving, **given)


@app.command(sort_key=7)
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
