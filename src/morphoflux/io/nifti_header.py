"""The fields of a NIfTI header, under the standard's names.

Importing nibabel for them would take longer than reading a scan does.
"""

from typing import Any, BinaryIO

import numpy as np

from ..geometry import Grid, affine_from
from .files import damaged

Header = Any
"""Our record, or nibabel's header: both give a field by its name."""

_POSE = ("quatern_b", "quatern_c", "quatern_d", "qoffset_x", "qoffset_y", "qoffset_z")
_ROWS = ("srow_x", "srow_y", "srow_z")
_SCALING = ("scl_slope", "scl_inter")
_TYPES = {2: "u1", 4: "i2", 8: "i4", 16: "f4", 64: "f8", 256: "i1", 512: "u2"}
_TYPES |= {
    768: "u4",
    1024: "i8",
    1280: "u8",
    32: "c8",
    1792: "c16",
    128: "V3",
    2304: "V4",
}
_MM, _SCANNER = 2, 1


def _record(size: int, runs: dict[int, list[tuple[str, str]]]) -> np.dtype:
    """A header's type, from runs of fields and the byte at which each run starts."""
    fields = {}
    for at, run in runs.items():
        for name, kind in run:
            fields[name] = kind, at
            at += np.dtype(kind).itemsize
    kinds, offsets = zip(*fields.values(), strict=True)
    layout = {
        "names": list(fields),
        "formats": kinds,
        "offsets": offsets,
        "itemsize": size,
    }
    return np.dtype(layout).newbyteorder("<")  # type: ignore[call-overload]


def _placement(code: str, real: str) -> list[tuple[str, str]]:
    return [
        *((name, code) for name in ("qform_code", "sform_code")),
        *((name, real) for name in _POSE),
        *((name, f"4{real}") for name in _ROWS),
    ]


_VERSION_1 = _record(
    348,
    {
        0: [("sizeof_hdr", "i4")],
        40: [("dim", "8i2")],
        68: [("intent_code", "i2"), ("datatype", "i2"), ("bitpix", "i2")],
        76: [("pixdim", "8f4"), *((name, "f4") for name in ("vox_offset", *_SCALING))],
        123: [("xyzt_units", "u1")],
        148: [("descrip", "S80")],
        252: [*_placement("i2", "f4"), ("intent_name", "S16"), ("magic", "S4")],
    },
)
_VERSION_2 = _record(
    540,
    {
        0: [("sizeof_hdr", "i4"), ("magic", "S4"), ("eol_check", "S4")],
        12: [("datatype", "i2"), ("bitpix", "i2"), ("dim", "8i8")],
        104: [
            ("pixdim", "8f8"),
            ("vox_offset", "i8"),
            *((at, "f8") for at in _SCALING),
        ],
        240: [("descrip", "S80")],
        344: _placement("i4", "f8"),
        500: [("xyzt_units", "i4"), ("intent_code", "i4"), ("intent_name", "S16")],
    },
)


def read_header(stream: BinaryIO, is_pair: bool = False) -> Header:
    """The header of a pair may be Analyze's: version 1's size, with no magic."""
    block = stream.read(_VERSION_2.itemsize)
    if len(block) < _VERSION_1.itemsize:
        raise EOFError
    for record in (_VERSION_1, _VERSION_2):
        for order in ("little", "big"):
            if int.from_bytes(block[:4], order) == record.itemsize:
                if len(block) < record.itemsize:
                    raise EOFError
                header = np.frombuffer(block, record.newbyteorder(order), 1)[0]
                if is_pair or header["magic"].startswith(b"n+"):
                    return header
    raise damaged("it has no NIfTI header")


def voxel_type(header: Header) -> np.dtype:
    order = header.dtype["datatype"].byteorder
    return np.dtype(_TYPES[int(header["datatype"])]).newbyteorder(order)


def first_byte(header: Header, is_pair: bool = False) -> int:
    return max(int(header["vox_offset"]), 0 if is_pair else header.itemsize + 4)


def sform(header: Header) -> np.ndarray:
    return np.array([*(header[name] for name in _ROWS), [0, 0, 0, 1]], float)


def qform_pose(header: Header) -> np.ndarray:
    """The qform without its voxel size; NaN if its quaternion is no rotation."""
    b, c, d, *origin = (float(header[name]) for name in _POSE)
    rest = 1 - b * b - c * c - d * d
    a = np.nan if not rest > -1e-6 else np.sqrt(rest) if rest > 1e-7 else 0
    cross = np.array([[0, -d, c], [d, 0, -b], [-c, b, 0]])
    turn = np.eye(3) + 2 * (a * cross + cross @ cross) / (a * a + 1 - rest)
    return affine_from(turn * [1, 1, -1 if header["pixdim"][0] < 0 else 1], origin)


def header_bytes(
    grid: Grid,
    shape: tuple[int, ...],
    dtype: np.dtype,
    intent: int = 0,
    note: bytes = b"",
) -> bytes:
    """A header in mm with both forms, and the four bytes that say that it ends."""
    record = _VERSION_1 if max(shape) < 2**15 else _VERSION_2
    header = np.zeros((), record)
    hand = np.sign(np.linalg.det(grid.affine))
    turn = grid.affine[:3, :3] / grid.spacing * [1, 1, hand]
    fields = {
        "sizeof_hdr": record.itemsize,
        "vox_offset": record.itemsize + 4,
        "dim": (len(shape), *shape, *[1] * (7 - len(shape))),
        "pixdim": (hand, *grid.spacing, 1, 1, 1, 1),
        "datatype": next(code for code in _TYPES if _TYPES[code] == dtype.str[1:]),
        "bitpix": 8 * dtype.itemsize,
        "intent_code": intent,
        "descrip": note,
        "xyzt_units": _MM,
        "scl_slope": 1,
        "qform_code": _SCANNER,
        "sform_code": _SCANNER,
        **dict(zip(_POSE, (*_quaternion(turn), *grid.affine[:3, 3]), strict=True)),
        **dict(zip(_ROWS, grid.affine, strict=False)),
        "magic": b"n+1",
    }
    if record is _VERSION_2:
        fields |= {"magic": b"n+2", "eol_check": b"\r\n\x1a\n"}
    for name, value in fields.items():
        header[name] = value
    return header.tobytes() + bytes(4)


def _quaternion(turn: np.ndarray) -> np.ndarray:
    """The vector part for the nearest rotation, by Horn's eigenvector."""
    twist, trace = (turn - turn.T)[[2, 0, 1], [1, 2, 0]], np.trace(turn)
    matrix = np.block(
        [[trace, twist], [twist[:, None], turn + turn.T - trace * np.eye(3)]]
    )
    best = np.linalg.eigh(matrix)[1][:, -1]
    return best[1:] * (-1 if best[0] < 0 else 1) + 0.0
