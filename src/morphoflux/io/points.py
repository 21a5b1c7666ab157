"""What the point formats share: names and checks."""

import math
from collections.abc import Sequence

import numpy as np

from ..errors import InputError
from ..geometry import Frame, Landmarks, moved
from .sheets import Sheet, tidied
from .stated import are_coordinates

UNPLACED = (math.nan,) * 3


def landmarks_in(
    sheet: Sheet, axes: str, names: Sequence[str], placed: Sequence[bool], frame: Frame
) -> Landmarks:
    """Turn three columns of a table into points."""
    points = np.column_stack([sheet.numbers(axis) for axis in axes])
    points[~np.array(placed, bool)] = np.nan
    for row in np.flatnonzero(np.isnan(points).sum(axis=1) % 3).tolist():
        raise InputError(
            f"{sheet.where(row)} lacks a coordinate. Give three numbers, or leave all "
            "three empty for a point that was not placed."
        )
    return landmarks_from(points.tolist(), names, frame)


def landmarks_from(
    points: Sequence[Sequence[float]], names: Sequence[str], frame: Frame
) -> Landmarks:
    """Bring points, as their file has them, into RAS+ mm."""
    if not points:
        raise InputError("it holds no points. Place some, and save it again.")
    coordinates = np.array(points, float).reshape(len(points), 3)
    names = numbered([tidied(name) for name in names])
    for name, point in zip(names, coordinates, strict=True):
        if not (
            are_coordinates(point * (frame.mm_per_unit or 1)) or np.isnan(point).all()
        ):
            raise InputError(
                f"point {name!r} lies at {point.tolist()}. Correct it, or remove it."
            )
    return Landmarks(moved(frame.to_world, coordinates), names, frame)


def numbered(names: Sequence[str]) -> tuple[str, ...]:
    """Name each nameless point by its place, counted from 1."""
    return tuple(name or str(place) for place, name in enumerate(names, 1))
