"""Finds, for each vertex of the right side, the same place on the left."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ..fields import map_points, smooth
from ..geometry import Grid, Image, Mapping, Quality, affine_from
from ..registration import Recipe, Scan, align, fit, prepare
from ..runtime import Run
from ..surfaces import SurfaceIndex, occupancy, vertex_areas, weighted_mean
from .alignment import MIRROR
from .bones import VOXELS_PER_LENGTH, Bone
from .verdict import SURELY_MIRRORED, Evidence, judge

# Surfaces meet under almost any recipe. Wide smoothing of the force is what makes a
# process move as a whole, and a high weak force keeps flat parts from sliding.
BONE_RECIPE = Recipe(
    linear="affine",
    metric="correlation",
    iterations=(15, 90, 40),
    window=1.5,
    force_smoothing=3.5,
    velocity_smoothing=0.3,
    first_step=0.5,
    last_step=0.1,
    weak_force=0.4,
)

_FEWEST_ACROSS, _MOST_VOXELS = 32, 2_000_000  # of a bone's box
_BLUR = 0.6  # voxels
_MARGIN = 5  # voxels
_MATCHED_WITHIN = 2.0  # voxels
_PROBES = 3000  # vertices; enough for a share or a mean over the surface


@dataclass(frozen=True, eq=False)
class Match:
    """A map from the right bone to the left one as it was given, mirror included."""

    left: Bone
    right: Bone
    mapping: Mapping
    partners: np.ndarray
    """For each right vertex, its place on the left bone."""
    recipe: Recipe
    evidence: Evidence

    @property
    def quality(self) -> Quality:
        return judge(self.left, self.right, self.evidence)


@dataclass(frozen=True, eq=False)
class _Side:
    bone: Bone
    image: Image
    index: SurfaceIndex
    probes: np.ndarray
    probe_areas: np.ndarray

    @classmethod
    def of(cls, bone: Bone, run: Run) -> "_Side":
        """Voxelise along the bone's own axes, so that its pose makes no difference."""
        surface, axes = bone.surface, bone.moments.axes
        spacing = _spacing(bone)
        grid = Grid.around(surface.vertices, axes, spacing, _MARGIN * spacing)
        image = Image(smooth(occupancy(surface, grid, run).data, _BLUR, run), grid)
        some = slice(None, None, -(-len(surface.vertices) // _PROBES))
        areas = vertex_areas(surface)[some]
        return cls(bone, image, SurfaceIndex(surface), surface.vertices[some], areas)


def _spacing(bone: Bone) -> float:
    """The usual voxel, but finer for a slender bone and coarser for a squat one."""
    box = np.ptp(bone.surface.vertices @ bone.moments.axes, axis=0)
    usual = min(bone.moments.length / VOXELS_PER_LENGTH, box.min() / _FEWEST_ACROSS)
    return float(max(usual, np.cbrt(box.prod() / _MOST_VOXELS)))


def match_sides(left: Bone, right: Bone, run: Run) -> Match:
    """Register the mirrored left bone to the right one, from any pose."""
    with run.stage("Voxelising"):
        sides = run.each(*(partial(_Side.of, bone, run) for bone in (right, left)))
        mirrored = _laid_on(right, left, MIRROR)
        images = sides[0].image, sides[1].image.moved(mirrored)
        fixed, moving = run.each(*(partial(prepare, image, run) for image in images))
    spacing = np.sqrt(images[0].grid.spacing[0] * images[1].grid.spacing[0])
    # Three levels for every bone, so that no measure jumps between two alike.
    coarsest = float(min(fixed.length, moving.length) / spacing / 6)
    recipe = replace(BONE_RECIPE, spacing=float(spacing), coarsest=coarsest)

    pose = _pose(fixed, moving, recipe, run)
    mapping = _undoing(
        mirrored, fit(fixed, moving, recipe, run, start=pose.linear).mapping
    )

    misfit, unmirrored_misfit = _misfit(sides, _undoing(mirrored, pose), run), None
    if misfit > SURELY_MIRRORED:
        plain = _laid_on(right, left, np.eye(4))
        pose = _pose(fixed, prepare(sides[1].image.moved(plain), run), recipe, run)
        unmirrored_misfit = _misfit(sides, _undoing(plain, pose), run)

    with run.stage("Matching the surfaces"):
        partners = map_points(mapping, right.surface.vertices, run)
        partners = _snapped(partners, sides[1], run)
        unmatched = max(
            float(weighted_mean(gaps > _MATCHED_WITHIN * onto.bone.voxel_mm, areas))
            for gaps, areas, onto in _gaps(sides, mapping, run)
        )
    evidence = Evidence(misfit, unmirrored_misfit, unmatched)
    return Match(left, right, mapping, partners, recipe, evidence)


def _pose(fixed: Scan, moving: Scan, recipe: Recipe, run: Run) -> Mapping:
    found, _ = align(fixed, moving, replace(recipe, linear="similarity"), run)
    return found.pair.mapping


def _laid_on(right: Bone, left: Bone, flip: np.ndarray) -> np.ndarray:
    """The matrix that gives the left bone the right's centre, axes and volume."""
    ours, theirs = right.moments, left.moments
    linear = (
        ours.axes @ flip[:3, :3] @ theirs.axes.T * np.cbrt(ours.volume / theirs.volume)
    )
    return affine_from(linear, ours.centroid - linear @ theirs.centroid)


def _undoing(placement: np.ndarray, mapping: Mapping) -> Mapping:
    return replace(mapping, to_moving=np.linalg.inv(placement) @ mapping.to_moving)


def _snapped(points: np.ndarray, onto: _Side, run: Run) -> np.ndarray:
    """Close the small gaps that a smooth map leaves; large ones are no match."""
    steps = onto.index.nearest(points, run) - points
    gaps = np.linalg.norm(steps, axis=1, keepdims=True) / onto.bone.voxel_mm
    return points + steps * np.clip(2 - gaps / _MATCHED_WITHIN, 0, 1)


def _gaps(
    sides: list[_Side], mapping: Mapping, run: Run
) -> list[tuple[np.ndarray, np.ndarray, _Side]]:
    """Carry each side's probes to the other: their distances, areas and that side."""
    right, left = sides
    ways = (right, left, mapping), (left, right, mapping.inverse())
    return [
        (
            onto.index.distances(map_points(way, side.probes, run), run),
            side.probe_areas,
            onto,
        )
        for side, onto, way in ways
    ]


def _misfit(sides: list[_Side], mapping: Mapping, run: Run) -> float:
    """The mean gap between the surfaces, over the edge of a cube of their volume."""
    shares = [
        weighted_mean(gaps, areas) / np.cbrt(onto.bone.moments.volume)
        for gaps, areas, onto in _gaps(sides, mapping, run)
    ]
    return float(np.mean(shares))
