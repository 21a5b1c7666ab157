"""NRRD, with its header attached or detached, and Slicer's segmentations."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

import nrrd  # type: ignore[import-untyped]
import numpy as np

from ..errors import InputError
from ..geometry import RAS_TO_LPS, Image, affine_from
from .files import foreign, gzipped
from .layout import Layout, volume_shape
from .scan import Planes, Scan, held
from .stated import Stated, axes_towards
from .streams import Packing, Stream
from .voxels import in_native_order, storable, write_voxels

_SPACES = {
    "right-anterior-superior": "ras",
    "left-anterior-superior": "las",
    "left-posterior-superior": "lps",
}
_PACKINGS: dict[str, Packing] = {
    "raw": "raw",
    "gzip": "gzip",
    "gz": "gzip",
    "bzip2": "bzip2",
    "bz2": "bzip2",
}
_Segment = tuple[str, int, int]  # its name, its layer, and its value there
_SPATIAL_KINDS = ("domain", "space", "???", "none")


def header(path: Path, stated: Stated) -> Scan:
    with path.open("rb") as file, foreign():
        if not file.peek(1):
            raise EOFError
        fields, start = nrrd.read_header(file), file.tell()
        dtype = nrrd.reader._determine_datatype(fields)
    # The standard lets "data file" and "byte skip" be written without the space.
    fields |= {key.replace(" ", ""): value for key, value in fields.items()}
    body, start = (
        (path.parent / fields["datafile"], 0) if "datafile" in fields else (path, start)
    )
    files, layout = tuple(dict.fromkeys((path, body))), _layout_of(fields)
    segments = _segments(fields)
    if segments and fields["kinds"][0] == "list" and len(layout.shape) == 4:
        if len({value for _, _, value in segments}) < len(segments):
            labels = list(range(1, len(segments) + 1))
        else:
            labels = [value for _, _, value in segments]
        stream = _stream(fields, body, start, dtype, layers=layout.shape[3])
        layout = replace(layout, shape=layout.shape[:3])
        source = partial(
            _merged, stream, layout.shape, dict(zip(labels, segments, strict=True))
        )
        return Scan(
            "Slicer segmentation",
            layout,
            np.dtype("u2"),
            source,
            files,
            _legend(labels, segments),
        )
    notes = _legend([value for _, _, value in segments], segments)
    if fields["encoding"].lower() in ("text", "txt", "ascii") or fields.get("lineskip"):
        whole = held(partial(_read_whole, path, volume_shape(layout.shape)))
        return Scan("NRRD", layout, dtype.newbyteorder("="), whole, files, notes)
    stream = _stream(fields, body, start, dtype)
    return Scan("NRRD", layout, stream.given_dtype, stream, files, notes)


def _stream(
    fields: dict[str, Any], body: Path, start: int, dtype: np.dtype, layers: int = 1
) -> Stream:
    sizes = _layout_of(fields).shape
    x, y, z = volume_shape(sizes[:3] if layers > 1 else sizes)
    packing, skip = _PACKINGS[fields["encoding"].lower()], fields.get("byteskip", 0)
    if skip == -1:  # the voxels are the file's last bytes
        if packing != "raw":
            raise InputError("its byte skip is -1, yet it is packed. Export it again.")
        skip = body.stat().st_size - start - layers * x * y * z * dtype.itemsize
    return Stream(body, (layers * x, y, z), dtype, packing, start, skip, ends=True)


def _read_whole(path: Path, shape: tuple[int, ...]) -> np.ndarray:
    with foreign():
        return in_native_order(nrrd.read(str(path))[0]).reshape(shape, order="F")


def _segments(fields: dict[str, Any]) -> list[_Segment]:
    found: list[_Segment] = []
    while (name := fields.get(f"Segment{len(found)}_Name")) is not None:
        # Before Slicer 4.11 each segment was a layer of its own, with the value 1.
        layer = int(fields.get(f"Segment{len(found)}_Layer", len(found)))
        found.append(
            (name, layer, int(fields.get(f"Segment{len(found)}_LabelValue", 1)))
        )
    return found


def _legend(labels: list[int], segments: list[_Segment]) -> tuple[str, ...]:
    pairs = (f"{label} = {at[0]}" for label, at in zip(labels, segments, strict=True))
    return (f"Segments: {', '.join(pairs)}.",) if segments else ()


@contextmanager
def _merged(
    stream: Stream, shape: tuple[int, ...], segments: dict[int, _Segment]
) -> Iterator[Planes]:
    """Flatten the layers in which Slicer keeps segments that may overlap."""

    def planes(first: int, end: int) -> np.ndarray:
        layers = layered(first, end).reshape((-1, *shape[:2], end - first), order="F")
        labels = np.zeros(layers.shape[1:], "u2", order="F")
        for label, (name, layer, value) in segments.items():
            inside = layers[layer] == value
            if other := labels[inside].max(initial=0):
                raise InputError(
                    f"the segments {segments[other][0]!r} and {name!r} overlap. Export "
                    "those that you need as a label map."
                )
            labels[inside] = label
        return labels

    with stream() as layered:
        yield planes


def write(stream: BinaryIO, image: Image) -> None:
    # pynrrd's writer stamps the time, and copies the whole image.
    dtype = storable(image.data.dtype)
    columns = (RAS_TO_LPS @ image.grid.affine)[:3].T
    names = {"float32": "float", "float64": "double"}
    stream.write(
        "NRRD0004\n"
        f"type: {names.get(dtype.name, dtype.name)}\n"
        "dimension: 3\n"
        "space: left-posterior-superior\n"
        f"sizes: {' '.join(map(str, image.grid.shape))}\n"
        f"space directions: {nrrd.format_matrix(columns[:3])}\n"
        "kinds: domain domain domain\n"
        "endian: little\n"
        "encoding: gzip\n"
        'space units: "mm" "mm" "mm"\n'
        f"space origin: {nrrd.format_vector(columns[3])}\n\n".encode()
    )
    with gzipped(stream) as packed:
        write_voxels(packed, image.data, dtype)


def _layout_of(header: dict[str, Any]) -> Layout:
    sizes = header["sizes"]
    kinds = header.get("kinds", ["domain"] * len(sizes))
    spatial = np.isin([kind.lower() for kind in kinds], _SPATIAL_KINDS)
    steps = header.get("space directions")
    if steps is not None:
        spatial = ~np.isnan(steps).all(axis=1)
    if spatial.sum() < 3:
        volume_shape(tuple(sizes[spatial]))
    shape = (*sizes[spatial], *sizes[~spatial])
    axes = np.flatnonzero(spatial)[:3]
    if steps is None:
        spacing = np.abs(header.get("spacings", np.zeros(len(sizes))))[axes]
        return Layout.unoriented(shape, spacing, _unit(header.get("units", [])))
    origin = header.get("space origin", np.zeros(3))[:3]
    affine = affine_from(steps[axes, :3].T, origin)
    unit = _unit(header.get("space units", [])[:3])
    space = header.get("space", "").lower().removesuffix("-time")
    letters = _SPACES.get(space, space.removesuffix("t"))
    if letters in _SPACES.values():
        affine = affine_from(axes_towards(letters)) @ affine
        return Layout.from_affine(shape, affine, unit)
    doubt = "the header names no anatomical space"
    return Layout.from_affine(shape, affine, unit, doubt)


def _unit(names: list[str]) -> str:
    units = set(filter(None, names))
    if len(units) > 1:
        raise InputError("the axes have different units. Export the scan in mm.")
    return units.pop() if units else "mm"
