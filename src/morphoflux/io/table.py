"""Write CSV whose text a spreadsheet will not run as a formula."""

import csv
import io
import re
from collections.abc import Iterable, Mapping
from typing import Any, BinaryIO

import numpy as np

from .files import FilePath, writing

# Apostrophes count as well, so that the one we add can be told from the user's own.
_FORMULA = re.compile(r"'*\s*[=+\-@]|'*\t")


def write_table(path: FilePath, columns: Mapping[str, Iterable[Any]]) -> None:
    """Write columns of equal length as CSV. None and NaN become empty cells."""
    with writing(path) as stream:
        write_rows(stream, [columns, *zip(*columns.values(), strict=True)])


def write_rows(stream: BinaryIO, rows: Iterable[Iterable[Any]]) -> None:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(_cell, row) for row in rows)
    stream.write(text.getvalue().encode())


def text_of(cell: str) -> str:
    """Undo what writing did to keep a cell from being a formula."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def _cell(value: Any) -> str:
    if value is None or (isinstance(value, float | np.floating) and np.isnan(value)):
        return ""
    if not isinstance(value, str):
        return str(value)
    text = re.sub(r"\r\n?", "\n", value)  # not every Python quotes a carriage return
    return f"'{text}" if _FORMULA.match(text) else text
