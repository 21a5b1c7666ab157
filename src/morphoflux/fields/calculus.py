"""Derivatives of fields: central differences, one-sided at the edges."""

import numpy as np
from numpy import float32, uint64

from ..geometry import Image, VectorField
from ..runtime import Run
from .filters import single
from .flow import in_cells
from .interpolate import HALF, ONE, clamp
from .jit import Kernel, Single2, Single3, Single4


def divergence(field: VectorField) -> Image:
    cells = in_cells(field)
    parts = (np.gradient(cells[..., axis], axis=axis) for axis in range(3))
    return Image(np.asarray(sum(parts)), field.grid)


def jacobian(shift: VectorField, run: Run) -> Image:
    """The volume ratio of ``x + shift(x)`` at each voxel."""
    planes, grid = single(shift.vectors.T), shift.grid.transposed()
    out = np.empty(grid.shape, float32)
    run.slabs(_jacobian, grid.shape, planes, single(grid.affine), out)
    return Image(out.T, shift.grid)


@Kernel
def _jacobian(
    first: int, end: int, shift: Single4, affine: Single2, out: Single3
) -> None:
    """Each voxel's three edges after the shift span its new volume."""
    planes, rows, length = out.shape
    edges = np.empty((3, 3, length), float32)
    m = affine
    per_volume = ONE / (
        m[0, 0] * (m[1, 1] * m[2, 2] - m[1, 2] * m[2, 1])
        - m[0, 1] * (m[1, 0] * m[2, 2] - m[1, 2] * m[2, 0])
        + m[0, 2] * (m[1, 0] * m[2, 1] - m[1, 1] * m[2, 0])
    )
    for i in range(first, end):
        i0, i1 = clamp(i - 1, planes), clamp(i + 1, planes)
        for j in range(rows):
            j0, j1 = clamp(j - 1, rows), clamp(j + 1, rows)
            per_i, per_j = HALF if i1 - i0 == 2 else ONE, HALF if j1 - j0 == 2 else ONE
            for part in range(3):
                u, e = shift[part], edges[part]
                down, up, back, ahead = u[i0, j], u[i1, j], u[i, j0], u[i, j1]
                row, inner = u[i, j], e[2][1:]
                mi, mj, mk = m[part, 0], m[part, 1], m[part, 2]
                for k in range(length):
                    e[0, k] = mi + per_i * (up[k] - down[k])
                for k in range(length):
                    e[1, k] = mj + per_j * (ahead[k] - back[k])
                for k in range(length - 2):
                    inner[k] = mk + HALF * (row[uint64(k + 2)] - row[k])
                e[2, 0] = mk + row[clamp(1, length)] - row[0]
                e[2, -1] = mk + row[-1] - row[clamp(length - 2, length)]
            x, y, z, ratios = edges[0], edges[1], edges[2], out[i, j]
            for k in range(length):
                ratios[k] = per_volume * (
                    x[0, k] * (y[1, k] * z[2, k] - y[2, k] * z[1, k])
                    - x[1, k] * (y[0, k] * z[2, k] - y[2, k] * z[0, k])
                    + x[2, k] * (y[0, k] * z[1, k] - y[1, k] * z[0, k])
                )
