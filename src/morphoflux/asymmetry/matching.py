"""Finds, for each vertex of the right side, the same place on the left."""

from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from ..fields import map_points, smooth
from ..geometry import Grid, Image, Mapping, Quality, affine_from, moved
from ..registration import Recipe, Scan, align, fit, prepare
from ..runtime import Run
from ..surfaces import SurfaceIndex, dilated, occupancy, vertex_areas, weighted_mean
from .alignment import MIRROR
from .bones import Bone
from .counterparts import lost_parts
from .plane import Plane
from .posing import quick_pose
from .recipes import BONE_RECIPE
from .sides import SideNames
from .verdict import SURELY_MIRRORED, Evidence, judge, judge_halves

_VOXELS_ALONG, _FEWEST_ACROSS, _MOST_VOXELS = 180, 24, 900_000  # of a bone's box
_BLUR = 0.9  # voxels; a sharper edge shows the lattice, and a softer one too little
_FINEST = 0.8  # of a scan's voxel; a finer fit slides along to match its stair-steps
_CLEAR_POSE = 0.03  # a misfit; true pairs stay under it
_MARGIN = 5  # voxels
_MATCHED_WITHIN = 2.0  # voxels
_LARGEST_LOSS = 0.4  # of the surface; bones that differ by more are not a pair
_PROBES = 3000  # vertices; enough for a share or a mean over the surface


@dataclass(frozen=True, eq=False)
class Match:
    """A map from the right bone to the left one as it was given, mirror included."""

    left: Bone
    right: Bone
    mapping: Mapping
    partners: np.ndarray
    """For each right vertex, its place on the left bone."""
    unpaired: np.ndarray
    """Marks the right vertices whose place is cut off or missing on either side."""
    evidence: Evidence
    plane: Plane | None = None
    """Where the sides are the halves of one object, the plane that parts them."""
    names: SideNames = field(default_factory=SideNames)
    recipe: Recipe | None = None

    @property
    def unpaired_share(self) -> float:
        return float(weighted_mean(self.unpaired, vertex_areas(self.right.surface)))

    @property
    def quality(self) -> Quality:
        if self.plane is not None:
            return judge_halves(self.right, self.evidence, self.names)
        return judge(self.left, self.right, self.evidence, self.names)


@dataclass(frozen=True, eq=False)
class _Side:
    bone: Bone
    image: Image
    index: SurfaceIndex
    probes: np.ndarray
    probe_areas: np.ndarray
    lost: np.ndarray | None = None
    """Points on a part that only one side has."""

    @classmethod
    def of(cls, bone: Bone, finest: float, run: Run) -> "_Side":
        """Voxelise along the bone's own axes, so that its pose makes no difference."""
        surface, axes = bone.surface, bone.moments.axes
        spacing = max(_spacing(bone), finest * bone.moments.length)
        grid = Grid.around(surface.vertices, axes, spacing, _MARGIN * spacing)
        image = Image(smooth(occupancy(surface, grid, run).data, _BLUR, run), grid)
        some = slice(None, None, -(-len(surface.vertices) // _PROBES))
        areas = vertex_areas(surface)[some]
        return cls(bone, image, SurfaceIndex(surface), surface.vertices[some], areas)

    def scan(self, placement: np.ndarray, run: Run) -> Scan:
        """Nothing is compared past a cut, or about a lost part."""
        image, grid = self.image.moved(placement), self.image.grid
        unseen = np.zeros(grid.shape, bool)
        if self.lost is not None:
            at = np.rint(grid.to_index(self.lost)).astype(int)
            unseen[tuple(at.clip(0, np.array(grid.shape) - 1).T)] = True
            unseen = dilated(unseen, np.full(3, _MARGIN))
        if self.bone.is_cut:
            voxels = np.moveaxis(np.indices(grid.shape), 0, -1)
            unseen |= self.bone.out_of_view(grid.to_world(voxels))
        exclude = Image(unseen, image.grid) if unseen.any() else None
        return prepare(image, run, exclude=exclude)


def _spacing(bone: Bone) -> float:
    """The usual voxel, but finer for a slender bone and coarser for a squat one."""
    box = np.ptp(bone.surface.vertices @ bone.moments.axes, axis=0)
    usual = min(bone.moments.length / _VOXELS_ALONG, box.min() / _FEWEST_ACROSS)
    return float(max(usual, np.cbrt(box.prod() / _MOST_VOXELS)))


def match_sides(
    left: Bone,
    right: Bone,
    run: Run,
    recipe: Recipe = BONE_RECIPE,
    mirror: np.ndarray | None = None,
) -> Match:
    """Register the mirrored left bone to the right one, from any pose.

    A ``mirror`` that already lays the one on the other spares the search.
    """
    with run.stage("Voxelising"):
        sides = _sides(right, left, run)
        placement = _laid_on(right, left, MIRROR) if mirror is None else mirror
        fixed, moving, recipe = _prepared(sides, placement, run, recipe)
    if mirror is None:
        pose, misfit = _pose(sides, placement, run, (fixed, moving, recipe))
    else:
        pose, misfit = np.eye(4), _misfit(sides, np.linalg.inv(placement), run)
    fitted = fit(fixed, moving, recipe, run, start=pose)
    mapping = _undoing(placement, fitted.mapping)

    unmirrored_misfit = None
    if misfit > SURELY_MIRRORED and mirror is None:
        unmirrored_misfit = _pose(
            sides, _laid_on(right, left, np.eye(4)), run, search=misfit > _CLEAR_POSE
        )[1]

    with run.stage("Matching the surfaces"):
        carried, partners, unseen, is_far = _partners(sides, mapping, run)
        shifts = carried - moved(mapping.linear, right.surface.vertices)
        strides = np.linalg.norm(shifts, axis=1) / left.voxel_mm
        lost, stumps = lost_parts(right.surface, carried, ~unseen, strides)
        unmatched = max(
            float(weighted_mean(gaps > _MATCHED_WITHIN * onto.bone.voxel_mm, areas))
            for gaps, areas, onto in _gaps(sides, mapping, run)
        )
    # Crushing a lost part onto its stump drags the surroundings along: fit without it.
    if 0 < weighted_mean(lost, vertex_areas(right.surface)) < _LARGEST_LOSS:
        places = right.surface.vertices[lost], carried[lost]
        blind = [replace(s, lost=at) for s, at in zip(sides, places, strict=True)]
        fitted = fit(*_prepared(blind, placement, run, recipe), run, start=pose)
        mapping = _undoing(placement, fitted.mapping)
        _, partners, unseen, is_far = _partners(sides, mapping, run)
    unpaired = unseen | lost | is_far
    evidence = Evidence(misfit, unmirrored_misfit, unmatched, stumps)
    return Match(left, right, mapping, partners, unpaired, evidence, recipe=recipe)


def _partners(sides: list[_Side], mapping: Mapping, run: Run) -> tuple[np.ndarray, ...]:
    """Where the right vertices go, their partners, and which are unseen or far off."""
    right, left = (side.bone for side in sides)
    carried = map_points(mapping, right.surface.vertices, run)
    steps = sides[1].index.nearest(carried, run) - carried
    gaps = np.linalg.norm(steps, axis=1) / (_MATCHED_WITHIN * left.voxel_mm)
    # Close the small gaps that a smooth map leaves; large ones are no match.
    partners = carried + steps * np.clip(2 - gaps, 0, 1)[:, None]
    unseen = right.out_of_view(right.surface.vertices) | left.out_of_view(partners)
    return carried, partners, unseen, gaps > 1


def map_between(one: Bone, other: Bone, run: Run) -> Mapping:
    """Map a bone to the same bone, of the same side, of another individual."""
    placement = _laid_on(one, other, np.eye(4))
    sides = _sides(one, other, run)
    ready = _prepared(sides, placement, run)
    start, _ = _pose(sides, placement, run, ready)
    return _undoing(placement, fit(*ready, run, start=start).mapping)


def misfit_between(one: Bone, other: Bone, flip: np.ndarray, run: Run) -> float:
    """The misfit after the best similarity, with ``flip`` a mirror or the identity."""
    return _pose(_sides(one, other, run), _laid_on(one, other, flip), run)[1]


def _sides(right: Bone, left: Bone, run: Run) -> list[_Side]:
    bones = right, left
    finest = _FINEST * max(bone.scan_voxel_mm / bone.moments.length for bone in bones)
    if right is left:
        return [_Side.of(right, finest, run)] * 2
    return run.each(*(partial(_Side.of, bone, finest, run) for bone in bones))


def _prepared(
    sides: list[_Side], placement: np.ndarray, run: Run, recipe: Recipe = BONE_RECIPE
) -> tuple[Scan, Scan, Recipe]:
    fixed, moving = run.each(
        partial(sides[0].scan, np.eye(4), run), partial(sides[1].scan, placement, run)
    )
    spacing = np.sqrt(fixed.image.grid.spacing[0] * moving.image.grid.spacing[0])
    # Two levels for every bone, so that no measure jumps between two alike.
    coarsest = float(min(fixed.length, moving.length) / spacing / 3)
    recipe = replace(recipe, spacing=float(spacing), coarsest=coarsest)
    return fixed, moving, recipe


def _pose(
    sides: list[_Side],
    placement: np.ndarray,
    run: Run,
    ready: tuple[Scan, Scan, Recipe] | None = None,
    *,
    search: bool = True,
) -> tuple[np.ndarray, float]:
    """The similarity to the placed second side, and its misfit.

    The search over all rotations is needed only where the axes of the two differ.
    """
    back = np.linalg.inv(placement)
    pose, is_clear = quick_pose(sides[0].bone, sides[1].index, placement, run)
    misfit = _misfit(sides, back @ pose, run)
    is_clear &= misfit < _CLEAR_POSE and not any(side.bone.is_cut for side in sides)
    if is_clear or not search:
        return pose, misfit
    fixed, moving, recipe = ready or _prepared(sides, placement, run)
    plain = replace(recipe, linear="similarity", metric="correlation")
    pose = align(fixed, moving, plain, run)[0].pair.mapping.linear
    return pose, _misfit(sides, back @ pose, run)


def _laid_on(right: Bone, left: Bone, flip: np.ndarray) -> np.ndarray:
    """The matrix that gives the left bone the right's centre, axes and volume."""
    ours, theirs = right.moments, left.moments
    linear = (
        ours.axes @ flip[:3, :3] @ theirs.axes.T * np.cbrt(ours.volume / theirs.volume)
    )
    return affine_from(linear, ours.centroid - linear @ theirs.centroid)


def _undoing(placement: np.ndarray, mapping: Mapping) -> Mapping:
    return replace(mapping, to_moving=np.linalg.inv(placement) @ mapping.to_moving)


def _gaps(
    sides: list[_Side], mapping: Mapping, run: Run
) -> list[tuple[np.ndarray, np.ndarray, _Side]]:
    """Carry each side's probes to the other: their distances, areas and that side."""
    right, left = sides
    found = []
    for side, onto, way in (right, left, mapping), (left, right, mapping.inverse()):
        carried = map_points(way, side.probes, run)
        unseen = side.bone.out_of_view(side.probes) | onto.bone.out_of_view(carried)
        areas = side.probe_areas * (unseen.all() | ~unseen)
        found.append((onto.index.distances(carried, run), areas, onto))
    return found


def _misfit(sides: list[_Side], pose: np.ndarray, run: Run) -> float:
    """The mean gap between the surfaces, over the edge of a cube of their volume."""
    shares = [
        weighted_mean(gaps, areas) / np.cbrt(onto.bone.moments.volume)
        for gaps, areas, onto in _gaps(sides, Mapping(np.eye(4), pose), run)
    ]
    return float(np.mean(shares))
