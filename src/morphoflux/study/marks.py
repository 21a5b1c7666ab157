"""Landmarks and exclusions, from wherever they were drawn to the template."""

from collections.abc import Callable, Iterator
from dataclasses import asdict
from functools import cache
from typing import Any

import numpy as np

from ..api.asymmetry_atlas import Guide, grey_guide, result_guide
from ..api.asymmetry_inputs import Ground
from ..api.asymmetry_marks import exclusion_of, landmarks_of
from ..api.case import Case, is_path
from ..api.reference import Marks
from ..asymmetry import Shape, bones_of
from ..cohort.surface_template import correspond, laid_on
from ..errors import InputError
from ..geometry import Surface, moved
from ..surfaces import vertex_areas
from .entries import Entry
from .state import Study, key_of

PLACES = "places.npz"
_MIRROR = np.diag([-1.0, 1, 1, 1])
_LEAST_KEPT = 0.1  # of the template's area


def marks_on_template(study: Study, template: Surface, entries: list[Entry]) -> Marks:
    """Once placed they stay, whatever cases are added."""
    options, named = study.options, ("landmarks", "exclude", "atlas")
    digests = [study.digests.get(role) for role in named]
    key = key_of(study.state["template"], digests, options.exclude_radius)
    if study.state.get("marks", {}).get("key") != key:
        study.remember(marks={"key": key, **asdict(_placed(study, template, entries))})
    return Marks(study.state["marks"]["excluded"], study.state["marks"]["landmarks"])


def _placed(study: Study, template: Surface, entries: list[Entry]) -> Marks:
    from scipy.spatial import KDTree

    options, run = study.options, study.run
    case, given = (
        Case(options, run),
        {"landmarks": options.landmarks, "exclude": options.exclude},
    )
    lends = options.atlas is not None and options.atlas_labels is None
    if not lends and all(source is None for source in given.values()):
        return Marks([], [])
    files = {role: source for role, source in given.items() if is_path(source)}
    items = given | dict(zip(files, case.read(**files), strict=True))
    names = {role: files.get(role, f"--{role}") for role in given}
    guide = _guide(case, entries)
    on_atlas = cache(lambda: _on_atlas(template, guide, study))

    def sources() -> Iterator[list[np.ndarray]]:
        if guide:
            yield on_atlas()
        for entry in entries:
            yield [np.load(study.job(entry).carried / PLACES)["mapped"]]

    bones = bones_of([Shape(template, "the template")], run)
    ground = Ground(bones, False, _carrier(template, sources))
    marks = landmarks_of(items["landmarks"], names["landmarks"], ground, guide, run)
    radius = options.exclude_radius
    exclusion = exclusion_of(
        items["exclude"], names["exclude"], radius, ground, guide, run
    )
    covered = np.zeros(len(template.vertices), bool)
    if exclusion:
        covered = (
            KDTree(exclusion.points).query(template.vertices)[0] < exclusion.radius
        )
    if np.average(~covered, weights=vertex_areas(template)) < _LEAST_KEPT:
        raise InputError(
            "--exclude leaves next to nothing of the bone. Give a smaller "
            "--exclude-radius, in mm."
        )
    landmarks: list[dict[str, Any]] = []
    for name, point in zip(marks.names, marks.points, strict=True) if marks else ():
        gaps = np.linalg.norm(template.vertices - point, axis=1)
        vertex = None if np.isnan(point).any() else int(gaps.argmin())
        landmarks.append({"name": name, "vertex": vertex})
    return Marks(np.flatnonzero(covered).tolist(), landmarks)


def _guide(case: Case, entries: list[Entry]) -> Guide | None:
    options: Any = case.options
    if options.atlas is None:
        return None
    if options.atlas_labels is None:
        return result_guide(case, options.atlas)
    labels = {side: int(value) for side, value in entries[0].values.items()}
    return grey_guide(case, options.atlas, options.atlas_labels, labels)


def _on_atlas(template: Surface, guide: Any, study: Study) -> list[np.ndarray]:
    """The places of the template's vertices on each side that the atlas has."""
    sides = [(guide.right, np.eye(4))]
    sides += [(guide.atlas.left, _MIRROR)] if guide.atlas else []
    bones = bones_of([shape for shape, _ in sides], study.run)
    return [
        moved(flip, correspond(template, bone.surface.moved(flip), study.run).mapped)
        for bone, (_, flip) in zip(bones, sides, strict=True)
    ]


def _carrier(
    template: Surface, sources: Callable[[], Iterator[list[np.ndarray]]]
) -> Callable[[np.ndarray], np.ndarray]:
    """Carry points from the source that they lie nearest to, keeping their distance."""
    from scipy.spatial import KDTree

    vertices, areas = template.vertices, vertex_areas(template)

    def carry(points: np.ndarray) -> np.ndarray:
        known = ~np.isnan(points).any(axis=1)
        some = points[known][:: 1 + known.sum() // 2000]
        sides = min(
            sources(), key=lambda at: KDTree(np.vstack(at)).query(some)[0].mean()
        )
        nearest = KDTree(np.vstack(sides)).query(np.nan_to_num(points))[1]
        side, vertex = np.divmod(nearest, len(vertices))
        turns = np.array(
            [laid_on(at, vertices, areas, "affine")[:3, :3] for at in sides]
        )
        offsets = points - np.array(sides)[side, vertex]
        return vertices[vertex] + np.einsum("nij,nj->ni", turns[side], offsets)

    return carry
