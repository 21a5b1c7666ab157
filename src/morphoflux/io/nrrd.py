"""NRRD, with its header attached or detached."""

from pathlib import Path
from typing import Any, BinaryIO

import nrrd  # type: ignore[import-untyped]
import numpy as np

from ..errors import InputError
from ..geometry import RAS_TO_LPS, Image, affine_from
from .files import damaged, gzipped
from .layout import Layout, volume_shape
from .stated import Stated, axes_towards
from .voxels import in_native_order, require_readable, storable, write_voxels

_SPACES = {
    "right-anterior-superior": "ras",
    "left-anterior-superior": "las",
    "left-posterior-superior": "lps",
}
_SPATIAL_KINDS = ("domain", "space", "???", "none")


def read(path: Path, stated: Stated) -> Image:
    with path.open("rb") as stream:
        if not stream.peek(1):
            raise EOFError
        try:
            header = nrrd.read_header(stream)
            grid = _layout_of(header).grid(stated)
            require_readable(grid.shape, nrrd.reader._determine_datatype(header))
            values = nrrd.read_data(header, stream, str(path))
        except nrrd.NRRDError as error:
            raise damaged(error) from error
    return Image(in_native_order(values).reshape(grid.shape, order="F"), grid)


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
