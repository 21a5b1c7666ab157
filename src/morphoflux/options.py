"""Every option, declared once for the command line and for Python.

This module stays light, since ``--help`` imports it.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, get_args, get_origin

from .errors import InputError

Transform = Literal["rigid", "similarity", "affine", "deformable"]
Alignment = Literal["rigid", "similarity", "affine"]
MetricName = Literal["correlation", "ssd", "mi"]
Interpolation = Literal["auto", "nearest", "linear", "cubic"]

# Python callers may give objects and numbers where the command line has only text.
if TYPE_CHECKING:
    Source = Any
    Numbers = str | float | tuple[float, ...]
    Times = str | Sequence[object]
else:
    Source, Numbers, Times = Path, str, str


@dataclass(frozen=True, kw_only=True)
class Options:
    """Options of every command that reads scans.

    Parameters
    ----------
    threads
        How many threads to use; by default, every core that the process may use.
        The result is the same for any number.
    spacing
        The voxel size in mm, for scans whose header holds none or a wrong one.
        Give one number, or one for each axis.
    scale
        The mm in one unit of a mesh or of its points.
    orientation
        Where the axes of scans point, such as RAS, if their headers do not say.
    """

    threads: int | None = None
    spacing: Numbers | None = None
    scale: float | None = None
    orientation: str | None = None

    def __post_init__(self) -> None:
        for item in fields(self):
            value, choices = getattr(self, item.name), get_args(item.type)
            if get_origin(item.type) is Literal and value not in choices:
                raise InputError(
                    f"--{item.name} cannot be {value!r}. Choose one of "
                    f"{', '.join(choices)}."
                )
        for name in ("threads", "scale"):
            require_positive(name, getattr(self, name))
        for size in self.voxel_size or ():
            require_positive("spacing", size)

    @property
    def voxel_size(self) -> tuple[float, float, float] | None:
        """``spacing``, with a number for each axis."""
        given = self.spacing
        if given is None:
            return None
        parts: Any = given.split(",") if isinstance(given, str) else given
        try:
            sizes = list(map(float, parts if isinstance(parts, Iterable) else [parts]))
            x, y, z = sizes * 3 if len(sizes) == 1 else sizes
        except ValueError:
            raise InputError(
                f"--spacing takes one number or three, such as 0.036, not {given!r}."
            ) from None
        return x, y, z


def require_positive(name: str, value: float | None) -> None:
    if value is not None and not (math.isfinite(value) and value > 0):
        raise InputError(f"--{name} must be a number above zero, not {value}.")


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
    mask
        Compare only this part of the fixed scan.
    exclude
        Leave this part of the fixed scan, such as a lesion, out of the comparison.
    moving_mask
        Compare only this part of the moving scan.
    moving_exclude
        Leave this part of the moving scan out of the comparison.
    """

    transform: Transform = "deformable"
    metric: MetricName = "correlation"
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


@dataclass(frozen=True, kw_only=True)
class ChangeOptions(Options):
    """Options of ``change``.

    Parameters
    ----------
    labels
        A label map of the baseline. The change of each label is reported.
    mask
        The part of the baseline to measure, such as the brain or a lung.
    exclude
        A part of the baseline with no counterpart, such as a cavity. It is left out
        of the fit and of every figure.
    atlas
        Someone else's scan, whose labels are carried to the baseline in place of
        --labels. They also serve as the mask.
    atlas_labels
        The label map of the atlas.
    times
        The time of each scan, for rates per year: 0y,6mo,1y, or dates such as
        2024-03-31.
    time_unit
        The unit of times that have none: d, w, mo or y.
    """

    labels: Source | None = None
    mask: Source | None = None
    exclude: Source | None = None
    atlas: Source | None = None
    atlas_labels: Source | None = None
    times: Times | None = None
    time_unit: str | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if (self.atlas is None) != (self.atlas_labels is None):
            raise InputError("--atlas and --atlas-labels go together. Give both.")
        if self.atlas is not None and self.labels is not None:
            raise InputError("--labels and --atlas both give labels. Choose one.")


@dataclass(frozen=True, kw_only=True)
class AsymmetryOptions(Options):
    """Options of ``asymmetry``.

    Parameters
    ----------
    align
        What is taken out before measuring: the pose alone, size too, or also
        stretch and shear.
    atlas
        An earlier result, or a grey scan with --atlas-labels. It says which bone
        is which, and lends its landmarks and exclusions.
    atlas_labels
        The atlas's label map, in which --left and --right are the two bones.
    threshold
        The grey value of the bone's surface; by default it follows the scan.
    landmarks
        Points or labels, on the right side or on the atlas. The asymmetry around
        them gives the local score.
    exclude
        Points or labels, likewise, such as on a worn tooth. The surface around them
        is left out of the alignment and of every figure but the sizes.
    exclude_radius
        How far each excluded point reaches, in mm; by default a tenth of the length.
    """

    align: Alignment = "rigid"
    atlas: Source | None = None
    atlas_labels: Source | None = None
    threshold: float | None = None
    landmarks: Source | None = None
    exclude: Source | None = None
    exclude_radius: float | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.atlas_labels is not None and self.atlas is None:
            raise InputError("--atlas-labels needs --atlas, the grey scan under them.")
        if self.threshold is not None and not math.isfinite(self.threshold):
            raise InputError(f"--threshold must be a number, not {self.threshold}.")
        require_positive("exclude-radius", self.exclude_radius)
        if self.exclude_radius and self.exclude is None:
            raise InputError("--exclude-radius needs --exclude, a file of points.")
