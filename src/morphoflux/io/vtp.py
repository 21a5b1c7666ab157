"""VTK's XML format for polygons."""

import re
import zlib
from base64 import b64decode, b64encode
from pathlib import Path
from typing import BinaryIO, Literal
from xml.etree import ElementTree
from xml.sax.saxutils import quoteattr

import numpy as np

from ..errors import InputError
from ..geometry import Frame, Surface
from .files import damaged
from .frames import in_frame, space_named
from .meshes import MAX_BYTES, fans, strips, surface_from
from .stated import Stated

_TYPES = {
    f"{kind}Int{n}": f"{kind}int{n}".lower()
    for kind in ("", "U")
    for n in (8, 16, 32, 64)
}
_TYPES |= {"Float32": "f4", "Float64": "f8", "String": "u1"}


def read(path: Path, stated: Stated) -> Surface:
    file = _File(path.read_bytes())
    pieces = file.root.findall("PolyData/Piece")
    if len(pieces) != 1:
        raise InputError(f"it holds {len(pieces)} surfaces. Save one, as one piece.")
    piece, faces = pieces[0], [np.zeros((0, 3), np.int64)]
    count = int(piece.attrib["NumberOfPoints"])
    vertices = file.array(piece.find("Points/DataArray")).reshape(count, 3)
    for kind, triangles in (("Polys", fans), ("Strips", strips)):
        if cells := int(piece.get(f"NumberOf{kind}", 0)):
            corners, ends = (
                file.array(piece.find(f"{kind}/*[@Name='{name}']")).astype(np.int64)
                for name in ("connectivity", "offsets")
            )
            faces.append(triangles(corners, ends.reshape(cells)))
    values = {
        each.attrib["Name"]: file.array(each).reshape(count)
        for each in piece.findall("PointData/DataArray[@Name]")
        if each.get("NumberOfComponents", "1") == "1"
        and each.attrib["type"].startswith("Float")
    }
    tag = file.root.find("PolyData/FieldData/*[@Name='SPACE']")
    name = (
        "" if tag is None else file.array(tag).tobytes().strip(b"\0").decode("latin-1")
    )
    frame = Frame(space_named(name) if name else None, stated.scale)
    return surface_from(vertices, np.concatenate(faces), frame, values)


def write(stream: BinaryIO, surface: Surface) -> None:
    def array(name: str, kind: str, values: np.ndarray, more: str = "") -> str:
        content = values.astype(np.dtype(_TYPES[kind]).newbyteorder("<")).tobytes()
        text = b64encode(len(content).to_bytes(4, "little") + content).decode()
        tag = "Array" if kind == "String" else "DataArray"
        attributes = f'Name={quoteattr(name)} type="{kind}" format="binary" {more}'
        return f"<{tag} {attributes}>{text}</{tag}>"

    points, faces = in_frame(surface.vertices, surface.frame), surface.faces
    space = np.frombuffer(f"{surface.frame.space}\0".encode(), np.uint8)
    tag = array("SPACE", "String", space, 'NumberOfTuples="1"')
    lines = [
        '<VTKFile type="PolyData" version="0.1" byte_order="LittleEndian"><PolyData>',
        f"<FieldData>{tag}</FieldData>" if surface.frame.space else "",
        f'<Piece NumberOfPoints="{len(points)}" NumberOfPolys="{len(faces)}">',
        "<PointData>",
        *(array(name, "Float32", values) for name, values in surface.values.items()),
        "</PointData><Points>",
        array("Points", "Float32", points, 'NumberOfComponents="3"'),
        "</Points><Polys>",
        array("connectivity", "Int32", faces),
        array("offsets", "Int32", 3 * np.arange(1, len(faces) + 1)),
        "</Polys></Piece></PolyData></VTKFile>\n",
    ]
    stream.write("\n".join(lines).encode())


class _File:
    def __init__(self, content: bytes) -> None:
        # Appended bytes are no XML, so they are cut off first.
        text, has_appended, rest = content.partition(b"<AppendedData")
        opening, _, rest = rest.partition(b"_")
        self._appended, _, closing = rest.rpartition(b"</AppendedData>")
        self._is_raw = b"raw" in opening
        if b"</VTKFile>" not in (closing if has_appended else text):
            raise EOFError
        try:
            self.root = ElementTree.fromstring(
                text + b"</VTKFile>" * bool(has_appended)
            )
        except ElementTree.ParseError as error:
            raise damaged(error) from error
        self._order: Literal["<", ">"] = (
            ">" if self.root.get("byte_order") == "BigEndian" else "<"
        )

    def array(self, element: ElementTree.Element | None) -> np.ndarray:
        if element is None:
            raise damaged("its points or cells are missing")
        dtype, form = np.dtype(_TYPES[element.attrib["type"]]), element.attrib["format"]
        if form == "ascii":
            return np.array((element.text or "").split(), float).astype(dtype)
        if form == "binary":
            content = _decoded((element.text or "").encode())
        else:
            start = int(element.attrib["offset"])
            starts = (
                int(at.attrib["offset"]) for at in self.root.iterfind(".//*[@offset]")
            )
            content = self._appended[
                start : min((at for at in starts if at > start), default=None)
            ]
            content = content if self._is_raw else _decoded(content)
        return np.frombuffer(
            self._unpacked(content), dtype.newbyteorder(self._order)
        ).astype(dtype)

    def _unpacked(self, content: bytes) -> bytes:
        word = np.dtype(_TYPES[self.root.get("header_type", "UInt32")])
        word, width = word.newbyteorder(self._order), word.itemsize
        first = int(np.frombuffer(content, word, 1)[0])
        packer = self.root.get("compressor")
        if not packer:
            return content[width : width + first]
        if packer != "vtkZLibDataCompressor":
            raise InputError(f"{packer} is not read. Save it with zlib, or as .ply.")
        # The count of blocks, the size of each and of the last, and their packed sizes.
        _, size, _, *lengths = np.frombuffer(content, word, 3 + first).tolist()
        if first and not 0 < first * size <= MAX_BYTES:
            raise damaged(f"an array claims {first * size:,} bytes")
        blocks, at = [], (3 + first) * width
        for length in lengths:
            unpacker = zlib.decompressobj()
            blocks.append(unpacker.decompress(content[at : at + length], size + 1))
            if not unpacker.eof:
                raise damaged("a packed block is incomplete")
            at += length
        return b"".join(blocks)


def _decoded(text: bytes) -> bytes:
    """Base64 in which the header may be padded on its own."""
    return b"".join(map(b64decode, re.findall(rb"[^=]+=*", text)))
