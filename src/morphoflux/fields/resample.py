"""Reading an image at other places than its own voxels."""

from enum import IntEnum

import numpy as np
from numpy import float32

from ..geometry import Grid, Image, VectorField
from ..runtime import Run
from .filters import single
from .interpolate import HALF, Shape, clamp, cubic_at, locate, scalar_at
from .jit import Kernel, Single1, Single2, Single3, Single4, helper

_NO_SHIFT = np.zeros((3, 0, 0, 0), float32)
_BATCH = 256


class Order(IntEnum):
    NEAREST = 0
    LINEAR = 1
    CUBIC = 3


def _voxels(image: Image) -> np.ndarray:
    """The voxels as kernels take them, with a lone slice repeated."""
    if min(image.grid.shape) > 1:
        return single(image.data)
    extra = [(0, int(size == 1)) for size in image.grid.shape]
    return single(np.pad(image.data, extra, "edge"))


def resample(
    image: Image,
    grid: Grid,
    run: Run,
    *,
    order: Order = Order.LINEAR,
    outside: float | None = None,
) -> Image:
    """Read an image at the voxels of a grid, as C-ordered float32.

    Past the image's edge the result is ``outside``, or the edge's value if None.
    """
    return Image(_read(image, grid, np.eye(4), _NO_SHIFT, order, outside, run), grid)


def resampled_field(field: VectorField, grid: Grid, run: Run) -> VectorField:
    parts = (Image(field.vectors[..., axis], field.grid) for axis in range(3))
    return VectorField(np.stack([resample(x, grid, run).data for x in parts], -1), grid)


def resample_displaced(
    image: Image,
    shift: VectorField,
    linear: np.ndarray,
    run: Run,
    *,
    order: Order = Order.LINEAR,
    outside: float | None = None,
) -> Image:
    """Read an image at ``linear @ (x + shift(x))``, in the voxel order of files."""
    grid, planes = shift.grid.transposed(), single(shift.vectors.T)
    return Image(_read(image, grid, linear, planes, order, outside, run).T, shift.grid)


def _read(
    image: Image,
    grid: Grid,
    linear: np.ndarray,
    shift: np.ndarray,
    order: Order,
    outside: float | None,
    run: Run,
) -> np.ndarray:
    image = image.row_major()
    from_world = image.grid.inverse @ linear
    matrices = single(from_world @ grid.affine), single(from_world)
    edge = outside is not None, outside or 0.0
    out = np.empty(grid.shape, float32)
    source = _voxels(image)
    if min(source.shape) < 4:  # too few for a cubic
        order = min(order, Order.LINEAR)
    run.slabs(_resample, grid.shape, source, *matrices, shift, int(order), *edge, out)
    return out


def doubled(array: np.ndarray, run: Run) -> np.ndarray:
    """Interpolate onto voxels half as wide; a fourth axis holds channels."""
    if array.ndim == 4:
        return np.stack([doubled(part, run) for part in np.moveaxis(array, 3, 0)], -1)
    fine = Grid(tuple(2 * size for size in array.shape), np.eye(4))
    return resample(Image(array, fine.binned(2)), fine, run).data


def sample(image: Image, points: np.ndarray, run: Run) -> np.ndarray:
    """Interpolate an image linearly at points (..., 3); the edge's value continues."""
    image = image.row_major()
    positions = single(image.grid.to_index(points.reshape(-1, 3)).T)
    out = np.empty(positions.shape[1], float32)
    batches = -(-out.size // _BATCH)
    run.slabs(_sample, (batches, _BATCH), _voxels(image), positions, out)
    return out.reshape(points.shape[:-1])


@helper
def read_row(
    flat: np.ndarray,
    shape: Shape,
    positions: np.ndarray,
    corners: np.ndarray,
    out: np.ndarray,
) -> None:
    """Interpolate linearly at a row of positions, which are used up."""
    locate(positions, out.size, shape, corners)
    xs, ys, zs = positions[0], positions[1], positions[2]
    for n in range(out.size):
        out[n] = scalar_at(flat, shape, corners[n], xs[n], ys[n], zs[n])


@helper
def place_row(matrix: np.ndarray, i: int, j: int, positions: np.ndarray) -> None:
    """Put the voxels of row (i, j) through a matrix."""
    for axis in range(3):
        start = matrix[axis, 0] * float32(i) + matrix[axis, 1] * float32(j)
        start += matrix[axis, 3]
        step, along = matrix[axis, 2], positions[axis]
        for k in range(along.size):
            along[k] = start + step * float32(np.int32(k))


@Kernel
def _sample(
    first: int, end: int, source: Single3, positions: Single2, out: Single1
) -> None:
    batch, corners = np.empty((3, _BATCH), float32), np.empty(_BATCH, np.int64)
    for start in range(first * _BATCH, end * _BATCH, _BATCH):
        values = out[start : start + _BATCH]
        for axis in range(3):
            for n in range(values.size):
                batch[axis, n] = positions[axis, start + n]
        read_row(source.ravel(), source.shape, batch, corners, values)


@Kernel
def _resample(
    first: int,
    end: int,
    source: Single3,
    matrix: Single2,
    from_world: Single2,
    shift: Single4,
    order: int,
    bounded: bool,
    outside: float,
    out: Single3,
) -> None:
    flat, shape, length = source.ravel(), source.shape, out.shape[2]
    positions, corners = np.empty((3, length), float32), np.empty(length, np.int64)
    xs, ys, zs = positions[0], positions[1], positions[2]
    beyond = np.zeros(length, np.bool_)
    for i in range(first, end):
        for j in range(out.shape[1]):
            place_row(matrix, i, j, positions)
            for axis in range(3 if shift.size else 0):
                along = positions[axis]
                for part in range(3):
                    weight, step = from_world[axis, part], shift[part, i, j]
                    for k in range(length):
                        along[k] += weight * step[k]
            for axis in range(3 if bounded else 0):
                along, limit = positions[axis], float32(shape[axis]) - HALF
                for k in range(length):
                    beyond[k] |= (along[k] < -HALF) | (along[k] >= limit)
            row = out[i, j]
            if order == 1:
                read_row(flat, shape, positions, corners, row)
            elif order == 3:
                for k in range(length):
                    row[k] = cubic_at(flat, shape, xs[k], ys[k], zs[k])
            else:
                for k in range(length):
                    row[k] = source[
                        clamp(int(xs[k] + HALF), shape[0]),
                        clamp(int(ys[k] + HALF), shape[1]),
                        clamp(int(zs[k] + HALF), shape[2]),
                    ]
            for k in range(length if bounded else 0):
                row[k] = float32(outside) if beyond[k] else row[k]
                beyond[k] = False


def depth_in_box(
    grid: Grid, to_box: np.ndarray, low: np.ndarray, high: np.ndarray, run: Run
) -> np.ndarray:
    """How far inside a box each voxel lies, from 0 at a face to 1 a voxel in.

    ``to_box`` takes mm to the coordinates in which ``low`` and ``high`` are given.
    """
    matrix = to_box @ grid.affine
    per_voxel = np.linalg.norm(matrix[:3, :3], axis=1)
    matrix[:3] /= per_voxel[:, None]
    bounds = single(np.array([low, high]) / per_voxel)
    out = np.empty(grid.shape, float32)
    run.slabs(_depth, grid.shape, single(matrix), bounds, out)
    return out


@Kernel
def _depth(
    first: int, end: int, matrix: Single2, bounds: Single2, out: Single3
) -> None:
    positions = np.empty((3, out.shape[2]), float32)
    for i in range(first, end):
        for j in range(out.shape[1]):
            place_row(matrix, i, j, positions)
            row = out[i, j]
            row[:] = 1
            for axis in range(3):
                along, low, high = positions[axis], bounds[0, axis], bounds[1, axis]
                for k in range(row.size):
                    depth = min(along[k] - low, high - along[k])
                    row[k] = max(min(row[k], depth), float32(0))
