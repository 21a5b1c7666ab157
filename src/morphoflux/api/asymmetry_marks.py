"""Landmarks and exclusions, from wherever they were drawn to the right side."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..asymmetry import Match
from ..errors import InputError
from ..fields import map_points
from ..geometry import RAS_TO_LPS, Image, Landmarks, Surface, moved
from ..runtime import Run
from ..surfaces import SurfaceIndex
from .asymmetry_atlas import Guide
from .asymmetry_inputs import Ground, is_grey
from .asymmetry_scores import EXCLUDED, flagged
from .case import Item

_EXCLUSIONS_PER_LENGTH = 10
_REGION_SKINS_PER_LENGTH = 80  # how far past a region the surface still belongs to it
_FARTHEST_POINTS = 0.05  # their median distance from the surface, over its length
_PROBES = 2000


@dataclass(frozen=True, eq=False)
class Exclusion:
    """The surface within ``radius`` mm of points on the specimen."""

    points: np.ndarray
    radius: float
    is_region: bool = False
    """Whether the points fill a region, and are not a few that someone placed."""

    @property
    def listed(self) -> list[list[float]] | None:
        return None if self.is_region else self.points.tolist()

    def covers(self, match: Match, ground: Ground) -> np.ndarray:
        """Mark right vertices; in one scan, also those whose partner is covered."""
        from scipy.spatial import KDTree

        tree, places = KDTree(self.points), [match.right.surface.vertices]
        if ground.is_one_scan:
            places.append(match.partners)
        gaps = [tree.query(at, distance_upper_bound=self.radius)[0] for at in places]
        return np.asarray(np.isfinite(gaps).any(axis=0))


def landmarks_of(
    item: Item | None, name: str, ground: Ground, guide: Guide | None, run: Run
) -> Landmarks | None:
    """The user's points, or the centres of their labels, or an earlier result's."""
    if item is None:
        marks = stored_landmarks(guide.earlier) if guide and guide.earlier else None
        if not marks or ground.from_atlas is None:
            return None
        return replace(marks, points=ground.from_atlas(marks.points))
    if isinstance(item, Image):
        points, values = _labelled_points(item, name)
        labels = np.unique(values)
        centres = np.array([points[values == label].mean(axis=0) for label in labels])
        item = Landmarks(centres, tuple(f"{label:g}" for label in labels))
    return _placed(item, name, ground, 0.0, run)


def stored_landmarks(summary: dict[str, Any]) -> Landmarks | None:
    marks = summary["landmarks"]
    points = np.array([mark["position_mm"] or [np.nan] * 3 for mark in marks])
    return Landmarks(points, tuple(mark["name"] for mark in marks)) if marks else None


def exclusion_of(
    item: Item | None,
    name: str,
    radius: float | None,
    ground: Ground,
    guide: Guide | None,
    run: Run,
) -> Exclusion | None:
    """The user's points or labels, or else what an earlier result excluded."""
    bone = ground.bones[-1]
    skin = max(bone.moments.length / _REGION_SKINS_PER_LENGTH, bone.voxel_mm)
    if item is None:
        earlier = guide.right.value if guide else None
        if not isinstance(earlier, Surface) or ground.from_atlas is None:
            return None
        marked = np.flatnonzero(flagged(earlier, EXCLUDED))
        if not len(marked):
            return None
        return Exclusion(ground.from_atlas(earlier.vertices[marked]), skin, True)
    reach = radius = radius or 0.0
    is_region = isinstance(item, Image)
    if isinstance(item, Image):
        radius = radius or max(skin, float(np.linalg.norm(item.grid.spacing)))
        points = _labelled_points(item, name)[0]
        item, reach = Landmarks(points, ()), float(np.ptp(points, axis=0).min()) / 2
    radius = radius or usual_radius(ground)
    points = _placed(item, name, ground, max(reach, radius), run).points
    return Exclusion(points[~np.isnan(points).any(axis=1)], radius, is_region)


def usual_radius(ground: Ground) -> float:
    return ground.bones[-1].moments.length / _EXCLUSIONS_PER_LENGTH


def on_the_right(marks: Landmarks, match: Match, ground: Ground, run: Run) -> Landmarks:
    """In one scan, a point on the left side stands for its partner."""
    if not ground.is_one_scan:
        return marks
    left, right = (
        SurfaceIndex(bone.surface).distances(np.nan_to_num(marks.points), run)
        for bone in (match.left, match.right)
    )
    across = map_points(match.mapping.inverse(), marks.points, run)
    return replace(
        marks, points=np.where((left < right)[:, None], across, marks.points)
    )


def _labelled_points(image: Image, name: str) -> tuple[np.ndarray, np.ndarray]:
    marked = np.abs(image.data) > 0
    if not marked.any() or is_grey(image):
        raise InputError(
            f"{name} is empty or holds grey values. Give a label map, or points."
        )
    return image.grid.to_world(np.argwhere(marked)), image.data[marked]


def _placed(item: Item, name: str, ground: Ground, reach: float, run: Run) -> Landmarks:
    """Read points as lying on the specimen or on the atlas, whichever fits.

    Where a file has no tag, they may be RAS or LPS.
    """
    if not isinstance(item, Landmarks) or np.isnan(item.points).any(axis=1).all():
        raise InputError(
            f"{name} holds no points. Give a CSV, fcsv or mrk.json file, or labels."
        )
    bones = ground.bones if ground.is_one_scan else ground.bones[-1:]
    readings = [item.points]
    if None in (bones[-1].surface.frame.space, item.frame.space):
        readings.append(moved(RAS_TO_LPS, item.points))
    if ground.from_atlas is not None:
        readings += [ground.from_atlas(points) for points in readings]
    indexes = [SurfaceIndex(bone.surface) for bone in bones]

    def gap(points: np.ndarray) -> float:
        some = points[~np.isnan(points).any(axis=1)][:: 1 + len(points) // _PROBES]
        return float(np.median(np.min([at.distances(some, run) for at in indexes], 0)))

    gaps = [gap(points) for points in readings]
    if min(gaps) > max(_FARTHEST_POINTS * bones[-1].moments.length, reach):
        where = "the bones" if ground.is_one_scan else "the right side"
        raise InputError(
            f"{name}: the points lie about {min(gaps):.3g} mm from the surface. Place "
            f"them on {where}, and check their units and whether they are RAS or LPS."
        )
    return replace(item, points=readings[int(np.argmin(gaps))])
