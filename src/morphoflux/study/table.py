"""The meaning of a study table's columns."""

import math
import os
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path
from typing import Any

from .. import io
from ..errors import InputError
from ..options import AsymmetryStudyOptions, ChangeStudyOptions, Source
from ..times import in_years
from .entries import DRAWN, Cohort, Entry, refuse

_REPLICATE = "replicate"
_MISSING = "", "na", "n/a", "#n/a", "nan"


def sheet_of(table: Source, *choices: tuple[str, ...]) -> io.Sheet:
    """Read a file, or a data frame whose paths start at the working folder."""
    if isinstance(table, str | os.PathLike):
        sheet = io.read_table(table, *choices)
    elif hasattr(table, "to_csv"):
        cells = {
            str(name).strip().lower(): [str(cell).strip() for cell in column]
            for name, column in table.astype(object).where(table.notna(), "").items()
        }
        if not any(set(names) <= set(cells) for names in choices):
            wanted = "; or ".join(map(", ".join, choices))
            raise InputError(f"The table needs the columns {wanted}.")
        sheet = io.Sheet(Path("the table"), cells, list(range(len(table))), ",", {})
    else:
        raise InputError("Give the study's table as a path or a data frame.")
    if not len(sheet):
        raise InputError(f"{sheet.path} has no rows under its column names.")
    return sheet


def asymmetry_cohort(table: Source, options: AsymmetryStudyOptions) -> Cohort:
    sheet = sheet_of(table, ("id", "left", "right"), ("id", "scan"))
    rows, problems = _rows_by_id(sheet)
    paths = {name: _paths(sheet, name) for name in ("scan", "left", "right")}
    texts = {side: _texts(sheet, side) for side in ("left", "right")}
    entries = []
    for id, own in rows.items():
        problems += _unmarked_repeats(sheet, own, f"the id {id}")
        for repeat, row in zip([0, *range(2, len(own) + 1)], own, strict=True):
            where, scan = sheet.where(row), paths["scan"][row]
            sides = {side: paths[side][row] for side in texts if paths[side][row]}
            labels = {s: texts[s][row] or getattr(options, s) for s in texts}
            labels = {side: at for side, at in labels.items() if at is not None}
            if scan:
                entries.append(Entry(id, where, [scan], {}, labels, repeat))
            elif len(sides) == len(texts):
                entries.append(Entry(id, where, [], sides, {}, repeat))
            else:
                problems.append(f"{where}: give a left and a right file, or a scan.")
    refuse(problems)
    used = {"id", "scan", "left", "right", _REPLICATE}
    return Cohort(entries, covariates_of(sheet, rows, used))


@dataclass(frozen=True)
class Scanned:
    """One scan of one individual."""

    where: str
    path: str
    drawn: dict[str, str] = field(default_factory=dict)
    drawn_on: str | None = None


def change_cohort(table: Source, options: ChangeStudyOptions) -> Cohort:
    sheet = sheet_of(table, ("id", "scan", "time"), ("id", "scan"))
    rows, problems = _rows_by_id(sheet)
    scans, drawn = _paths(sheet, "scan"), {role: _paths(sheet, role) for role in DRAWN}
    years = None
    if "time" in sheet.columns:
        if options.times is not None:
            raise InputError(f"{sheet.path} has a column of times. Leave out --times.")
        years = sheet.years("time", options.time_unit)
    elif any(_texts(sheet, _REPLICATE)):
        raise InputError(
            f"{sheet.path} has a column {_REPLICATE} but none of times, so rescans "
            "cannot be told from visits. Add a column named time."
        )
    when = (years or range(len(sheet))).__getitem__
    entries = []
    for id, own in rows.items():
        own.sort(key=when)
        visits = [list(same) for _, same in groupby(own, when)]
        problems += [
            f"{sheet.where(r)}: the scan is missing." for r in own if not scans[r]
        ]
        for visit in visits:
            problems += _unmarked_repeats(sheet, visit, f"this time for {id}")
        if len(visits) < 2:
            problems.append(
                f"{sheet.where(own[0])}: {id} has only one visit. Add a row for a "
                "later scan, or take this one out."
            )
            continue
        first = visits[0][0]
        for role, column in drawn.items():
            if not column[first] and (later := [row for row in own if column[row]]):
                problems.append(
                    f"{sheet.where(later[0])}: {role} belong to the baseline. Give "
                    f"those of {id}'s earliest scan, in its row: {sheet.where(first)}."
                )
        scanned = [
            [
                Scanned(
                    sheet.where(row),
                    scans[row],
                    {role: at[row] for role, at in drawn.items() if at[row]},
                )
                for row in visit
            ]
            for visit in visits
        ]
        times = years and [years[visit[0]] for visit in visits]
        entries += visit_entries(id, scanned, times, options)
    refuse(problems)
    used = {"id", "scan", "time", _REPLICATE, *DRAWN}
    return Cohort(entries, covariates_of(sheet, rows, used))


def visit_entries(
    id: str,
    visits: list[list[Scanned]],
    years: list[float] | None,
    options: ChangeStudyOptions,
) -> list[Entry]:
    """The case, and its repeats from first to last visit on each run of the scans."""
    if options.times is not None:
        times = options.times
        words = times.split(",") if isinstance(times, str) else list(map(str, times))
        years = in_years([word.strip() for word in words], options.time_unit)
        if len(years) != len(visits):
            raise InputError(
                f"{visits[0][0].where}: --times has {len(years)} entries, but {id} has "
                f"{len(visits)} visits. Give each scan's time in a column named time."
            )
    since = [f"{time - years[0]:.9f}y" for time in years] if years else None
    first, entries = visits[0][0], []
    shared = {role: getattr(options, role) for role in DRAWN}
    usual = {role: str(Path(at).absolute()) for role, at in shared.items() if at}
    runs = max(len(visits[0]), len(visits[-1]))
    rescan = {"rescan": visits[0][1].path} if len(visits[0]) > 1 else {}
    # A case that uses the baseline's rescan is no independent repeat of anything.
    for repeat in 0, *range(1 if rescan else 2, runs + 1):
        ends = [0, -1] if repeat else range(len(visits))
        scans = [visits[n][: max(repeat, 1)][-1] for n in ends]
        source = scans[0] if scans[0].drawn else first
        drawn_on = source.drawn_on or (None if source is scans[0] else source.path)
        files = usual | source.drawn
        on = drawn_on if files else None
        files |= {} if repeat else rescan
        values = {"times": [since[n] for n in ends]} if since else {}
        paths = [scan.path for scan in scans]
        entries.append(Entry(id, scans[0].where, paths, files, values, repeat, on))
    return entries


def covariates_of(
    sheet: io.Sheet, rows: dict[str, list[int]], used: set[str]
) -> dict[str, dict[str, Any]]:
    """Each individual's value is that of its first row that has one."""
    found = {}
    for name in sheet.columns:
        if name not in used:
            values = _typed(sheet, name)
            found[name] = {
                id: next((values[row] for row in own if values[row] is not None), None)
                for id, own in rows.items()
            }
    return found


def _typed(sheet: io.Sheet, name: str) -> list[Any]:
    """Numbers if all are; else text, where ``Male`` and ``male`` are one level."""
    texts = sheet.text(name)
    if sheet.holds_numbers(name) and not any(map(_is_padded, texts)):
        try:
            numbers = sheet.numbers(name)
        except InputError:
            pass  # `stats` names the slip, if a model uses this column
        else:
            return [
                None if math.isnan(x) else int(x) if x.is_integer() else x
                for x in numbers
            ]
    spellings: dict[str, str] = {}
    return [
        None if text.lower() in _MISSING else spellings.setdefault(text.lower(), text)
        for text in texts
    ]


def _is_padded(text: str) -> bool:
    """A code such as 007."""
    return text.isdecimal() and len(text) > 1 and text.startswith("0")


def _rows_by_id(sheet: io.Sheet) -> tuple[dict[str, list[int]], list[str]]:
    rows: dict[str, list[int]] = {}
    for row, id in enumerate(sheet.text("id")):
        rows.setdefault(id, []).append(row)
    return rows, [f"{sheet.where(row)} has no id." for row in rows.pop("", [])]


def _unmarked_repeats(sheet: io.Sheet, rows: list[int], what: str) -> list[str]:
    if len(rows) == 1:
        return []
    marks = _texts(sheet, _REPLICATE)
    if len({marks[row] for row in rows}) == len(rows):
        rows.sort(key=lambda row: (len(marks[row]), marks[row]))
        return []
    return [
        f"{sheet.where(rows[1])} repeats {what}. If it is a rescan, number the scans "
        f"in a column named {_REPLICATE}; if not, correct it."
    ]


def _texts(sheet: io.Sheet, name: str) -> list[str]:
    return sheet.text(name) if name in sheet.columns else [""] * len(sheet)


def _paths(sheet: io.Sheet, name: str) -> list[str]:
    if name not in sheet.columns:
        return [""] * len(sheet)
    return [
        "" if path is None or text.lower() in _MISSING else str(path)
        for path, text in zip(sheet.paths(name), sheet.text(name), strict=True)
    ]
