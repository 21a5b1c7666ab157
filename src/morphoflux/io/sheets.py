"""Read tables as people save them. Every cell is text until a column is asked for."""

import csv
import io
import math
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path, PureWindowsPath
from unicodedata import normalize

from ..errors import InputError
from ..times import in_years
from .files import FilePath, reading, require_smaller
from .table import text_of

DELIMITERS = ",;\t|"
MAX_BYTES = 2**27
Row = tuple[int, list[str]]
"""A line's number and its cells."""

_TITLE_ROWS = 100
_OTHER_SPREADSHEETS = (".xls", ".xlsb", ".ods", ".numbers")
_MISSING = ("", "na", "n/a", "#n/a", "nan", "null", "none")
_NUMBER = re.compile(r"[+-]?(\d+([.,]\d*)?|[.,]\d+)([eE][+-]?\d+)?")
_NUMBER_LIKE = re.compile(r"(?!\d+\.\d\d?\.)[+-]?[.,]?\d[\d.,' ]*([eE][+-]?\d+)?")
_MAY_BE_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}([ ',.])\d{3}(?:\1\d{3})*((?!\1)[.,]\d+)?")
_WITH_UNIT = re.compile(r"(\w+?)(?: ?[(\[](.+)[)\]]|[ _]([nuµμmc]?m))")


@dataclass(frozen=True, eq=False)
class Sheet:
    """A table's cells under their column names, which are in lower case."""

    path: Path
    cells: dict[str, list[str]]
    lines: list[int]
    delimiter: str
    units: dict[str, str]  # as in "time (months)"
    preamble: str = ""  # what stood above the column names

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(self.cells)

    def __len__(self) -> int:
        return len(self.lines)

    def where(self, row: int) -> str:
        return f"{self.path}, line {self.lines[row]}"

    def text(self, column: str) -> list[str]:
        return [text_of(cell) for cell in self.cells[column]]

    def paths(self, column: str) -> list[Path | None]:
        """Absolute paths, which need not exist. A relative one starts at the table."""
        folder = self.path.absolute().parent
        return [_path(cell, folder) if cell else None for cell in self.text(column)]

    def years(self, column: str, unit: str | None = None) -> list[float]:
        """Dates or durations in years. Only their differences mean anything."""
        words = self.text(column)
        if self.holds_numbers(column):
            self._require_one_decimal_mark(column)
        places = [self.where(row) for row in range(len(self))]
        return in_years(words, self.units.get(column, unit), places)

    def holds_numbers(self, column: str) -> bool:
        """Whether most filled cells are numbers, so that the others are slips."""
        filled = [cell for _, cell in self._filled(column)]
        numbers = sum(bool(_NUMBER_LIKE.fullmatch(cell)) for cell in filled)
        return 2 * numbers > len(filled)

    def numbers(self, column: str) -> list[float]:
        """Numbers with a decimal point or comma. NaN where a cell is empty or NA."""
        numbers = [math.nan] * len(self)
        for row, cell in self._filled(column):
            if not _NUMBER.fullmatch(cell):
                raise InputError(
                    f"{self.where(row)} has {cell!r} for {column}. Give a plain "
                    "number with no unit or thousands separator, or leave it empty."
                )
            numbers[row] = float(cell.replace(",", "."))
        self._require_one_decimal_mark(column)
        return numbers

    def _filled(self, column: str) -> Iterator[tuple[int, str]]:
        for row, cell in enumerate(self.text(column)):
            if cell.lower() not in _MISSING:
                yield row, _ungrouped(cell.replace("−", "-"))

    @cached_property
    def _decimal_marks(self) -> set[str]:
        """The marks that the table shows to be decimal."""
        cells = (cell for column in self.cells for _, cell in self._filled(column))
        numbers = set(filter(_NUMBER.fullmatch, cells))
        clear = "".join(at for at in numbers if not _MAY_BE_THOUSANDS.fullmatch(at))
        # Semicolons between cells are the sign of a locale with decimal commas.
        has_commas = self.delimiter == ";" and any("," in at for at in numbers)
        return set(clear) & set(".,") or {"," if has_commas else "."}

    def _require_one_decimal_mark(self, column: str) -> None:
        marks = self._decimal_marks
        filled = list(self._filled(column))
        used = {mark for _, cell in filled for mark in ".," if mark in cell}
        for row, cell in filled:
            if _MAY_BE_THOUSANDS.fullmatch(cell) and (used - marks or len(used) > 1):
                raise InputError(
                    f"{self.where(row)}: the mark in {cell!r} may part decimals or "
                    "thousands. Write all numbers with a decimal point and no "
                    "thousands separator."
                )


def read_table(path: FilePath, *choices: Collection[str]) -> Sheet:
    """Read the text or Excel table whose header holds one of these sets of names."""
    path = Path(path)
    with reading(path):
        require_smaller(path, MAX_BYTES)
        if path.suffix.lower() in _OTHER_SPREADSHEETS:
            raise InputError(f"{path.suffix} is not read. Save it as .xlsx or .csv.")
        if path.suffix.lower() in (".xlsx", ".xlsm"):
            from .workbooks import sheets_of

            found = [rows for rows in sheets_of(path) if _header(rows, choices)]
            if len(found) > 1:
                raise InputError("several sheets hold such a table. Keep one of them.")
            if found:
                return _sheet(path, found[0], "", choices)
        else:
            text = path.read_text(encoding="utf-8-sig")
            for delimiter in DELIMITERS:
                if _header(rows_of(text, delimiter, strict=False), choices):
                    return _sheet(
                        path, list(rows_of(text, delimiter)), delimiter, choices
                    )
        raise InputError(
            f"no row names the columns {'; or '.join(map(', '.join, choices))}. "
            f"Put a line such as {','.join(choices[0])} above the rows."
        )


def rows_of(text: str, delimiter: str, strict: bool = True) -> Iterator[Row]:
    """Yield the rows that hold anything."""
    if delimiter != "\t":  # padding after a quoted cell
        text = re.sub(rf'" +(?=[{delimiter}\n]|$)', '"', text)
    rows = csv.reader(
        io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=strict
    )
    line = 0
    try:
        for row in rows:
            line = rows.line_num
            if any(cells := [tidied(cell) for cell in row]):
                yield line, cells
    except csv.Error:
        raise InputError(
            f"a quotation mark after line {line} is not closed where its cell ends. "
            "Close it, or remove it."
        ) from None


def tidied(cell: str) -> str:
    """Take out what word processors and web pages leave unseen."""
    cell = re.sub("[\xa0\u202f]", " ", normalize("NFC", cell))
    return re.sub("[\0\u200b\ufeff]", "", cell).strip()


def _ungrouped(cell: str) -> str:
    """Take out thousands separators where they can be nothing else."""
    found = _GROUPED.fullmatch(cell)
    return (
        cell.replace(found[1], "") if found and (found[2] or found[1] in " '") else cell
    )


def _titles(cells: list[str], wanted: Collection[str]) -> list[tuple[str, str]]:
    """Each column's name, and for a wanted one the unit that follows it."""
    titles = []
    for cell in cells:
        title = " ".join(cell.lower().split())
        found = _WITH_UNIT.fullmatch(title)
        has_unit = found and found[1] in wanted
        titles.append(
            (found[1], found[2] or found[3]) if found and has_unit else (title, "")
        )
    return titles


def _header(
    rows: Iterable[Row], choices: Sequence[Collection[str]]
) -> tuple[int, Collection[str]] | None:
    """The place of the row of column names, and the set that it holds."""
    for place, (_, cells) in enumerate(islice(rows, _TITLE_ROWS)):
        for wanted in choices:
            if {title for title, _ in _titles(cells, wanted)} >= set(wanted):
                return place, wanted
    return None


def _sheet(
    path: Path, rows: list[Row], delimiter: str, choices: Sequence[Collection[str]]
) -> Sheet:
    place, wanted = _header(rows, choices) or (0, ())
    header = rows[place][1]
    titles, units = zip(*_titles(header, wanted), strict=True)
    columns = {title: at for at, title in enumerate(titles) if title}
    for title, at in columns.items():
        if titles.index(title) != at:
            raise InputError(f"two columns are named {title}. Keep one of them.")
    width, needed = max(columns.values()) + 1, max(columns[name] for name in wanted) + 1
    body = []
    for line, cells in rows[place + 1 :]:
        if cells == header or (cells[0].startswith("#") and len(cells) < needed):
            continue
        # A workbook's cells cannot slip, so what stands beside its table is a note.
        if delimiter and (any(cells[width:]) or len(cells) < needed):
            raise InputError(
                f"line {line} has {len(cells)} cells under {width} column names. "
                f"Give it one cell a column, and quote any that holds {delimiter!r}."
            )
        cells = cells + [""] * (width - len(cells))
        if any(cells[at] for at in columns.values()):
            body.append((line, cells))
    return Sheet(
        path,
        {title: [cells[at] for _, cells in body] for title, at in columns.items()},
        [line for line, _ in body],
        delimiter,
        {title: unit for title, unit in zip(titles, units, strict=True) if unit},
        "\n".join(" ".join(cells) for _, cells in rows[:place]),
    )


def _path(cell: str, folder: Path) -> Path:
    typed = cell.strip("\"'")
    candidates = [typed, typed.replace("\\", "/")]
    if (windows := PureWindowsPath(typed)).drive:
        # The table came here with its scans, which lie as they did beneath it. A bare
        # file name does only in a folder of its old folder's name.
        parts = windows.parts[1:]
        candidates += ["/".join(parts[at:]) for at in range(len(parts) - 1)]
        if [part.lower() for part in parts[-2:-1]] in ([], [folder.name.lower()]):
            candidates.append(windows.name)
    # A Mac names files with accents apart from their letters.
    for candidate in candidates + [normalize("NFD", at) for at in candidates]:
        with suppress(OSError, RuntimeError, ValueError):
            if (path := folder / Path(candidate).expanduser()).exists():
                return path
    return folder / candidates[1]
