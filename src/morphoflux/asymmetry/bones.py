"""The two sides of a pair, each as the outside of a solid with its sizes."""

from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from ..errors import InputError
from ..geometry import Grid, Image, Surface
from ..runtime import Run
from ..surfaces import (
    Moments,
    active_contour,
    centroid_size,
    genus,
    in_own_order,
    occupancy,
    outer_surface,
    repaired,
    sealed,
    solid_moments,
    tunnels,
    vertex_areas,
    voxel_length,
    weighted_mean,
    without_specks,
)

VOXELS_PER_LENGTH = 240
"""No bone is measured more finely than its length over this."""

_MOST_VOXELS_ACROSS = 600  # a finer mask is thinned out before it is meshed
_MOST_TUNNELS = 5  # a hip has two and a vertebra three; more are pores
_SEALS_PER_LENGTH = 40
_MOSTLY_OUTSIDE = 0.85  # of the area, that sealing leaves
_FEWEST_VOXELS = 50
_CUT_SHARE = 0.005  # of the surface, on one face of the scan
_CUT_DEPTH = 0.5  # voxels inside the outermost centres, that a cut still rounds off
_THINNEST = 1e-4  # volume over area times length; a plate of 1 in 5000 has this


@dataclass(frozen=True, eq=False)
class Bone:
    """One side. Its volume is the input's own: a mask's pores are not counted."""

    surface: Surface
    moments: Moments
    volume_mm3: float
    voxel_mm: float
    seal_mm: float = 0.0
    cuts: np.ndarray = field(default_factory=lambda: np.zeros((0, 4)))
    """The faces of the scan that cut it, as planes that are positive past the view."""
    scan_voxel_mm: float = 0.0
    """The voxel of the image that it was drawn from; 0 for a mesh."""

    @property
    def is_cut(self) -> bool:
        return len(self.cuts) > 0

    def out_of_view(self, points: np.ndarray) -> np.ndarray:
        """Mark the points (..., 3) on a cut face or past it."""
        return np.asarray((points @ self.cuts[:, :3].T + self.cuts[:, 3] > 0).any(-1))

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
    depth: Image | None = None
    """For a mask that was drawn from grey values, how deep each place is in bone."""
    scanned: Grid | None = None
    """The whole scan's grid, where the mask covers only a part of it."""

    @property
    def mask(self) -> Image:
        if isinstance(self.value, Surface):
            raise TypeError(f"{self.name} is a mesh")
        return self.value


def bones_of(shapes: list[Shape], run: Run) -> list[Bone]:
    """Give the bone of each shape.

    If one side is porous all are sealed alike, or the sealing would pass for
    asymmetry. Bone in a grey scan always is.
    """
    sides = run.each(*(partial(_read, shape) for shape in shapes))
    masks = [side for side in sides if isinstance(side, _Mask)]
    lengths, porous = zip(*run.each(*(partial(_probed, s) for s in sides)), strict=True)
    radius = any(porous) * min(lengths) / _SEALS_PER_LENGTH
    bones = run.each(*(partial(_bone, side, radius, run) for side in sides))
    if masks or not radius:
        return bones
    # Meshes whose tunnels hide next to nothing keep their own vertices.
    meshes = [side for side in sides if isinstance(side, Bone)]
    kept = min(
        vertex_areas(after.surface).sum() / vertex_areas(before.surface).sum()
        for before, after in zip(meshes, bones, strict=True)
    )
    return bones if kept < _MOSTLY_OUTSIDE else meshes


def contoured(bone: Bone, shape: Shape, run: Run) -> Bone:
    """Refine a surface that was drawn from grey values, by an active contour."""
    if shape.depth is None:
        return bone
    surface = active_contour(bone.surface, shape.depth, run)
    return replace(bone, surface=surface, moments=solid_moments(surface))


@dataclass(frozen=True, eq=False)
class _Mask:
    """A mask without its specks, cropped and no finer than need be."""

    voxels: Image
    volume_mm3: float
    scanned: Grid
    depth: Image | None


def _read(shape: Shape) -> Bone | _Mask:
    if isinstance(shape.value, Surface):
        return _mesh_bone(shape.value, shape.name)
    return _clean_mask(shape)


def _probed(side: Bone | _Mask) -> tuple[float, bool]:
    """A side's length, and whether it is porous."""
    if isinstance(side, Bone):
        return side.moments.length, genus(side.surface) > _MOST_TUNNELS
    is_porous = side.depth is not None or tunnels(side.voxels) > _MOST_TUNNELS
    return voxel_length(side.voxels), is_porous


def _bone(side: Bone | _Mask, seal_mm: float, run: Run) -> Bone:
    if isinstance(side, Bone):
        return _sealed_mesh(side, seal_mm, run) if seal_mm else side
    mask = side.voxels
    surface = outer_surface(sealed(mask, seal_mm) if seal_mm else mask, run, side.depth)
    moments = solid_moments(surface)
    scan_voxel = mask.grid.voxel_mm3 ** (1 / 3)
    voxel = max(scan_voxel, moments.length / VOXELS_PER_LENGTH)
    cuts = _cuts(surface, side.scanned)
    return Bone(surface, moments, side.volume_mm3, voxel, seal_mm, cuts, scan_voxel)


def _sealed_mesh(bone: Bone, seal_mm: float, run: Run) -> Bone:
    """The outside of a mesh whose pores lead to inner walls, as a new mesh."""
    mesh, voxel = bone.surface, bone.voxel_mm
    grid = Grid.around(mesh.vertices, bone.moments.axes, voxel, 2 * voxel)
    depth = Image(occupancy(mesh, grid, run).data - 0.5, grid)
    mask = sealed(without_specks(Image(depth.data > 0, grid)), seal_mm)
    surface = replace(outer_surface(mask, run, depth), frame=mesh.frame)
    return replace(
        bone, surface=surface, moments=solid_moments(surface), seal_mm=seal_mm
    )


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


def _clean_mask(shape: Shape) -> _Mask:
    whole, name = shape.mask.row_major(), shape.name
    if (count := np.count_nonzero(whole.data)) < _FEWEST_VOXELS:
        raise InputError(
            f"{name}: the mask holds {count} voxels, too few to have a shape. "
            "Give a mask in which the bone's voxels are not zero."
        )
    mask = without_specks(whole)
    volume = np.count_nonzero(mask.data) * mask.grid.voxel_mm3
    mask = in_own_order(mask)
    return _Mask(_thinned(mask), volume, shape.scanned or whole.grid, shape.depth)


def _thinned(mask: Image) -> Image:
    across = (mask.grid.spacing * mask.grid.shape).max()
    steps = np.ceil(across / _MOST_VOXELS_ACROSS / mask.grid.spacing).astype(int)
    data = mask.data[:: steps[0], :: steps[1], :: steps[2]]
    return Image(data, Grid(data.shape, mask.grid.affine * [*steps, 1]))


def _cuts(surface: Surface, grid: Grid) -> np.ndarray:
    """The faces of a scan on which much of a surface lies, in voxels past them."""
    to_index = grid.inverse[:3]
    planes = np.vstack([-to_index, to_index])
    planes[3:, 3] -= np.array(grid.shape) - 1
    beyond = surface.vertices @ planes[:, :3].T + planes[:, 3] > 0
    shares = weighted_mean(beyond, vertex_areas(surface))
    return planes[shares > _CUT_SHARE] + [0, 0, 0, _CUT_DEPTH]
