"""Points as a table with the columns x, y, z in RAS+ mm, and perhaps a name."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from ..errors import InputError
from ..geometry import Frame, Landmarks
from .frames import Space, in_frame
from .points import DELIMITERS, PointRow, landmarks_in, numbered, rows_of
from .stated import Stated, unit_in_mm
from .table import write_rows

# 3D Slicer's tables name their columns after the space.
_AXES: dict[str, Space] = {"xyz": "RAS", "ras": "RAS", "lps": "LPS"}
_NAME_COLUMNS = ("label", "name", "landmark", "point", "id")
_SUMMARIES = ("total", "grand total", "sum", "mean", "average")
_WITH_UNIT = re.compile(r"([a-z])(?:\s*[(\[](.+)[)\]]|[\s_]([nuµμmc]?m))")


def read(path: Path, stated: Stated) -> Landmarks:
    text = path.read_text(encoding="utf-8-sig")
    delimiter, header_line, header, axes = _find_header(text)
    preamble = "".join(text.split("\n")[: header_line - 1])
    if axes == "xyz" and re.search("LPS|CoordinateSystem *= *1", preamble):
        raise InputError(
            "its first lines speak of LPS, but the columns x, y, z mean RAS+ mm. "
            "Name the columns l, p, s, or remove those lines if the points are RAS."
        )
    titles, units = zip(*map(_title_and_unit, header), strict=True)
    mm = stated.scale or _mm_per_unit({units[titles.index(axis)] for axis in axes})
    rows = (row for row in rows_of(text, delimiter) if row[0] > header_line)
    points = list(_point_rows(rows, titles, axes))
    return landmarks_in(points, delimiter, Frame(_AXES[axes], mm))


def write(stream: BinaryIO, landmarks: Landmarks) -> None:
    frame = landmarks.frame if landmarks.frame.space is None else Frame()
    points = in_frame(landmarks.points, frame)
    rows = zip(numbered(landmarks.names), *points.T, strict=True)
    write_rows(stream, [("label", "x", "y", "z"), *rows])


def _find_header(text: str) -> tuple[str, int, list[str], str]:
    """Give the delimiter, and the line, cells and axes of the row of column names."""
    for delimiter in DELIMITERS:
        for line, cells in rows_of(text, delimiter):
            titles = {_title_and_unit(cell)[0] for cell in cells}
            for axes in _AXES:
                if titles.issuperset(axes):
                    return delimiter, line, cells, axes
    raise InputError(
        "no row names the columns x, y and z. "
        "Put a line such as label,x,y,z above the points (RAS+ mm)."
    )


def _title_and_unit(cell: str) -> tuple[str, str]:
    found = _WITH_UNIT.fullmatch(cell.lower())
    return (found[1], found[2] or found[3]) if found else (cell.lower(), "mm")


def _mm_per_unit(units: set[str]) -> float:
    if len(units) > 1:
        raise InputError("x, y and z have different units. Give all three in mm.")
    return unit_in_mm(units.pop(), "--scale")


def _point_rows(
    rows: Iterator[tuple[int, list[str]]], titles: tuple[str, ...], axes: str
) -> Iterator[PointRow]:
    for axis in axes:
        if titles.count(axis) > 1:
            raise InputError(f"two columns are named {axis}. Keep one of them.")
    width = max(place for place, title in enumerate(titles, 1) if title)
    name_column = next((name for name in _NAME_COLUMNS if name in titles), None)
    for line, cells in rows:
        row = dict(zip(titles, cells, strict=False))
        if cells[0].startswith("#") and not any(cells[1:]) and len(cells) < width:
            continue
        if any(cells[width:]) or not row.keys() >= set(axes):
            raise InputError(
                f"line {line} has {len(cells)} cells under {width} column names. "
                "Give each point one cell a column, and keep commas out of numbers."
            )
        name = row.get(name_column, "") if name_column else ""
        if name.lower().rstrip(":") in _SUMMARIES:
            raise InputError(
                f"line {line}, {name!r}, looks like a summary of the rows above. "
                "Remove it, or rename it if it is a point."
            )
        placed = row.get("defined") != "0"
        yield PointRow(line, name, [row[axis] for axis in axes], placed)
