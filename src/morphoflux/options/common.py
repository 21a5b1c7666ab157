"""The options of every command that reads scans."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Literal, get_args, get_origin

from ..errors import InputError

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
    flip_slices
        Reverse the order of the slices, for a scan that is the object's mirror image.
    raw
        The width, height, slices and type of a file with no header, such as
        512x512x300:uint16.
    voxel
        Work at about this voxel size in mm. By default only a scan too large for
        memory is reduced, after it is cropped to the object.
    """

    bytes_per_voxel: ClassVar[int] = 16  # what the analysis takes for each of a scan's

    threads: int | None = None
    spacing: Numbers | None = None
    scale: float | None = None
    orientation: str | None = None
    flip_slices: bool = False
    raw: str | None = None
    voxel: float | None = None

    def __post_init__(self) -> None:
        for item in fields(self):
            value, choices = getattr(self, item.name), get_args(item.type)
            if get_origin(item.type) is Literal and value not in choices:
                raise InputError(
                    f"--{item.name} cannot be {value!r}. Choose one of "
                    f"{', '.join(choices)}."
                )
        for name in ("threads", "scale", "voxel"):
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
