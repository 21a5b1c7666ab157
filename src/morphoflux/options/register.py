"""The options of ``register`` and ``apply``."""

from dataclasses import dataclass
from typing import Literal

from .common import Options, Source

Transform = Literal["rigid", "similarity", "affine", "deformable"]
MetricName = Literal["correlation", "ssd", "mi"]
Interpolation = Literal["auto", "nearest", "linear", "cubic"]


@dataclass(frozen=True, kw_only=True)
class RegisterOptions(Options):
    """Options of ``register``.

    Parameters
    ----------
    transform
        The kind of map. A deformable fit follows an affine one.
    metric
        How the scans are compared: local correlation, squared difference, or mutual
        information for scans of different contrast.
    preset
        accurate fits longer and follows finer detail.
    mask
        Compare only this part of the fixed scan.
    exclude
        Leave this part of the fixed scan, such as a lesion, out of the comparison.
    moving_mask
        Compare only this part of the moving scan.
    moving_exclude
        Leave this part of the moving scan out of the comparison.
    """

    bytes_per_voxel = 40

    transform: Transform = "deformable"
    metric: MetricName = "correlation"
    preset: Literal["default", "accurate"] = "default"
    mask: Source | None = None
    exclude: Source | None = None
    moving_mask: Source | None = None
    moving_exclude: Source | None = None


@dataclass(frozen=True, kw_only=True)
class ApplyOptions(Options):
    """Options of ``apply``.

    Parameters
    ----------
    interpolation
        By default a label map or a mask keeps its values, and other images are
        interpolated linearly.
    """

    interpolation: Interpolation = "auto"
