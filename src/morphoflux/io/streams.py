"""Voxels that lie in one run of bytes, plain or packed."""

import bz2
import io
import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO, Literal

import numpy as np
from isal import igzip, igzip_lib

from .files import damaged, is_gzipped
from .scan import Planes
from .voxels import pass_over, read_to_end, read_voxels

Packing = Literal["raw", "gzip", "zlib", "bzip2"]

_BEST_RATIO = {"raw": 1, "gzip": 1032, "zlib": 1032, "bzip2": 10**8}
_SPARE_BYTES = 2**16


@dataclass(frozen=True)
class Stream:
    """Where voxels lie. Making one refuses a file that is too small to hold them."""

    path: Path
    shape: tuple[int, ...]
    dtype: np.dtype
    packing: Packing = "raw"
    start: int = 0  # bytes of the file before the stream
    skip: int = 0  # unpacked bytes before the voxels
    ends: bool = False  # with the voxels; more would mean a wrong size, which shears
    scale: tuple[float, float] = (1, 0)  # a slope and an intercept

    def __post_init__(self) -> None:
        if min(self.start, self.skip) < 0:
            raise EOFError
        room = (self.path.stat().st_size - self.start) * _BEST_RATIO[self.packing]
        if room < self.skip + math.prod(self.shape) * self.dtype.itemsize:
            sizes = " x ".join(map(str, self.shape))
            raise EOFError(f"it cannot hold the {sizes} voxels that its header claims")

    @property
    def given_dtype(self) -> np.dtype:
        is_scaled = self.scale != (1, 0) and self.dtype.kind in "iuf"
        return np.dtype(np.float32) if is_scaled else self.dtype.newbyteorder("=")

    @contextmanager
    def __call__(self) -> Iterator[Planes]:
        plane_bytes, at = math.prod(self.shape[:2]) * self.dtype.itemsize, 0

        def planes(first: int, end: int) -> np.ndarray:
            nonlocal at
            forward((first - at) * plane_bytes)
            at = end
            values = read_voxels(stream, (*self.shape[:2], end - first), self.dtype)
            return scaled(values, *self.scale)

        def forward(count: int) -> None:
            if self.packing == "raw":
                stream.seek(count, io.SEEK_CUR)
            else:
                pass_over(stream, count)

        with self.path.open("rb") as file:
            file.seek(self.start)
            stream = self._unpacked(file)
            forward(self.skip)
            yield planes
            forward((self.shape[2] - at) * plane_bytes)
            if self.ends and stream.read(_SPARE_BYTES).strip():
                raise damaged("it holds more than its header says")
            if self.packing != "raw":
                read_to_end(stream)

    def _unpacked(self, file: BinaryIO) -> Any:
        if self.packing == "gzip":
            return igzip.IGzipFile(fileobj=file)
        if self.packing == "bzip2":
            return bz2.BZ2File(file)
        return _Inflated(file) if self.packing == "zlib" else file


def packing_by_name(path: Path) -> Packing:
    return "gzip" if is_gzipped(path) else "raw"


def scaled(owned: np.ndarray, slope: float, intercept: float) -> np.ndarray:
    if (slope, intercept) == (1, 0):
        return owned
    values = owned.astype(np.float32, copy=False)
    values *= slope
    values += intercept
    return values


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
