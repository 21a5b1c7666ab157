"""Volume change between scans of one individual."""

from dataclasses import asdict
from functools import partial
from typing import TYPE_CHECKING, Any

from ..change import ALPHA, Change, follow, labels_from_atlas, measure
from ..fields import smooth
from ..geometry import Grid, Image, Quality
from ..options import ChangeOptions, Source
from ..registration import prepare
from ..runtime import Progress, Run
from ..store import Record
from ..times import years_since_first
from .case import Case, open_case
from .change_figures import headline, tables, visit_figures
from .drawn import read_drawn
from .result import REPORT, Parts, Result

if TYPE_CHECKING:
    import pandas as pd


class ChangeResult(Result, kind="change"):
    """Volume change. Its spaces are ``baseline`` and ``followup``, the last visit."""

    @property
    def findings(self) -> "pd.DataFrame":
        """A row for each significant local change, the largest first."""
        return self._table("findings.csv")

    @property
    def regions(self) -> "pd.DataFrame":
        """A row for each label."""
        return self._table("regions.csv")

    @property
    def tracks(self) -> "pd.DataFrame":
        """For three or more scans, a row for each change followed through them."""
        return self._table("tracks.csv")

    @property
    def visits(self) -> "pd.DataFrame":
        """For three or more scans, the total, labels and tracks at each later visit."""
        return self._table("visits.csv")

    @property
    def labels(self) -> Image:
        """With an atlas, its labels on the baseline's grid."""
        return self._part("labels.nii.gz")

    @property
    def log_jacobian(self) -> Image:
        """The log volume ratio on the baseline's grid; positive is growth."""
        return self._part("log_jacobian.nii.gz")


def measure_change(
    baseline: Source,
    followup: Source,
    *later: Source,
    progress: Progress | None = None,
    **options: Any,
) -> ChangeResult:
    """Find where the volume changed between scans, by how much and how surely.

    Parameters
    ----------
    baseline, followup, *later
        Paths, or images of morphoflux, nibabel or SimpleITK, in order of time and in
        any pose.
    progress
        Is called with the name of each stage and the share of it that is done.
    **options
        As on the command line; see `morphoflux.options.ChangeOptions`.
    """
    settings = ChangeOptions(**options)
    sources = {"baseline": baseline, "followup": followup}
    sources |= {f"visit_{n}": source for n, source in enumerate(later, start=3)}
    years = None
    if settings.times is not None:
        years = years_since_first(settings.times, settings.time_unit, len(sources))
    with open_case(settings, progress) as case:
        run, scans = case.run, case.read_images(**sources)
        grid = scans[0].grid
        drawn, quality = _drawn(case, settings, scans[0])
        exclusions = [drawn.get("exclude")] + [None] * (len(scans) - 1)
        first, *others = run.each(
            *(
                partial(prepare, scan, run, None, exclude, name=case.name(role))
                for role, scan, exclude in zip(sources, scans, exclusions, strict=True)
            )
        )
        changes = [measure(first, other, grid, run, **drawn) for other in others]
        last = changes[-1]
        summary = case.summary(
            "change",
            quality + _quality(changes),
            {"engine": asdict(last.fit.recipe), "alpha": ALPHA, "times": years},
            length_mm=first.length,
            **_figures(changes, years),
        )
    before, after, outline = scans[0], scans[-1], first.outline

    def report(run: Run) -> str:
        from ..report.change import change_report

        return change_report(summary, before, after, last, outline, run)

    parts: Parts = {
        REPORT: report,
        "pressure.nii.gz": last.pressure,
        "log_jacobian.nii.gz": last.log_jacobian,
        "findings.nii.gz": last.finding_ids,
        **tables(summary),
    }
    if settings.atlas is not None:
        parts["labels.nii.gz"] = drawn["labels"]
    spaces: dict[str, Grid | None] = {"baseline": grid, "followup": after.grid}
    return ChangeResult(Record(summary, last.fit.mapping, spaces), parts)


def _figures(changes: list[Change], years: list[float] | None) -> dict[str, Any]:
    visits = [
        visit_figures(change, years[n] if years else None)
        for n, change in enumerate(changes, start=1)
    ]
    if len(changes) == 1:
        return {"headline": headline(visits[0], []), **visits[0]}
    tracks = follow(changes, years)
    first = {"visit": 1, "years": 0.0 if years else None}
    return {
        "headline": headline(visits[-1], tracks),
        **visits[-1],
        "tracks": [asdict(track) for track in tracks],
        "visits": [first, *({"visit": n} | v for n, v in enumerate(visits, start=2))],
    }


def _quality(changes: list[Change]) -> Quality:
    if len(changes) == 1:
        return changes[0].quality
    quality = Quality()
    for visit, change in enumerate(changes, start=2):
        doubts, failures = (
            tuple(f"Visit {visit}: {reason}" for reason in reasons)
            for reasons in (change.quality.doubts, change.quality.failures)
        )
        quality += Quality(doubts, failures)
    return quality


def _drawn(
    case: Case, settings: ChangeOptions, baseline: Image
) -> tuple[dict[str, Image], Quality]:
    """The labels and the masks, on the baseline's grid."""
    read = {
        role: read_drawn(case, role, getattr(settings, role), baseline)
        for role in ("labels", "mask", "exclude")
    }
    drawn = {role: image for role, image in read.items() if image is not None}
    if settings.atlas is None:
        return drawn, Quality()
    atlas = case.read_beside("atlas", settings.atlas, baseline.grid)
    known = read_drawn(case, "atlas_labels", settings.atlas_labels, atlas)
    assert known is not None
    scan = prepare(baseline, case.run, name=case.name("baseline"))
    labels, quality = labels_from_atlas(
        scan, baseline.grid, atlas, known, case.name("atlas"), case.run
    )
    filled = smooth(labels.data != 0, 1, case.run) > 0.5
    return {"labels": labels, "mask": Image(filled, labels.grid)} | drawn, quality
