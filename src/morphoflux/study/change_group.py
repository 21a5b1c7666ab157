"""What a change study says of all its cases together."""

import math
from collections.abc import Iterator
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

import numpy as np

from .. import io
from ..api.result import Parts
from ..api.study_result import CARRIED, SCORES, TEMPLATES
from ..cohort.critical import Region, critical_regions
from ..cohort.design import is_control, levels_of
from ..cohort.permutation import LEAST_SEEN
from ..cohort.reliability import agreement, mean_with_interval, per_arm
from ..geometry import Image, VectorField
from .entries import folder_name
from .rows import Notes, Row, case_rows, columns, counted, scores_table
from .state import Study

LABELS, VELOCITY = "labels.nii.gz", "velocity.nii.gz"
_AMOUNT = ["volume_mm3", "change_mm3", "change_percent", "percent_per_year"]
_MEASURES = [
    *("change_percent", "change_mm3", "volume_mm3", "percent_per_year"),
    *("slope_per_year", "years", "visits", "findings"),
]
_ARMS = ["per_arm", "per_arm_low", "per_arm_high"]
_SUMMARY = ["group", "label", "cases", "mean", "sd", "low", "high", *_ARMS]
_FEWEST_RESCANNED = 3


def summed_up(
    study: Study, fitted: Notes, placed: Notes, template: Image | None
) -> tuple[dict[str, Any], Parts]:
    rows: list[Row] = [
        dict.fromkeys(_MEASURES) | row for row in case_rows(study, fitted, placed)
    ]
    rows.sort(key=lambda row: row["verdict"] != "failed")
    notes = {
        r["id"]: fitted[folder_name(r["id"])] for r in rows if r["verdict"] != "failed"
    }
    regions = []
    for row in rows[len(rows) - len(notes) :]:
        note = notes[row["id"]]
        row |= {name: note["total"][name] for name in _AMOUNT}
        row |= {name: note[name] for name in ("years", "findings")}
        row |= {
            "visits": len(note["visits"]) + 1,
            "slope_per_year": _slope(note, "total"),
        }
        regions += [
            {"id": row["id"], "slope_per_year": _slope(note, str(at["label"])), **at}
            for at in note["regions"]
        ]
    figures: dict[str, Any] = {"headline": "", "cases": rows, "findings": []}
    parts: Parts = {SCORES: scores_table(rows, _MEASURES)}
    if not notes:
        return figures, parts
    per_year = all(note["years"] for note in notes.values())
    summary = _summary(study, notes, per_year)
    listed = ["id", "label", *_AMOUNT, "slope_per_year", "measured_percent"]
    parts["regions.csv"] = columns(regions, listed)
    excess = [
        f"excess_{name}"
        for name in _ARMS
        if any("excess_per_arm" in at for at in summary)
    ]
    parts["summary.csv"] = columns(summary, _SUMMARY + excess)
    if reliable := _reliability(study, fitted):
        parts["reliability.csv"] = columns(reliable, list(reliable[0]))
    figures |= {
        "length_mm": float(np.mean([note["length_mm"] for note in notes.values()])),
        "mm_assumed": False,
        "per_year": per_year,
        "total": summary[0],
    }
    folders = sorted(study.folder / row["carried"][0] for row in rows if row["carried"])
    if template is not None and folders:
        figures["findings"], maps = _maps(
            study, template, folders, figures["length_mm"]
        )
        parts |= maps
    figures["headline"] = _headline(figures)
    return figures, parts


def _log(percent: float) -> float:
    return 100 * math.log1p(percent / 100)


def _slope(note: dict[str, Any], label: str) -> float | None:
    """The slope of 100 ln V through all visits. For two it is ``percent_per_year``."""
    points = [(0.0, 0.0), *((at["years"], at.get(label)) for at in note["visits"])]
    if any(None in point for point in points):
        return None
    return float(np.polyfit([t for t, _ in points], [_log(y) for _, y in points], 1)[0])


def _labels(notes: Notes) -> list[str]:
    found = {at["label"] for note in notes.values() for at in note["regions"]}
    return ["total", *map(str, sorted(found))]


def _summary(study: Study, notes: Notes, per_year: bool) -> list[Row]:
    """The rate of all cases and of each group, in all and by label."""
    column = study.cohort.column("groups", study.options.groups, "group")
    level_of = study.cohort.covariates[column] if column else {}
    levels = levels_of(list(level_of.values()))
    rows = []
    for label in _labels(notes):
        values = {
            id: _slope(note, label) if per_year else note["visits"][-1].get(label)
            for id, note in sorted(notes.items())
        }
        known = {id: value for id, value in values.items() if value is not None}
        groups = [(None, list(known.values()))] + [
            (level, [value for id, value in known.items() if level_of[id] == level])
            for level in levels
        ]
        controls = np.array(groups[1][1]) if levels and is_control(levels[0]) else None
        for level, members in groups:
            if members:
                rates = np.array(members)
                row = {"group": level, "label": label, "cases": len(rates)}
                row |= mean_with_interval(rates) | dict(
                    zip(_ARMS, per_arm(rates), strict=True)
                )
                if controls is not None and level in levels[1:]:
                    sizes = zip(_ARMS, per_arm(rates, controls), strict=True)
                    row |= {f"excess_{name}": size for name, size in sizes}
                rows.append(row)
    return rows


def _reliability(study: Study, fitted: Notes) -> list[Row]:
    """How well the change from first to last visit repeats on the second scans."""
    usable = {entry.name for entry in study.usable(fitted)}
    pairs = [
        [fitted[name] for name in names]
        for entry in sorted(study.cohort.cases, key=lambda entry: entry.id)
        for first in [f"{entry.name}/1" if "rescan" in entry.files else entry.name]
        if usable.issuperset(names := [first, f"{entry.name}/2"])
    ]
    rows = []
    for label in _labels({str(n): pair[0] for n, pair in enumerate(pairs)}):
        repeats = [
            [_log(note["visits"][-1][label]) / (note["years"] or 1) for note in pair]
            for pair in pairs
            if all(note["visits"][-1].get(label) is not None for note in pair)
        ]
        if len(repeats) >= _FEWEST_RESCANNED:
            rows.append(
                {"label": label, "cases": len(repeats), **agreement(np.array(repeats))}
            )
    return rows


def _images(folders: list[Path], name: str) -> Iterator[Any]:
    return (io.read(folder / name) for folder in folders if (folder / name).exists())


def carried_values(folders: list[Path]) -> tuple[np.ndarray, Image]:
    """The cases' change (cases, places), and the mask of places that most have."""
    counts: Any = 0
    for image in _images(folders, CARRIED["change"]):
        counts = counts + np.isfinite(image.data)
    mask = counts >= LEAST_SEEN * len(folders)
    values = np.empty((len(folders), mask.sum()), np.float32)
    for row, folder in zip(values, folders, strict=True):
        row[:] = next(_images([folder], CARRIED["change"])).data[mask]
    return values, Image(mask, image.grid)


def _voted(folders: list[Path]) -> Image | None:
    """The label that most cases have at each place, where there is such a one."""
    leader: Any = None
    for image in _images(folders, LABELS):
        if leader is None:
            leader, lead = image.data.astype(np.int32), np.zeros(image.grid.shape, int)
        leader = np.where(lead == 0, image.data, leader)
        lead += np.where(leader == image.data, 1, -1)
    return None if leader is None else Image(leader.astype(np.int32), image.grid)


def label_at(
    labels: Image | None, inside: np.ndarray, effect: np.ndarray
) -> int | None:
    """The label in which a region's effect is mostly found; its rim counts little."""
    if labels is None or not (inside := inside & (labels.data != 0)).any():
        return None
    names, which = np.unique(labels.data[inside], return_inverse=True)
    return int(names[np.bincount(which, effect[inside] ** 2).argmax()])


def _maps(
    study: Study, template: Image, folders: list[Path], length: float
) -> tuple[list[Row], Parts]:
    values, mask = carried_values(folders)
    seen = sum(np.isfinite(row).astype(int) for row in values)
    mean: Any = sum(np.nan_to_num(row).astype(float) for row in values) / seen
    regions, ids, scales = critical_regions(values, mask, mean, length, study.run)
    change, labels = np.zeros(mask.grid.shape, np.float32), _voted(folders)
    change[mask.data] = mean
    total = sum(
        io.read_vector_field(at / VELOCITY).vectors[mask.data] for at in folders
    )
    velocity = np.zeros((*mask.grid.shape, 3), np.float32)
    velocity[mask.data] = total / np.reshape(seen, (-1, 1))
    rows = [
        asdict(at) | {"label": label_at(labels, ids.data == at.id, change)}
        for at in regions
    ]
    names = ["id", "kind", *"xyz", *(item.name for item in fields(Region)[3:]), "label"]
    parts: Parts = {
        TEMPLATES["change"]: template,
        "mean_change.nii.gz": Image(change, mask.grid),
        "mean_velocity.nii.gz": VectorField(velocity, mask.grid),
        "findings.nii.gz": ids,
        "findings.csv": columns(rows, names),
        "scales.csv": dict(scales.table),
        "cumulative_change.nii.gz": Image(scales.cumulative[-1], scales.grid),
    }
    if study.options.all_fields:
        parts["expanding.nii.gz"] = scales.expanding
        parts["contracting.nii.gz"] = scales.contracting
    return rows, parts | ({LABELS: labels} if labels else {})


def _headline(figures: dict[str, Any]) -> str:
    total, found = figures["total"], figures["findings"]
    unit = "% a year" if figures["per_year"] else "%"
    words = f"The volume of {counted(total['cases'], 'case')} changed by "
    words += f"{total['mean']:+.2f} {unit}"
    if total["sd"] is not None:
        words += (
            f" on average (95 % interval {total['low']:+.2f} to {total['high']:+.2f})"
        )
    if not found:
        return f"{words}. No local change is shown to be common to the group."
    place = ", ".join(f"{value:.1f}" for value in found[0]["center_mm"])
    return (
        f"{words}. The group has {counted(len(found), 'critical region')}; the "
        f"largest {found[0]['kind']} lies at ({place}) mm."
    )
