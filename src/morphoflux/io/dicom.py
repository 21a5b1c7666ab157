"""DICOM: a series of single slices, or an enhanced file that holds them all."""

import warnings
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pydicom
from pydicom.pixels import get_decoder, iter_pixels, pixel_array

from ..errors import InputError
from ..geometry import RAS_TO_LPS, affine_from
from .files import foreign, is_dicom, listed, reading, require_extra
from .layout import Layout, volume_shape
from .scan import Planes, Scan
from .stated import Stated

_EVEN = 0.05  # of the step between slices; positions are rounded text

# Scanners break the standard in many ways that do not touch the voxels.
warnings.filterwarnings("ignore", module="pydicom")


@dataclass(frozen=True, eq=False)
class _Frame:
    file: Path
    index: int
    size: tuple[int, int]
    axes: np.ndarray  # the steps along a row and down a column, as columns; LPS
    position: np.ndarray
    scale: tuple[float, float]
    stored: tuple[int, int]  # the least and the greatest value that its bits can hold


def header(path: Path, stated: Stated) -> Scan:
    """``path`` is a folder with one series, or any one file of a series."""
    series = _series(path)
    frames = []
    for file, dataset in series:
        with nullcontext() if file == path else reading(file.name), foreign():
            frames += _frames(file, dataset)
    frames = _in_order(frames)
    first, last = frames[0], frames[-1]
    # Slices lie as far apart as their positions say, whatever their thickness.
    step = (last.position - first.position) / (len(frames) - 1)
    affine = RAS_TO_LPS @ affine_from(
        np.column_stack([first.axes, step]), first.position
    )
    layout = Layout.from_affine((*first.size, len(frames)), affine)
    dtype = _type_for(frames)
    files = tuple(dict.fromkeys(frame.file for frame in frames))
    if len(files) == 1:
        return Scan(
            "enhanced DICOM", layout, dtype, partial(_in_one, frames, dtype), files
        )

    def planes(start: int, end: int) -> np.ndarray:
        return np.stack([_pixels(frame, dtype) for frame in frames[start:end]]).T

    return Scan(
        "DICOM series",
        layout,
        dtype,
        lambda: nullcontext(planes),
        files,
        in_slices=True,
    )


@contextmanager
def _in_one(frames: list[_Frame], dtype: np.dtype) -> Iterator[Planes]:
    """Pass through one file, whose long header is then read only once."""

    def planes(first: int, end: int) -> np.ndarray:
        out = np.empty((*frames[0].size, end - first), dtype, order="F")
        with foreign():
            for at, values in numbered:
                if at >= first:
                    out[:, :, at - first] = _rescaled(values, frames[at]).T
                if at == end - 1:
                    return out
        raise EOFError

    indices = [at.index for at in frames]
    with (
        frames[0].file.open("rb") as file,
        closing(iter_pixels(file, indices=indices)) as pixels,  # type: ignore[type-var]
    ):
        numbered = enumerate(pixels)
        yield planes


def _dataset(file: Path) -> Any:
    with foreign():
        return pydicom.dcmread(file, stop_before_pixels=True)


def _is_image(dataset: Any) -> bool:
    """Reports and directories lie among the slices too."""
    kind = dataset.file_meta.get("MediaStorageSOPClassUID")
    return not kind or "Image Storage" in kind.name


def _series(path: Path) -> list[tuple[Path, Any]]:
    named = None if path.is_dir() else _dataset(path)
    if named is not None and "PerFrameFunctionalGroupsSequence" in named:
        return [(path, named)]
    found = defaultdict(list)
    for file in filter(is_dicom, listed(path if named is None else path.parent)):
        with reading(file.name), foreign():
            dataset = _dataset(file)
            if "Rows" not in dataset and _is_image(dataset):
                raise EOFError
            if "Rows" in dataset and "LOCALIZER" not in dataset.get("ImageType", ()):
                found[str(dataset.get("SeriesInstanceUID"))].append((file, dataset))
    if named is not None:
        with foreign():
            return found.get(str(named.get("SeriesInstanceUID")), [(path, named)])
    if not found:
        raise InputError("its DICOM files hold no scan. Give the folder of one series.")
    if len(found) > 1:
        with foreign():
            names = [
                f"{file.name} ({dataset.get('SeriesDescription', 'unnamed')})"
                for (file, dataset), *_ in found.values()
            ]
        raise InputError(
            f"it holds {len(found)} DICOM series. Name one file of the series to be "
            f"measured: {'; '.join(names[:12])}."
        )
    return found.popitem()[1]


def _frames(file: Path, dataset: Any) -> list[_Frame]:
    if "MOSAIC" in dataset.get("ImageType", ()) or dataset.get("Modality") == "SEG":
        raise InputError(
            "DICOM mosaics and segmentations are not read. Convert it to NIfTI."
        )
    if dataset.get("SamplesPerPixel", 1) != 1:
        raise InputError("it is in colour. Give a series with one grey value a voxel.")
    if not get_decoder(dataset.file_meta.TransferSyntaxUID).is_available:
        require_extra("gdcm", "dicom", "this DICOM's compression")
    shared = list(dataset.get("SharedFunctionalGroupsSequence") or [])
    each = dataset.get("PerFrameFunctionalGroupsSequence") or [{}]
    if int(dataset.get("NumberOfFrames") or 1) != len(each):
        raise InputError("its frames have no positions. Convert it to NIfTI.")
    span = 2 ** min(int(dataset.BitsStored), 32)
    stored = (
        (-span // 2, span // 2 - 1) if dataset.PixelRepresentation else (0, span - 1)
    )

    def frame(index: int, own: Any) -> _Frame:
        def numbers(group: str, key: str, default: float | None = None) -> np.ndarray:
            items = [at.get(group)[0] for at in (own, *shared) if at.get(group)]
            for item in (*items, dataset):
                if (value := item.get(key)) not in (None, ""):
                    return np.array(value, float)
            if default is None:
                raise InputError(
                    f"it has no {key}, so its voxels have no place. Give the "
                    "scanner's own series, not a screenshot or a derived picture."
                )
            return np.array(default)

        down, along = numbers("PixelMeasuresSequence", "PixelSpacing")
        axes = numbers("PlaneOrientationSequence", "ImageOrientationPatient")
        rescale = partial(numbers, "PixelValueTransformationSequence")
        return _Frame(
            file,
            index,
            (int(dataset.Columns), int(dataset.Rows)),
            axes.reshape(2, 3).T * [along, down],
            numbers("PlanePositionSequence", "ImagePositionPatient").reshape(3),
            (float(rescale("RescaleSlope", 1)), float(rescale("RescaleIntercept", 0))),
            stored,
        )

    return [frame(*at) for at in enumerate(each)]


def _in_order(frames: list[_Frame]) -> list[_Frame]:
    """Sort by position, since neither names nor instance numbers need follow it."""
    first = frames[0]
    volume_shape((*first.size, len(frames)))
    for frame in frames:
        is_alike = (
            np.abs(frame.axes - first.axes).max() <= 1e-3 * np.abs(first.axes).max()
        )
        if frame.size != first.size or not is_alike:
            raise InputError(
                f"the slices {first.file.name} and {frame.file.name} differ in size or "
                "direction. Keep the slices of one volume."
            )
    normal = np.cross(*first.axes.T)
    frames = sorted(frames, key=lambda frame: float(frame.position @ normal))
    steps = np.diff([frame.position for frame in frames], axis=0)
    lengths = np.linalg.norm(steps, axis=1)
    if lengths.min() <= 1e-3 * lengths.max():
        raise InputError(
            "it is 4-D: several slices lie at one position, as echoes, time points or "
            "copies do. Keep one volume."
        )
    usual = steps[np.argsort(lengths)[(len(steps) - 1) // 2]]
    errors = np.linalg.norm(steps - usual, axis=1) / np.linalg.norm(usual)
    if not errors.max() <= _EVEN:
        at = int(errors.argmax())
        raise InputError(
            f"slices are missing or unevenly spaced: {frames[at].file.name} and "
            f"{frames[at + 1].file.name} lie {lengths[at]:.4g} mm apart, and others "
            f"{np.linalg.norm(usual):.4g} mm. Export the whole series again."
        )
    return frames


def _type_for(frames: list[_Frame]) -> np.dtype:
    ends = np.array(
        [np.multiply(at.stored, at.scale[0]) + at.scale[1] for at in frames]
    )
    if all(number.is_integer() for frame in frames for number in frame.scale):
        for kind in (np.uint8, np.int16, np.uint16):
            if np.iinfo(kind).min <= ends.min() and ends.max() <= np.iinfo(kind).max:
                return np.dtype(kind)
    return np.dtype(np.float32)


def _pixels(frame: _Frame, dtype: np.dtype) -> np.ndarray:
    with reading(frame.file.name), foreign():
        values = pixel_array(frame.file, index=frame.index)
        return _rescaled(values, frame).astype(dtype, copy=False)


def _rescaled(values: np.ndarray, frame: _Frame) -> np.ndarray:
    slope, intercept = map(np.float32, frame.scale)
    return values if frame.scale == (1, 0) else values * slope + intercept
