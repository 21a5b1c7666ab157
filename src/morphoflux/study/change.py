"""The steps of a change study: fit, template, carry."""

from dataclasses import fields
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from .. import io
from ..api.case import Case
from ..api.change import ChangeResult, measure_change
from ..api.drawn import read_drawn
from ..api.register import register
from ..api.result import Parts, load_result
from ..api.study_result import CARRIED
from ..cohort.surface_template import most_typical
from ..cohort.transport import carried, laddered, pushed, turned
from ..cohort.volume_template import (
    Share,
    first_template,
    fit_template,
    next_template,
    share_of,
)
from ..errors import InputError
from ..fields import Order, divergence, exactly, map_image, resample, smooth
from ..geometry import Image, VectorField
from ..options import ChangeStudyOptions, Options
from ..registration import Scan, prepare
from ..runtime import Run
from .change_group import LABELS, VELOCITY, summed_up
from .checks import given_template
from .entries import DRAWN, Cohort, refuse
from .rows import Notes, note_of
from .state import Job, Study, key_of

_TEMPLATE = "state/template.nii.gz"
_ROUNDS = 2
_MISFIT = (
    "Its baseline is unlike the template: another organ, contrast or field of view."
)


def check(cohort: Cohort, options: ChangeStudyOptions) -> None:
    cohort.column("groups", options.groups)
    if options.preset == "paper":
        refuse(
            [
                f"{entry.where}: {entry.id} has {len(entry.scans)} visits, but "
                "--preset paper compares two. Leave out the others, or the preset."
                for entry in cohort.cases
                if len(entry.scans) > 2
            ]
        )
    for entry in cohort.entries:
        if options.atlas is not None and "labels" in entry.files:
            raise InputError(
                f"{entry.where} gives labels, and so does --atlas. Choose one."
            )


def own_template(cohort: Cohort, options: ChangeStudyOptions) -> Image:
    item = given_template(cohort, options)
    if not isinstance(item, Image):
        raise InputError(f"--template {options.template} must be a grey scan.")
    return item


def run(study: Study) -> tuple[dict[str, Any], Parts]:
    stage, transport = study.run.stage, study.options.transport
    by_ladder = study.as_paper if transport == "auto" else transport != "push"
    study.resolved = {"transport": "ladder" if by_ladder else "push"}
    with stage("Cases"):
        fitted = study.do("case", _fit, study.cohort.entries, "")
    if not study.members(fitted):
        return summed_up(study, fitted, {}, None)
    with stage("Template"):
        key = key_of(_make_template(study, fitted), by_ladder)
    with stage("Carrying"):
        cases = [entry for entry in study.usable(fitted) if not entry.repeat]
        placed = study.do("carried", _carry, cases, key, by_ladder=by_ladder)
    study.require_a_match(placed)
    study.workers.close()
    with stage("Group"):
        return summed_up(study, fitted, placed, _image(study.folder / _TEMPLATE))


def _image(path: Path) -> Image:
    image = io.read(path)
    assert isinstance(image, Image)
    return image


def _stated(options: dict[str, Any], run: Run) -> dict[str, Any]:
    common = {item.name: options.get(item.name) for item in fields(Options)}
    return common | {"threads": run.threads}


def _drawn(job: Job) -> dict[str, str]:
    """The labels and masks, as they lie on the baseline."""
    files = {role: at for role, at in job.entry.files.items() if role in DRAWN}
    if job.entry.drawn_on is None:
        return files
    return {role: str(job.carried / f"baseline_{role}.nii.gz") for role in files}


def _fit(job: Job, run: Run) -> dict[str, Any]:
    entry, stated = job.entry, _stated(job.options, run)
    if entry.drawn_on is not None:
        pose = register(entry.scans[0], entry.drawn_on, transform="rigid", **stated)
        if pose.verdict == "failed":
            raise InputError(
                f"Its labels lie on {entry.drawn_on}, which is another scan."
            )
        for role, path in _drawn(job).items():
            how = {"interpolation": "nearest", "threads": run.threads}
            io.write(path, pose.apply(entry.files[role], "fixed", **how))
    own: dict[str, Any] = (
        entry.files | _drawn(job) | entry.values | {"threads": run.threads}
    )
    result = measure_change(*entry.scans, **job.options | own)
    result.save(job.case, overwrite=True, report=job.report)
    summary = result.summary
    later = summary.get("visits", [None, summary])[1:]
    return note_of(summary, "length_mm", "years", "total", "regions") | {
        "findings": len(summary["findings"]),
        "visits": [
            {
                "years": visit["years"],
                "total": visit["total"]["change_percent"],
                **{str(at["label"]): at["change_percent"] for at in visit["regions"]},
            }
            for visit in later
        ],
    }


def _baseline(job: Job, run: Run) -> tuple[Case, Image, Scan]:
    case = Case(Options(**_stated(job.options, run)), run)
    (image,) = case.read_images(baseline=job.entry.scans[0])
    exclude = read_drawn(case, "exclude", _drawn(job).get("exclude"), image)
    return case, image, prepare(image, run, None, exclude, name=case.name("baseline"))


def _make_template(study: Study, fitted: Notes) -> str:
    """Give the key of the template, which is made if none is frozen."""
    if study.is_frozen:
        return study.state["template"]
    members, own = study.members(fitted), study.options.template
    key = study.template_key(members)
    if study.state.get("template") == key:
        return key
    study.remember(template=None)
    with Run(study.run.threads) as run:
        if own:
            scan = prepare(own_template(study.cohort, study.options), run, name=own)
        else:
            sizes = np.array([[fitted[member.name]["length_mm"]] for member in members])
            scan = _baseline(study.job(members[most_typical(sizes)]), run)[2]
        template = first_template(scan, run)
        for _ in range(0 if own or len(members) == 1 else _ROUNDS):
            jobs = [partial(_share, study.job(member), template) for member in members]
            shares = (at for at in study.workers.each(jobs) if isinstance(at, Share))
            template = next_template(template, shares, run)
    io.write(study.folder / _TEMPLATE, template)
    study.remember(template=key)
    return key


def _share(job: Job, template: Image, run: Run) -> Share | None:
    scan = _baseline(job, run)[2]
    found = fit_template(template, scan, run)
    is_alike = found.quality.verdict != "failed"
    return share_of(template, scan, found.mapping, run) if is_alike else None


def _carry(job: Job, run: Run) -> dict[str, Any]:
    template, (case, baseline, scan) = (
        _image(job.study / _TEMPLATE),
        _baseline(job, run),
    )
    found, grid = fit_template(template, scan, run), template.grid
    if found.quality.verdict == "failed":
        return {"misfit": _MISFIT}
    mapping, result = found.mapping, load_result(job.case)
    assert isinstance(result, ChangeResult) and result.mapping.velocity is not None
    drawn = {
        role: read_drawn(case, role, at, baseline) for role, at in _drawn(job).items()
    }
    if job.options["atlas"] is not None:
        drawn["labels"] = known = result.labels
        filled = Image(smooth(known.data != 0, 1, run) > 0.5, known.grid)
        drawn.setdefault("mask", filled)  # as the case itself had it
    logs, years = result.log_jacobian, result.summary["years"] or 1.0
    seen = logs.data != 0
    if mask := drawn.get("mask"):
        seen &= resample(mask, logs.grid, run, outside=0).data > 0.5
    change = carried(
        Image(np.where(seen, logs.data, np.nan), logs.grid), mapping, grid, run
    ).data
    own = turned(result.mapping.velocity, result.mapping.to_fixed)
    field = (laddered if job.given["by_ladder"] else pushed)(own, mapping, grid, run)
    if job.given["by_ladder"]:
        change = change * 0 + divergence(field).data
    rate = np.where(
        np.isfinite(change)[..., None], field.vectors / np.float32(years), 0
    )
    io.write(
        job.carried / CARRIED["change"], Image(np.float32(100 / years) * change, grid)
    )
    io.write_vector_field(job.carried / VELOCITY, VectorField(rate, grid))
    (job.carried / LABELS).unlink(missing_ok=True)
    if labels := drawn.get("labels"):
        pull = partial(map_image, mapping, grid=grid, run=run, order=Order.NEAREST)
        io.write(job.carried / LABELS, exactly(labels, pull))
    return {"misfit": "", "agreement": found.agreement}
