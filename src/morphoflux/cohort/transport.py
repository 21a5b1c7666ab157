"""Carrying one individual's change into a template.

Each ``mapping`` leads from the template to that individual's baseline.
"""

import numpy as np

from ..fields import displacement, map_image, reduced, resample, single
from ..geometry import Grid, Image, Mapping, VectorField
from ..runtime import Run

_RUNG_VOXELS = 0.5


def _parts(field: VectorField) -> list[Image]:
    return [Image(single(field.vectors[..., n]), field.grid) for n in range(3)]


def turned(field: VectorField, matrix: np.ndarray) -> VectorField:
    """A field as it is seen after a linear map."""
    return VectorField(
        field.vectors @ single(matrix[:3, :3].T), field.grid.moved(matrix)
    )


def vectors_on(
    field: VectorField, matrix: np.ndarray, grid: Grid, run: Run
) -> np.ndarray:
    parts = _parts(turned(field, matrix))
    return np.stack([resample(p, grid, run, outside=0).data for p in parts], axis=-1)


def carried(values: Image, mapping: Mapping, grid: Grid, run: Run) -> Image:
    """Read a scalar at the matching places. NaN is missing, before and after."""
    seen = np.isfinite(values.data)
    total, weight = (
        map_image(
            mapping, reduced(image.row_major(), grid.spacing[0], run), grid, run
        ).data
        for image in (
            Image(np.where(seen, values.data, 0), values.grid),
            Image(seen, values.grid),
        )
    )
    return Image(total / np.where(weight > 0.5, weight, np.nan), grid)


def _gradient(vectors: np.ndarray, grid: Grid) -> np.ndarray:
    """The derivative of each component (the last axis but one) along RAS+."""
    steps = np.stack(np.gradient(vectors, axis=(0, 1, 2)), axis=-1)
    return (steps.reshape(-1, 3) @ single(grid.inverse[:3, :3])).reshape(steps.shape)


def pushed(field: VectorField, mapping: Mapping, grid: Grid, run: Run) -> VectorField:
    """The push-forward: a vector goes to its matching place, and turns with it."""
    there = np.stack([map_image(mapping, p, grid, run).data for p in _parts(field)], -1)
    there = there @ single(np.linalg.inv(mapping.linear)[:3, :3].T)
    strain = _gradient(displacement(mapping, grid, run).vectors, grid)
    vectors = np.linalg.solve(strain + np.eye(3, dtype=np.float32), there[..., None])
    return VectorField(vectors[..., 0], grid)


def laddered(field: VectorField, mapping: Mapping, grid: Grid, run: Run) -> VectorField:
    """Parallel transport by the pole ladder, which has the limit of Schild's.

    Each rung is a step of the Baker-Campbell-Hausdorff series. The linear part of the
    map is applied whole.
    """
    vectors = vectors_on(field, np.linalg.inv(mapping.linear), grid, run)
    if mapping.velocity is None:
        return VectorField(vectors, grid)
    way = -vectors_on(mapping.velocity, mapping.to_fixed, grid, run) / 2
    reach = np.linalg.norm(way, axis=-1).max() / grid.spacing.min()
    rungs = max(1, int(np.ceil(reach / _RUNG_VOXELS)))
    rung = way / np.float32(rungs)
    slope = _gradient(rung, grid)

    def bracket(other: np.ndarray) -> np.ndarray:
        along = np.einsum("...ij,...j->...i", _gradient(other, grid), rung)
        return np.einsum("...ij,...j->...i", slope, other) - along

    for _ in range(rungs):
        first = bracket(vectors)
        vectors = vectors + first + bracket(first) / 2
    return VectorField(vectors, grid)
