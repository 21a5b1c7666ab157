"""Points as a table with the columns x, y, z in RAS+ mm, and perhaps a name."""

import re
from pathlib import Path
from typing import BinaryIO

from ..errors import InputError
from ..geometry import Frame, Landmarks
from .frames import Space
from .points import landmarks_in, numbered
from .sheets import read_table
from .stated import Stated, unit_in_mm
from .table import write_rows

# 3D Slicer's tables name their columns after the space.
_AXES: dict[str, Space] = {"xyz": "RAS", "ras": "RAS", "lps": "LPS"}
_NAME_COLUMNS = ("label", "name", "landmark", "point", "id")
_SUMMARIES = ("total", "grand total", "sum", "mean", "average")


def read(path: Path, stated: Stated) -> Landmarks:
    sheet = read_table(path, *_AXES)
    axes = next(axes for axes in _AXES if set(axes) <= set(sheet.columns))
    if axes == "xyz" and re.search("LPS|CoordinateSystem *= *1", sheet.preamble):
        raise InputError(
            "its first lines speak of LPS, but the columns x, y, z mean RAS+ mm. "
            "Name the columns l, p, s, or remove those lines if the points are RAS."
        )
    mm = stated.scale or _mm_per_unit({sheet.units.get(axis, "mm") for axis in axes})
    column = next((name for name in _NAME_COLUMNS if name in sheet.columns), None)
    names = sheet.text(column) if column else [""] * len(sheet)
    for row, name in enumerate(names):
        if name.lower().rstrip(":") in _SUMMARIES:
            raise InputError(
                f"{sheet.where(row)}, {name!r}, looks like a summary of the rows "
                "above. Remove it, or rename it if it is a point."
            )
    placed = [cell != "0" for cell in sheet.cells.get("defined", [""] * len(sheet))]
    return landmarks_in(sheet, axes, names, placed, Frame(_AXES[axes], mm))


def write(stream: BinaryIO, landmarks: Landmarks) -> None:
    rows = zip(numbered(landmarks.names), *(landmarks.points + 0.0).T, strict=True)
    write_rows(stream, [("label", "x", "y", "z"), *rows])


def _mm_per_unit(units: set[str]) -> float:
    if len(units) > 1:
        raise InputError("x, y and z have different units. Give all three in mm.")
    return unit_in_mm(units.pop(), "--scale")
