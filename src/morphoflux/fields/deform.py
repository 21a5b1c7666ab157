"""The kernels that move images during a deformable fit.

A *cell* is a block of 2x2x2 voxels. Fields hold one vector a cell, measured in cells:
they are smooth, so this loses nothing and makes them eight times cheaper. ``spans``
gives, for each row of cells, the first and the end of those that matter.
"""

import numpy as np
from numpy import float32, uint64

from .interpolate import ONE, clamp, locate, vector_at
from .jit import Integer3, Kernel, Single3, Single4
from .resample import read_row

_NEAR, _FAR = float32(0.75), float32(0.25)  # a voxel between its two nearest cells


@Kernel
def compose(
    first: int,
    end: int,
    field: Single4,
    own: float,
    reach: float,
    reached: float,
    out: Single4,
) -> None:
    """``out(x) = own * field(x) + reached * field(x + reach * field(x))``."""
    flat, shape, length = field.ravel(), field.shape, field.shape[2]
    places, corners = np.empty((3, length), float32), np.empty(length, np.int64)
    xs, ys, zs = places[0], places[1], places[2]
    keep, step, add = float32(own), float32(reach), float32(reached)
    for i in range(first, end):
        for j in range(shape[1]):
            here, row = field[i, j].ravel(), out[i, j].ravel()
            for k in range(length):
                xs[k] = float32(i) + step * here[uint64(3 * k)]
                ys[k] = float32(j) + step * here[uint64(3 * k + 1)]
                zs[k] = float32(np.int32(k)) + step * here[uint64(3 * k + 2)]
            locate(places, length, shape, corners)
            for k in range(length):
                x, y, z = vector_at(flat, shape, corners[k], xs[k], ys[k], zs[k])
                row[uint64(3 * k)], row[uint64(3 * k + 1)] = x, y
                row[uint64(3 * k + 2)] = z
            for n in range(row.size):
                row[n] = add * row[n] + keep * here[n]


@Kernel
def warp_voxels(
    first: int, end: int, image: Single3, shift: Single4, spans: Integer3, out: Single3
) -> None:
    """Read an image through a field, which is interpolated one row at a time."""
    flat, (planes, rows, cells, _) = image.ravel(), shift.shape
    places, corners = np.empty((3, 2 * cells), float32), np.empty(2 * cells, np.int64)
    mixed, line = np.empty(3 * cells, float32), np.empty(cells + 2, float32)
    for i in range(2 * first, 2 * end):
        near_i, far_i = i // 2, clamp(i // 2 + 2 * (i % 2) - 1, planes)
        for j in range(2 * rows):
            near_j, far_j = j // 2, clamp(j // 2 + 2 * (j % 2) - 1, rows)
            low, high = spans[near_i, near_j, 0], spans[near_i, near_j, 1]
            if low == high:
                continue
            a, b = shift[near_i, near_j].ravel(), shift[near_i, far_j].ravel()
            c, d = shift[far_i, near_j].ravel(), shift[far_i, far_j].ravel()
            for n in range(mixed.size):  # doubled, from cells to voxels
                near, far = _NEAR * a[n] + _FAR * b[n], _NEAR * c[n] + _FAR * d[n]
                mixed[n] = float32(1.5) * near + float32(0.5) * far
            for axis in range(3):
                for k in range(cells):
                    line[uint64(k + 1)] = mixed[uint64(3 * k + axis)]
                line[0], line[cells + 1] = line[1], line[cells]
                start = float32((i, j, 2 * low)[axis])
                rise = float32(axis == 2)
                along, part = places[axis], line[low:]
                for k in range(high - low):
                    base = start + rise * float32(np.int32(2 * k))
                    base += _NEAR * part[uint64(k + 1)]
                    along[uint64(2 * k)] = base + _FAR * part[k]
                    along[uint64(2 * k + 1)] = base + rise + _FAR * part[uint64(k + 2)]
            read_row(flat, image.shape, places, corners, out[i, j][2 * low : 2 * high])


@Kernel
def weigh_cells(
    first: int, end: int, weight: Single3, shift: Single4, out: Single3
) -> None:
    """Multiply ``out`` by a weight that moves with its image."""
    length = out.shape[2]
    places, corners = np.empty((3, length), float32), np.empty(length, np.int64)
    values = np.empty(length, float32)
    for i in range(first, end):
        for j in range(out.shape[1]):
            for k in range(length):
                places[0, k] = float32(i) + shift[i, j, k, 0]
                places[1, k] = float32(j) + shift[i, j, k, 1]
                places[2, k] = float32(k) + shift[i, j, k, 2]
            read_row(weight.ravel(), weight.shape, places, corners, values)
            for k in range(length):
                out[i, j, k] *= values[k]


@Kernel
def adam_step(
    first: int,
    end: int,
    force: Single4,
    mean_rate: float,
    power_rate: float,
    step: float,
    floor: float,
    mean: Single4,
    power: Single3,
    velocity: Single4,
) -> None:
    """Climb by Adam. A cell's components share one power, so no axis is favoured."""
    pull, push = force[first:end].ravel(), mean[first:end].ravel()
    size, field = power[first:end].ravel(), velocity[first:end].ravel()
    a, b = float32(mean_rate), float32(power_rate)
    rate, least = float32(step), float32(floor)
    cells = power.shape[1] * power.shape[2]
    gains = np.empty(3 * cells, float32)
    for plane in range(end - first):  # whole planes vectorise alike in every slab
        at = 3 * plane * cells
        g, m, v, s = pull[at:], push[at:], field[at:], size[plane * cells :]
        for n in range(cells):
            x, y, z = uint64(3 * n), uint64(3 * n + 1), uint64(3 * n + 2)
            s[n] = (ONE - b) * s[n] + b * (g[x] * g[x] + g[y] * g[y] + g[z] * g[z])
            gains[x] = gains[y] = gains[z] = rate / (np.sqrt(s[n]) + least)
        for n in range(3 * cells):
            m[n] = (ONE - a) * m[n] + a * g[n]
            v[n] += gains[n] * m[n]
