"""Parts of the baseline, and the change in each with its interval."""

import math
from dataclasses import dataclass

import numpy as np

from ..fields import reduced
from ..geometry import Box, Image
from ..runtime import Run
from .noise import Noise

_DRIFT = 0.005  # the SD of a whole organ's log volume between scanning days
_RECOVERY = 0.1  # the SD of the share of a true change that a fit recovers
_MOST_EXCESS = 0.15  # the SD of what an outline takes in beyond the true change
_Z_95 = 1.96


@dataclass(frozen=True)
class Amount:
    """The change of a part, and its 95 % interval. Positive is larger at follow-up."""

    volume_mm3: float = 0.0
    change_mm3: float | None = None
    change_percent: float | None = None
    low_mm3: float | None = None
    high_mm3: float | None = None
    low_percent: float | None = None
    high_percent: float | None = None


@dataclass(frozen=True, eq=False)
class Region:
    box: Box
    shares: np.ndarray
    """How much of each voxel in the box belongs to it."""
    noise_mm3: float
    outline_error: float
    """The SD of the change that its outline misses, as a share of what it holds."""

    @classmethod
    def of(
        cls, box: Box, shares: Image, noise: Noise, run: Run, outline_error: float = 0
    ) -> "Region":
        error = noise.error(reduced(shares.row_major(), noise.width, run))
        return cls(box, shares.data, error, outline_error)

    def amount(self, gains: Image) -> Amount:
        """``gains`` holds each voxel's volume ratio less one."""
        size = gains.grid.voxel_mm3
        volume = size * float(self.shares.sum(dtype=np.float64))
        if volume == 0:
            return Amount()
        change = size * float(np.sum(gains.data[self.box] * self.shares, dtype=float))
        error = math.hypot(self.noise_mm3, _DRIFT * volume, _RECOVERY * change)
        ends = [
            change
            + way * math.copysign(_Z_95 * math.hypot(error, share * change), change)
            for way, share in (
                (1, self.outline_error),
                (-1, min(self.outline_error, _MOST_EXCESS)),
            )
        ]
        low, high = max(min(ends), -volume), max(ends)
        percent, least, most = (100 * x / volume for x in (change, low, high))
        return Amount(volume, change, percent, low, high, least, most)

    def overlap(self, other: "Region") -> float:
        """The share of the smaller of two regions that lies in the other."""
        sides = list(zip(self.box, other.box, strict=True))
        starts = [max(a.start, b.start) for a, b in sides]
        stops = [min(a.stop, b.stop) for a, b in sides]
        if min(np.subtract(stops, starts)) <= 0:
            return 0.0
        ours, theirs = (
            region.shares[
                tuple(
                    slice(start - side.start, stop - side.start)
                    for start, stop, side in zip(starts, stops, region.box, strict=True)
                )
            ]
            for region in (self, other)
        )
        return float(np.sum(ours * theirs) / min(self.shares.sum(), other.shares.sum()))


def label_regions(
    labels: Image, box: Box, seen: np.ndarray, noise: Noise, run: Run
) -> dict[int, tuple[Region, float]]:
    """What is seen of each label within a box, and the share of the label that is."""
    from scipy.ndimage import find_objects

    values, sizes = np.unique(labels.data[labels.data != 0], return_counts=True)
    near = labels.cropped(box)
    inside = seen & (near.data != 0)
    numbers = np.zeros_like(inside, np.int32)
    numbers[inside] = np.searchsorted(values, near.data[inside]) + 1
    regions = {}
    for n, found in enumerate(find_objects(numbers, len(values))):
        part = found or (slice(0, 1),) * 3
        shares = Image(numbers[part] == n + 1, near.grid.cropped(part))
        share = float(shares.data.sum() / sizes[n])
        regions[int(values[n])] = Region.of(part, shares, noise, run), share
    return regions
