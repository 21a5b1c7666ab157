"""The plane about which an object is most nearly its own mirror image."""

from dataclasses import dataclass

import numpy as np

from ..fields import sample, smooth
from ..geometry import Grid, Image, affine_from, moved
from ..runtime import Run
from ..surfaces import SurfaceIndex, evenly, occupancy, vertex_areas, weighted_mean
from .alignment import mirror_alignment
from .bones import Bone

_VOXELS, _NORMALS, _CANDIDATES = 60, 400, 4  # along the object; over a half sphere
_DISTINCT = np.cos(np.radians(20))
_PROBES, _ROUNDS = 800, 15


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
    fits = []
    for plane in _likely_planes(bone, run):
        for _ in range(_ROUNDS):
            partners = index.nearest(moved(plane.mirror, probes), run)
            mirror = mirror_alignment(partners, probes, weights, bone.voxel_mm, 2)
            plane = Plane.of(mirror, plane)
        images = moved(plane.mirror, probes)
        seen = 1e-9 + ~(bone.out_of_view(probes) | bone.out_of_view(images))
        gap = weighted_mean(index.distances(images, run), seen)
        fits.append((plane, float(gap / np.cbrt(bone.moments.volume))))
    return min(fits, key=lambda fit: fit[1])


def _likely_planes(bone: Bone, run: Run) -> list[Plane]:
    """Planes through the centroid about which a blurred copy is most alike."""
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
    planes = [Plane(moments.centroid, normal) for normal in normals]
    images = np.array([moved(plane.mirror, points) for plane in planes])
    kept = planes[:3]
    for at in np.argsort(-sample(blurred, images, run).mean(axis=1), kind="stable"):
        if len(kept) == 3 + _CANDIDATES:
            break
        if all(abs(normals[at] @ other.normal) < _DISTINCT for other in kept[3:]):
            kept.append(planes[at])
    return kept
