"""The scale space and the critical points just as the paper has them."""

from itertools import pairwise

import numpy as np
from scipy import ndimage, special

from ..fields import single
from ..geometry import Image
from ..runtime import Run
from .bands import RADIUS_PER_WIDTH, Band, Core, Peak, local_maxima
from .findings import Spot
from .helmholtz import pressure
from .scales import Scales, basins, laplacian, scales_of
from .significance import Tests

_STEP_MM, _BANDS = 0.5, 16
_LIKELY = 0.6


def paper_spots(
    divergence: Image, region: np.ndarray, tests: Tests, run: Run
) -> tuple[list[Spot], Scales]:
    """A spot is a likely extremum over space and scale, however faint it is."""
    bands = _bands(divergence, run)
    likely: dict[Peak, float] = {}
    extreme: dict[Peak, Core] = {}
    for number, band in enumerate(bands):
        run.advance(number / _BANDS)
        near = [other.pressure for other in bands[max(number - 1, 0) : number + 2]]
        flux = laplacian(band.pressure)
        for sign in (1, -1):
            cells = np.argwhere(local_maxima(-sign * band.pressure) & region)
            ranks = rank([-sign * x for x in near], -sign * band.pressure, cells)
            width = band.radius / RADIUS_PER_WIDTH
            chances = ranks * alignment(-sign * band.pressure, width, cells)
            kept = chances > _LIKELY
            seeds = [Peak(number, sign, tuple(cell)) for cell in cells[kept].tolist()]
            likely.update(zip(seeds, chances[kept].tolist(), strict=True))
            numbers = basins(band, flux, seeds)
            for n, box in enumerate(ndimage.find_objects(numbers)):
                if box and ranks[kept][n] == 1:
                    extreme[seeds[n]] = Core(box, numbers[box] == n + 1)
    scales = scales_of(bands, likely, divergence.grid)
    spots = []
    for peak, core in extreme.items():
        radius = bands[peak.band].radius
        held = [part[peak.cell] == peak.sign for part in scales.regions]
        runs = np.cumsum(np.logical_not(held))
        radii = [
            band.radius
            for band, is_held, count in zip(bands, held, runs, strict=True)
            if is_held and count == runs[peak.band]
        ]
        z = tests.surest((peak.cell, radius), peak.sign)
        spots.append(Spot(peak, radius, core, z, radii or [radius], likely[peak]))
    return spots, scales


def _bands(divergence: Image, run: Run) -> list[Band]:
    """Differences of Gaussians of a pressure that is zero outside the image."""
    width = float(divergence.grid.spacing[0])
    whole = pressure(divergence, run, walled=True).data.astype(float) / width**2
    sigmas = _STEP_MM / width * np.arange(_BANDS + 1)
    finer, bands = whole, []
    for low, high in pairwise(sigmas):
        # The discrete Gaussian, uncut: these differences are too slight for less.
        reach = int(7 * high) + 4
        taps, coarser = special.ive(np.arange(-reach, reach + 1), high**2), whole
        for axis in range(3):
            coarser = ndimage.correlate1d(coarser, taps, axis, mode="constant")
        part, finer = single(finer - coarser), coarser
        radius = RADIUS_PER_WIDTH * float(np.sqrt((low**2 + high**2) / 2))
        bands.append(Band(radius, part, part * float(-2 / (high**2 - low**2))))
    return bands


def _offsets(reach: int) -> np.ndarray:
    return np.argwhere(np.ones((2 * reach + 1,) * 3)) - reach


def _around(values: np.ndarray, cells: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    places = np.clip(cells[:, None] + offsets, 0, np.array(values.shape[:3]) - 1)
    return values[tuple(np.moveaxis(places, 2, 0))]


def rank(bands: list[np.ndarray], height: np.ndarray, cells: np.ndarray) -> np.ndarray:
    """The share of each cell's neighbours, in space and in scale, that is no higher."""
    own = height[tuple(cells.T)][:, None]
    lower = [_around(band, cells, _offsets(1)) <= own for band in bands]
    return np.mean(lower, axis=(0, 2))


def alignment(height: np.ndarray, width: float, cells: np.ndarray) -> np.ndarray:
    """Equation 1: how much of the slope around each cell climbs towards it."""
    width = max(width, 1.0)
    stride = max(1, int(width / 2))  # a wide band is smooth
    offsets = stride * _offsets(int(3 * width / stride))
    lengths = np.linalg.norm(offsets, axis=1)
    near = (lengths > 0) & (lengths <= 3 * width)
    offsets, lengths = offsets[near], lengths[near]
    weights = np.exp(-0.5 * (lengths / width) ** 2)
    slopes = np.stack(np.gradient(height), axis=-1)
    slopes /= np.linalg.norm(slopes, axis=-1, keepdims=True) + 1e-30
    inwards = -offsets * (weights / lengths / weights.sum())[:, None]
    return 0.5 + 0.5 * np.einsum("cnk,nk->c", _around(slopes, cells, offsets), inwards)
