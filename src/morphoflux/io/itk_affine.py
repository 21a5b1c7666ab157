"""Affine transforms as ANTs saves them: two MATLAB 4 variables."""

import struct

import numpy as np

from ..geometry import RAS_TO_LPS
from .files import FilePath, writing


def write_itk_affine(path: FilePath, matrix: np.ndarray) -> None:
    """Write a 4x4 that takes fixed to moving points in RAS+ mm as ANTs' ``.mat``."""
    lps = RAS_TO_LPS @ matrix @ RAS_TO_LPS
    parameters = np.append(lps[:3, :3], lps[:3, 3])
    with writing(path) as stream:
        stream.write(_column(b"AffineTransform_double_3_3", parameters))
        stream.write(_column(b"fixed", np.zeros(3)))  # the centre of rotation


def _column(name: bytes, values: np.ndarray) -> bytes:
    # Importing scipy.io for this would take longer than a linear fit.
    # Type (0: little-endian doubles), rows, columns, is complex, length of the name.
    header = struct.pack("<5i", 0, len(values), 1, 0, len(name) + 1)
    return header + name + b"\0" + values.astype("<f8").tobytes()
