"""New scores from the correspondences that a result holds."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ..asymmetry import Match, read_asymmetry
from ..errors import InputError
from ..geometry import Landmarks
from ..options import AsymmetryOptions, Source
from ..report.asymmetry import asymmetry_report
from ..store import Record
from .asymmetry_inputs import Ground
from .asymmetry_marks import (
    Exclusion,
    exclusion_of,
    landmarks_of,
    on_the_right,
    stored_landmarks,
    usual_radius,
)
from .asymmetry_scores import EXCLUDED, figures_of, flagged, match_of, parts_of
from .case import Case, open_case
from .result import REPORT, Parts

if TYPE_CHECKING:
    from .asymmetry import AsymmetryResult

_CHANGEABLE = "align", "landmark_radius", "exclude_radius", "threads"
_OUTDATED = "format", "version", "reference"
_KEPT = "align", "landmark_radius", "preset", "scale"


def rescore(
    result: "AsymmetryResult", landmarks: Source, exclude: Source, options: dict
) -> tuple[Record, Parts]:
    if unknown := sorted(set(options) - set(_CHANGEABLE)):
        raise InputError(
            f"{unknown[0]} cannot change without a new fit. Give only landmarks, "
            f"exclude, {', '.join(_CHANGEABLE)}."
        )
    old, right = result.summary, result.surface
    given = {name: value for name, value in options.items() if value is not None}
    roles = {"landmarks": landmarks, "exclude": exclude}
    replaced = [role for role, source in roles.items() if source is not None]
    if exclude is None and (exclude := old["excluded_points_mm"]):
        given.setdefault("exclude_radius", old["settings"]["exclude_radius"])
    kept = {name: old["settings"][name] for name in _KEPT}
    settings = AsymmetryOptions(**kept | given, exclude=exclude)
    match = match_of(old, result.mapping, right, result.mirrored_left)
    ground = Ground([match.left, match.right], "scan" in old["inputs"])

    with open_case(settings, None) as case:
        if landmarks is None:
            marks = stored_landmarks(old)
        elif marks := _landmarks(case, landmarks, ground):
            marks = on_the_right(marks, match, ground, case.run)
        excluded: np.ndarray | None
        if exclude is None:
            excluded = flagged(right, EXCLUDED)
            points, radius = None, old["settings"]["exclude_radius"]
        else:
            excluded, at = _excluded(case, settings, match, ground)
            points, radius = at and at.listed, at and at.radius
        paper = settings.preset == "paper"
        found = read_asymmetry(match, settings.alignment, case.run, excluded, paper)
        read = case.summary("asymmetry", match.quality, {})["inputs"]

    summary = {
        **{key: value for key, value in old.items() if key not in _OUTDATED},
        **figures_of(found, marks, settings.landmark_radius),
        "excluded_points_mm": points,
        "inputs": {k: v for k, v in old["inputs"].items() if k not in replaced} | read,
        "settings": old["settings"]
        | {name: getattr(settings, name) for name in _CHANGEABLE}
        | {"align": settings.alignment, "exclude_radius": radius},
    }
    scored = parts_of(found, settings.scale)
    parts: Parts = {
        **result._parts,
        REPORT: partial(asymmetry_report, summary, scored, **_segmentation(result)),
        **scored,
    }
    return replace(result._record, summary=summary), parts


def _segmentation(result: "AsymmetryResult") -> dict[str, Any]:
    """What the result's report shows its masks by: the scan, or a stored figure."""
    if isinstance(report := result._parts.get(REPORT), partial):
        return report.keywords
    figure = result._parts.get("figure_segmentation.svg")
    return {"kept": figure.read_text("utf-8")} if isinstance(figure, Path) else {}


def _is_array(source: Source) -> bool:
    return isinstance(source, np.ndarray | list | tuple)


def _points(rows: Source, role: str) -> np.ndarray:
    points = np.asarray(rows, float)
    if points.ndim != 2 or points.shape[1] != 3 or not np.isfinite(points).all():
        raise InputError(f"Give {role} as rows of three numbers: x, y and z in mm.")
    return points


def _landmarks(case: Case, source: Source, ground: Ground) -> Landmarks | None:
    if not _is_array(source):
        (item,) = case.read(landmarks=source)
        return landmarks_of(item, case.name("landmarks"), ground, None, case.run)
    if not len(source):
        return None
    names = tuple(str(row + 1) for row in range(len(source)))
    return Landmarks(_points(source, "landmarks"), names)


def _excluded(
    case: Case, settings: AsymmetryOptions, match: Match, ground: Ground
) -> tuple[np.ndarray | None, Exclusion | None]:
    source: Any = settings.exclude
    radius, count = settings.exclude_radius, len(match.partners)
    if not _is_array(source):
        (item,) = case.read(exclude=source)
        at = exclusion_of(item, case.name("exclude"), radius, ground, None, case.run)
    elif np.shape(source) == (count,):
        return np.asarray(source, bool), None
    elif len(source):
        at = Exclusion(_points(source, "exclude"), radius or usual_radius(ground))
    else:
        at = None
    return at.covers(match, ground) if at else None, at
