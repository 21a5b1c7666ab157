"""Move voxels between arrays and streams, x fastest, with no second whole copy."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

import numpy as np

from ..errors import InputError

_CHUNK_BYTES = 2**21  # fits a cache, yet seldom has to wait for the interpreter lock
_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


def require_readable(shape: tuple[int, ...], dtype: np.dtype) -> None:
    """Refuse, from the header alone, voxels that are no numbers or cannot fit."""
    if dtype.kind not in "buif":
        raise InputError(
            "the voxels are colours or complex numbers. Save one grey value a voxel."
        )
    needed, memory = math.prod(shape) * dtype.itemsize, _memory_bytes()
    if needed > memory:
        raise InputError(
            f"the header claims {needed / 1e9:.1f} GB of voxels, and there are "
            f"{memory / 1e9:.1f} GB of memory. Crop or downsample the scan."
        )


def read_voxels(
    stream: BinaryIO, shape: tuple[int, ...], dtype: np.dtype
) -> np.ndarray:
    """Fill a Fortran-ordered array, in native byte order."""
    require_readable(shape, dtype)
    flat = np.empty(math.prod(shape), dtype)
    unfilled = flat.view(np.uint8).data
    while unfilled:
        count = stream.readinto(unfilled[:_CHUNK_BYTES])  # type: ignore[attr-defined]
        if not count:
            raise EOFError
        unfilled = unfilled[count:]
    return in_native_order(flat).reshape(shape, order="F")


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


def _memory_bytes() -> float:
    limits = [math.inf]
    with suppress(AttributeError, ValueError):  # Windows has no sysconf
        limits.append(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"))
    with suppress(OSError, ValueError):  # no container, or one with no limit
        limits.append(int(_CONTAINER_LIMIT.read_bytes()))
    return min(limits)
