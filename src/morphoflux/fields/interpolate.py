"""Interpolation inside kernels. Positions are voxel indices, clamped to the grid.

Arrays come flat, and indices are unsigned: a signed one carries a wrap-around test.
Every axis needs two voxels or more.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy import float32, uint64

from .jit import helper

Shape = tuple[int, ...]

ZERO, HALF, ONE = float32(0), float32(0.5), float32(1)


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


def _blend_corners(width: int) -> Any:
    """Trilinear blend of ``width`` interleaved channels.

    Neighbours along z adjoin in memory, so four vector loads fetch all corners.
    Numba makes one load a value, which takes over twice as long.
    """

    @intrinsic
    def blend(_: Any, *arguments: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, packed: Any) -> Any:
            flat, first, plane, row, x, y, z = cgutils.unpack_tuple(builder, packed[0])
            data = context.make_array(arguments[0])(context, builder, flat).data
            pair = ir.VectorType(ir.FloatType(), 2 * width)

            def load(offset: Any) -> Any:
                at = builder.gep(data, [builder.add(first, offset)])
                return builder.load(builder.bitcast(at, pair.as_pointer()), align=4)

            def lanes(vector: Any, picks: list[int]) -> Any:
                mask = ir.Constant(ir.VectorType(ir.IntType(32), len(picks)), picks)
                return builder.shuffle_vector(vector, vector, mask)

            def mix(low: Any, high: Any, fraction: Any) -> Any:
                start = builder.insert_element(low, fraction, ir.IntType(32)(0))
                share = lanes(start, [0] * low.type.count)
                gap = builder.fsub(high, low, flags=["fast"])
                step = builder.fmul(share, gap, flags=["fast"])
                return builder.fadd(low, step, flags=["fast"])

            near = mix(load(row.type(0)), load(row), y)
            far = mix(load(plane), load(builder.add(plane, row)), y)
            both = mix(near, far, x)
            order = list(range(2 * width))
            value = mix(lanes(both, order[:width]), lanes(both, order[width:]), z)
            parts = [
                builder.extract_element(value, ir.IntType(32)(channel))
                for channel in range(width)
            ]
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


@helper
def cubic_at(
    flat: np.ndarray, shape: Shape, x: float32, y: float32, z: float32
) -> float32:
    """Interpolate a scalar by Catmull-Rom splines, which blur less."""
    i, fx = split(x, shape[0])
    j, fy = split(y, shape[1])
    k, fz = split(z, shape[2])
    wx, wy, wz = _catmull_rom(fx), _catmull_rom(fy), _catmull_rom(fz)
    k0, k1 = uint64(max(k - 1, 0)), uint64(k)
    k2, k3 = uint64(k + 1), uint64(min(k + 2, shape[2] - 1))
    total = ZERO
    for a in range(4):
        plane = clamp(i + a - 1, shape[0]) * shape[1]
        for b in range(4):
            row = uint64((plane + clamp(j + b - 1, shape[1])) * shape[2])
            low = wz[0] * flat[row + k0] + wz[1] * flat[row + k1]
            high = wz[2] * flat[row + k2] + wz[3] * flat[row + k3]
            total += wx[a] * wy[b] * (low + high)
    return total
