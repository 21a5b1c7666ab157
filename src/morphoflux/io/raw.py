"""Voxels with no header, of a shape and type that the user states."""

import math
import re
from pathlib import Path

import numpy as np

from ..errors import InputError
from .layout import Layout
from .scan import Scan
from .stated import Stated
from .streams import Stream

_FORM = re.compile(
    r"(\d+)[x,](\d+)[x,](\d+)[:,](u?int(?:8|16|32)|float(?:32|64))(?::?(be|le))?"
)


def header(path: Path, stated: Stated) -> Scan:
    found = _FORM.fullmatch((stated.raw or "").lower().replace(" ", ""))
    if not found:
        raise InputError(
            "a raw file says nothing of its voxels. Give its header file if it has "
            "one, or state width, height, slices and type, such as "
            "--raw 512x512x300:uint16 (uint16be if big-endian)."
        )
    shape = tuple(map(int, found.groups()[:3]))
    dtype = np.dtype(found[4]).newbyteorder(">" if found[5] == "be" else "<")
    size, needed = path.stat().st_size, math.prod(shape) * dtype.itemsize
    if size != needed:
        raise InputError(
            f"it has {size:,} bytes, but --raw {stated.raw} makes {needed:,}. "
            "Correct the sizes or the type."
        )
    stream = Stream(path, shape, dtype)
    return Scan("raw", Layout.stack(shape), stream.given_dtype, stream, (path,))
