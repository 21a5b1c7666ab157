"""Volume change between two scans of one individual."""

from dataclasses import asdict
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from ..change import ALPHA, Change, Finding, measure, on_grid
from ..errors import InputError
from ..geometry import Grid, Image
from ..options import ChangeOptions, Source
from ..registration import prepare
from ..runtime import Progress, Run
from ..store import Record, Table
from .carry import is_label_map
from .case import Case, open_case
from .result import REPORT, Parts, Result

if TYPE_CHECKING:
    import pandas as pd

_AMOUNT = ["volume_mm3", "change_mm3", "change_percent"]
_FINDING = ["id", "kind", "x", "y", "z", "radius_mm", *_AMOUNT, "p_value", "parent"]
_REGION = ["label", *_AMOUNT, "measured_percent"]
_COVERED = {
    "mask": "The masked region",
    "labels": "The labelled tissue",
    "foreground": "The tissue that both scans show",
}


class ChangeResult(Result, kind="change"):
    """Volume change. Its spaces are ``baseline`` and ``followup``."""

    @property
    def findings(self) -> "pd.DataFrame":
        """A row for each significant local change, the largest first."""
        return self._table("findings.csv")

    @property
    def regions(self) -> "pd.DataFrame":
        """A row for each label."""
        return self._table("regions.csv")

    @property
    def log_jacobian(self) -> Image:
        """The log volume ratio on the baseline's grid; positive is growth."""
        return self._part("log_jacobian.nii.gz")


def measure_change(
    baseline: Source,
    followup: Source,
    *,
    progress: Progress | None = None,
    **options: Any,
) -> ChangeResult:
    """Find where the volume changed between two scans, by how much and how surely.

    Parameters
    ----------
    baseline, followup
        Paths, or images of morphoflux, nibabel or SimpleITK, in any pose.
    progress
        Is called with the name of each stage and the share of it that is done.
    **options
        As on the command line; see `morphoflux.options.ChangeOptions`.
    """
    settings = ChangeOptions(**options)
    with open_case(settings, progress) as case:
        run = case.run
        drawn = {
            role: getattr(settings, role) for role in ("labels", "mask", "exclude")
        }
        before, after, *read = case.read_images(
            baseline=baseline, followup=followup, **drawn
        )
        placed = {
            role: _placed(image, role, before.grid, case)
            for role, image in zip(drawn, read, strict=True)
            if image is not None
        }
        exclude = placed.get("exclude")
        one, other = run.each(
            partial(prepare, before, run, None, exclude, name=case.name("baseline")),
            partial(prepare, after, run, name=case.name("followup")),
        )
        change = measure(one, other, before.grid, run, **placed)
        findings = [_finding(finding) for finding in change.findings]
        regions = [
            {"label": label, **asdict(amount), "measured_percent": 100 * share}
            for label, (amount, share) in change.regions.items()
        ]
        summary = case.summary(
            "change",
            change.quality,
            {"engine": asdict(change.fit.recipe), "alpha": ALPHA},
            headline=_headline(change),
            length_mm=one.length,
            agreement=change.fit.agreement,
            total={**asdict(change.total), "covers": change.total_covers},
            findings=findings,
            regions=regions,
        )
    mapping, outline = change.fit.mapping, one.outline

    def report(run: Run) -> str:
        from ..report.change import change_report

        return change_report(summary, before, after, change, outline, run)

    rows = [row | dict(zip("xyz", row["center_mm"], strict=True)) for row in findings]
    parts: Parts = {
        REPORT: report,
        "pressure.nii.gz": change.pressure,
        "log_jacobian.nii.gz": change.log_jacobian,
        "findings.nii.gz": change.finding_ids,
        "findings.csv": _columns(rows, _FINDING),
        "regions.csv": _columns(regions, _REGION),
    }
    spaces = {"baseline": before.grid, "followup": after.grid}
    return ChangeResult(Record(summary, mapping, spaces), parts)


def _placed(image: Image, role: str, grid: Grid, case: Case) -> Image:
    placed = on_grid(image, grid, case.run)
    if role != "exclude" and not placed.data.any():
        raise InputError(
            f"{case.name(role)} marks nothing inside the baseline. Check that it was "
            "drawn on that scan, and that its header places it there."
        )
    marked = placed.cropped(placed.box()) if placed.data.any() else placed
    if role == "labels" and not is_label_map(marked):
        raise InputError(
            f"{case.name(role)} holds grey values, not labels. Give --labels a "
            "segmentation of whole numbers, resampled by nearest neighbour if at all."
        )
    if role != "labels" and marked.data.dtype.kind == "f":
        is_soft = marked.data.max() <= 1  # a probability, or a mask that was smoothed
        return Image(placed.data >= 0.5, grid) if is_soft else placed
    return placed


def _finding(finding: Finding) -> dict[str, Any]:
    row = asdict(finding)
    amount = row.pop("amount")
    return row | amount


def _columns(rows: list[dict[str, Any]], names: list[str]) -> Table:
    return {name: [row[name] for row in rows] for name in names}


def _headline(change: Change) -> str:
    total = f"{_COVERED[change.total_covers]} changed in volume by "
    total += f"{change.total.change_percent:+.2f} %."
    if not change.findings:
        return f"{total} No local change stands out from the noise."
    count, top = len(change.findings), change.findings[0]
    which = "One local change stands out:"
    if count > 1:
        which = f"{count} local changes stand out. The largest is"
    size = np.format_float_positional(
        abs(top.amount.change_mm3 or 0), 3, fractional=False, trim="-"
    )
    place = ", ".join(f"{value:.1f}" for value in top.center_mm)
    return (
        f"{total} {which} {'an' if top.kind == 'expansion' else 'a'} {top.kind} of "
        f"{size} mm³ at ({place}) mm."
    )
