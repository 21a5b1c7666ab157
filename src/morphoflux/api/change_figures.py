"""The figures of a change, as ``result.json`` and the tables hold them."""

import math
from dataclasses import asdict
from typing import Any

import numpy as np

from ..change import Amount, Change, Finding, Track
from ..store import Table

Row = dict[str, Any]

_AMOUNT = ["volume_mm3", "change_mm3", "change_percent"]
_RATES = ["mm3_per_year", "percent_per_year"]
_PLACE = ["id", "kind", "x", "y", "z", "radius_mm"]
_COVERED = {
    "mask": "The masked region",
    "labels": "The labelled tissue",
    "foreground": "The tissue that both scans show",
}


def visit_figures(change: Change, years: float | None) -> Row:
    """One later visit against the baseline."""
    return {
        "years": years,
        "agreement": change.fit.agreement,
        "total": _amount(change.total, years) | {"covers": change.total_covers},
        "findings": [_finding(finding, years) for finding in change.findings],
        "regions": [
            {"label": label, **_amount(amount, years), "measured_percent": 100 * share}
            for label, (amount, share) in change.regions.items()
        ],
    }


def _amount(amount: Amount, years: float | None) -> Row:
    row = asdict(amount) | dict.fromkeys(_RATES)
    if years and amount.change_mm3 is not None and amount.change_percent is not None:
        row["mm3_per_year"] = amount.change_mm3 / years
        row["percent_per_year"] = 100 * math.log1p(amount.change_percent / 100) / years
    return row


def _finding(finding: Finding, years: float | None) -> Row:
    return {
        "id": finding.id,
        "kind": finding.kind,
        "center_mm": finding.center_mm,
        "radius_mm": finding.radius_mm,
        **_amount(finding.amount, years),
        "p_value": finding.p_value,
        "parent": finding.parent,
    }


def tables(summary: Row) -> dict[str, Table]:
    finding = [*_PLACE, *_AMOUNT, "p_value", "parent", *_RATES]
    region = ["label", *_AMOUNT, "measured_percent", *_RATES]
    found = {
        "findings.csv": _columns(summary["findings"], finding),
        "regions.csv": _columns(summary["regions"], region),
    }
    if "visits" in summary:
        track = [*_PLACE, "volume_mm3", "p_value", "onset_years", "mm3_per_year"]
        found["tracks.csv"] = _columns(summary["tracks"], track)
        columns = ["visit", "years", "part", "id", *_AMOUNT]
        found["visits.csv"] = _columns(_visit_rows(summary), columns)
    return found


def _visit_rows(summary: Row) -> list[Row]:
    rows = []
    for visit in summary["visits"][1:]:
        when = {"visit": visit["visit"], "years": visit["years"]}
        rows.append(when | {"part": "total", "id": None} | visit["total"])
        for region in visit["regions"]:
            rows.append(when | {"part": "label", "id": region["label"]} | region)
        for track in summary["tracks"]:
            gain = track["change_mm3"][visit["visit"] - 1]
            amount = {
                "change_mm3": gain,
                "change_percent": 100 * gain / track["volume_mm3"],
            }
            rows.append(track | when | {"part": "track"} | amount)
    return rows


def _columns(rows: list[Row], names: list[str]) -> Table:
    rows = [
        row | dict(zip("xyz", row.get("center_mm", ()), strict=False)) for row in rows
    ]
    return {name: [row[name] for row in rows] for name in names}


def headline(last: Row, tracks: list[Track]) -> str:
    total = last["total"]
    words = f"{_COVERED[total['covers']]} changed in volume by "
    words += f"{total['change_percent']:+.2f} %"
    if last["years"]:
        words += f", or {total['percent_per_year']:+.2f} % a year"
    if findings := last["findings"]:
        top, which = findings[0], "One local change stands out:"
        if len(findings) > 1:
            which = f"{len(findings)} local changes stand out. The largest is"
        place = ", ".join(f"{value:.1f}" for value in top["center_mm"])
        words += (
            f". {which} {'an' if top['kind'] == 'expansion' else 'a'} {top['kind']} of "
            f"{_rounded(abs(top['change_mm3']))} mm³ at ({place}) mm."
        )
    else:
        visit = " at the last visit" if tracks else ""
        words += f". No local change stands out from the noise{visit}."
    if tracks and tracks[0].mm3_per_year is not None:
        words += (
            f" The largest track changes by {_rounded(tracks[0].mm3_per_year)} mm³ a "
            f"year, from {tracks[0].onset_years:.2f} years on."
        )
    return words


def _rounded(value: float) -> str:
    return np.format_float_positional(value, 3, fractional=False, trim="-")
