"""The plane about which an object is most nearly its own mirror image."""

from dataclasses import dataclass
from operator import itemgetter

import numpy as np

from ..fields import sample, smooth
from ..geometry import Grid, Image, affine_from, moved
from ..runtime import Run
from ..surfaces import SurfaceIndex, evenly, occupancy, vertex_areas, weighted_mean
from .alignment import mirror_alignment, weighted_median
from .bones import Bone

_VOXELS, _NORMALS, _CANDIDATES = 60, 400, 4  # along the object; over a half sphere
_SHIFTS = np.array([0, -1, 1, -2, 2, -3.5, 3.5])  # of those voxels, from the centroid
_DISTINCT = np.cos(np.radians(20))
_PROBES, _FIRST_ROUNDS, _FINALISTS, _ROUNDS = 800, 4, 2, 14


@dataclass(frozen=True, eq=False)
class Plane:
    """A point, and a unit normal that points to the left side."""

    point: np.ndarray
    normal: np.ndarray

    @classmethod
    def of(cls, mirror: np.ndarray, like: "Plane") -> "Plane":
        """The plane of a reflection, with its point and its sense from a near one."""
        normal = np.linalg.eigh(mirror[:3, :3] + mirror[:3, :3].T)[1][:, 0]
        point = (like.point + moved(mirror, like.point)) / 2
        return cls(point, normal * np.copysign(1.0, normal @ like.normal))

    @property
    def mirror(self) -> np.ndarray:
        flip = 2 * np.outer(self.normal, self.normal)
        return affine_from(np.eye(3) - flip, flip @ self.point)

    def heights(self, points: np.ndarray) -> np.ndarray:
        return (points - self.point) @ self.normal

    def reversed(self) -> "Plane":
        return Plane(self.point, -self.normal)


def find_plane(bone: Bone, run: Run) -> tuple[Plane, float]:
    """Give the plane, in either sense, and the misfit of the mirror image about it."""
    surface, index = bone.surface, SurfaceIndex(bone.surface)
    probes = surface.vertices[evenly(vertex_areas(surface), _PROBES)]
    weights = np.ones(_PROBES)

    def settled(plane: Plane, rounds: int) -> tuple[float, Plane, float]:
        for _ in range(rounds):
            partners = index.nearest(moved(plane.mirror, probes), run)
            mirror = mirror_alignment(partners, probes, weights, bone.voxel_mm, 2)
            plane = Plane.of(mirror, plane)
        images = moved(plane.mirror, probes)
        seen = 1e-9 + ~(bone.out_of_view(probes) | bone.out_of_view(images))
        gaps = index.distances(images, run) / np.cbrt(bone.moments.volume)
        return weighted_median(gaps, seen), plane, float(weighted_mean(gaps, seen))

    # By the median gap, so that a limb or a holder on one side does not tilt the plane.
    fits = [settled(plane, _FIRST_ROUNDS) for plane in _likely_planes(bone, run)]
    best = sorted(fits, key=itemgetter(0))[:_FINALISTS]
    return min((settled(fit[1], _ROUNDS) for fit in best), key=itemgetter(0))[1:]


def _likely_planes(bone: Bone, run: Run) -> list[Plane]:
    """Planes near the centroid about which a blurred copy is most alike."""
    moments, spacing = bone.moments, bone.moments.length / _VOXELS
    grid = Grid.around(bone.surface.vertices, moments.axes, spacing, 4 * spacing)
    solid = occupancy(bone.surface, grid, run).data
    blurred = Image(smooth(solid, 1.0, run), grid)
    inner = np.argwhere(solid > solid.max() / 2)
    points = grid.to_world(inner[:: 1 + len(inner) // _PROBES])

    steps = np.arange(_NORMALS) + 0.5
    up, turn = steps / _NORMALS, steps * np.pi * (3 - np.sqrt(5))
    out = np.sqrt(1 - up**2)
    spiral = np.column_stack([out * np.cos(turn), out * np.sin(turn), up])
    normals = np.vstack([np.eye(3), spiral]) @ moments.axes.T
    shifts = spacing * _SHIFTS
    heights = (normals @ (points - moments.centroid).T)[:, None] - shifts[:, None]
    images = points - 2 * heights[..., None] * normals[:, None, None]
    scores = sample(blurred, images, run).mean(axis=2)
    centres = moments.centroid + shifts[scores.argmax(axis=1), None] * normals
    planes = [Plane(*each) for each in zip(centres, normals, strict=True)]
    kept = planes[:3]
    for at in np.argsort(-scores.max(axis=1), kind="stable"):
        if len(kept) == 3 + _CANDIDATES:
            break
        if all(abs(normals[at] @ other.normal) < _DISTINCT for other in kept[3:]):
            kept.append(planes[at])
    return kept
