"""The two sides of a pair, each as the outside of a solid with its sizes."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from ..errors import InputError
from ..geometry import Grid, Image, Surface
from ..runtime import Run
from ..surfaces import (
    Moments,
    centroid_size,
    genus,
    outer_surface,
    repaired,
    sealed,
    solid_moments,
    vertex_areas,
    without_specks,
)

VOXELS_PER_LENGTH = 240
"""No bone is measured more finely than its length over this."""

_MOST_VOXELS_ACROSS = 600  # a finer mask is thinned out before it is meshed
_MOST_TUNNELS = 5  # a hip has two and a vertebra three; more are pores
_SEALS_PER_LENGTH = 40
_FEWEST_VOXELS = 50
_THINNEST = 1e-4  # volume over area times length; a plate of 1 in 5000 has this


@dataclass(frozen=True, eq=False)
class Bone:
    """One side. Its volume is the input's own: a mask's pores are not counted."""

    surface: Surface
    moments: Moments
    volume_mm3: float
    voxel_mm: float
    seal_mm: float = 0.0
    cut_share: float = 0.0  # of the surface, that lies on the edge of the scan

    @property
    def extent_mm(self) -> float:
        """The length as calipers read it; a long bone's moments overstate it."""
        return float(np.ptp(self.surface.vertices @ self.moments.axes[:, 2]))

    @property
    def sizes(self) -> dict[str, float]:
        return {
            "volume_mm3": self.volume_mm3,
            "length_mm": self.extent_mm,
            "centroid_size_mm": centroid_size(self.surface),
        }


@dataclass(frozen=True, eq=False)
class Shape:
    """A mesh or a boolean mask, and what to call it in a message."""

    value: Surface | Image
    name: str


def paired_bones(left: Shape, right: Shape, run: Run) -> tuple[Bone, Bone]:
    """Give the left and the right bone.

    If one mask is porous both are sealed alike, or the sealing would pass for
    asymmetry.
    """
    sides = run.each(*(partial(_read, shape) for shape in (left, right)))
    bones = run.each(*(partial(_bone, side, 0.0, run) for side in sides))
    masked = (b for b, side in zip(bones, sides, strict=True) if b is not side)
    if any(genus(bone.surface) > _MOST_TUNNELS for bone in masked):
        radius = min(bone.moments.length for bone in bones) / _SEALS_PER_LENGTH
        bones = run.each(*(partial(_bone, side, radius, run) for side in sides))
    return bones[0], bones[1]


@dataclass(frozen=True, eq=False)
class _Mask:
    """A mask without its specks, cropped and no finer than need be."""

    voxels: Image
    volume_mm3: float
    scanned: Grid


def _read(shape: Shape) -> Bone | _Mask:
    if isinstance(shape.value, Surface):
        return _mesh_bone(shape.value, shape.name)
    return _clean_mask(shape.value, shape.name)


def _bone(side: Bone | _Mask, seal_mm: float, run: Run) -> Bone:
    if isinstance(side, Bone):
        return side
    mask = side.voxels
    surface = outer_surface(sealed(mask, seal_mm) if seal_mm else mask, run)
    moments = solid_moments(surface)
    voxel = max(mask.grid.voxel_mm3 ** (1 / 3), moments.length / VOXELS_PER_LENGTH)
    cut = _cut_share(surface, side.scanned)
    return Bone(surface, moments, side.volume_mm3, voxel, seal_mm, cut)


def _mesh_bone(mesh: Surface, name: str) -> Bone:
    if not np.isfinite(mesh.vertices).all():
        raise InputError(f"{name}: some vertices are not numbers. Export it again.")
    if len(mesh.faces) and vertex_areas(mesh).any():
        surface = repaired(mesh)
        moments = solid_moments(surface)
        if moments.volume > _THINNEST * vertex_areas(surface).sum() * moments.length:
            voxel = moments.length / VOXELS_PER_LENGTH
            return Bone(surface, moments, moments.volume, voxel)
    raise InputError(
        f"{name}: the mesh encloses no volume; it is a sheet or only points. "
        "Give the surface of the whole bone, as triangles."
    )


def _clean_mask(whole: Image, name: str) -> _Mask:
    whole = whole.row_major()
    if (count := np.count_nonzero(whole.data)) < _FEWEST_VOXELS:
        raise InputError(
            f"{name}: the mask holds {count} voxels, too few to have a shape. "
            "Give a mask in which the bone's voxels are not zero."
        )
    mask = without_specks(whole)
    volume = np.count_nonzero(mask.data) * mask.grid.voxel_mm3
    return _Mask(_thinned(mask), volume, whole.grid)


def _thinned(mask: Image) -> Image:
    across = (mask.grid.spacing * mask.grid.shape).max()
    steps = np.ceil(across / _MOST_VOXELS_ACROSS / mask.grid.spacing).astype(int)
    data = mask.data[:: steps[0], :: steps[1], :: steps[2]]
    return Image(data, Grid(data.shape, mask.grid.affine * [*steps, 1]))


def _cut_share(surface: Surface, grid: Grid) -> float:
    at, areas = grid.to_index(surface.vertices), vertex_areas(surface)
    beyond = np.hstack([at < 0, at > np.array(grid.shape) - 1])
    return max(float(areas[side].sum() / areas.sum()) for side in beyond.T)
