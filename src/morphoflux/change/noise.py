"""How far a field errs, judged by its curl, which holds noise but no volume change."""

import numpy as np
from scipy import fft

from ..fields import in_cells, local_mean, single, smooth
from ..geometry import Image, VectorField
from ..runtime import Run
from .bands import RADIUS_PER_WIDTH
from .significance import PER_MAD, BallTest, Tests

_DIVERGENCE_PER_CURL = 1.8  # of their noise, as measured on rescans
_RESCAN_SLACK = 1.5  # a later visit differs more from the baseline than a rescan does
_FREQUENCIES = 48  # steps up to the cells' Nyquist frequency
_NEIGHBOURHOOD = 3.0  # radii, over which the noise is taken to be alike
_LEAST_ERROR = 0.001  # of a log change; a smooth field still has its grid's errors
_FREEDOM = 13  # of the local noise; it gives the tails that rescans show
_BALL_PEAK = 0.795  # of its log change, in its own band
_ROUGHNESS = 1.6  # the SD of the slope of z, per radius


def curl(cells: np.ndarray) -> list[np.ndarray]:
    """Of a field in cubic cells."""
    return [
        np.gradient(cells[..., b], axis=a) - np.gradient(cells[..., a], axis=b)
        for a, b in ((1, 2), (2, 0), (0, 1))
    ]


class Noise:
    """The spectrum of the error in a divergence, taken to be alike everywhere."""

    def __init__(
        self, velocity: VectorField, inside: np.ndarray, unchanged: np.ndarray | None
    ) -> None:
        """``unchanged`` is a divergence that is known to be all noise."""
        self._grid, self._inside = velocity.grid, inside
        self.width = float(velocity.grid.spacing[0])
        self._power = self._spectrum(curl(in_cells(velocity))) * _DIVERGENCE_PER_CURL**2
        if unchanged is not None:  # real shear has curl too
            most = self._spectrum([unchanged]) * _RESCAN_SLACK**2
            self._power = np.minimum(self._power, most)

    def error(self, shares: Image) -> float:
        """The standard error in mm³ of the change in a region."""
        sizes = [fft.next_fast_len(n + n // 4 + 4, True) for n in shares.grid.shape]
        power = _squared(fft.rfftn(shares.data, sizes))
        power[..., 1:] *= 2  # the half that is not stored
        steps = self._steps(sizes, shares.grid.spacing)
        known = np.bincount(steps.ravel(), power.ravel(), _FREQUENCIES + 1)[:-1]
        return float(
            np.sqrt(known @ self._power * shares.grid.voxel_mm3 / np.prod(sizes))
        )

    def _spectrum(self, parts: list[np.ndarray]) -> np.ndarray:
        """The power in mm³ at each step of frequency."""
        inside, count = self._inside, int(np.count_nonzero(self._inside)) or 1
        sizes = [fft.next_fast_len(n, True) for n in inside.shape]
        centred = (part - single(part[inside].sum() / count) for part in parts)
        power = np.mean(
            [_squared(fft.rfftn(x * inside, sizes)) for x in centred], axis=0
        )
        steps = self._steps(sizes, self._grid.spacing).ravel()
        sums, counts = (np.bincount(steps, x)[:-1] for x in (power.ravel(), None))
        met = np.flatnonzero(counts)[1:]  # the mean was taken out
        means = np.interp(np.arange(_FREQUENCIES), met, sums[met] / counts[met])
        return means * self._grid.voxel_mm3 / count

    def _steps(self, sizes: list[int], spacing: np.ndarray) -> np.ndarray:
        x, y, z = (
            single(fft.fftfreq(n, step) * 2 * self.width * _FREQUENCIES) ** 2
            for n, step in zip(sizes, spacing, strict=True)
        )
        lengths = np.sqrt(x[:, None, None] + y[:, None] + z[: len(z) // 2 + 1])
        return np.minimum(lengths + 0.5, _FREQUENCIES).astype(np.intp)


def _squared(spectrum: np.ndarray) -> np.ndarray:
    return spectrum.real**2 + spectrum.imag**2


class FieldTests(Tests):
    """Each band of the divergence against the curl around it: for want of the scans."""

    def __init__(
        self, velocity: VectorField, region: np.ndarray, radii: list[float], run: Run
    ) -> None:
        cells, weight, tests = in_cells(velocity), single(region), []
        rate = sum(np.gradient(cells[..., axis], axis=axis) for axis in range(3))
        parts = np.stack([rate, *(x - x[region].mean() for x in curl(cells))], -1)
        parts *= weight[..., None]  # a field is only a guess outside the object
        for radius in radii:
            band = smooth(parts, radius / RADIUS_PER_WIDTH, run)
            level, power = band[..., 0], np.sum(band[..., 1:] ** 2, axis=-1) / 2
            error = np.sqrt(local_mean(power, weight, _NEIGHBOURHOOD * radius, run))
            error = np.maximum(error, _LEAST_ERROR)
            spread = _spread((level / error)[region])
            error *= np.clip(spread, 1, 3)
            resels = (_ROUGHNESS / radius) ** 3 * np.count_nonzero(region)
            # Wallace's approximation of the normal value for Student's t.
            z = np.sqrt((_FREEDOM - 0.5) * np.log1p((level / error) ** 2 / _FREEDOM))
            tests.append(
                BallTest(radius, 1, z * np.sign(level) * region, error, resels)
            )
        super().__init__(tests)
        needed = np.sqrt(_FREEDOM * np.expm1(self.threshold**2 / (_FREEDOM - 0.5)))
        self.response = _BALL_PEAK * self.threshold / needed


def _spread(values: np.ndarray) -> float:
    return PER_MAD * float(np.median(np.abs(values - np.median(values))))
