"""The figures of a change, as ``result.json`` and the tables hold them."""

import math
from dataclasses import asdict
from typing import Any

import numpy as np

from ..change import Amount, Change, Finding, Series, Track
from ..geometry import Image
from ..store import Table

Row = dict[str, Any]

_AMOUNT = ["volume_mm3", "change_mm3", "change_percent"]
_INTERVAL = ["low_mm3", "high_mm3", "low_percent", "high_percent"]
_SCALES = ["persistence", "radius_from_mm", "radius_to_mm", "probability"]
_CURVES = [*_AMOUNT[1:], *_INTERVAL]
_RATES = ["mm3_per_year", "percent_per_year"]
_PLACE = ["id", "kind", "x", "y", "z", "radius_mm"]
_COVERED = {
    "mask": "The masked region",
    "labels": "The labelled tissue",
    "foreground": "The tissue that both scans show",
}


def figures(change: Change, series: Series | None, years: list[float] | None) -> Row:
    """First against last; and for a series, its tracks and each visit."""
    span, detection = years[-1] if years else None, change.detection
    row = {
        **_visit(change, change.gains, span),
        "agreement": change.fit and change.fit.agreement,
        "findings": [_finding(finding, span) for finding in change.findings],
        "detection": {
            "radius_mm": detection.radius_mm,
            "limits": [
                {"radius_mm": radius, "change_percent": percent}
                for radius, percent in detection.limits.items()
            ],
        },
    }
    if series is not None:
        row["tracks"] = [_track(track) for track in series.tracks]
        row["gap_percent"] = series.gap_percent
        still = Image(np.zeros_like(change.gains.data), change.gains.grid)
        row["visits"] = [
            {"visit": n + 1, **_visit(change, gains, years[n] if years else None)}
            for n, gains in enumerate([still, *series.gains])
        ]
        first = row["visits"][0]
        for part in (first["total"], *first["regions"]):
            part |= dict.fromkeys(_INTERVAL, 0.0)
    return {"headline": _headline(row), **row}


def _visit(change: Change, gains: Image, years: float | None) -> Row:
    total = _amount(change.total.amount(gains), years)
    return {
        "years": years,
        "total": total | {"covers": change.total_covers},
        "regions": [
            {
                "label": label,
                **_amount(region.amount(gains), years),
                "measured_percent": 100 * share,
            }
            for label, (region, share) in change.regions.items()
        ],
    }


def _track(track: Track) -> Row:
    seen = track.finding
    return {
        "id": track.id,
        "kind": seen.kind,
        "center_mm": seen.center_mm,
        "radius_mm": seen.radius_mm,
        "volume_mm3": track.amounts[0].volume_mm3,
        "p_value": seen.p_value,
        **{
            name: [0.0, *(getattr(amount, name) for amount in track.amounts)]
            for name in _CURVES
        },
        "onset_years": track.onset_years,
        "mm3_per_year": track.mm3_per_year,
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
        "persistence": len(finding.radii_mm),
        "radius_from_mm": finding.radii_mm[0],
        "radius_to_mm": finding.radii_mm[-1],
        "probability": finding.probability,
    }


def tables(summary: Row) -> dict[str, Table]:
    finding = [*_PLACE, *_AMOUNT, "p_value", "parent", *_INTERVAL, *_SCALES, *_RATES]
    region = ["label", *_AMOUNT, *_INTERVAL, "measured_percent", *_RATES]
    found = {
        "findings.csv": _columns(summary["findings"], finding),
        "regions.csv": _columns(summary["regions"], region),
    }
    if "visits" in summary:
        track = [*_PLACE, "volume_mm3", "p_value", "onset_years", "mm3_per_year"]
        found["tracks.csv"] = _columns(summary["tracks"], track)
        columns = ["visit", "years", "part", "id", *_AMOUNT, *_INTERVAL]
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
            amount = {name: track[name][visit["visit"] - 1] for name in _CURVES}
            rows.append(track | when | {"part": "track"} | amount)
    return rows


def _columns(rows: list[Row], names: list[str]) -> Table:
    rows = [
        row | dict(zip("xyz", row.get("center_mm", ()), strict=False)) for row in rows
    ]
    return {name: [row[name] for row in rows] for name in names}


def _headline(last: Row) -> str:
    total, tracks = last["total"], last.get("tracks")
    words = f"{_COVERED[total['covers']]} changed in volume by "
    words += f"{total['change_percent']:+.2f} % (95 % interval "
    words += f"{total['low_percent']:+.2f} to {total['high_percent']:+.2f})"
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
    if tracks and tracks[0]["mm3_per_year"] is not None:
        words += (
            f" The largest track changes by {_rounded(tracks[0]['mm3_per_year'])} mm³ "
            f"a year, from {tracks[0]['onset_years']:.2f} years on."
        )
    return words


def _rounded(value: float) -> str:
    return np.format_float_positional(value, 3, fractional=False, trim="-")
