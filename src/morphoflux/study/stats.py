"""`run_stats`: a permutation test at every place of a study's template."""

import re
from dataclasses import asdict, replace
from functools import partial
from typing import Any

import numpy as np

from .. import io, store
from ..api.result import REPORT, Parts
from ..api.study_result import (
    TEMPLATES,
    StatsResult,
    StudyResult,
    load_study,
    record_of,
)
from ..change import ALPHA
from ..cohort.design import Design, columns_used, design_of, terms_of
from ..cohort.permutation import LEAST_SEEN, Tested, deviations, permutation_test
from ..cohort.places import Places, blur
from ..errors import InputError
from ..fields import compile_kernels
from ..geometry import Image
from ..options import Source, StatsOptions
from ..report.stats import stats_report
from ..runtime import Progress, Run
from .change_group import LABELS, carried_values, label_at
from .rows import Row, columns, counted

_SMOOTHING_VOXELS = 4
_OWN_COLUMNS = "centroid_size_mm", "volume_mm3", "years"
_NUMBER = re.compile(r"[+-]?[\d.,]+")


def run_stats(
    study: Source, *, progress: Progress | None = None, **options: Any
) -> StatsResult:
    """Test a term of a linear model at every vertex or voxel of a study's template.

    Parameters
    ----------
    study
        A study's folder, or its result.
    progress
        Is called with the name of each stage and the share of it that is done.
    **options
        As on the command line; see `morphoflux.options.StatsOptions`.
    """
    settings, source = StatsOptions(**options), load_study(study)
    model = settings.model or settings.test or "1"
    test = settings.test or ":".join(terms_of(model)[0]) or "1"
    blocks = settings.blocks and settings.blocks.strip().lower()
    rows, left_out, covariates = _cases(source, model, blocks)
    design = design_of(covariates, len(rows), model, test, blocks)
    if settings.of == "spread" and design.is_one_sample:
        raise InputError("--of spread compares groups. Give --test a column.")
    analysis = source.summary["analysis"]
    width = _smoothing(source, settings.smoothing)
    with Run(settings.threads, progress) as run:
        compile_kernels(run)
        with run.stage("Reading"):
            if analysis == "asymmetry":
                values, places, parts_of = _on_surface(source, rows)
            else:
                values, places, parts_of = _in_volume(source, rows, width, run)
        if not len(places.points):
            raise InputError(
                f"The cases of {source.folder} share no part of the template."
            )
        with run.stage("Permuting"):
            if settings.of == "spread":
                values = deviations(design, values)
            found = permutation_test(
                design, values, places, settings.permutations, settings.seed, run
            )
    clusters = [{"id": n, **asdict(at)} for n, at in enumerate(found.clusters, start=1)]
    parts = parts_of(found, clusters)
    doubts = [f"{at['id']} was left out: {at['reason']}" for at in left_out]
    if found.least_possible_p > ALPHA:
        doubts.append(
            f"So few cases allow no p-value under {found.least_possible_p:.2g}, so "
            "nothing can be found. Add cases."
        )
    unit = (
        "mm"
        if analysis == "asymmetry"
        else "%" + " a year" * source.summary["per_year"]
    )
    record = source.folder / store.RECORD
    summary = {
        "kind": "stats",
        "analysis": analysis,
        "quality": {"verdict": "check" if doubts else "ok", "reasons": doubts},
        **{
            key: source.summary.get(key) for key in ("length_mm", "mm_assumed", "sides")
        },
        "contrast": design.contrast,
        "unit": unit,
        "of": settings.of,
        "model": model,
        "test": test,
        "cases": [row["id"] for row in rows],
        "left_out": left_out,
        "permutations": settings.permutations,
        "least_p": float(found.p_values.min()),
        "clusters": clusters,
        "inputs": {"study": {"path": str(record), "sha256": io.digest_of([record])}},
        "settings": vars(settings)
        | {"model": model, "test": test, "smoothing": width, "threads": run.threads}
        | {"scale": source.summary["settings"]["scale"]},
    }
    summary["headline"] = _headline(summary, design)
    names = ["id", *"xyz", "effect", "p_value", "size", "peak_effect"]
    parts["clusters.csv"] = columns(
        clusters, names + ["label"] * (analysis == "change")
    )
    report = partial(stats_report, summary, parts)
    return StatsResult(record_of(summary), {REPORT: report, **parts})


def _smoothing(study: StudyResult, width: float | None) -> float:
    """Single voxels are noisy, and no template matches everyone to a voxel."""
    if study.summary["analysis"] == "asymmetry":
        if width:
            raise InputError(
                "--smoothing is for change. Surface maps are smooth already."
            )
        return 0.0
    if width is not None and width > study.summary["length_mm"]:
        raise InputError(
            f"--smoothing {width} is wider than the object. Give it in mm."
        )
    return (
        _SMOOTHING_VOXELS * float(study.template.grid.spacing[0])
        if width is None
        else width
    )


def _cases(
    study: StudyResult, model: str, blocks: str | None
) -> tuple[list[Row], list[Row], dict[str, list[Any]]]:
    """The usable cases, the others with their reasons, and the model's columns."""
    cases = sorted(study.summary["cases"], key=lambda row: row["id"])
    known = {
        row["id"]: {name: row[name] for name in _OWN_COLUMNS if name in row}
        | row["covariates"]
        for row in cases
    }
    names = columns_used(model, blocks, list(known[cases[0]["id"]]))
    rows, left_out = [], []
    for row in cases:
        lacking = [name for name in names if known[row["id"]][name] is None]
        if not row["carried"]:
            left_out.append({"id": row["id"], "reason": " ".join(row["reasons"])})
        elif lacking:
            left_out.append({"id": row["id"], "reason": f"It has no {lacking[0]}."})
        else:
            rows.append(row)
    if not rows:
        raise InputError(
            f"No case of {study.folder} can be used. {left_out[0]['reason']}"
        )
    covariates = {name: [known[row["id"]][name] for row in rows] for name in names}
    for name in {name for term in terms_of(model) for name in term} & set(covariates):
        _require_no_slip(name, covariates[name])
    return rows, left_out, covariates


def _require_no_slip(name: str, values: list[Any]) -> None:
    """One ``12 weeks`` among numbers would make each number a group of its own."""
    texts = [value for value in values if isinstance(value, str)]
    odd = [text for text in texts if not _NUMBER.fullmatch(text)]
    if 2 * len(odd) < len(texts):
        raise InputError(
            f"The column {name} holds numbers, but not all are plain, such as "
            f"{(odd or texts)[0]!r}. Correct the table and rerun the study, or write "
            f"C({name}) if they name groups."
        )


def _on_surface(study: StudyResult, rows: list[Row]) -> tuple[np.ndarray, Places, Any]:
    """A case's rescans are averaged."""
    template = study.template
    values = np.empty((len(rows), len(template.vertices)), np.float32)
    for out, row in zip(values, rows, strict=True):
        scans = [study.carried(row["id"], n + 1) for n in range(len(row["carried"]))]
        maps = np.array([scan.values["signed_distance"] for scan in scans])
        seen = np.isfinite(maps).sum(axis=0)
        out[:] = np.nansum(maps, axis=0) / np.where(seen, seen, np.nan)
    kept = np.isfinite(values).mean(axis=0) >= LEAST_SEEN

    def parts_of(found: Tested, clusters: list[Row]) -> Parts:
        maps = {name: _spread(at, kept, rest) for name, at, rest in _maps(found)}
        return {"maps.ply": replace(template, values=maps, colours=None)}

    return (
        np.compress(kept, values, axis=1),
        Places.on_surface(template, kept),
        parts_of,
    )


def _in_volume(
    study: StudyResult, rows: list[Row], width: float, run: Run
) -> tuple[np.ndarray, Places, Any]:
    values, mask = carried_values([study.folder / row["carried"][0] for row in rows])
    if width:
        blur(values, mask, width, run)

    def parts_of(found: Tested, clusters: list[Row]) -> Parts:
        maps = {name: _spread(at, mask.data, rest) for name, at, rest in _maps(found)}
        maps["clusters"] = maps.pop("cluster")
        labels = study._part(LABELS) if LABELS in study._parts else None
        for cluster in clusters:
            inside = maps["clusters"] == cluster["id"]
            cluster["label"] = label_at(labels, inside, maps["effect"])
        images = {f"{name}.nii.gz": Image(at, mask.grid) for name, at in maps.items()}
        return {TEMPLATES["change"]: study.template, **images}

    return values, Places.in_volume(mask), parts_of


def _maps(found: Tested) -> list[tuple[str, np.ndarray, int]]:
    """Each map, and its value where nothing was tested."""
    return [
        ("effect", found.effect, 0),
        ("statistic", found.statistic, 0),
        ("p_value", found.p_values.astype(np.float32), 1),
        ("cluster", found.cluster_ids, 0),
    ]


def _spread(values: np.ndarray, kept: np.ndarray, rest: int) -> np.ndarray:
    whole = np.full(kept.shape, rest, values.dtype)
    whole[kept] = values
    return whole


def _headline(summary: Row, design: Design) -> str:
    what = "signed asymmetry" if summary["analysis"] == "asymmetry" else "volume change"
    what = f"the spread of {what}" if summary["of"] == "spread" else what
    claim = f"the mean {what} differs from zero"
    if not design.is_one_sample:
        claim = f"{what} depends on {summary['test']}"
    count, clusters = len(summary["cases"]), summary["clusters"]
    if not clusters:
        return (
            f"In {count} cases there is no place where {claim} (the least corrected p "
            f"is {summary['least_p']:.2g})."
        )
    top = clusters[0]
    place = ", ".join(f"{value:.1f}" for value in top["center_mm"])
    return (
        f"In {count} cases {claim}, in {counted(len(clusters), 'cluster')}. "
        f"The surest lies at ({place}) mm, where {design.contrast} is "
        f"{top['effect']:+.3g} {summary['unit']} (corrected p = {top['p_value']:.2g})."
    )
