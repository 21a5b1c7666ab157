"""From what an image's header says, whatever its format, to a checked grid."""

import math
from dataclasses import dataclass
from itertools import permutations

import numpy as np
from numpy.typing import ArrayLike

from ..errors import InputError
from ..geometry import RAS_TO_LPS, Grid, affine_from
from .files import damaged
from .stated import (
    Stated,
    are_coordinates,
    are_lengths,
    axes_towards,
    known_unit,
    unit_in_mm,
)

MAX_VOXELS, MAX_SIDE = 2**38, 2**16
_SIZES = 1e-7, 1e4  # of a voxel, in mm
NO_ORIENTATION = "the header does not say where the axes point"


@dataclass(frozen=True, eq=False)
class Layout:
    """A header's account of its voxels. Nothing in it has been checked."""

    shape: tuple[int, ...]  # the spatial axes first
    directions: np.ndarray  # a unit column an axis, in RAS+
    spacing: np.ndarray  # NaN or zero where the header has none
    origin: np.ndarray
    unit: str = "mm"
    doubt: str | None = None  # why the directions cannot be trusted
    is_stack: bool = False  # of slices, whose format has no notion of direction
    no_size: str = "the file holds no voxel size"
    is_assumed: bool = False  # we placed it as its stack, so its axes name no side

    @classmethod
    def from_affine(
        cls,
        shape: tuple[int, ...],
        affine: np.ndarray,
        unit: str = "mm",
        doubt: str | None = None,
    ) -> "Layout":
        spacing = np.linalg.norm(affine[:3, :3], axis=0)
        return cls(shape, affine[:3, :3] / spacing, spacing, affine[:3, 3], unit, doubt)

    @classmethod
    def unoriented(
        cls,
        shape: tuple[int, ...],
        spacing: ArrayLike = 0.0,
        unit: str = "mm",
        doubt: str = NO_ORIENTATION,
    ) -> "Layout":
        return cls(shape, np.eye(3), np.full(3, spacing), np.zeros(3), unit, doubt)

    @classmethod
    def stack(
        cls, shape: tuple[int, ...], spacing: ArrayLike = 0.0, unit: str = "mm"
    ) -> "Layout":
        """Columns, rows and slices run to L, P and S, as ITK's viewers show them."""
        sizes = np.full(3, spacing)
        return cls(shape, RAS_TO_LPS[:3, :3], sizes, np.zeros(3), unit, is_stack=True)

    @property
    def has_size(self) -> bool:
        return are_lengths(self.spacing) and known_unit(self.unit) is not None

    @property
    def has_axes(self) -> bool:
        return bool(self.handedness) and not (self.doubt or self.is_stack)

    @property
    def handedness(self) -> int:
        """1 or -1; 0 if the directions span no volume."""
        if not np.isfinite(self.directions).all():
            return 0
        volume = np.linalg.det(self.directions)
        return int(np.sign(volume)) if abs(volume) > 1e-3 else 0

    def grid(self, stated: Stated) -> Grid:
        shape = volume_shape(self.shape)
        if not are_coordinates(self.origin):
            raise damaged("its origin is not a number, or absurdly far")
        spacing, origin = self._in_mm(stated)
        directions = self.directions if self.handedness else np.eye(3)
        if stated.orientation is not None:
            # Renaming the world's axes keeps a tilt, and a header that agrees.
            turn = axes_towards(stated.orientation) @ _nearest_axes(directions).T
            directions, origin = turn @ directions, turn @ origin
        elif self.doubt or not self.handedness:
            raise InputError(
                f"{self.doubt or NO_ORIENTATION}, so left cannot be told from right. "
                "Export the scan again with its orientation, or state where its axes "
                "point, e.g. --orientation RAS."
            )
        steps = directions * spacing
        sizes = np.linalg.norm(steps, axis=0)
        if not _SIZES[0] <= sizes.min() <= sizes.max() <= _SIZES[1]:
            raise InputError(
                f"its voxels measure {sizes.tolist()} mm, which no scan's do. State "
                "their size in mm with --spacing."
            )
        if stated.flip_slices:  # the last slice takes the place of the first
            origin, steps = origin + steps[:, 2] * (shape[2] - 1), steps * [1, 1, -1]
        return Grid(shape, affine_from(steps, origin))

    def _in_mm(self, stated: Stated) -> tuple[np.ndarray, np.ndarray]:
        if stated.spacing is None:
            if not are_lengths(self.spacing):
                raise InputError(f"{self.no_size}. State it in mm with --spacing.")
            mm = unit_in_mm(self.unit, "--spacing")
            return self.spacing * mm, self.origin * mm
        spacing = np.array(stated.spacing, float)
        if not (are_lengths(self.spacing) and self.handedness):
            return spacing, self.origin
        # The world's zero stays on its voxel, so points scaled alike still fit.
        voxels = np.linalg.solve(self.directions * self.spacing, self.origin)
        return spacing, self.directions @ (spacing * voxels)


def volume_shape(shape: tuple[int, ...]) -> tuple[int, ...]:
    """Drop extra axes of length 1, and refuse all that is not one 3-D volume."""
    shape = tuple(map(int, shape))
    sizes = " x ".join(map(str, shape))
    if not shape or min(shape) < 1:
        raise damaged(f"its size is given as {sizes or 'nothing'}")
    if len(shape) < 3 or 1 in shape[:3]:
        raise InputError(
            f"the image is 2-D ({sizes}). Give a 3-D scan, or the folder of its slices."
        )
    if math.prod(shape[3:]) > 1:
        raise InputError(
            f"the image is 4-D ({sizes}): a series, or several values a voxel. "
            "Save the one 3-D volume to be measured."
        )
    if math.prod(shape) > MAX_VOXELS or max(shape) > MAX_SIDE:
        raise InputError(
            f"the header claims {sizes} voxels, and the limit is {MAX_VOXELS:,} in "
            f"all and {MAX_SIDE:,} along an axis. "
            "Crop or downsample the scan; if it is not that large, export it again."
        )
    return shape[:3]


def axes_of(affine: np.ndarray) -> tuple[str, float]:
    """The letters, such as RAS, for where the axes point, and their tilt in degrees."""
    directions = affine[:3, :3] / np.linalg.norm(affine[:3, :3], axis=0)
    nearest = _nearest_axes(directions)
    places = np.vstack([nearest, -nearest]).argmax(axis=0)
    cosine = (nearest * directions).sum(axis=0).min().clip(max=1)
    return "".join("RASLPI"[at] for at in places), math.degrees(math.acos(cosine))


def _nearest_axes(directions: np.ndarray) -> np.ndarray:
    choices = (np.eye(3)[:, order] for order in permutations(range(3)))
    nearest = max(choices, key=lambda axes: np.abs(axes * directions).sum())
    return nearest * np.where(directions < 0, -1, 1)
