"""Scanco's reconstructions (ISQ). The values are as stored, not densities."""

from pathlib import Path

import numpy as np

from .files import damaged
from .layout import Layout, volume_shape
from .scan import Scan
from .stated import Stated
from .streams import Stream

_BLOCK = 512
_SHORTS = 3  # the code of the data type


def header(path: Path, stated: Stated) -> Scan:
    with path.open("rb") as file:
        block = file.read(_BLOCK)
    if len(block) < _BLOCK:
        raise EOFError
    numbers = np.frombuffer(block, "<i4")
    if not block.startswith(b"CTDATA-HEADER_V1") or numbers[4] != _SHORTS:
        raise damaged("it has no ISQ header")
    shape, microns = volume_shape(tuple(numbers[11:14])), numbers[14:17]
    stream = Stream(path, shape, np.dtype("<i2"), start=(int(numbers[-1]) + 1) * _BLOCK)
    layout = Layout.stack(shape, microns / shape, "um")
    return Scan("Scanco ISQ", layout, stream.given_dtype, stream, (path,))
