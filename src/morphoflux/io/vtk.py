"""VTK's legacy format for polygons, as text or binary.

This and `vtp` are read here because VTK weighs 600 MB, and gives an empty mesh for
a damaged file.
"""

import io
import re
from pathlib import Path
from typing import BinaryIO

import numpy as np

from ..errors import InputError
from ..geometry import Frame, Surface
from .files import damaged
from .frames import in_frame
from .meshes import comment_for, fans, space_in, strips, surface_from
from .stated import Stated

_TYPES = {"float": ">f4", "double": ">f8", "int": ">i4", "vtkidtype": ">i4"}
_TYPES |= {"long": ">i8", "vtktypeint32": ">i4", "vtktypeint64": ">i8"}
_TYPES |= {"short": ">i2", "char": "i1", "signed_char": "i1", "vtktypeuint64": ">u8"}
_TYPES |= {
    f"unsigned_{name}": _TYPES[name] for name in ("char", "short", "int", "long")
}
_CELLS = ("vertices", "lines", "polygons", "triangle_strips")
_WORDS = re.compile(rb"\n[ \t]*(?!nan|inf)[a-z_]", re.IGNORECASE)


def read(path: Path, stated: Stated) -> Surface:
    body = _Body(path.read_bytes())
    if body.line() != ["dataset", "polydata"]:
        raise InputError(
            "it holds no polygons, but another kind of VTK data. Save a surface as "
            "polydata or .ply, and an image as .nrrd."
        )
    vertices, faces = np.zeros((0, 3)), [np.zeros((0, 3), np.int64)]
    while (words := body.line()) and words[0] not in ("point_data", "cell_data"):
        match words:
            case ["points", count, kind]:
                vertices = body.numbers(3 * int(count), kind).reshape(-1, 3)
            case [kind, count, size] if kind in _CELLS:
                corners, ends = body.cells(int(count), int(size))
                if kind in _CELLS[2:]:
                    faces.append(
                        (fans if kind == "polygons" else strips)(corners, ends)
                    )
            case ["field", _, count]:
                body.pass_over_arrays(int(count))
            case _:
                raise damaged(f"it has the line {' '.join(words)[:40]!r}")
    frame = Frame(space_in(body.title), stated.scale)
    return surface_from(vertices, np.concatenate(faces), frame)


def write(stream: BinaryIO, surface: Surface) -> None:
    points, count = in_frame(surface.vertices, surface.frame), len(surface.faces)
    stream.write(
        f"# vtk DataFile Version 4.2\n{comment_for(surface.frame)}\nBINARY\n"
        f"DATASET POLYDATA\nPOINTS {len(points)} float\n".encode()
    )
    stream.write(points.astype(">f4").tobytes())
    stream.write(f"\nPOLYGONS {count} {4 * count}\n".encode())
    stream.write(np.insert(surface.faces, 0, 3, axis=1).astype(">i4").tobytes())


class _Body:
    def __init__(self, content: bytes) -> None:
        self._content, self._stream = content, io.BytesIO(content)
        first, title, encoding = (self._stream.readline().strip() for _ in range(3))
        version = re.search(rb"# vtk datafile version (\d+)", first.lower())
        if not version or encoding.lower() not in (b"ascii", b"binary"):
            raise damaged("it has no VTK header")
        self.title = title.decode("ascii", "replace")
        self._as_text, self._has_offsets = (
            encoding.lower() == b"ascii",
            int(version[1]) > 4,
        )

    def line(self) -> list[str]:
        """The words of the next line that matters."""
        for line in self._stream:
            words = line.decode("ascii", "replace").lower().split()
            if words == ["metadata"]:
                while self._stream.readline().strip():
                    pass
            elif words:
                return words
        return []

    def numbers(self, count: int, kind: str) -> np.ndarray:
        dtype, start = np.dtype(_TYPES[kind]), self._stream.tell()
        if self._as_text:
            found = _WORDS.search(self._content, start - 1)
            end = found.start() + 1 if found else len(self._content)
            values = np.array(self._content[start:end].split(), float)
        else:
            end = start + max(count, 0) * dtype.itemsize
            values = np.frombuffer(self._content[start:end], np.uint8)
            values = values[: len(values) - len(values) % dtype.itemsize].view(dtype)
        if len(values) < count:
            raise EOFError
        if len(values) > count:
            raise damaged("it holds more than its header says")
        self._stream.seek(end)
        return values.astype(float if dtype.kind == "f" else np.int64)

    def cells(self, count: int, size: int) -> tuple[np.ndarray, np.ndarray]:
        """The corners of all cells in a row, and where each cell's corners end."""
        if self._has_offsets:
            ends = self.numbers(count, self.line()[1])[1:]
            return self.numbers(size, self.line()[1]), ends
        run = self.numbers(size, "int")  # each cell's corners follow their number
        starts, at, numbers = [], 0, run.tolist()
        while 0 <= at < size and numbers[at] >= 0:
            starts.append(at)
            at += numbers[at] + 1
        if (len(starts), at) != (count, size):
            raise damaged("its cells do not add up")
        return np.delete(run, starts), np.cumsum(run[starts])

    def pass_over_arrays(self, count: int) -> None:
        for _ in range(count):
            _, components, rows, kind = self.line()
            if kind != "string":
                self.numbers(int(components) * int(rows), kind)
                continue
            for _ in range(min(int(components) * int(rows), len(self._content))):
                if self._as_text:
                    self._stream.readline()
                else:  # the first two bits say how many bytes hold the length
                    first = self._stream.read(1)[0]
                    rest = self._stream.read((7, 3, 1, 0)[first >> 6])
                    self._stream.read(int.from_bytes(bytes([first & 63]) + rest))
