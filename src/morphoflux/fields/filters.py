"""Gaussian smoothing and binning."""

from functools import lru_cache

import numpy as np
from numpy import float32, uint64
from numpy.typing import ArrayLike

from ..geometry import Grid, Image
from ..runtime import Run
from .interpolate import clamp
from .jit import Kernel, Single1, Single3, helper


def single(array: np.ndarray) -> np.ndarray:
    """The array as kernels take it; copied only if need be."""
    return np.require(array, float32, ["C", "A", "W"])


@lru_cache(maxsize=256)
def _taps(sigma: float) -> np.ndarray:
    """The centre and one side of a bell whose variance is ``sigma ** 2`` exactly.

    A sampled Gaussian narrower than a voxel has far less, so its width is solved for.
    """
    if sigma < 0.02:
        return np.ones(1, float32)
    offsets = np.arange(max(1, int(3 * sigma + 0.5)) + 1)
    low, high = 0.0, 1.2 * sigma + 1
    for _ in range(30):
        width = (low + high) / 2
        taps = np.exp(-0.5 * (offsets / width) ** 2)
        taps /= 2 * taps.sum() - 1
        too_wide = 2 * taps @ offsets**2 > sigma**2
        low, high = (low, width) if too_wide else (width, high)
    return taps.astype(float32)


def smooth(
    array: np.ndarray, sigma: ArrayLike, run: Run, out: np.ndarray | None = None
) -> np.ndarray:
    """Smooth (X, Y, Z) or (X, Y, Z, channels) by ``sigma`` voxels; edges repeat."""
    array = single(array)
    out = np.empty_like(array) if out is None else out
    rows = (*array.shape[:2], -1)
    channels = array.shape[3] if array.ndim == 4 else 1
    taps = [_taps(float(width)) for width in np.broadcast_to(sigma, 3)]
    source, target = array.reshape(rows), out.reshape(rows)
    run.slabs(_smooth, array.shape, source, channels, *taps, target)
    return out


@helper
def _scale(target: np.ndarray, weight: float32, source: np.ndarray) -> None:
    for n in range(target.size):
        target[n] = weight * source[n]


@helper
def _add_pair(
    target: np.ndarray, weight: float32, one: np.ndarray, other: np.ndarray
) -> None:
    for n in range(target.size):
        target[n] += weight * (one[n] + other[n])


@Kernel
def _smooth(
    first: int,
    end: int,
    source: Single3,
    channels: int,
    x_taps: Single1,
    y_taps: Single1,
    z_taps: Single1,
    out: Single3,
) -> None:
    planes, rows, length = source.shape
    plane = np.empty((rows, length), float32)
    pad = (z_taps.size - 1) * channels
    padded = np.empty(length + 2 * pad, float32)
    row = padded[pad : pad + length]
    for i in range(first, end):
        for j in range(rows):
            _scale(plane[j], x_taps[0], source[i, j])
            for t in range(1, x_taps.size):
                below, above = clamp(i - t, planes), clamp(i + t, planes)
                _add_pair(plane[j], x_taps[t], source[below, j], source[above, j])
        for j in range(rows):
            _scale(row, y_taps[0], plane[j])
            for t in range(1, y_taps.size):
                below, above = clamp(j - t, rows), clamp(j + t, rows)
                _add_pair(row, y_taps[t], plane[below], plane[above])
            for n in range(pad):
                padded[pad - 1 - n] = padded[pad - 1 - n + channels]
                padded[pad + length + n] = padded[pad + length + n - channels]
            _scale(out[i, j], z_taps[0], row)
            for t in range(1, z_taps.size):
                step = t * channels
                _add_pair(
                    out[i, j], z_taps[t], padded[pad - step :], padded[pad + step :]
                )


def binned(image: Image, factors: ArrayLike, run: Run) -> Image:
    """Average blocks of voxels."""
    grid = image.grid.binned(factors)
    if grid.shape == image.grid.shape:
        return Image(single(image.data), image.grid)
    out = np.empty(grid.shape, float32)
    sizes = map(int, np.broadcast_to(factors, 3))
    work = (grid.shape[0], *image.grid.shape[1:])
    run.slabs(_bin, work, single(image.data), *sizes, out)
    return Image(out, grid)


def reduced(image: Image, spacing: float, run: Run) -> Image:
    """Bin an image to about ``spacing`` mm, so that sampling it there won't alias."""
    return binned(image, bin_sizes(image.grid, spacing), run)


def bin_sizes(grid: Grid, spacing: float) -> np.ndarray:
    """The voxels a bin, along each axis, that come nearest to ``spacing`` mm."""
    factors = np.rint(spacing / grid.spacing - 0.1).astype(int)
    return np.clip(factors, 1, np.maximum(np.array(grid.shape) // 2, 1))


@Kernel
def _bin(
    first: int, end: int, source: Single3, di: int, dj: int, dk: int, out: Single3
) -> None:
    planes, rows, length = source.shape
    sums = np.empty(length, float32)
    for i in range(first, end):
        for j in range(out.shape[1]):
            sums[:] = 0
            count = 0
            for a in range(i * di, min(i * di + di, planes)):
                for b in range(j * dj, min(j * dj + dj, rows)):
                    row = source[a, b]
                    for n in range(length):
                        sums[n] += row[n]
                    count += 1
            # Halving is the common case, and only a fixed stride vectorises.
            pairs, share = length // 2 if dk == 2 else 0, float32(0.5 / count)
            for k in range(pairs):
                out[i, j, k] = share * (sums[uint64(2 * k)] + sums[uint64(2 * k + 1)])
            for k in range(pairs, out.shape[2]):
                stop = min(k * dk + dk, length)
                total = 0.0
                for n in range(k * dk, stop):
                    total += sums[uint64(n)]
                out[i, j, k] = total / (count * (stop - k * dk))


def halved(array: np.ndarray, run: Run) -> np.ndarray:
    """Average blocks of 2x2x2 voxels; a fourth axis holds channels."""
    if array.ndim == 4:
        return np.stack([halved(part, run) for part in np.moveaxis(array, 3, 0)], -1)
    return binned(Image(array, Grid(array.shape, np.eye(4))), 2, run).data


def local_mean(
    array: np.ndarray, weight: np.ndarray, sigma: float, run: Run
) -> np.ndarray:
    """A Gaussian mean in which voxels count by their weight."""
    return smooth(array * weight, sigma, run) / (smooth(weight, sigma, run) + 1e-6)
