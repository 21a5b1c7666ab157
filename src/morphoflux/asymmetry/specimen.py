"""The two sides in one scan or mesh, where nobody has said which is which."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from ..errors import InputError
from ..geometry import Image, Quality, Surface, moved
from ..runtime import Run
from ..surfaces import (
    SurfaceIndex,
    handedness,
    mesh_pieces,
    object_depth,
    parted_at_necks,
    solid_moments,
    two_largest,
    without_specks,
)
from .alignment import MIRROR
from .bones import Bone, Shape, bones_of, contoured
from .matching import Match, match_sides, misfit_between
from .midline import half_of, match_halves
from .plane import Plane, find_plane
from .recipes import BONE_RECIPE, PAPER_RECIPE
from .sides import SideNames
from .verdict import likeness

_SURELY_A_PAIR, _PERHAPS_A_PAIR = 0.5, 0.2  # the second piece's volume over the first's
_DEBRIS = 0.1  # the same, for what else is bright in a grey scan
_EVEN_CUT = 0.65  # the same, for two bones that touch
_SURELY_SYMMETRIC = 0.025  # a misfit
_ALONG_X = np.cos(np.radians(30))
_IN_PLACE = 0.05  # of the length, between a bone and the other's mirror image
_CLINICAL_LENGTH_MM, _CLINICAL_VOXEL_MM = 60.0, 0.2


@dataclass(frozen=True, eq=False)
class Specimen:
    """A left and a right bone, or one whole bone with a ``plane``."""

    shapes: list[Shape]
    bones: list[Bone]
    plane: Plane | None = None
    names: SideNames = field(default_factory=SideNames)
    quality: Quality = field(default_factory=Quality)

    @property
    def sides(self) -> list[Bone]:
        if self.plane is None:
            return self.bones
        planes = self.plane, self.plane.reversed()
        return [half_of(self.bones[0], plane)[0] for plane in planes]

    def swapped(self) -> "Specimen":
        plane = self.plane and self.plane.reversed()
        return replace(
            self, shapes=self.shapes[::-1], bones=self.bones[::-1], plane=plane
        )

    def matched(self, run: Run, paper: bool = False) -> Match:
        bones, recipe = self.bones, PAPER_RECIPE if paper else BONE_RECIPE
        if paper:
            with run.stage("Active contour"):
                pairs = zip(bones, self.shapes, strict=True)
                bones = run.each(*(partial(contoured, *pair, run) for pair in pairs))
        if self.plane is None:
            match = match_sides(bones[0], bones[1], run, recipe)
        else:
            match = match_halves(bones[0], self.plane, recipe, run)
        return replace(match, names=self.names)


def grey_shape(scan: Image, name: str, run: Run, threshold: float | None) -> Shape:
    """Mask all that stands out in a grey scan."""
    depth = object_depth(scan, run, threshold)
    if depth is None or not (depth.data > 0).any():
        raise InputError(
            f"{name}: nothing stands out from the background. Check the file, or "
            "give a grey value between background and bone as --threshold."
        )
    return Shape(Image(depth.data > 0, depth.grid), name, depth, scan.grid)


def largest_piece(shape: Shape) -> Shape:
    return _with_voxels(shape, two_largest(shape.mask.data)[0])


def split(shapes: list[Shape], run: Run) -> Specimen:
    """Find two loose bones in one shape, or else a midline; name the sides A and B.

    Which is A follows from their shapes, so no turn of the scan can swap them.
    """
    if len(shapes) == 1:
        specimen = _split(shapes[0], run)
    else:
        specimen = Specimen(shapes, bones_of(shapes, run))
    one, other = (handedness(side.surface) for side in specimen.sides)
    specimen = specimen if one >= other else specimen.swapped()
    return replace(specimen, names=SideNames(None))


def _split(shape: Shape, run: Run) -> Specimen:
    if isinstance(shape.value, Image) and shape.value.data.any():
        voxels = shape.value.row_major()
        mask = (
            without_specks(voxels, _DEBRIS) if shape.depth else without_specks(voxels)
        )
        shape = replace(shape, value=mask, scanned=shape.scanned or shape.value.grid)
    (whole,) = bones_of([shape], run)
    pair, share = _two_pieces(shape, whole)
    if share > _SURELY_A_PAIR:
        return Specimen(pair, bones_of(pair, run))
    plane, misfit = find_plane(whole, run)
    if misfit > _SURELY_SYMMETRIC:
        for parts in [pair] if share > _PERHAPS_A_PAIR else _even_cuts(shape):
            left, right = bones_of(parts, run)
            if misfit_between(right, left, MIRROR, run) < misfit:
                return Specimen(parts, [left, right])
    return Specimen([shape], [whole], plane)


def _two_pieces(shape: Shape, whole: Bone) -> tuple[list[Shape], float]:
    """The two largest pieces, and the smaller one's volume over the larger one's."""
    if isinstance(shape.value, Surface):
        meshes = mesh_pieces(whole.surface)[:2]
        pair = [replace(shape, value=mesh) for mesh in meshes]
        volumes = [solid_moments(mesh).volume for mesh in meshes] + [0.0]
    else:
        masks = two_largest(shape.value.data)
        pair = [_with_voxels(shape, mask) for mask in masks]
        volumes = [float(mask.sum()) for mask in masks]
    return pair, min(volumes[:2]) / max(volumes[:2])


def _even_cuts(shape: Shape) -> Iterator[list[Shape]]:
    """The first cut through a neck, if any, that leaves two parts of like size."""
    if isinstance(shape.value, Image):
        for parts in parted_at_necks(shape.value):
            smaller, larger = sorted(part.sum() for part in parts)
            if smaller > _EVEN_CUT * larger:
                yield [_with_voxels(shape, part) for part in parts]
                return


def _with_voxels(shape: Shape, voxels: np.ndarray) -> Shape:
    return replace(shape, value=Image(voxels, shape.mask.grid))


def named_like(specimen: Specimen, right: Bone, names: SideNames, run: Run) -> Specimen:
    """Make the side that is more like an atlas's ``right`` the right one."""
    one, other = (misfit_between(right, s, np.eye(4), run) for s in specimen.sides)
    quality = specimen.quality + likeness(min(one, other), max(one, other))
    specimen = specimen if other <= one else specimen.swapped()
    return replace(specimen, names=names, quality=quality)


def named_by_header(specimen: Specimen, is_stated: bool, run: Run) -> Specimen:
    """Name the sides if they lie across the x axis, and that can be trusted.

    It can if the user stated it, or if the scan has the size of a patient's.
    """
    shape, bone = specimen.shapes[0], specimen.bones[0]
    if isinstance(shape.value, Surface):
        return specimen
    is_clinical = (
        bone.moments.length > _CLINICAL_LENGTH_MM
        and (shape.scanned or shape.value.grid).spacing.max() >= _CLINICAL_VOXEL_MM
    )
    if not (is_stated or is_clinical):
        return specimen
    plane = specimen.plane or _plane_between(specimen.bones[0], specimen.bones[1], run)
    if plane is None or abs(plane.normal[0]) < _ALONG_X:
        return specimen
    names = SideNames("orientation" if is_stated else "header")
    return replace(specimen if plane.normal[0] < 0 else specimen.swapped(), names=names)


def _plane_between(left: Bone, right: Bone, run: Run) -> Plane | None:
    """The midplane of two bones that lie as in the body; loose ones have none."""
    one, other = left.moments.centroid, right.moments.centroid
    plane = Plane((one + other) / 2, (one - other) / np.linalg.norm(one - other))
    images = moved(plane.mirror, right.surface.vertices[::20])
    gap = SurfaceIndex(left.surface).distances(images, run).mean()
    return plane if gap < _IN_PLACE * right.moments.length else None
