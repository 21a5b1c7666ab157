"""Voxel lattices, and the arrays that lie on them."""

from dataclasses import dataclass
from itertools import product

import numpy as np
from numpy.typing import ArrayLike

from .linear import affine_from, moved

Box = tuple[slice, ...]


@dataclass(frozen=True, eq=False)
class Grid:
    """Voxel centres in RAS+ mm, at ``affine @ (i, j, k, 1)``."""

    shape: tuple[int, ...]
    affine: np.ndarray

    def __post_init__(self) -> None:
        affine = np.array(self.affine, dtype=np.float64)
        if affine.shape != (4, 4) or not abs(np.linalg.det(affine)) > 0:
            raise ValueError(f"affine must be an invertible 4x4, got {affine}")
        if len(self.shape) != 3:
            raise ValueError(f"a grid has three axes, got the shape {self.shape}")
        affine.flags.writeable = False
        object.__setattr__(self, "affine", affine)
        object.__setattr__(self, "shape", tuple(int(size) for size in self.shape))

    @classmethod
    def around(
        cls,
        points: np.ndarray,
        axes: np.ndarray,
        spacing: float,
        margin: float = 0.0,
        multiple: int = 1,
    ) -> "Grid":
        """Centre cubic voxels on points, along the columns of orthogonal ``axes``.

        The grid reaches ``margin`` mm past them; its sizes divide by ``multiple``.
        """
        along = points @ axes
        low, high = along.min(axis=0), along.max(axis=0)
        voxels = (high - low + 2 * margin) / spacing + 1
        shape = np.ceil(voxels / multiple - 1e-6).astype(int) * multiple
        first = (low + high - (shape - 1) * spacing) / 2
        return cls(tuple(shape), affine_from(axes * spacing, axes @ first))

    @property
    def spacing(self) -> np.ndarray:
        return np.linalg.norm(self.affine[:3, :3], axis=0)

    @property
    def voxel_mm3(self) -> float:
        return abs(float(np.linalg.det(self.affine[:3, :3])))

    @property
    def inverse(self) -> np.ndarray:
        """The matrix from mm to voxel indices."""
        return np.linalg.inv(self.affine)

    @property
    def corners(self) -> np.ndarray:
        """The centres of the eight corner voxels."""
        return self.to_world(list(product(*((0, size - 1) for size in self.shape))))

    def to_world(self, indices: ArrayLike) -> np.ndarray:
        return moved(self.affine, indices)

    def to_index(self, points: ArrayLike) -> np.ndarray:
        return moved(self.inverse, points)

    def moved(self, matrix: np.ndarray) -> "Grid":
        return Grid(self.shape, matrix @ self.affine)

    def cropped(self, box: Box) -> "Grid":
        """Keep a box of voxels; one that reaches past the grid pads it."""
        shift = affine_from(np.eye(3), [side.start for side in box])
        return Grid(tuple(side.stop - side.start for side in box), self.affine @ shift)

    def box_of(self, points: np.ndarray) -> Box:
        """The voxels that surround some points, as far as the grid reaches."""
        indices = self.to_index(points)
        low = np.clip(np.floor(indices.min(axis=0)), 0, np.array(self.shape) - 1)
        high = np.clip(np.ceil(indices.max(axis=0)) + 1, low + 1, self.shape)
        return tuple(slice(int(a), int(b)) for a, b in zip(low, high, strict=True))

    def binned(self, factors: ArrayLike) -> "Grid":
        """Merge blocks of voxels; the last block of an axis may be partial."""
        sizes = np.broadcast_to(factors, 3)
        blocks = affine_from(np.diag(sizes), (sizes - 1) / 2)
        return Grid(tuple(-(-np.array(self.shape) // sizes)), self.affine @ blocks)

    def transposed(self) -> "Grid":
        """The same voxels, indexed (k, j, i)."""
        return Grid(self.shape[::-1], self.affine[:, [2, 1, 0, 3]])


@dataclass(frozen=True, eq=False)
class Image:
    """One value a voxel, of any numeric type and memory order."""

    data: np.ndarray
    grid: Grid
    is_handed: bool = True  # as it was read; a bare stack of slices may be mirrored
    has_axes: bool = True  # and its axes, even if it is not mirrored, are assumed

    def __post_init__(self) -> None:
        if self.data.shape != self.grid.shape:
            raise ValueError(f"{self.data.shape} does not fit {self.grid.shape}")

    def moved(self, matrix: np.ndarray) -> "Image":
        return Image(self.data, self.grid.moved(matrix))

    def cropped(self, box: Box) -> "Image":
        return Image(self.data[box], self.grid.cropped(box))

    def transposed(self) -> "Image":
        return Image(self.data.T, self.grid.transposed())

    def row_major(self) -> "Image":
        """The same image, indexed so that the last axis runs fastest; no copy."""
        strides = np.abs(self.data.strides)
        return self.transposed() if strides[0] < strides[2] else self

    def box(self, margin: int = 0) -> Box:
        """The voxels that hold every non-zero value, and ``margin`` more each way."""
        rows = np.asarray(self.data.any(axis=2))
        used = rows.any(axis=1), rows.any(axis=0), self.data.any(axis=(0, 1))
        return tuple(
            slice(max(int(at[0]) - margin, 0), min(int(at[-1]) + 1 + margin, size))
            for at, size in zip(map(np.flatnonzero, used), self.grid.shape, strict=True)
        )


@dataclass(frozen=True, eq=False)
class VectorField:
    """A vector a voxel, shape (X, Y, Z, 3), in mm along the RAS+ axes."""

    vectors: np.ndarray
    grid: Grid

    def __post_init__(self) -> None:
        if self.vectors.shape != (*self.grid.shape, 3):
            raise ValueError(f"{self.vectors.shape} does not fit {self.grid.shape}")
