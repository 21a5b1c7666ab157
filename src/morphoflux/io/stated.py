"""Sizes and directions, as users and headers state them."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ..errors import InputError

_UNIT_NAMES = {
    1e-6: "nm nanometer nanometre",
    1e-3: "um µm μm micron micrometer micrometre",
    1.0: "mm millimeter millimetre",
    10.0: "cm centimeter centimetre",
    1e3: "m meter metre",
}
_MM_PER_UNIT = {name: mm for mm, names in _UNIT_NAMES.items() for name in names.split()}


@dataclass(frozen=True)
class Stated:
    """What the user says of an input. It overrides the file. See `Options`."""

    spacing: tuple[float, float, float] | None = None
    scale: float | None = None
    orientation: str | None = None
    flip_slices: bool = False
    raw: str | None = None

    def __post_init__(self) -> None:
        if self.spacing is not None and not (
            np.shape(self.spacing) == (3,) and are_lengths(self.spacing)
        ):
            raise InputError(
                f"--spacing must be three positive sizes in mm, not {self.spacing}."
            )
        if self.scale is not None and not are_lengths(self.scale):
            raise InputError(
                f"--scale must be a positive number of mm per unit, not {self.scale}."
            )
        if self.orientation is not None:
            axes_towards(self.orientation)


def are_lengths(values: ArrayLike) -> bool:
    return bool(np.all(np.isfinite(values) & np.greater(values, 0)))


def are_coordinates(values: ArrayLike) -> bool:
    return bool(np.all(np.abs(values) < 1e12))  # a kilometre in nanometres


def axes_towards(letters: str) -> np.ndarray:
    """Give, as columns, the RAS+ directions that letters such as ``LPS`` name."""
    places = ["RASLPI".find(letter) for letter in letters.upper()]
    if -1 in places or sorted(place % 3 for place in places) != [0, 1, 2]:
        raise InputError(
            "--orientation takes one letter each of R/L, A/P and S/I, in the order "
            f"of the image's axes (e.g. RAS), not {letters!r}."
        )
    return np.hstack([np.eye(3), -np.eye(3)])[:, places] + 0.0


def known_unit(name: str) -> float | None:
    """The mm in a unit of length. Inches are a printer's default, and never meant."""
    return _MM_PER_UNIT.get(name.strip().lower().removesuffix("s"))


def unit_in_mm(name: str, option: str) -> float:
    """Look up a unit of length; ``option`` is the mend if it is unknown."""
    if mm := known_unit(name):
        return mm
    raise InputError(
        f"the unit {name!r} is not one that anatomy is measured in. State the size in "
        f"mm with {option}."
    )
