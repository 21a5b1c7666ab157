"""Move voxels between arrays and streams, x fastest, with no second whole copy."""

import math
from collections.abc import Iterator
from typing import BinaryIO

import numpy as np

from ..errors import InputError
from ..runtime import memory_bytes

_CHUNK_BYTES = 2**21  # fits a cache, yet seldom has to wait for the interpreter lock


def require_room(needed: float) -> None:
    """Refuse, from the header alone, voxels that cannot fit."""
    if needed > (memory := memory_bytes()):
        raise InputError(
            f"its voxels take {needed / 1e9:.1f} GB, and there are {memory / 1e9:.1f} "
            "GB of memory. Read it at a coarser voxel size with --voxel."
        )


def read_voxels(
    stream: BinaryIO, shape: tuple[int, ...], dtype: np.dtype
) -> np.ndarray:
    """Fill a Fortran-ordered array, in native byte order."""
    require_room(math.prod(shape) * dtype.itemsize)
    flat = np.empty(math.prod(shape), dtype)
    unfilled = flat.view(np.uint8).data
    while unfilled:
        count = stream.readinto(unfilled[:_CHUNK_BYTES])  # type: ignore[attr-defined]
        if not count:
            raise EOFError
        unfilled = unfilled[count:]
    return in_native_order(flat).reshape(shape, order="F")


def pass_over(stream: BinaryIO, count: int) -> None:
    while count:
        if not (block := stream.read(min(count, _CHUNK_BYTES))):
            raise EOFError
        count -= len(block)


def read_to_end(stream: BinaryIO) -> None:
    """Pass over the rest: a checksum is tested only at a stream's end."""
    while stream.read(_CHUNK_BYTES):
        pass


def in_native_order(owned: np.ndarray) -> np.ndarray:
    if owned.dtype.isnative:
        return owned
    return owned.byteswap(inplace=True).view(owned.dtype.newbyteorder())


def storable(dtype: np.dtype) -> np.dtype:
    """The nearest little-endian type that image formats have."""
    if dtype.kind == "b":
        return np.dtype(np.uint8)
    if dtype.kind == "f":
        return np.dtype("<f4" if dtype.itemsize <= 4 else "<f8")
    return dtype.newbyteorder("<")


def chunks(volume: np.ndarray, dtype: np.dtype) -> Iterator[np.ndarray]:
    """Yield a volume's voxels in file order; as views, if they already lie so."""
    planes = max(1, _CHUNK_BYTES // (math.prod(volume.shape[:2]) * dtype.itemsize))
    for first in range(0, volume.shape[2], planes):
        yield np.ascontiguousarray(volume[:, :, first : first + planes].T, dtype)


def write_voxels(stream: BinaryIO, volume: np.ndarray, dtype: np.dtype) -> None:
    for chunk in chunks(volume, dtype):
        stream.write(chunk.data)
