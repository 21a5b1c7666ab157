"""MetaImage (MHA, MHD).

Read here because ITK's reader reports damage on the process's standard error.
"""

import math
from pathlib import Path
from typing import BinaryIO

import numpy as np
from isal import isal_zlib

from ..errors import InputError
from ..geometry import RAS_TO_LPS, Image
from .files import damaged
from .layout import NO_ORIENTATION, Layout, volume_shape
from .scan import Scan
from .stated import Stated
from .streams import Stream
from .voxels import chunks, storable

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
_SYNONYMS = {
    "Position": "Offset",
    "Origin": "Offset",
    "Rotation": "TransformMatrix",
    "Orientation": "TransformMatrix",
    "ElementByteOrderMSB": "BinaryDataByteOrderMSB",
}


def header(path: Path, stated: Stated) -> Scan:
    with path.open("rb") as file:
        fields, start = _read_header(file), file.tell()
    layout = _layout_of(fields)
    shape = volume_shape(layout.shape)
    order = ">" if _is_set(fields, "BinaryDataByteOrderMSB") else "<"
    dtype = np.dtype(order + _TYPES[fields["ElementType"]])
    source = fields["ElementDataFile"]
    as_text = "BinaryData" in fields and not _is_set(fields, "BinaryData")
    if as_text or source.startswith("LIST") or "%" in source:
        raise InputError(
            "the voxels are stored as text, or in a file a slice. "
            "Save the scan as one binary .mha file."
        )
    body, start = (
        (path, start) if source.upper() == "LOCAL" else (path.parent / source, 0)
    )
    is_packed, skip = (
        _is_set(fields, "CompressedData"),
        int(fields.get("HeaderSize", 0)),
    )
    if skip > 0:
        start = skip
    elif skip == -1 and not is_packed:  # the voxels are the file's last bytes
        start = body.stat().st_size - math.prod(shape) * dtype.itemsize
    stream = Stream(
        body, shape, dtype, "zlib" if is_packed else "raw", start, ends=True
    )
    files = tuple(dict.fromkeys((path, body)))
    return Scan("MetaImage", layout, stream.given_dtype, stream, files)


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
