"""3D Slicer's older format for points."""

import re
from pathlib import Path
from typing import BinaryIO

import numpy as np

from ..errors import InputError
from ..geometry import Frame, Landmarks
from .frames import Space, in_frame, space_named
from .points import landmarks_in, numbered
from .sheets import DELIMITERS, Sheet, rows_of
from .stated import Stated
from .table import write_rows

_COLUMNS = "id,x,y,z,ow,ox,oy,oz,vis,sel,lock,label,desc,associatedNodeID"
_NUMBERED_SPACES = {"0": "RAS", "1": "LPS"}
# Slicer 5 adds a point's status after the columns that it declares.
_STATUS_COLUMN = 14
_UNDEFINED, _PREVIEW, _DEFINED, _SKIPPED = "0", "1", "2", "3"


def read(path: Path, stated: Stated) -> Landmarks:
    text = path.read_text(encoding="utf-8-sig")
    columns = _setting(text, "columns") or _COLUMNS.lower()
    titles = re.findall(r"\w+", columns)
    if not {"x", "y", "z"} <= set(titles):
        raise InputError("its columns line lacks x, y or z. Save it again from Slicer.")
    comment = re.compile(r'^[ \t"]*#.*', re.MULTILINE)
    body = comment.sub("", text)
    delimiter = max(DELIMITERS, key=body.count)
    lines = dict(rows_of(body, delimiter))
    rows = [_named_cells(*row, titles) for row in lines.items()]
    cells = {name: [row.get(name, "") for row in rows] for name in (*"xyz", "label")}
    sheet = Sheet(path, cells, list(lines), delimiter, {})
    placed = [row["status"] in ("", _DEFINED) for row in rows]
    frame = Frame(_space(text), stated.scale or 1.0)
    return landmarks_in(sheet, "xyz", sheet.text("label"), placed, frame)


def write(stream: BinaryIO, landmarks: Landmarks) -> None:
    space = landmarks.frame.space
    stream.write(b"# Markups fiducial file version = 5.0\n")
    if space is not None:
        stream.write(f"# CoordinateSystem = {space}\n".encode())
    stream.write(f"# columns = {_COLUMNS}\n".encode())
    points = in_frame(landmarks.points, landmarks.frame)
    rows: list[list[object]] = []
    for name, point in zip(numbered(landmarks.names), points, strict=True):
        status = _UNDEFINED if np.isnan(point).any() else _DEFINED
        rows.append([len(rows) + 1, *point, *"0001110", name, "", "", status, 0])
    write_rows(stream, rows)


def _named_cells(line: int, cells: list[str], titles: list[str]) -> dict[str, str]:
    row = dict(zip(titles, cells, strict=False))
    extra = cells[len(titles) :]
    status = extra[0] if extra and len(titles) == _STATUS_COLUMN else ""
    known = ("", _UNDEFINED, _PREVIEW, _DEFINED, _SKIPPED)
    if not row.keys() >= {"x", "y", "z"} or len(extra) > 2 or status not in known:
        raise InputError(
            f"line {line} has {len(cells)} cells, which do not fit the {len(titles)} "
            "columns. Use decimal points and quote labels that hold a comma, or save "
            "the file again from Slicer."
        )
    return row | {"status": status}


def _setting(text: str, key: str) -> str | None:
    found = re.search(rf'^[ \t"]*#\s*{key}\s*=(.*)', text.lower(), re.MULTILINE)
    return found[1].strip(f' "{DELIMITERS}') if found else None


def _space(text: str) -> Space | None:
    name = _setting(text, "coordinatesystem")
    return None if name is None else space_named(_NUMBERED_SPACES.get(name, name))
