"""How surely the scans show a ball swelling or shrinking, at every place and size.

The fitted field cannot say: where tissue is plain, it follows the noise as readily as
it follows change. So the motion around each possible ball is tested against the
evidence of the images themselves, as a matched filter.
"""

import math
from collections.abc import Iterator
from functools import partial

import numpy as np
from scipy import fft

from ..fields import halved, local_mean, single, smooth, tensors
from ..runtime import Run
from .bands import box_around
from .evidence import Evidence
from .significance import PER_MAD, Ball, BallTest, Tests

_TAPER = 2.5  # radii, beyond which a ball's push is not looked for
_DISTORTION = 5.0  # cells; motion smoother than this is the scanner's
_LARGEST_ON_ONE_GRID = 4.3  # cells; larger balls are tested on coarser cells
_NEIGHBOURHOOD = 1.5  # radii, over which the noise is taken to be alike
_MOST_MOTION = 0.08  # voxels, at a ball's surface
_SPREAD = 1.3  # of that motion, from the smallest balls to the others
_SCALE_DRIFT = 0.002  # the log volume ratio that a scanner's calibration can cause
_ROUGHNESS = 1.6  # the SD of the slope of z, per radius, as measured on rescans


def ball_motion(offsets: np.ndarray, radius: float) -> np.ndarray:
    """The velocity for a ball of unit log change, if all else keeps its volume."""
    distance = np.linalg.norm(offsets, axis=-1, keepdims=True)
    return offsets / 3 * (radius / np.maximum(distance, radius)) ** 3


def _template(offsets: np.ndarray, radius: float) -> np.ndarray:
    reach = np.sum(offsets**2, axis=-1, keepdims=True) / (_TAPER * radius) ** 2
    return single(ball_motion(offsets, radius) * np.exp(-(reach**2)))


class ImageTests(Tests):
    response = 0.8  # as measured on planted balls

    def __init__(
        self,
        evidence: Evidence,
        region: np.ndarray,
        radii: list[float],
        voxel: float,
        run: Run,
    ) -> None:
        """``voxel`` is the scans' resolution, in cells like the radii."""
        self.evidence = evidence
        super().__init__(list(_test_all(evidence, region, radii, voxel, run)))

    def own_share(self, ball: Ball, others: list[Ball]) -> float:
        """A strong change pushes tissue far around it, which may look like change."""
        (cell, radius), shape = ball, self.evidence.weight.shape
        others = [(at, r) for at, r in others if math.dist(at, cell) < 4 * (r + radius)]
        if not others:
            return 1.0
        stride = max(1, int(radius / _LARGEST_ON_ONE_GRID))
        around = box_around(cell, 1.3 * _TAPER * radius, shape)
        box = tuple(slice(side.start, side.stop, stride) for side in around)
        places = np.moveaxis(np.mgrid[box], 0, -1).reshape(-1, 3)
        motions = [np.broadcast_to(axis, places.shape) for axis in np.eye(3)]
        motions += [ball_motion(places - at, size) for at, size in others]
        motions.append(_template(places - cell, radius))
        basis = np.array(motions)
        packed = self.evidence.information[box].reshape(-1, 6)
        information = packed[:, [[0, 3, 4], [3, 1, 5], [4, 5, 2]]]
        weighted = sum(information[..., n] * basis[..., n, None] for n in range(3))
        normal = np.einsum("ani,bni->ab", weighted, basis)
        scores = np.einsum("ani,ni->a", basis, self.evidence.pull[box].reshape(-1, 3))

        def z_given(count: int) -> float:
            known, cross = normal[:count, :count], normal[:count, -1]
            explained = np.linalg.lstsq(known, cross, rcond=1e-9)[0]
            left = max(normal[-1, -1] - explained @ cross, 1e-12)
            return float((scores[-1] - explained @ scores[:count]) / np.sqrt(left))

        return float(np.clip(z_given(len(basis) - 1) / (z_given(3) or 1), 0, 1))


def _test_all(
    evidence: Evidence, region: np.ndarray, radii: list[float], voxel: float, run: Run
) -> Iterator[BallTest]:
    step, waiting, most_motion = 1, list(radii), _MOST_MOTION * voxel
    while waiting:
        now = [radius for radius in waiting if radius / step <= _LARGEST_ON_ONE_GRID]
        waiting = waiting[len(now) :]
        matched = _MatchedFilter(evidence, run)
        maps = run.each(*(partial(matched, radius / step) for radius in now))
        for radius, (z, error) in zip(now, maps, strict=True):
            width = radius / step
            usual, patchy = _inflation(z, evidence.weight, width, run)
            # Where most of a scan did change, that would pass for noise. So the noise
            # is held to what a scanner could cause, and to what the smallest balls
            # show, which wide change leaves alone.
            typical = float(np.median(error[_counted(evidence.weight)]))
            if radius == radii[0]:
                most_motion = min(most_motion, _SPREAD * usual * typical * radius / 3)
            usual = max(min(usual, most_motion / (radius / 3) / typical), 1.0)
            noise = np.maximum(error * usual * patchy, _SCALE_DRIFT)
            searched = region & (smooth(evidence.weight, width / 2, run) > 0.25)
            resels = (_ROUGHNESS / width) ** 3 * int(searched.sum())
            yield BallTest(radius, step, z * error / noise * searched, noise, resels)
        run.advance(1 - 8.0**-step)
        evidence, region, step = (
            evidence.coarser(run),
            halved(region, run) > 0,
            2 * step,
        )


def _counted(weight: np.ndarray) -> np.ndarray:
    return weight >= weight.max() / 2


def _inflation(
    z: np.ndarray, weight: np.ndarray, radius: float, run: Run
) -> tuple[float, np.ndarray]:
    """How much noisier than their voxels say the scans are: in all, and by place.

    Artefacts come in patches, which would give z heavy tails. The cap on each value
    keeps a true change from passing for such a patch.
    """
    counted = _counted(weight)
    usual = max(PER_MAD * float(np.median(np.abs(z[counted]))), 1.0)
    power = np.minimum((z / usual) ** 2, 4)
    patchy = local_mean(power, single(counted), _NEIGHBOURHOOD * radius, run)
    return usual, np.sqrt(np.maximum(patchy, 0.5))


class _MatchedFilter:
    def __init__(self, evidence: Evidence, run: Run) -> None:
        self.weight, information = evidence.weight, evidence.information
        pull = evidence.pull
        spread = tensors.inverted(smooth(information, _DISTORTION, run), 1e-3, run)
        for _ in range(2):
            drift = tensors.times(spread, smooth(pull, _DISTORTION, run), run)
            pull = pull - tensors.times(information, drift, run)
        # The push has all but died away where a template would wrap around.
        self._sizes = [fft.next_fast_len(n + 10, real=True) for n in self.weight.shape]
        parts = [*np.moveaxis(pull, 3, 0), *np.moveaxis(information, 3, 0)]
        self._spectra = run.each(*(partial(fft.rfftn, x, self._sizes) for x in parts))

    def __call__(self, radius: float) -> tuple[np.ndarray, np.ndarray]:
        """At every centre, z and the standard error, from the voxels' noise alone."""
        reach = int(1.4 * _TAPER * radius)
        reaches = [min(reach, (size - 1) // 2) for size in self._sizes]
        axes = [np.arange(-n, n + 1) for n in reaches]
        motion = _template(np.stack(np.meshgrid(*axes, indexing="ij"), -1), radius)
        squares = motion[..., tensors.ROWS] * motion[..., tensors.COLUMNS]
        squares[..., 3:] *= 2
        score = self._correlate(self._spectra[:3], motion, axes)
        information = self._correlate(self._spectra[3:], squares, axes)
        error = 1 / np.sqrt(np.maximum(information, 1e-6))
        return score * error, error

    def _correlate(
        self, spectra: list[np.ndarray], template: np.ndarray, axes: list[np.ndarray]
    ) -> np.ndarray:
        total = np.zeros_like(spectra[0])
        for spectrum, part in zip(spectra, np.moveaxis(template, 3, 0), strict=True):
            for axis in (2, 1, 0):  # the template is small, so pad one axis at a time
                size = self._sizes[axis]
                shape = [size if n == axis else part.shape[n] for n in range(3)]
                padded = np.zeros(shape, part.dtype)
                np.moveaxis(padded, axis, 0)[-axes[axis]] = np.moveaxis(part, axis, 0)
                part = (fft.rfft if axis == 2 else fft.fft)(padded, axis=axis)
            total += np.multiply(part, spectrum, out=part)
        return fft.irfftn(total, self._sizes)[tuple(map(slice, self.weight.shape))]
