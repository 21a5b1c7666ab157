"""3D Slicer's older format for points."""

import re
from pathlib import Path
from typing import BinaryIO, Literal

import numpy as np

from ..errors import InputError
from ..geometry import Frame, Landmarks
from .frames import in_frame
from .points import DELIMITERS, PointRow, landmarks_in, numbered, rows_of
from .stated import Stated
from .table import write_rows

_COLUMNS = "id,x,y,z,ow,ox,oy,oz,vis,sel,lock,label,desc,associatedNodeID"
_SPACES: dict[str, Literal["RAS", "LPS"]] = {
    "0": "RAS",
    "ras": "RAS",
    "1": "LPS",
    "lps": "LPS",
}
# Slicer 5 adds a point's status after the columns that it declares.
_STATUS_COLUMN, _UNDEFINED, _DEFINED = 14, "0", "2"


def read(path: Path, stated: Stated) -> Landmarks:
    text = path.read_text(encoding="utf-8-sig")
    columns = _setting(text, "columns") or _COLUMNS.lower()
    titles = re.findall(r"\w+", columns)
    if not {"x", "y", "z"} <= set(titles):
        raise InputError("its columns line lacks x, y or z. Save it again from Slicer.")
    comment = re.compile(r'^[ \t"]*#.*', re.MULTILINE)
    body = comment.sub("", text)
    delimiter = max(DELIMITERS, key=body.count)
    points = []
    for line, cells in rows_of(body, delimiter):
        row = dict(zip(titles, cells, strict=False))
        if not row.keys() >= {"x", "y", "z"}:
            raise InputError(
                f"line {line} is neither a point nor a comment. "
                "Remove it, or save the file again from Slicer."
            )
        status = cells[max(_STATUS_COLUMN, len(titles)) :][:1]
        position = [row[axis] for axis in "xyz"]
        placed = status in ([], [""], [_DEFINED])
        points.append(PointRow(line, row.get("label", ""), position, placed))
    return landmarks_in(points, delimiter, Frame(_space(text), stated.scale or 1.0))


def write(stream: BinaryIO, landmarks: Landmarks) -> None:
    space = landmarks.frame.space
    stream.write(b"# Markups fiducial file version = 5.0\n")
    if space is not None:
        stream.write(f"# CoordinateSystem = {space}\n".encode())
    stream.write(f"# columns = {_COLUMNS}\n".encode())
    points = in_frame(landmarks.points, landmarks.frame)
    rows = []
    for name, point in zip(numbered(landmarks.names), points, strict=True):
        status = _UNDEFINED if np.isnan(point).any() else _DEFINED
        rows.append([len(rows) + 1, *point, *"0001110", name, "", "", status, 0])
    write_rows(stream, rows)


def _setting(text: str, key: str) -> str | None:
    found = re.search(rf'^[\s"]*#\s*{key}\s*=(.*)', text.lower(), re.MULTILINE)
    return found[1].strip(f' "{DELIMITERS}') if found else None


def _space(text: str) -> Literal["RAS", "LPS"] | None:
    name = _setting(text, "coordinatesystem")
    if name is not None and name not in _SPACES:
        raise InputError(
            f"the coordinate system {name!r} is neither RAS nor LPS. "
            "Save the points again in one of those."
        )
    return None if name is None else _SPACES[name]
