"""Following a velocity field: the map exp(v) on points, grids and images.

Every use integrates the same trilinear field by Runge-Kutta steps, so a map and its
inverse agree with each other, and the images with the points.
"""

import numpy as np
from numpy import float32

from ..geometry import Grid, Image, Mapping, VectorField, moved
from ..runtime import Run
from .filters import single
from .interpolate import ZERO, locate, vector_at
from .jit import Kernel, Single2, Single4, helper
from .resample import Order, place_row, resample_displaced

_BATCH = 128
_CELLS_PER_STEP = 2.0
_POINT_STEPS = 16
_STAGE_REACH = np.array([0.0, 0.5, 0.5, 1.0], float32)
_STAGE_WEIGHT = np.array([1, 2, 2, 1], float32) / float32(6)


def in_cells(field: VectorField) -> np.ndarray:
    """A field's vectors, in steps along its own grid's axes."""
    rows = field.vectors.reshape(-1, 3) @ single(field.grid.inverse[:3, :3].T)
    return single(rows).reshape(field.vectors.shape)


def from_cells(steps: np.ndarray, grid: Grid) -> VectorField:
    """Undo `in_cells`."""
    rows = steps.reshape(-1, 3) @ single(grid.affine[:3, :3].T)
    return VectorField(rows.reshape(steps.shape), grid)


def map_points(mapping: Mapping, points: np.ndarray, run: Run) -> np.ndarray:
    """Send fixed points (N, 3) to the moving space. NaN stays NaN."""
    halfway = moved(np.linalg.inv(mapping.to_fixed), points)
    if (field := mapping.velocity) is not None:
        starts = single(np.nan_to_num(field.grid.to_index(halfway)).T)
        shifts, batches = np.empty_like(starts), -(-len(points) // _BATCH)
        work = batches, _BATCH * _POINT_STEPS
        run.slabs(_flow_points, work, in_cells(field), starts, _POINT_STEPS, shifts)
        halfway = halfway + shifts.T @ field.grid.affine[:3, :3].T
    return moved(mapping.to_moving, halfway)


def displacement(mapping: Mapping, grid: Grid, run: Run) -> VectorField:
    """The field ``w`` on a fixed grid for which the map is ``linear @ (x + w(x))``."""
    planes = np.zeros((3, *grid.shape[::-1]), float32)  # the voxel order of files
    if (field := mapping.velocity) is not None:
        to_world = mapping.to_fixed @ field.grid.affine
        to_cells = np.linalg.inv(to_world) @ grid.transposed().affine
        matrices = single(to_cells), single(to_world)
        run.slabs(_flow_grid, planes.shape[1:], in_cells(field), *matrices, planes)
    return VectorField(planes.T, grid)


def map_image(
    mapping: Mapping,
    image: Image,
    grid: Grid,
    run: Run,
    *,
    order: Order = Order.LINEAR,
    outside: float | None = 0.0,
) -> Image:
    """Bring a moving image onto a fixed grid."""
    shift = displacement(mapping, grid, run)
    return resample_displaced(
        image, shift, mapping.linear, run, order=order, outside=outside
    )


@helper
def _integrate(
    cells: np.ndarray,
    starts: np.ndarray,
    count: int,
    fewest_steps: int,
    shifts: np.ndarray,
    work: np.ndarray,
    corners: np.ndarray,
) -> None:
    """Classic Runge-Kutta over a batch, stage by stage to keep the core busy."""
    flat, shape = cells.ravel(), cells.shape
    probes, slopes, sums = work[0], work[1], work[2]
    shifts[:], slopes[:], sums[:] = 0, 0, 0
    steps, stage, time = fewest_steps, 0, ZERO
    while stage < 4 * steps:
        reach = _STAGE_REACH[stage % 4] * time
        for axis in range(3):
            for n in range(count):
                reached = starts[axis, n] + shifts[axis, n]
                probes[axis, n] = reached + reach * slopes[axis, n]
        locate(probes, count, shape, corners)
        for n in range(count):
            slopes[0, n], slopes[1, n], slopes[2, n] = vector_at(
                flat, shape, corners[n], probes[0, n], probes[1, n], probes[2, n]
            )
        if stage == 0:
            fastest = ZERO
            for n in range(count):
                speed = slopes[0, n] ** 2 + slopes[1, n] ** 2 + slopes[2, n] ** 2
                fastest = max(fastest, speed)
            steps = max(steps, int(np.ceil(np.sqrt(fastest) / _CELLS_PER_STEP)))
            time = float32(1 / steps)
        weight = _STAGE_WEIGHT[stage % 4] * time
        for axis in range(3):
            for n in range(count):
                sums[axis, n] += weight * slopes[axis, n]
            for n in range(count if stage % 4 == 3 else 0):
                shifts[axis, n] = sums[axis, n]
        stage += 1


@Kernel
def _flow_points(
    first: int, end: int, cells: Single4, starts: Single2, steps: int, out: Single2
) -> None:
    work, corners = np.empty((5, 3, _BATCH), float32), np.empty(_BATCH, np.int64)
    batch, shifts = work[3], work[4]
    for start in range(first * _BATCH, end * _BATCH, _BATCH):
        count = min(_BATCH, starts.shape[1] - start)
        for axis in range(3):
            for n in range(count):
                batch[axis, n] = starts[axis, start + n]
        _integrate(cells, batch, count, steps, shifts, work, corners)
        for axis in range(3):
            for n in range(count):
                out[axis, start + n] = shifts[axis, n]


@Kernel
def _flow_grid(
    first: int,
    end: int,
    cells: Single4,
    to_cells: Single2,
    to_world: Single2,
    out: Single4,
) -> None:
    length = out.shape[3]
    work, corners = np.empty((5, 3, length), float32), np.empty(length, np.int64)
    starts, shifts = work[3], work[4]
    for i in range(first, end):
        for j in range(out.shape[2]):
            place_row(to_cells, i, j, starts)
            begin, count = 0, 0
            for k in range(length):  # the velocity's box cuts one run out of a row
                x, y, z = starts[0, k], starts[1, k], starts[2, k]
                if (
                    0 < x < cells.shape[0] - 1
                    and 0 < y < cells.shape[1] - 1
                    and 0 < z < cells.shape[2] - 1
                ):
                    starts[0, count], starts[1, count], starts[2, count] = x, y, z
                    begin, count = k - count, count + 1
            if count == 0:
                continue
            _integrate(cells, starts, count, 1, shifts, work, corners)
            for axis in range(3):
                a, b, c = to_world[axis, 0], to_world[axis, 1], to_world[axis, 2]
                row = out[axis, i, j][begin:]
                for n in range(count):
                    row[n] = a * shifts[0, n] + b * shifts[1, n] + c * shifts[2, n]
