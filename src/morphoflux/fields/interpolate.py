"""Interpolation inside kernels. Positions are voxel indices, clamped to the grid.

Arrays come flat, and indices are unsigned: a signed one carries a wrap-around test.
Every axis needs two voxels or more.
"""

from functools import partial, reduce
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy import float32

from .jit import helper

Shape = tuple[int, ...]

ZERO, HALF, ONE = float32(0), float32(0.5), float32(1)
_LANE = ir.IntType(32)


@helper
def clamp(index: int, size: int) -> int:
    return min(max(index, 0), size - 1)


@helper
def split(position: float32, size: int) -> tuple[np.int32, float32]:
    """The voxel below a position, and the fraction past it."""
    inside = min(max(position, ZERO), float32(size - 1))
    # Compared unsigned, even a NaN gives an index inside the array.
    below = np.int32(min(np.uint32(np.int32(inside)), np.uint32(size - 2)))
    return below, inside - float32(below)


@helper
def locate(
    positions: np.ndarray, count: int, shape: Shape, corners: np.ndarray
) -> None:
    """Turn rows of x, y and z into fractions, and note each lowest corner.

    Done for a whole row before any value is fetched, this part is vectorised.
    """
    xs, ys, zs = positions[0], positions[1], positions[2]
    for n in range(count):
        i, xs[n] = split(xs[n], shape[0])
        j, ys[n] = split(ys[n], shape[1])
        k, zs[n] = split(zs[n], shape[2])
        corners[n] = (i * shape[1] + j) * shape[2] + k


class _Lanes:
    """Emits arithmetic on vectors of values that adjoin in a flat array."""

    def __init__(
        self, context: Any, builder: Any, kind: Any, flat: Any, count: int
    ) -> None:
        self._builder, self._vector = builder, ir.VectorType(ir.FloatType(), count)
        self._data = context.make_array(kind)(context, builder, flat).data
        self.add, self._less, self.times = (
            partial(operation, flags=["fast"])
            for operation in (builder.fadd, builder.fsub, builder.fmul)
        )

    def load(self, *offsets: Any) -> Any:
        builder = self._builder
        at = builder.gep(self._data, [reduce(builder.add, offsets)])
        return builder.load(builder.bitcast(at, self._vector.as_pointer()), align=4)

    def picked(self, vector: Any, picks: list[int]) -> Any:
        mask = ir.Constant(ir.VectorType(_LANE, len(picks)), picks)
        return self._builder.shuffle_vector(vector, vector, mask)

    def parts(self, vector: Any) -> list[Any]:
        lanes = map(_LANE, range(vector.type.count))
        return [self._builder.extract_element(vector, lane) for lane in lanes]

    def scaled(self, vector: Any, factor: Any) -> Any:
        first = self._builder.insert_element(vector, factor, _LANE(0))
        return self.times(self.picked(first, [0] * vector.type.count), vector)

    def weighed(self, vectors: list[Any], weights: list[Any]) -> Any:
        return reduce(self.add, map(self.scaled, vectors, weights))

    def mixed(self, low: Any, high: Any, fraction: Any) -> Any:
        return self.add(low, self.scaled(self._less(high, low), fraction))


def _blend_corners(width: int) -> Any:
    """Trilinear blend of ``width`` interleaved channels.

    Neighbours along z adjoin in memory, so four vector loads fetch all corners.
    Numba makes one load a value, which takes over twice as long.
    """

    @intrinsic
    def blend(_: Any, *arguments: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, packed: Any) -> Any:
            flat, first, plane, row, x, y, z = cgutils.unpack_tuple(builder, packed[0])
            lanes = _Lanes(context, builder, arguments[0], flat, 2 * width)
            near, far = (
                lanes.mixed(lanes.load(*at), lanes.load(*at, row), y)
                for at in ([first], [first, plane])
            )
            both, order = lanes.mixed(near, far, x), list(range(2 * width))
            low, high = (lanes.picked(both, n) for n in (order[:width], order[width:]))
            parts = lanes.parts(lanes.mixed(low, high, z))
            return context.make_tuple(builder, signature.return_type, parts)

        result = types.UniTuple(types.float32, width)
        return result(types.StarArgTuple.from_types(arguments)), emit

    return blend


_blend_scalar, _blend_vector = _blend_corners(1), _blend_corners(3)


@helper
def scalar_at(
    flat: np.ndarray, shape: Shape, corner: int, x: float32, y: float32, z: float32
) -> float32:
    """Interpolate a scalar from the results of `locate`."""
    return _blend_scalar(flat, corner, shape[1] * shape[2], shape[2], x, y, z)[0]


@helper
def vector_at(
    flat: np.ndarray, shape: Shape, corner: int, x: float32, y: float32, z: float32
) -> tuple[float32, float32, float32]:
    """Interpolate a field of shape (X, Y, Z, 3) from the results of `locate`."""
    row = 3 * shape[2]
    return _blend_vector(flat, 3 * corner, shape[1] * row, row, x, y, z)


@helper
def _catmull_rom(t: float32) -> tuple[float32, float32, float32, float32]:
    s = ONE - t
    before, after = -HALF * t * s * s, -HALF * t * t * s
    return before, s - before - before + after, t - after - after + before, after


@intrinsic
def _weigh_block(_: Any, *arguments: Any) -> Any:
    """Sum 4x4x4 values by their weights along x, y and z, with one load a row."""

    def emit(context: Any, builder: Any, signature: Any, packed: Any) -> Any:
        flat, *fours = cgutils.unpack_tuple(builder, packed[0])
        planes, rows, wx, wy, wz = (cgutils.unpack_tuple(builder, x) for x in fours)
        lanes = _Lanes(context, builder, arguments[0], flat, 4)
        sheets = [
            lanes.weighed([lanes.load(plane, row) for row in rows], wy)
            for plane in planes
        ]
        values = lanes.parts(lanes.weighed(sheets, wx))
        return reduce(lanes.add, map(lanes.times, values, wz))

    return types.float32(types.StarArgTuple.from_types(arguments)), emit


@helper
def cubic_at(
    flat: np.ndarray, shape: Shape, x: float32, y: float32, z: float32
) -> float32:
    """Interpolate by Catmull-Rom splines, which blur less. Rows need four voxels."""
    i, fx = split(x, shape[0])
    j, fy = split(y, shape[1])
    k, fz = split(z, shape[2])
    a, b, c, d = wz = _catmull_rom(fz)
    start = k - 1
    if k == 0:  # the edge's value stands for the voxel past it
        start, wz = 0, (a + b, c, d, ZERO)
    elif k == shape[2] - 2:
        start, wz = k - 2, (ZERO, a, b, c + d)
    planes = _about(i, shape[0], shape[1] * shape[2], 0)
    rows = _about(j, shape[1], shape[2], start)
    return _weigh_block(flat, planes, rows, _catmull_rom(fx), _catmull_rom(fy), wz)


@helper
def _about(index: int, size: int, stride: int, start: int) -> tuple[int, ...]:
    """The offsets of the four neighbours along one axis."""
    before, after = max(index - 1, 0), min(index + 2, size - 1)
    own = start + index * stride
    return start + before * stride, own, own + stride, start + after * stride
