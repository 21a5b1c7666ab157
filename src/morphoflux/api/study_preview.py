"""A study's scores under other choices, quickly and in memory."""

import json
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from ..asymmetry.alignment import robust_alignment
from ..asymmetry.features import patch_around, top_mean
from ..cohort.scores import Magnitudes, Reference
from ..errors import InputError
from ..geometry import moved
from ..options import AsymmetryStudyOptions, Source, require_positive
from ..surfaces import solid_moments, vertex_areas, weighted_mean
from .asymmetry_scores import EXCLUDED, flagged
from .reference import reference_of, scores_of, stored_magnitudes
from .study_result import READING, StudyResult

if TYPE_CHECKING:
    import pandas as pd

_POSE_POINTS = 1000
Case = tuple[Magnitudes, dict[str, Any]]
"""With the ``landmarks`` of its summary."""


def preview(
    study: StudyResult,
    alpha: float | None,
    exclude: Source,
    landmarks: Source,
    radius: float | None,
) -> "pd.DataFrame":
    import pandas as pd

    if not (stored := study.summary.get("reference")):
        raise InputError(f"{study.folder} has no asymmetry scores.")
    settings = study.summary["settings"]
    alpha = settings["alpha"] if alpha is None else alpha
    AsymmetryStudyOptions(alpha=alpha)  # refuses one out of range
    require_positive("exclude-radius", radius)
    rows = [row for row in study.summary["cases"] if row["carried"]]
    folders = [study.folder / row["carried"][0] for row in rows]
    usual = reference_of(stored)
    if exclude is None and landmarks is None:
        cases = [
            (
                stored_magnitudes(at / READING),
                json.loads((at / "scores.json").read_bytes()),
            )
            for at in folders
        ]
    else:
        cases = list(_marked(study, folders, exclude, landmarks, radius))
        pairs = zip(rows, cases, strict=True)
        if members := [case[0] for row, case in pairs if row["id"] in stored["ids"]]:
            usual = Reference.of(lambda: members, settings["preset"] == "paper")
    found = pd.DataFrame([scores_of(*case, usual, alpha) for case in cases])
    found.insert(0, "id", [row["id"] for row in rows])
    return found.sort_values("global", ascending=False, ignore_index=True)


def _marked(
    study: StudyResult,
    folders: list[Any],
    exclude: Source,
    landmarks: Source,
    radius: float | None,
) -> Iterator[Case]:
    template, settings = study.template, study.summary["settings"]
    length, kept = solid_moments(template).length, ~flagged(template, EXCLUDED)
    if exclude is not None:
        kept[:] = True
        for point in np.reshape(exclude, (-1, 3)):
            gaps = np.linalg.norm(template.vertices - point, axis=1)
            kept &= gaps >= (radius or length / 10)
    if landmarks is None:
        landmarks = [
            at["position_mm"] for at in study.summary["landmarks"] if at["position_mm"]
        ]
    reach = settings["landmark_radius"] or length / 20
    patches = [
        patch_around(template, at, reach) for at in np.reshape(landmarks, (-1, 3))
    ]
    areas, some = (
        vertex_areas(template),
        slice(None, None, 1 + len(kept) // _POSE_POINTS),
    )
    for folder in folders:
        with np.load(folder / READING) as file:
            (left, right), floor = (
                file["sides"].astype(float),
                float(file["threshold_mm"]),
            )
            paired = areas * file["paired"]
        weights = paired * kept
        if weights.sum() < areas.sum() / 10:
            raise InputError("That leaves next to nothing of the bone. Exclude less.")
        fitted, how = weights, {}
        if settings["preset"] == "paper":  # its pose is fitted to all points alike
            fitted, how = paired, {"rounds": 0}
        pose = robust_alignment(
            left[some], right[some], fitted[some], settings["align"], floor / 4, **how
        )
        sizes = np.linalg.norm(moved(pose, left) - right, axis=1)
        near = [
            weighted_mean(sizes[at], weights[at]) for at in patches if weights[at].any()
        ]
        share = float(weighted_mean(sizes > floor, weights))
        yield (
            Magnitudes(sizes, weights, top_mean(sizes, weights), floor, share),
            {"landmarks": [{"magnitude_mm": float(size)} for size in near]},
        )
