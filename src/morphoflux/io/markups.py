"""3D Slicer's markups (.mrk.json)."""

import json
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from ..errors import InputError
from ..geometry import Frame, Landmarks
from .files import damaged
from .frames import in_frame, space_named
from .points import UNPLACED, landmarks_from, numbered
from .stated import Stated, unit_in_mm

_SCHEMA = (
    "https://raw.githubusercontent.com/slicer/slicer/master/Modules/Loadable/"
    "Markups/Resources/Schema/markups-schema-v1.0.3.json#"
)
_NOT_POINTS = ("ROI", "Plane")  # their control points are handles
_STATUSES = ("defined", "undefined", "preview", "missing")


def read(path: Path, stated: Stated) -> Landmarks:
    match json.loads(path.read_text(encoding="utf-8-sig")):
        case {"markups": [*markups]} if all(isinstance(m, dict) for m in markups):
            lists = [each for each in markups if each.get("controlPoints")]
        case _:
            raise damaged("it has no list of markups")
    for each in lists:
        if each.get("type") in _NOT_POINTS:
            raise InputError(f"it holds a markup of type {each['type']}. Save points.")
    frames = {_frame(each, stated) for each in lists} or {Frame()}
    if len(frames) > 1:
        raise InputError(
            "its markups differ in coordinate system or unit. Save each on its own."
        )
    points = [point for each in lists for point in each["controlPoints"]]
    if not all(isinstance(point, dict) for point in points):
        raise damaged("a control point is not an object")
    names = [str(point.get("label") or "") for point in points]
    return landmarks_from([_position(p) for p in points], names, frames.pop())


def write(stream: BinaryIO, landmarks: Landmarks) -> None:
    frame = landmarks.frame
    positions = in_frame(landmarks.points, frame)
    points: list[dict[str, Any]] = []
    for name, position in zip(numbered(landmarks.names), positions, strict=True):
        point = {"id": str(len(points) + 1), "label": name}
        if np.isnan(position).any():
            points.append(point | {"positionStatus": "undefined"})
        else:
            placed = {"position": position.tolist(), "positionStatus": "defined"}
            points.append(point | placed)
    markup = {
        "type": "Fiducial",
        "coordinateSystem": frame.space or "RAS",  # leaving it out would mean LPS
        "coordinateUnits": "um" if frame.mm_per_unit == 1e-3 else "mm",
        "controlPoints": points,
    }
    document = {"@schema": _SCHEMA, "markups": [markup]}
    stream.write(f"{json.dumps(document, indent=2, ensure_ascii=False)}\n".encode())


def _frame(markup: dict[str, Any], stated: Stated) -> Frame:
    space = space_named(str(markup.get("coordinateSystem", "LPS")))
    unit = markup.get("coordinateUnits", "mm")
    name = unit[0] if isinstance(unit, list) else unit  # a code, its scheme, a meaning
    mm = stated.scale or unit_in_mm(str(name), "--scale")
    return Frame(space, mm)


def _position(point: dict[str, Any]) -> tuple[float, ...]:
    status = str(point.get("positionStatus", "defined")).strip().lower()
    if status not in _STATUSES:
        raise damaged(f"point {point.get('label')!r} has the status {status!r}")
    if status != "defined" or point.get("position") in (None, ""):
        return UNPLACED
    match point["position"]:
        case [x, y, z] if None not in (x, y, z):
            return float(x), float(y), float(z)
        case other:
            raise damaged(f"point {point.get('label')!r} has the position {other!r}")
