"""PLY, as text or binary, with values and colours on the vertices."""

import struct
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from ..geometry import Frame, Surface
from .files import damaged
from .frames import in_frame
from .meshes import comment_for, space_in, surface_from
from .stated import Stated

_TYPES = {
    "char": "i1",
    "uchar": "u1",
    "short": "i2",
    "ushort": "u2",
    "int": "i4",
    "uint": "u4",
    "float": "f4",
    "double": "f8",
}
_TYPES |= {np.dtype(code).name: code for code in _TYPES.values()}  # int32 and the like
_BYTE_ORDERS = {"ascii": "=", "binary_little_endian": "<", "binary_big_endian": ">"}
_COLOURS = ("red", "green", "blue")
_NOT_VALUES = ("x", "y", "z", "nx", "ny", "nz", *_COLOURS, "alpha")


@dataclass(frozen=True)
class _Property:
    name: str
    dtype: np.dtype
    length_dtype: np.dtype | None  # lists only


@dataclass(frozen=True)
class _Element:
    name: str
    count: int
    properties: list[_Property] = field(default_factory=list)


def read(path: Path, stated: Stated) -> Surface:
    with path.open("rb") as stream:
        lines = _header_lines(stream)
        encoding, elements = _declarations(lines)
        body = _Body(stream.read(), as_text=encoding == "ascii")
    tables = {element.name: body.table(element) for element in elements}
    body.require_end()
    vertex, face = tables["vertex"], tables.get("face", {})
    declared = next(each for each in elements if each.name == "vertex").properties
    values = {
        each.name: np.array(vertex[each.name], each.dtype.newbyteorder("="))
        for each in declared
        if each.dtype.kind == "f"
        and each.length_dtype is None
        and each.name not in _NOT_VALUES
    }
    return surface_from(
        np.column_stack([vertex[axis] for axis in "xyz"]),
        face.get("vertex_indices", face.get("vertex_index", [])),
        Frame(space_in("\n".join(lines)), stated.scale),
        values,
        _colours(vertex, declared),
    )


def write(stream: BinaryIO, surface: Surface) -> None:
    for name in surface.values:
        if name.split() != [name] or name in _NOT_VALUES:
            raise ValueError(f"{name!r} cannot name a vertex value in a PLY file")
    floats = dict(zip("xyz", in_frame(surface.vertices, surface.frame).T, strict=True))
    columns = [("float", *column) for column in (floats | surface.values).items()]
    if surface.colours is not None:
        channels = zip(_COLOURS, surface.colours.T, strict=True)
        columns += [("uchar", *channel) for channel in channels]
    vertices = np.rec.fromarrays(
        [column for _, _, column in columns],
        dtype=[(name, "<" + _TYPES[kind]) for kind, name, _ in columns],
    )
    faces = np.empty(len(surface.faces), [("length", "u1"), ("corners", "<i4", 3)])
    faces["length"], faces["corners"] = 3, surface.faces
    lines = [
        "ply",
        "format binary_little_endian 1.0",
        f"comment {comment_for(surface.frame)}",
        f"element vertex {len(vertices)}",
        *(f"property {kind} {name}" for kind, name, _ in columns),
        f"element face {len(faces)}",
        "property list uchar int vertex_indices",
        "end_header\n",
    ]
    stream.writelines(["\n".join(lines).encode(), vertices.tobytes(), faces.tobytes()])


def _header_lines(stream: BinaryIO) -> list[str]:
    lines: list[str] = []
    for line in stream:
        lines.append(line.decode("utf-8-sig", "replace").strip())
        if lines[0].lower() != "ply":
            raise damaged("it has no PLY header")
        if lines[-1] == "end_header":
            return lines
    raise EOFError


def _declarations(lines: list[str]) -> tuple[str, list[_Element]]:
    def dtype(name: str) -> np.dtype:
        return np.dtype(_BYTE_ORDERS[encoding] + _TYPES[name])

    encoding, elements = "", []
    for line in lines:
        match line.split():
            case ["format", name, _]:
                encoding = name
            case ["element", name, count] if count.isdecimal():
                elements.append(_Element(name, int(count)))
            case ["property", "list", length, kind, name]:
                listed = _Property(name, dtype(kind), dtype(length))
                elements[-1].properties.append(listed)
            case ["property", kind, name]:
                elements[-1].properties.append(_Property(name, dtype(kind), None))
            case ["format" | "element" | "property", *_]:
                raise damaged(f"its header has the line {line!r}")
    return encoding, [each for each in elements if each.properties]


def _colours(vertex: dict[str, Any], declared: list[_Property]) -> np.ndarray | None:
    types = {each.name: each.dtype for each in declared}
    if not all(name in types for name in _COLOURS):
        return None
    colours = np.column_stack([vertex[name] for name in _COLOURS]).astype(float)
    full = 1 if types["red"].kind == "f" else 65535 if types["red"].char == "H" else 255
    return np.rint(np.nan_to_num(colours / full).clip(0, 1) * 255).astype(np.uint8)


class _Body:
    """What follows the header. Text is first turned into a run of doubles."""

    def __init__(self, content: bytes, as_text: bool) -> None:
        self._bytes = np.array(content.split(), float).tobytes() if as_text else content
        self._as_text = as_text
        self._at = 0

    def table(self, element: _Element) -> dict[str, Any]:
        """Read an element: a column for each property."""
        if not element.count:
            return {each.name: [] for each in element.properties}
        start = self._at
        first = self._row(element)
        self._at = start
        if (columns := self._rows_like(first, element)) is not None:
            return columns
        rows = [self._row(element) for _ in range(element.count)]
        return {name: [row[name] for row in rows] for name in first}

    def require_end(self) -> None:
        rest = self._bytes[self._at :]
        if rest if self._as_text else rest.strip(b"\0\r\n "):
            raise damaged("it holds more than its header says")

    def _stored(self, dtype: np.dtype) -> np.dtype:
        return np.dtype(float) if self._as_text else dtype

    def _take(self, dtype: np.dtype, count: int) -> tuple[Any, ...]:
        dtype = self._stored(dtype)
        start, self._at = self._at, self._at + count * dtype.itemsize
        if not start <= self._at <= len(self._bytes):
            raise EOFError
        order = dtype.byteorder.replace("|", "=")
        return struct.unpack_from(f"{order}{count}{dtype.char}", self._bytes, start)

    def _row(self, element: _Element) -> dict[str, Any]:
        row = {}
        for each in element.properties:
            if each.length_dtype is None:
                row[each.name] = self._take(each.dtype, 1)[0]
            else:
                length = int(self._take(each.length_dtype, 1)[0])
                row[each.name] = self._take(each.dtype, length)
        return row

    def _rows_like(
        self, first: dict[str, Any], element: _Element
    ) -> dict[str, Any] | None:
        """Read all rows at once, unless their lists differ in length."""
        fields: list[Any] = []
        lengths = {}
        for each in element.properties:
            if each.length_dtype is not None:
                lengths[f"{each.name} length"] = len(first[each.name])
                fields.append((f"{each.name} length", self._stored(each.length_dtype)))
            shape = np.shape(first[each.name])
            fields.append((each.name, self._stored(each.dtype), shape))
        end = self._at + element.count * np.dtype(fields).itemsize
        if end > len(self._bytes):
            if not lengths:
                raise EOFError
            return None
        rows = np.frombuffer(self._bytes, np.dtype(fields), element.count, self._at)
        if any((rows[name] != length).any() for name, length in lengths.items()):
            return None
        self._at = end
        return {name: rows[name] for name in first}
