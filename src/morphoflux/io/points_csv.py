"""Points as a table with the columns x, y, z in RAS+ mm, and perhaps a name."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO, Literal

from ..errors import InputError
from ..geometry import Frame, Landmarks
from .frames import in_frame
from .points import DELIMITERS, PointRow, landmarks_in, numbered, rows_of
from .stated import Stated, unit_in_mm
from .table import write_rows

# 3D Slicer's tables name their columns after the space.
_AXES: dict[str, Literal["RAS", "LPS"]] = {"xyz": "RAS", "ras": "RAS", "lps": "LPS"}
_NAME_COLUMNS = ("label", "name", "landmark", "point", "id")
_WITH_UNIT = re.compile(r"([a-z])(?:\s*[(\[](.+)[)\]]|[\s_]([nuµμmc]?m))")


def read(path: Path, stated: Stated) -> Landmarks:
    text = path.read_text(encoding="utf-8-sig")
    for delimiter in DELIMITERS:
        rows = rows_of(text, delimiter)
        for _, cells in rows:
            titles, units = zip(*map(_title_and_unit, cells), strict=True)
            for axes, space in _AXES.items():
                if set(axes) <= set(titles):
                    named = {units[titles.index(axis)] for axis in axes}
                    frame = Frame(space, stated.scale or _mm_per_unit(named))
                    points = list(_point_rows(rows, titles, axes))
                    return landmarks_in(points, delimiter, frame)
    raise InputError(
        "no row names the columns x, y and z. "
        "Put a line such as label,x,y,z above the points (RAS+ mm)."
    )


def write(stream: BinaryIO, landmarks: Landmarks) -> None:
    frame = landmarks.frame if landmarks.frame.space is None else Frame()
    points = in_frame(landmarks.points, frame)
    rows = zip(numbered(landmarks.names), *points.T, strict=True)
    write_rows(stream, [("label", "x", "y", "z"), *rows])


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
        placed = row.get("defined") != "0"
        yield PointRow(line, name, [row[axis] for axis in axes], placed)
