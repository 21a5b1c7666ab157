"""The Helmholtz pressure: the potential of the motion that changes volume."""

import numpy as np
from scipy import fft

from ..fields import binned, resample, single
from ..geometry import Grid, Image, VectorField
from ..runtime import Run

_MARGIN = 3  # voxels between the sources and the boundary
_CUBE_POTENTIAL = 2.3801  # the mean of 1/r over a unit cube, from its centre


def pressure(divergence: Image, run: Run, *, walled: bool = False) -> Image:
    """Solve ``Laplacian P = divergence`` in mm²: in free space, or with P zero outside.

    The seven-point Laplacian holds exactly. Minima of P expand and maxima contract.
    """
    shape, spacing = divergence.grid.shape, divergence.grid.spacing
    if walled:
        return Image(_solved(single(divergence.data), spacing), divergence.grid)
    # A sine transform of n values is quick if n + 1 has small factors.
    sizes = [fft.next_fast_len(n + 2 * _MARGIN + 1, real=True) - 1 for n in shape]
    pads = [(_MARGIN, size - n - _MARGIN) for size, n in zip(sizes, shape, strict=True)]
    box = tuple(slice(-_MARGIN, size - _MARGIN) for size in sizes)
    source = Image(np.pad(single(divergence.data), pads), divergence.grid.cropped(box))
    potential = _free_potential(source, run)
    right_side = source.data.copy()
    for axis, (size, step) in enumerate(zip(sizes, spacing, strict=True)):
        for end, beyond in ((0, -1), (-1, size)):  # known values, just past each face
            face = [slice(0, n) for n in sizes]
            face[axis] = slice(beyond, beyond + 1)
            values = resample(potential, source.grid.cropped(tuple(face)), run).data
            np.moveaxis(right_side, axis, 0)[end] -= values.squeeze(axis) / step**2
    inside = tuple(slice(_MARGIN, _MARGIN + n) for n in shape)
    return Image(_solved(right_side, spacing)[inside], divergence.grid)


def irrotational(potential: Image) -> VectorField:
    """The part of a velocity that changes volume: the gradient of its pressure."""
    slopes = np.stack(np.gradient(potential.data), axis=-1)
    return VectorField(slopes @ single(potential.grid.inverse[:3, :3]), potential.grid)


def _solved(right_side: np.ndarray, spacing: np.ndarray) -> np.ndarray:
    """With zeros just outside, sine waves diagonalise the Laplacian."""
    waves = (
        single(2 * np.sin(np.pi * np.arange(1, n + 1) / (2 * n + 2)) / step)
        for n, step in zip(right_side.shape, spacing, strict=True)
    )
    eigenvalues = -sum(wave**2 for wave in np.ix_(*waves))
    return fft.idstn(fft.dstn(right_side, type=1) / eigenvalues, type=1)


def _free_potential(source: Image, run: Run) -> Image:
    """Convolve with -1/(4 pi r). Far from the sources, half the resolution will do."""
    shape = source.grid.shape
    around = tuple(slice(-2, n + 2 + n % 2) for n in shape)
    padded = np.pad(source.data, [(2, 2 + n % 2) for n in shape])
    coarse = binned(Image(padded, source.grid.cropped(around)), 2, run)
    grid: Grid = coarse.grid
    sizes = [fft.next_fast_len(2 * n, real=True) for n in grid.shape]
    offsets = np.ix_(
        *(
            single(fft.fftfreq(n) * n * h)
            for n, h in zip(sizes, grid.spacing, strict=True)
        )
    )
    distance = np.sqrt(sum(offset**2 for offset in offsets))
    distance[0, 0, 0] = np.cbrt(grid.voxel_mm3) / _CUBE_POTENTIAL
    kernel = fft.rfftn(np.float32(-grid.voxel_mm3 / (4 * np.pi)) / distance)
    whole = fft.irfftn(fft.rfftn(coarse.data, sizes) * kernel, sizes)
    return Image(whole[tuple(slice(n) for n in grid.shape)], grid)
