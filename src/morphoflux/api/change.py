"""Volume change between scans of one individual."""

from collections.abc import Iterator
from dataclasses import asdict
from functools import partial
from itertools import pairwise
from typing import TYPE_CHECKING, Any

from ..change import (
    ALPHA,
    Change,
    Drawn,
    Tracking,
    follow,
    irrotational,
    labels_from_atlas,
    measure,
    track,
    track_field,
)
from ..errors import InputError
from ..fields import Order, exactly, map_image, smooth
from ..geometry import Grid, Image, Quality
from ..options import ChangeOptions, Source
from ..registration import Scan, prepare
from ..report import Report
from ..runtime import Progress, Run
from ..store import Record
from ..times import years_since_first
from .case import Case, is_path, open_case
from .change_figures import figures, tables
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

    @property
    def detection_limit(self) -> Image:
        """The change in per cent at which a ball there is found half of the time."""
        return self._part("detection_limit.nii.gz")

    @property
    def scales(self) -> "pd.DataFrame":
        """A row for each band: its critical regions, and the change summed up to it."""
        return self._table("scales.csv")


def measure_change(
    baseline: Source,
    followup: Source | None = None,
    *later: Source,
    progress: Progress | None = None,
    **options: Any,
) -> ChangeResult:
    """Find where the volume changed between scans, by how much and how surely.

    Parameters
    ----------
    baseline, followup, *later
        Paths, or images of morphoflux, nibabel or SimpleITK, in order of time and in
        any pose. With ``field``, the baseline will do.
    progress
        Is called with the name of each stage and the share of it that is done.
    **options
        As on the command line; see `morphoflux.options.ChangeOptions`.
    """
    settings = ChangeOptions(**options)
    sources, years = _visits(baseline, followup, later, settings)
    repeats = {} if settings.rescan is None else {"rescan": settings.rescan}
    with open_case(settings, progress) as case:
        run, scans = case.run, case.read_images(**sources, **repeats)
        images = dict(zip(sources | repeats, scans, strict=True))
        before, after = scans[0], scans[len(sources) - 1] if len(sources) > 1 else None
        drawn, quality = _drawn(case, settings, before)
        resolved: dict[str, Any] = {"alpha": ALPHA, "times": years}
        if settings.field is None:
            roles = ["baseline", list(sources)[-1], *repeats]
            first, last, *again = _prepared(case, images, roles, drawn)
            tracking = track(first, last, again[0] if again else None, run)
            assert tracking.fit is not None
            resolved["engine"] = asdict(tracking.fit.recipe)
            del last, again
        else:
            (first,) = _prepared(case, images, ["baseline"], drawn)
            tracking, resolved["field_format"] = _given(case, first, after)
        length, outline, as_paper = (
            first.length,
            first.outline,
            settings.preset == "paper",
        )
        change = measure(tracking, before.grid, length, drawn, run, as_paper=as_paper)
        del first, tracking
        series = None
        if later:
            series = follow(change, _steps(case, images, drawn, length), years, run)
        summary = case.summary(
            "change",
            quality + (series or change).quality,
            resolved,
            length_mm=length,
            **figures(change, series, years),
        )

    def report(run: Run) -> Report:
        from ..report.change import change_report

        shown = after if settings.field is None else None
        return change_report(summary, before, shown, change, outline, run)

    parts: Parts = {
        REPORT: report,
        **_maps(change, settings.all_fields),
        **tables(summary),
    }
    if settings.atlas is not None and drawn.labels is not None:
        parts["labels.nii.gz"] = drawn.labels
    spaces: dict[str, Grid | None] = {"baseline": before.grid}
    if after is not None or resolved["field_format"] != "fsl":
        spaces["followup"] = (after or before).grid
    return ChangeResult(Record(summary, change.mapping, spaces), parts)


def _visits(
    baseline: Source,
    followup: Source,
    later: tuple[Source, ...],
    settings: ChangeOptions,
) -> tuple[dict[str, Source], list[float] | None]:
    """The scans by role, and their times."""
    if followup is None and settings.field is None:
        raise InputError("The follow-up scan is missing. Give two scans, or --field.")
    if later and (settings.field is not None or settings.preset == "paper"):
        raise InputError(
            "--field and --preset paper compare two visits. Leave out the others."
        )
    visits = {"baseline": baseline} | (
        {} if followup is None else {"followup": followup}
    )
    visits |= {f"visit_{n}": source for n, source in enumerate(later, start=3)}
    if settings.times is None:
        return visits, None
    return visits, years_since_first(settings.times, settings.time_unit, 2 + len(later))


def _prepared(
    case: Case, images: dict[str, Image], roles: list[str], drawn: Drawn
) -> list[Scan]:
    """What is excluded lies on the first of them."""
    excluded = {roles[0]: drawn.exclude}
    return case.run.each(
        *(
            partial(
                prepare, images[x], case.run, None, excluded.get(x), name=case.name(x)
            )
            for x in roles
        )
    )


def _given(case: Case, scan: Scan, after: Image | None) -> tuple[Tracking, str]:
    from ..io.deformations import read_deformation

    assert isinstance(case.options, ChangeOptions)
    path, stated = case.options.field, case.options.field_format
    if path is None or not is_path(path):
        raise InputError("The field must be a file, whose header tells what it means.")
    given = read_deformation(
        path,
        stated,
        case.stored_grid("baseline"),
        case.stored_grid("followup") if after else None,
    )
    case.note("field", path)
    return track_field(scan, given.shift, case.name("field"), case.run), given.format


def _steps(
    case: Case, images: dict[str, Image], drawn: Drawn, length: float
) -> Iterator[Change]:
    """Each visit against the next, with the masks handed on."""
    run, roles = case.run, [role for role in images if role != "rescan"]
    drawn = Drawn(None, drawn.mask, drawn.exclude)
    for earlier, later in pairwise(roles):
        again = ["rescan"] if earlier == "baseline" and "rescan" in images else []
        one, other, *rescan = _prepared(case, images, [earlier, later, *again], drawn)
        tracking = track(one, other, rescan[0] if rescan else None, run)
        step = measure(tracking, images[earlier].grid, length, drawn, run)
        yield step
        back, grid = step.mapping.inverse(), images[later].grid
        pull = partial(map_image, back, grid=grid, run=run, order=Order.NEAREST)
        drawn = Drawn(
            None, *(x and exactly(x, pull) for x in (drawn.mask, drawn.exclude))
        )


def _maps(change: Change, all_fields: bool) -> Parts:
    scales = change.scales
    parts: Parts = {
        "pressure.nii.gz": change.pressure,
        "detection_limit.nii.gz": change.detection_limit,
        "log_jacobian.nii.gz": change.log_jacobian,
        "findings.nii.gz": change.finding_ids,
        "scales.csv": dict(scales.table),
    }
    if all_fields:
        parts["irrotational.nii.gz"] = lambda run: irrotational(change.pressure(run))
        parts["expanding.nii.gz"] = scales.expanding
        parts["contracting.nii.gz"] = scales.contracting
        parts["cumulative_change.nii.gz"] = Image(scales.cumulative[-1], scales.grid)
    return parts


def _drawn(
    case: Case, settings: ChangeOptions, baseline: Image
) -> tuple[Drawn, Quality]:
    """The labels and the masks, on the baseline's grid."""
    read = {
        role: read_drawn(case, role, getattr(settings, role), baseline)
        for role in ("labels", "mask", "exclude")
    }
    drawn = {role: image for role, image in read.items() if image is not None}
    if settings.atlas is None:
        return Drawn(**drawn), Quality()
    atlas = case.read_beside("atlas", settings.atlas, baseline.grid)
    known = read_drawn(case, "atlas_labels", settings.atlas_labels, atlas)
    assert known is not None
    scan = prepare(
        baseline, case.run, None, drawn.get("exclude"), name=case.name("baseline")
    )
    labels, quality = labels_from_atlas(
        scan, baseline.grid, atlas, known, case.name("atlas"), case.run
    )
    filled = smooth(labels.data != 0, 1, case.run) > 0.5
    found = {"labels": labels, "mask": Image(filled, labels.grid)}
    return Drawn(**found | drawn), quality
