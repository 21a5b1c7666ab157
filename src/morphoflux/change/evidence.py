"""What two scans say about the motion of each cell, and how surely.

For a small error in a velocity, the difference of the two warped scans is their
gradient times that error, plus noise. So each cell gives a weighted least-squares
system, ``information @ true velocity = pull``, from which the field is refined and
against which its findings are tested.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np

from ..fields import doubled, halved, local_mean, smooth, tensors
from ..fields.membrane import Membrane
from ..registration.deformable import Meeting, evened
from ..runtime import Run

_DETAIL = 1.2  # voxels; wider differences are shading, and say nothing of motion
_SHADING_WINDOW, _CONTRAST_WINDOW = 2.0, 5.0  # cells
_DARKEST = 1e-3  # of the grey range
_NOISE_WINDOW = 1.0  # cells
_EDGE_DOUBT = 0.2  # cells; keeps one sharp edge from outvoting its surroundings
_NOISE_FLOOR = 0.02  # of the median variance
_LEAST_VARIANCE = 1e-7  # for scans with no noise at all

_BENDING = 2.0  # the penalty on second derivatives
_SOLVER_STEPS = 30
_LONGEST_STEP = 0.5  # cells; the gradient predicts no further


@dataclass(frozen=True, eq=False)
class Evidence:
    """Arrays over cells; lengths are in cells."""

    pull: np.ndarray
    information: np.ndarray
    weight: np.ndarray

    def coarser(self, run: Run) -> "Evidence":
        """The same on cells twice as wide: eight are summed, in units twice as long."""
        pull, information = halved(self.pull, run), halved(self.information, run)
        return Evidence(16 * pull, 32 * information, halved(self.weight, run))


def gather(meeting: Meeting, velocity: np.ndarray, run: Run) -> Evidence:
    """Compare the scans where a velocity that is nearly right brings them together."""
    one, other, weight = meeting(velocity)
    # Shading goes first: a slope in brightness across an edge looks like a shift.
    gain = _ratio([one, other], weight, _SHADING_WINDOW, _DARKEST, run) ** 0.5
    images = evened(one, other, gain, run)
    counted = doubled(weight, run)
    share = 1 / (smooth(counted, _DETAIL, run) + 1e-3)

    def detail(image: np.ndarray) -> np.ndarray:
        image -= smooth(image * counted, _DETAIL, run) * share
        return image

    a, b = run.each(*(partial(detail, image) for image in images))
    powers = run.each(partial(np.square, a), partial(np.square, b))
    contrast = _ratio(powers, weight, _CONTRAST_WINDOW, _LEAST_VARIANCE, run)
    a, b = evened(a, b, contrast**0.25, run)
    mean, gap = run.each(lambda: (a + b) / 2, lambda: a - b)
    sums = tensors.gradient_products(mean, gap, meeting.metric.spans, run)
    variance = local_mean(sums[..., 9], weight, _NOISE_WINDOW, run)
    variance += _EDGE_DOUBT**2 * (sums[..., 3] + sums[..., 4] + sums[..., 5])
    variance /= 8
    typical = np.median(variance[weight >= weight.max() / 2])
    sums *= (weight / (variance + _NOISE_FLOOR * typical + _LEAST_VARIANCE))[..., None]
    information = np.ascontiguousarray(sums[..., 3:9])
    pull = sums[..., :3] + tensors.times(information, velocity, run)
    return Evidence(pull, information, weight)


def _ratio(
    images: list[np.ndarray],
    weight: np.ndarray,
    window: float,
    floor: float,
    run: Run,
) -> np.ndarray:
    """The ratio of two images' local means, on the cells."""
    above, below = (local_mean(halved(x, run), weight, window, run) for x in images)
    return (np.abs(above) + floor) / (np.abs(below) + floor)


def refined(
    velocity: np.ndarray,
    expected: np.ndarray,
    evidence: Evidence,
    membrane: Membrane,
    stiffness: float,
    run: Run,
) -> np.ndarray:
    """One Gauss-Newton step. Where the scans are silent, ``expected`` keeps its shape.

    ``stiffness`` is the penalty on the first derivatives of the departure from it.
    """
    information = evidence.information
    pull = evidence.pull - tensors.times(information, velocity, run)
    penalties = stiffness, _BENDING
    step = membrane.step(
        information, pull, velocity - expected, penalties, _SOLVER_STEPS
    )
    lengths = np.sqrt(np.einsum("ijkl,ijkl->ijk", step, step))
    return velocity + step / np.maximum(lengths / _LONGEST_STEP, 1)[..., None]
