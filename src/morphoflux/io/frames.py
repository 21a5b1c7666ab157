"""The coordinates that mesh and point files have of their own."""

from typing import Literal

import numpy as np

from ..errors import InputError
from ..geometry import Frame

Space = Literal["RAS", "LPS"]


def space_named(name: str) -> Space:
    match name.strip().upper():
        case "RAS":
            return "RAS"
        case "LPS":
            return "LPS"
    raise InputError(
        f"the coordinate system {name!r} is neither RAS nor LPS. "
        "Save the file again in one of those."
    )


def in_frame(points: np.ndarray, frame: Frame) -> np.ndarray:
    return points / frame.to_world.diagonal()[:3] + 0.0  # the sum turns -0.0 into 0.0
