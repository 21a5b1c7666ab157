"""STL, as text or binary."""

import re
from pathlib import Path
from typing import BinaryIO

import numpy as np

from ..geometry import Frame, Surface
from .files import damaged
from .frames import in_frame
from .meshes import comment_for, space_in, surface_from
from .stated import Stated

_TITLE_BYTES, _HEADER_BYTES = 80, 84
_FACET = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("spare", "<u2")])


def read(path: Path, stated: Stated) -> Surface:
    content = path.read_bytes()
    count = int.from_bytes(content[_TITLE_BYTES:_HEADER_BYTES], "little")
    spare = len(content) - _HEADER_BYTES - count * _FACET.itemsize
    # Binary files may begin with "solid" too; only their length tells them apart.
    if 0 <= spare < _FACET.itemsize:
        title = content[:_TITLE_BYTES].decode("ascii", "replace")
        corners = np.frombuffer(content, _FACET, count, _HEADER_BYTES)["corners"]
    else:
        text = content.decode("utf-8-sig", "replace").strip().lower()
        title, corners = text.partition("\n")[0], _corners_in(text)
    vertices, faces = _welded(corners.reshape(-1, 3))
    return surface_from(vertices, faces, Frame(space_in(title), stated.scale))


def write(stream: BinaryIO, surface: Surface) -> None:
    corners = in_frame(surface.vertices, surface.frame)[surface.faces]
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    lengths = np.linalg.norm(normals, axis=1, keepdims=True)
    facets = np.zeros(len(corners), _FACET)
    facets["normal"] = normals / np.where(lengths > 0, lengths, 1)
    facets["corners"] = corners
    stream.write(comment_for(surface.frame).encode().ljust(_TITLE_BYTES))
    stream.writelines([len(facets).to_bytes(4, "little"), facets.tobytes()])


def _corners_in(text: str) -> np.ndarray:
    if not text.startswith("solid"):
        raise damaged("its length does not match its number of triangles")
    if "endsolid" not in text[text.rfind("endfacet") + 1 :]:
        raise EOFError
    corners = re.findall(r"^[ \t]*vertex\s+(\S+)\s+(\S+)\s+(\S+)", text, re.MULTILINE)
    if len(corners) != 3 * text.count("endfacet"):
        raise damaged("a facet has not three corners")
    return np.array(corners, float)


def _welded(corners: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Merge equal corners into vertices, in order of first use."""
    _, first, merged = np.unique(
        corners, axis=0, return_index=True, return_inverse=True
    )
    order = np.argsort(first)
    return corners[first[order]], np.argsort(order)[merged].reshape(-1, 3)
