"""Every option, declared once for the command line and for Python.

This module stays light, since ``--help`` imports it.
"""

import math
from dataclasses import dataclass, fields
from typing import Literal, get_args, get_origin

from .errors import InputError

Transform = Literal["rigid", "similarity", "affine", "deformable"]
MetricName = Literal["correlation", "ssd", "mi"]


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
    spacing: tuple[float, ...] | float | None = None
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
        sizes = (given,) if isinstance(given, int | float) else tuple(given)
        if len(sizes) not in (1, 3):
            raise InputError(f"--spacing takes one number or three, not {len(sizes)}.")
        x, y, z = sizes * (3 // len(sizes))
        return float(x), float(y), float(z)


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
    """

    transform: Transform = "deformable"
    metric: MetricName = "correlation"
