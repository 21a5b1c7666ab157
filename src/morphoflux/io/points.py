"""What the point formats share: cells as people type them, names and checks."""

import csv
import io
import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ..errors import InputError
from ..geometry import Frame, Landmarks, moved
from .table import text_of

DELIMITERS = ",;\t|"
UNPLACED = (math.nan,) * 3

_MISSING = ("", "na", "n/a", "#n/a", "nan", "null", "none")
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?")
_MAY_BE_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")


@dataclass(frozen=True)
class PointRow:
    """A point as a line of a table has it."""

    line: int
    name: str
    cells: Sequence[str]
    placed: bool = True


def rows_of(text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """Yield the rows that hold anything, each with its line number."""
    rows = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    for row in rows:
        if any(cells := [cell.strip() for cell in row]):
            yield rows.line_num, cells


def landmarks_in(rows: list[PointRow], delimiter: str, frame: Frame) -> Landmarks:
    """Turn a table's rows into points."""
    points = [_position(row) if row.placed else UNPLACED for row in rows]
    _require_one_decimal_mark([row for row in rows if row.placed], delimiter)
    return landmarks_from(points, [text_of(row.name) for row in rows], frame)


def landmarks_from(
    points: Sequence[Sequence[float]], names: Sequence[str], frame: Frame
) -> Landmarks:
    """Bring points, as their file has them, into RAS+ mm."""
    if not points:
        raise InputError("it holds no points. Place some, and save it again.")
    coordinates = np.array(points, float).reshape(len(points), 3)
    # Word processors and web pages leave no-break spaces that look like plain ones.
    names = numbered([name.replace("\N{NO-BREAK SPACE}", " ") for name in names])
    for name, point in zip(names, coordinates, strict=True):
        if not (np.isfinite(point).all() or np.isnan(point).all()):
            raise InputError(
                f"point {name!r} lies at {point.tolist()}. Correct it, or remove it."
            )
    return Landmarks(moved(frame.to_world, coordinates), names, frame)


def numbered(names: Sequence[str]) -> tuple[str, ...]:
    """Name each nameless point by its place, counted from 1."""
    return tuple(name or str(place) for place, name in enumerate(names, 1))


def _position(row: PointRow) -> Sequence[float]:
    cells = [cell.lower().replace("−", "-") for cell in row.cells]
    if all(cell in _MISSING for cell in cells):
        return UNPLACED
    for cell, typed in zip(cells, row.cells, strict=True):
        if not _NUMBER.fullmatch(cell):
            raise InputError(
                f"line {row.line} has {typed!r} for a coordinate. Give three plain "
                "numbers, or leave all three empty for a point that was not placed."
            )
    return [float(cell.replace(",", ".")) for cell in cells]


def _require_one_decimal_mark(rows: list[PointRow], delimiter: str) -> None:
    cells = [(row.line, cell) for row in rows for cell in row.cells]
    commas = [(line, cell) for line, cell in cells if "," in cell]
    if not commas:
        return
    # Semicolons between cells are the sign of a locale with decimal commas.
    undecided = delimiter != ";" and all(
        _MAY_BE_THOUSANDS.fullmatch(cell) for _, cell in commas
    )
    if undecided or any("." in cell for _, cell in cells):
        line, cell = commas[0]
        raise InputError(
            f"the comma in {cell!r} on line {line} may mark decimals or thousands. "
            "Write all numbers with a decimal point and no thousands separator."
        )
