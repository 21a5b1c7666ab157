"""TIFF stacks in one file, with ImageJ's or OME's calibration, and single slices."""

import logging
import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Any

import numpy as np
import tifffile

from ..errors import InputError
from .files import damaged, foreign, require_extra
from .layout import Layout, volume_shape
from .scan import Planes, Scan
from .stated import Stated, unit_in_mm
from .streams import Stream

_IS_OURS = ContextVar("reading a TIFF", default=False)
_BUILT_IN = (1, 8, 32773, 32946)  # none, Deflate, PackBits, Deflate


def _raise_for_lost_pages(record: logging.LogRecord) -> bool:
    """tifffile only logs that a stack is cut short, and gives what is left."""
    if _IS_OURS.get() and re.search("TiffPages|series", record.getMessage()):
        raise damaged("some of its slices are missing")
    return not _IS_OURS.get()


logging.getLogger("tifffile").addFilter(_raise_for_lost_pages)


@contextmanager
def _tiff(path: Path) -> Iterator[Any]:
    token = _IS_OURS.set(True)
    try:
        with foreign(), tifffile.TiffFile(path, _multifile=False) as file:
            page = file.pages.first
            if page.compression not in _BUILT_IN or page.predictor > 2:
                require_extra("imagecodecs", "tiff", "this TIFF's compression")
            yield file
    finally:
        _IS_OURS.reset(token)


def header(path: Path, stated: Stated) -> Scan:
    with _tiff(path) as file:
        series, page = file.series[0], file.pages.first
        sizes = [
            n
            for n, axis in zip(series.shape, series.axes, strict=True)
            if axis not in "YXS"
        ]
        # Programs that add a page at a time make each a series of its own.
        if not sizes and all(each.shape == series.shape for each in file.series):
            sizes = [len(file.series)]
        elif len(file.series) > 1 and not file.series[1].keyframe.is_reduced:
            raise InputError("it holds several images. Save the one stack alone.")
        shape = volume_shape((page.imagewidth, page.imagelength, *(sizes[::-1] or [1])))
        layout = Layout.stack(shape, *_calibration(file))
        kind = "ImageJ TIFF" if file.is_imagej else "TIFF"
        dtype, offset = series.dtype, series.dataoffset
        # ImageJ lists only the first page of a stack over 4 GB.
        if offset and series.size == math.prod(shape) and page.samplesperpixel == 1:
            stream = Stream(
                path, shape, dtype.newbyteorder(file.byteorder), start=offset
            )
            return Scan(kind, layout, dtype, stream, (path,))

    @contextmanager
    def served() -> Iterator[Planes]:
        def planes(first: int, end: int) -> np.ndarray:
            out = np.empty((*shape[:2], end - first), dtype, order="F")
            for at in range(first, end):
                out[:, :, at - first] = _pixels(pages[at]).T.reshape(shape[:2])
            return out

        with _tiff(path) as file:
            pages = file.series[0] if len(file.series[0]) == shape[2] else file.pages
            yield planes

    return Scan(kind, layout, dtype, served, (path,))


def slice_header(path: Path) -> tuple[tuple[int, int], np.dtype, np.ndarray, str]:
    """The width and height, the type, and the voxel size with its unit."""
    with _tiff(path) as file:
        page = _only_page(file)
        return (page.imagewidth, page.imagelength), page.dtype, *_calibration(file)


def slice_pixels(path: Path) -> np.ndarray:
    with _tiff(path) as file:
        return _pixels(_only_page(file))


def _only_page(file: Any) -> Any:
    if len(file.pages) > 1 and not file.pages[1].is_reduced:
        raise InputError("it is a stack in itself. Name that file, not its folder.")
    return file.pages.first


def _pixels(page: Any) -> np.ndarray:
    values = page.asarray(maxworkers=1)
    axes = page.keyframe.axes
    return grey(np.moveaxis(values, axes.index("S"), -1)) if "S" in axes else values


def grey(pixels: np.ndarray) -> np.ndarray:
    """Rows of pixels that were saved in colour, though they have none."""
    if pixels.shape[2] > 2 and (pixels[..., 1:3] != pixels[..., :1]).any():
        raise InputError("it is in colour. Save one grey value a voxel.")
    return pixels[..., 0]


def _calibration(file: Any) -> tuple[np.ndarray, str]:
    """A plain TIFF's resolution is a printer's, and says nothing of the object."""
    if file.is_ome:
        pixels = tifffile.xml2dict(file.ome_metadata)["OME"]["Image"]["Pixels"]
        sizes = [
            pixels.get(f"PhysicalSize{axis}", 0)
            * unit_in_mm(pixels.get(f"PhysicalSize{axis}Unit", "um"), "--spacing")
            for axis in "XYZ"
        ]
        return np.array(sizes, float), "mm"
    notes = file.imagej_metadata or {}
    if "unit" not in notes or "XResolution" not in file.pages.first.tags:
        return np.zeros(3), "mm"
    unit = str(notes["unit"])
    x, y = 1 / np.array(file.pages.first.resolution, float)
    # ImageJ leaves out a slice spacing of 1, which is also what it has when never set.
    z = abs(notes.get("spacing", 1 if x == y == 1 else 0))
    if any(notes.get(key, unit) != unit for key in ("yunit", "zunit")):
        unit = "one for each axis"
    return np.array([x, y, z], float), unit.replace("\\u00B5", "µ")
