"""Excel workbooks, as rows of text."""

import re
import warnings
import zipfile
from datetime import date
from pathlib import Path
from typing import Any

import openpyxl

from ..errors import InputError
from .files import foreign
from .sheets import MAX_BYTES, Row, tidied


def sheets_of(path: Path) -> list[list[Row]]:
    """The rows of each visible sheet, with the values that formulas last had."""
    with foreign():
        with zipfile.ZipFile(path) as archive:
            if sum(part.file_size for part in archive.infolist()) > MAX_BYTES:
                raise InputError("it is too large. Save the table alone, as .csv.")
        # Its warnings are of styles and extensions, which hold no values.
        with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
            book = openpyxl.load_workbook(file, read_only=True, data_only=True)
            return [_rows(at) for at in book.worksheets if at.sheet_state == "visible"]


def _rows(sheet: Any) -> list[Row]:
    sheet.reset_dimensions()  # some programs state too few rows
    rows = ([_text(cell) for cell in row] for row in sheet.iter_rows())
    return [(line, cells) for line, cells in enumerate(rows, 1) if any(cells)]


def _text(cell: Any) -> str:
    value = cell.value
    if value is None:
        return ""
    if isinstance(value, date):
        return value.isoformat()[:10]
    if type(value) in (int, float):
        if re.fullmatch("0+", cell.number_format or "") and float(value).is_integer():
            return f"{int(value):0{len(cell.number_format)}}"  # an id shown as 007
        return f"{value:.15g}"
    return tidied(str(value))
