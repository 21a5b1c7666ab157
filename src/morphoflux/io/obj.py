"""Wavefront OBJ: vertices and faces. Materials and textures are passed over."""

import re
from pathlib import Path
from typing import BinaryIO

import numpy as np

from ..errors import InputError
from ..geometry import Frame, Surface
from .files import damaged
from .frames import in_frame
from .meshes import comment_for, space_in, surface_from
from .stated import Stated


def read(path: Path, stated: Stated) -> Surface:
    # Only comments and names, which are not used, can be other than ASCII.
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    if re.match(r"\s*P\s+[\d.]|p\W", text):
        raise InputError(
            "this is an MNI object, not a Wavefront OBJ. Convert it to .ply or .stl."
        )
    rows: list[list[float]] = []
    polygons = []
    for line in text.replace("\\\n", " ").split("\n"):
        match line.partition("#")[0].split():
            case ["v" | "f", *words] if len(words) < 3:
                raise damaged(f"the line {line.strip()!r} is incomplete")
            case ["v", *words]:
                rows.append([float(word) for word in words])
            case ["f", *words]:
                numbers = (int(word.partition("/")[0]) for word in words)
                polygons.append([n + len(rows) if n < 0 else n - 1 for n in numbers])
    frame = Frame(space_in("\n".join(re.findall("#.*", text))), stated.scale)
    vertices = np.array([row[:3] for row in rows])
    return surface_from(vertices, polygons, frame)


def write(stream: BinaryIO, surface: Surface) -> None:
    stream.write(f"# {comment_for(surface.frame)}\n".encode())
    np.savetxt(stream, in_frame(surface.vertices, surface.frame), "v %.9g %.9g %.9g")
    np.savetxt(stream, surface.faces + 1, "f %d %d %d")
