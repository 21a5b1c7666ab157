"""What an asymmetry study says of all its cases together."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from .. import io, store
from ..api.asymmetry_scores import EXCLUDED
from ..api.reference import Frozen, Marks, reference_of, scores_of, stored_magnitudes
from ..api.result import Parts
from ..api.study_result import CARRIED, PATCHES, READING, SCORES, TEMPLATES
from ..change import ALPHA
from ..cohort.scores import Magnitudes, Reference
from ..cohort.sides import SideMaps, side_maps
from ..cohort.similarity import PATCH_COLUMNS, distances, feature_scales
from ..geometry import Surface
from ..options import features_of
from ..surfaces import solid_moments, vertex_areas
from .entries import folder_name
from .points import point_parts
from .ratings import agreement
from .rows import Notes, Row, case_rows, counted, scores_table
from .state import Study, read_json, write_json

_KINDS = "magnitude", "direction"
_MEASURES = [
    *("rank", "global", "local", "mean_mm", "max_mm", "u_max_mm", "asymmetric_share"),
    *("volume_ratio", "centroid_size_mm", "signed_score"),
]


def summed_up(
    study: Study,
    fitted: Notes,
    scored: Notes,
    template: Surface | None,
    marks: Marks,
    frozen: Frozen | None,
    key: str = "",
) -> tuple[dict[str, Any], Parts]:
    rows: list[Row] = [
        dict.fromkeys(_MEASURES) | row for row in case_rows(study, fitted, scored)
    ]
    measured = [row for row in rows if folder_name(row["id"]) in scored]
    carried = sorted((row for row in rows if row["carried"]), key=lambda row: row["id"])
    figures: dict[str, Any] = {"headline": "", "cases": rows, "reference": None}
    if template is None or not carried:
        return figures, {SCORES: scores_table(rows, _MEASURES)}

    stored = frozen.summary["reference"] if frozen else _reference(study, carried, key)
    for row in measured:
        _score(study, row, fitted, scored, reference_of(stored))
    ranked = sorted(
        (row for row in rows if row["carried"]), key=lambda row: -row["global"]
    )
    for rank, row in enumerate(ranked, start=1):
        row["rank"] = rank
    rows.sort(key=lambda row: (row["verdict"] != "failed", row["rank"] or 0))
    maps, painted, seen = _maps(study, template, marks, carried)
    parts, from_case = _similarity(study, carried, stored["scales"])
    notes = [fitted[folder_name(row["id"])] for row in carried]
    along = template.vertices @ solid_moments(template).axes[:, 2]
    unnamed = [note["sides"] for note in notes if not note["sides"]["named_by"]]
    figures |= {
        "length_mm": float(np.ptp(along)),
        "mm_assumed": any(note["mm_assumed"] for note in notes),
        "sides": (unnamed or [notes[0]["sides"]])[0],
        "reference": stored,
        "landmarks": [
            mark
            | {"position_mm": None if at is None else template.vertices[at].tolist()}
            for mark in marks.landmarks
            for at in [mark["vertex"]]
        ],
        "group": _group(maps, vertex_areas(template)),
        "ratings": agreement(study.cohort, study.options, rows, from_case),
    }
    figures["headline"] = _headline(figures, len(ranked))
    readings = {
        r["id"]: [study.folder / at / READING for at in r["carried"]] for r in carried
    }
    return figures, {
        SCORES: scores_table(rows, _MEASURES),
        TEMPLATES["asymmetry"]: painted,
        **parts,
        **point_parts(template, seen, marks, readings),
    }


def _reading(study: Study, id: str) -> Path:
    return study.folder / "carried" / folder_name(id) / READING


def _magnitudes(study: Study, id: str) -> Magnitudes:
    return stored_magnitudes(_reading(study, id))


def _patches(study: Study, id: str, by: str) -> np.ndarray:
    with np.load(_reading(study, id)) as file:
        return file[f"patches_by_{by}"]


def _reference(study: Study, rows: list[Row], key: str) -> dict[str, Any]:
    """Other marks give other constants, but from the same cases."""
    earlier = study.state.get("reference") if study.is_frozen else None
    if earlier and study.state["reference_key"] == key:
        return earlier
    ids = [row["id"] for row in rows]
    ids = [id for id in ids if earlier and id in earlier["ids"]] or ids
    found = Reference.of(lambda: (_magnitudes(study, id) for id in ids), study.as_paper)
    scales = {
        by: feature_scales([_patches(study, id, by) for id in ids]) for by in _KINDS
    }
    study.remember(
        reference={"ids": ids, **asdict(found), "scales": scales}, reference_key=key
    )
    return study.state["reference"]


def _score(
    study: Study, row: Row, fitted: Notes, scored: Notes, usual: Reference
) -> None:
    name = folder_name(row["id"])
    note, case = scored[name], _magnitudes(study, row["id"])
    scores = scores_of(case, note, usual, study.resolved["alpha"])
    if note["misfit"]:  # another bone, or another unit: the reference says nothing
        scores = dict.fromkeys(scores)
    sizes = [side["centroid_size_mm"] for side in fitted[name]["sizes"].values()]
    row |= {key: note[key] for key in _MEASURES if key in note} | scores
    row["centroid_size_mm"] = float(np.mean(sizes))
    path = study.folder / row["folder"] / store.RECORD
    if (record := read_json(path))["scores"] != scores:
        write_json(path, record | {"scores": scores}, indent=2)


def _maps(
    study: Study, template: Surface, marks: Marks, rows: list[Row]
) -> tuple[SideMaps, Surface, np.ndarray]:
    """Also the template with the maps on it, and where every scan has a value."""
    count = len(template.vertices)
    total, seen = np.zeros(count), np.ones(count, bool)

    def signed(row: Row) -> np.ndarray:
        paths = [study.folder / at / CARRIED["asymmetry"] for at in row["carried"]]
        meshes: list[Any] = [io.read(path) for path in paths]
        values = np.array([mesh.values["signed_distance"] for mesh in meshes])
        total[:] += np.nan_to_num(meshes[0].values["magnitude"])
        seen[:] &= np.isfinite(values).all(axis=0)
        return values

    maps = side_maps(map(signed, rows), len(rows), vertex_areas(template))
    for row, score in zip(rows, maps.signed_scores.tolist(), strict=True):
        row["signed_score"] = score
    cases = np.where(np.isnan(maps.values["directional"]), np.nan, maps.values["cases"])
    values = maps.values | {
        "mean_magnitude": total / cases,
        "left_out": EXCLUDED * np.isin(np.arange(count), marks.excluded),
    }
    return maps, replace(template, values=values), seen


def _similarity(
    study: Study, rows: list[Row], scales: dict[str, Any]
) -> tuple[Parts, Any]:
    ids, listed, matrices = [row["id"] for row in rows], [], {}
    parts: Parts = {}
    for by in _KINDS:
        cases = [_patches(study, id, by) for id in ids]
        names = features_of(by, study.options.features)
        gaps = distances(
            cases, scales[by], names, range(len(ids)), as_paper=study.as_paper
        )
        matrices[by] = gaps
        # A case may itself be called id.
        corner = "id" if "id" not in ids else ""
        parts[f"distances_{by}.csv"] = {corner: ids} | dict(
            zip(ids, gaps.T.round(6), strict=True)
        )
        listed += [
            {"id": id, "by": by, **dict(zip(PATCH_COLUMNS, patch, strict=True))}
            for id, case in zip(ids, cases, strict=True)
            for patch in case.tolist()
        ]
    parts[PATCHES] = {name: [row[name] for row in listed] for name in listed[0]}

    def from_case(id: str) -> dict[str, float]:
        return dict(zip(ids, matrices["magnitude"][ids.index(id)], strict=True))

    return parts, from_case


def _group(maps: SideMaps, areas: np.ndarray) -> dict[str, Any]:
    def rms(name: str) -> float | None:
        known = np.isfinite(maps.values[name])
        squares = maps.values[name][known] ** 2
        return (
            float(np.average(squares, weights=areas[known]) ** 0.5)
            if known.any()
            else None
        )

    p_values = maps.values["directional_p"]
    return {
        "directional_mm": rms("directional"),
        "directional_p": float(np.nanmin(p_values))
        if np.isfinite(p_values).any()
        else None,
        "fluctuating_mm": rms("fluctuating"),
        "includes_error": maps.includes_error,
        "antisymmetry": {"kurtosis": maps.kurtosis, "p_value": maps.kurtosis_p},
    }


def _headline(figures: dict[str, Any], count: int) -> str:
    top, group = figures["cases"][-count], figures["group"]
    words = (
        f"Of {counted(count, 'case')}, {top['id']} is the most asymmetric: a "
        f"global score of {top['global']:.2f}, and {top['u_max_mm']:.2g} mm at its "
        "peak."
    )
    if (p_value := group["directional_p"]) is not None:
        found = "The group has" if p_value <= ALPHA else "There is no sign of"
        words += f" {found} directional asymmetry (p = {p_value:.2g})."
    if (p_value := group["antisymmetry"]["p_value"]) is not None and p_value <= ALPHA:
        words += (
            f" The cases fall in two modes, as in antisymmetry (p = {p_value:.2g})."
        )
    if figures["ratings"] and (
        found := figures["ratings"]["scores"]["global"]["spearman"]
    ):
        words += f" The score's rank correlation with the ratings is {found:.2f}."
    return words
