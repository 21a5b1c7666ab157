"""MetaImage (MHA, MHD).

Read here because ITK's reader reports damage on the process's standard error.
"""

import io
import math
from contextlib import ExitStack
from pathlib import Path
from typing import Any, BinaryIO, cast

import numpy as np
from isal import igzip_lib, isal_zlib

from ..errors import InputError
from ..geometry import RAS_TO_LPS, Image
from .files import damaged
from .layout import NO_ORIENTATION, Layout, volume_shape
from .stated import Stated
from .voxels import chunks, read_voxels, storable

_TYPES = {
    "MET_CHAR": "i1",
    "MET_UCHAR": "u1",
    "MET_SHORT": "i2",
    "MET_USHORT": "u2",
    "MET_INT": "i4",
    "MET_UINT": "u4",
    "MET_LONG": "i4",
    "MET_ULONG": "u4",
    "MET_LONG_LONG": "i8",
    "MET_ULONG_LONG": "u8",
    "MET_FLOAT": "f4",
    "MET_DOUBLE": "f8",
}
_SPARE_BYTES = 2**16
_SYNONYMS = {
    "Position": "Offset",
    "Origin": "Offset",
    "Rotation": "TransformMatrix",
    "Orientation": "TransformMatrix",
    "ElementByteOrderMSB": "BinaryDataByteOrderMSB",
}


def read(path: Path, stated: Stated) -> Image:
    with ExitStack() as files:
        stream: BinaryIO = files.enter_context(path.open("rb"))
        header = _read_header(stream)
        grid = _layout_of(header).grid(stated)
        order = ">" if _is_set(header, "BinaryDataByteOrderMSB") else "<"
        dtype = np.dtype(order + _TYPES[header["ElementType"]])
        source = header["ElementDataFile"]
        as_text = "BinaryData" in header and not _is_set(header, "BinaryData")
        if as_text or source.startswith("LIST") or "%" in source:
            raise InputError(
                "the voxels are stored as text, or in a file a slice. "
                "Save the scan as one binary .mha file."
            )
        if source.upper() != "LOCAL":
            stream = files.enter_context((path.parent / source).open("rb"))
        skip = int(header.get("HeaderSize", 0))
        if skip > 0:
            stream.seek(skip)
        if _is_set(header, "CompressedData"):
            stream = cast(BinaryIO, _Inflated(stream))
        elif skip == -1:  # the voxels are the file's last bytes
            stream.seek(-math.prod(grid.shape) * dtype.itemsize, io.SEEK_END)
        values = read_voxels(stream, grid.shape, dtype)
        if stream.read(_SPARE_BYTES).strip():  # a wrong size would shear the image
            raise damaged("it holds more than its header says")
        return Image(values, grid)


def write(stream: BinaryIO, image: Image) -> None:
    dtype = storable(image.data.dtype)
    packer = isal_zlib.compressobj(1)
    packed = [packer.compress(chunk.data) for chunk in chunks(image.data, dtype)]
    packed.append(packer.flush())
    lps, spacing = (RAS_TO_LPS @ image.grid.affine)[:3], image.grid.spacing
    header = {
        "ObjectType": "Image",
        "NDims": 3,
        "BinaryData": True,
        "BinaryDataByteOrderMSB": False,
        "CompressedData": True,
        "CompressedDataSize": sum(map(len, packed)),
        "TransformMatrix": (lps[:, :3] / spacing).T,
        "Offset": lps[:, 3],
        "ElementSpacing": spacing,
        "DimSize": image.grid.shape,
        "ElementType": next(name for name in _TYPES if _TYPES[name] == dtype.str[1:]),
        "ElementDataFile": "LOCAL",
    }
    for key, value in header.items():
        words = " ".join(map(str, np.ravel(np.array(value))))
        stream.write(f"{key} = {words}\n".encode())
    stream.writelines(packed)


def _read_header(stream: BinaryIO) -> dict[str, str]:
    header = {}
    for line in stream:
        text = line.decode("utf-8-sig", "replace")
        key, _, value = map(str.strip, text.partition("="))
        header[_SYNONYMS.get(key, key)] = value
        if key == "ElementDataFile":
            return header
    raise damaged("it has no complete MetaImage header")


def _is_set(header: dict[str, str], key: str) -> bool:
    return header.get(key, "").lower().startswith(("t", "1"))


def _layout_of(header: dict[str, str]) -> Layout:
    def numbers(key: str, default: np.ndarray) -> np.ndarray:
        if key not in header:
            return default
        return np.array(header[key].split(), float).reshape(default.shape)

    sizes = tuple(map(int, header["DimSize"].split()))
    channels, rank = int(header.get("ElementNumberOfChannels", 1)), len(sizes)
    if rank < 3:
        volume_shape(sizes)
    to_ras = RAS_TO_LPS[:3, :3]
    spacing = numbers("ElementSpacing", numbers("ElementSize", np.zeros(rank)))[:3]
    directions = numbers("TransformMatrix", np.eye(rank))[:3, :3].T
    return Layout(
        sizes if channels == 1 else (*sizes, channels),
        to_ras @ directions * np.where(spacing < 0, -1, 1),
        np.abs(spacing),
        to_ras @ numbers("Offset", np.zeros(rank))[:3],
        header.get("DistanceUnits", "").strip("?") or "mm",
        None if "TransformMatrix" in header else NO_ORIENTATION,
    )


class _Inflated(io.RawIOBase):
    """A zlib stream, unpacked as it is read."""

    def __init__(self, packed: BinaryIO) -> None:
        self._packed = packed
        self._unpacker = igzip_lib.IgzipDecompressor(igzip_lib.DECOMP_ZLIB)

    def readinto(self, buffer: Any) -> int:
        while not self._unpacker.eof:
            hungry = self._unpacker.needs_input
            more = self._packed.read(2**16) if hungry else b""
            if block := self._unpacker.decompress(more, len(buffer)):
                buffer[: len(block)] = block
                return len(block)
            if hungry and not more:
                raise EOFError
        return 0
