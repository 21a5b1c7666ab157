"""FreeSurfer's MGH and MGZ."""

from pathlib import Path
from typing import BinaryIO

import nibabel
import numpy as np

from ..errors import InputError
from ..geometry import Image
from .files import damaged, opened
from .layout import Layout, volume_shape
from .scan import Scan
from .stated import Stated
from .streams import Stream, packing_by_name
from .voxels import write_voxels

_HEADER_BYTES = 284
_VERSION = b"\0\0\0\1"
_HAS_GEOMETRY = slice(28, 30)


def header(path: Path, stated: Stated) -> Scan:
    with opened(path) as file:
        block = file.read(_HEADER_BYTES)
    if len(block) < _HEADER_BYTES:
        raise EOFError
    if not block.startswith(_VERSION):
        raise damaged("it has no MGH header")
    fields = nibabel.MGHImage.header_class(block, check=False)
    shape = volume_shape(tuple(fields["dims"]))
    # Read from the bytes, since nibabel fills in a geometry and sets the flag.
    if any(block[_HAS_GEOMETRY]):
        layout = Layout.from_affine(shape, fields.get_affine().astype(float))
    else:
        layout = Layout.unoriented(shape)
    dtype = fields.get_data_dtype()
    stream = Stream(path, shape, dtype, packing_by_name(path), skip=_HEADER_BYTES)
    return Scan("FreeSurfer MGH", layout, stream.given_dtype, stream, (path,))


def write(stream: BinaryIO, image: Image) -> None:
    dtype = _storable(image.data)
    no_voxels = np.broadcast_to(np.zeros((), dtype), image.grid.shape)
    header = nibabel.MGHImage(no_voxels, image.grid.affine).header
    stream.write(header.binaryblock.ljust(_HEADER_BYTES, b"\0"))
    write_voxels(stream, image.data, dtype)


def _storable(values: np.ndarray) -> np.dtype:
    if values.dtype.kind == "f":
        return np.dtype(">f4")
    for code in (">u1", ">i2", ">i4"):
        if np.can_cast(values.dtype, code):
            return np.dtype(code)
    if values.min() < -(2**31) or values.max() >= 2**31:
        raise InputError("MGZ cannot hold integers this large. Write .nii.gz instead.")
    return np.dtype(">i4")
