"""From the cases' notes to the rows of a study's tables."""

from collections.abc import Iterable, Sequence
from typing import Any

from ..store import Table
from .state import Study

Row = dict[str, Any]
Notes = dict[str, dict[str, Any]]


def counted(count: int, thing: str) -> str:
    return f"{count} {thing}{'s' * (count != 1)}"


def note_of(summary: dict[str, Any], *keys: str) -> dict[str, Any]:
    return {**summary["quality"], **{key: summary[key] for key in keys}}


def case_rows(study: Study, fitted: Notes, carried: Notes) -> list[Row]:
    """What every study says of a case. Its rescans add only doubts."""
    rows: dict[str, Row] = {}
    for entry in study.cohort.entries:
        note, place = fitted.get(entry.name), carried.get(entry.name)
        is_first, stopped = not entry.repeat, study.failures.get(entry.name)
        verdict = "failed" if note is None or stopped else note["verdict"]
        reasons = [*filter(None, [stopped]), *(note["reasons"] if note else [])]
        if place and place["misfit"]:
            verdict = "check"
            reasons.append(f"{place['misfit']} It is left out of the group's maps.")
        if is_first:
            covariates = study.cohort.covariates.items()
            rows[entry.id] = {
                "id": entry.id,
                "verdict": verdict,
                "reasons": reasons,
                "folder": entry.folder if note else None,
                "carried": [],
                "covariates": {name: values[entry.id] for name, values in covariates},
            }
        row = rows[entry.id]
        if not is_first and verdict != "ok":
            row["reasons"] += [f"Rescan {entry.repeat}: {at}" for at in reasons]
            row["verdict"] = "failed" if row["verdict"] == "failed" else "check"
        if place and not place["misfit"] and (is_first or row["carried"]):
            row["carried"].append(f"carried/{entry.name}")
    return list(rows.values())


def columns(rows: Iterable[Row], names: Sequence[str]) -> Table:
    """Six digits are more than any measure here has."""
    flat = [
        row | dict(zip("xyz", row.get("center_mm", ()), strict=False)) for row in rows
    ]
    return {name: [_short(row.get(name)) for row in flat] for name in names}


def _short(value: Any) -> Any:
    return float(f"{value:.6g}") if isinstance(value, float) else value


def scores_table(rows: list[Row], measures: Sequence[str]) -> Table:
    table = columns(rows, ["id", "verdict", *measures])
    table["reasons"] = [" ".join(row["reasons"]) for row in rows]
    for name in rows[0]["covariates"]:
        title = f"{name} (table)" if name in table else name
        table[title] = [row["covariates"][name] for row in rows]
    return table
