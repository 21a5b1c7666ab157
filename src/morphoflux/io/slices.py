"""A folder with a picture for each slice."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from functools import partial
from itertools import pairwise
from pathlib import Path

import numpy as np
import PIL.Image

from ..errors import InputError
from . import tiff
from .files import foreign, listed, reading
from .formats import PICTURES
from .layout import Layout
from .scan import Scan
from .skyscan import Log, read_log
from .stated import Stated

_TYPES = {"I;16": "u2", "I;16B": "u2", "I": "i4", "F": "f4"}  # others have 8 bits
_MOST_PREVIEWS = 4


def header(path: Path, stated: Stated) -> Scan:
    """``path`` is the folder, or a log in it."""
    entries = listed(path if path.is_dir() else path.parent)
    pictures = [file for file in entries if file.suffix.lower() in PICTURES]
    logs = [file for file in entries if file.suffix.lower() == ".log"]
    logs = logs if path.is_dir() else [path]
    if not pictures:
        raise InputError("no slices lie beside this log. Give the folder of slices.")
    log, named = _log_for(list(map(read_log, logs)), pictures)
    files = _in_order(_one_series(named), log.step if log else 1)
    with reading(files[0].name):
        size, dtype, spacing, unit = _slice_header(files[0])
    layout = Layout.stack((*size, len(files)), spacing, unit)
    notes, doubts = [f"Slices run from {files[0].name} to {files[-1].name}."], []
    if others := sorted(set(pictures) - set(files)):
        notes.append(f"Not taken as slices: {_some(others)}.")
    if log and log.size != size:
        layout = replace(
            Layout.stack(layout.shape),
            no_size=f"the slices have {size[0]} x {size[1]} pixels, and not the size "
            f"in {log.path.name}, so its voxel size may not be theirs",
        )
    elif log:
        microns = log.microns * np.array([1, 1, log.step])
        layout = Layout.stack(layout.shape, microns, "um")
        notes.append(f"The voxel size is that of {log.path.name}.")
        if len(files) < (count := log.number("sections count")):
            doubts.append(
                f"{log.path.name} lists {count:.0f} slices, and {len(files)} are here. "
                "Check that none of the object is missing."
            )
    planes = partial(_planes, files, size, dtype)
    return Scan(
        f"{files[0].suffix[1:].upper()} slices",
        layout,
        dtype,
        lambda: nullcontext(planes),
        (*files, *([log.path] if log else [])),
        tuple(notes),
        tuple(doubts),
        in_slices=True,
    )


def _log_for(logs: list[Log], pictures: list[Path]) -> tuple[Log | None, list[Path]]:
    """The log that describes slices here, and the pictures that it may mean."""
    sized = [log for log in logs if log.microns]
    naming = [(log, log.named(pictures, "file name convention")) for log in sized]
    naming = [(log, files) for log, files in naming if files]
    if len({(log.microns, log.step, files[0]) for log, files in naming}) > 1:
        raise InputError(
            f"it holds several scans ({_some([at.path for at, _ in naming])})."
            " Name the log of the one to be measured."
        )
    if naming:
        return naming[0]
    if any(2 * len(log.named(pictures, "acquisition")) > len(pictures) for log in logs):
        raise InputError(
            "its pictures are X-ray projections, as their log shows. Give the folder "
            "of reconstructed slices."
        )
    return sized[0] if len(sized) == 1 else None, pictures  # they have been renamed


def _one_series(pictures: list[Path]) -> list[Path]:
    """The files whose names differ only in numbers; a few others are previews."""
    groups = defaultdict(list)
    for file in pictures:
        groups[re.sub(r"\d+", "0", file.name.lower())].append(file)
    largest, *others = sorted(groups.values(), key=len, reverse=True)
    if others and len(others[0]) > min(_MOST_PREVIEWS, len(largest) / 2):
        raise _several(largest[0], others[0][0])
    return largest


def _several(one: Path, other: Path) -> InputError:
    return InputError(
        f"its pictures are not one numbered series ({one.name}, {other.name}). "
        "Keep the slices of one scan in a folder, under one name with a rising number."
    )


def _in_order(files: list[Path], step: int) -> list[Path]:
    numbered = sorted((list(map(int, re.findall(r"\d+", at.stem))), at) for at in files)
    counters = set()
    for (before, one), (after, other) in pairwise(numbered):
        steps = {
            at: b - a
            for at, (a, b) in enumerate(zip(before, after, strict=True))
            if a != b
        }
        counters |= set(steps)
        if not steps or len(counters) > 1:
            raise _several(one, other)
        if set(steps.values()) != {step}:
            raise InputError(
                f"slices are missing between {one.name} and {other.name}. Restore "
                "them; if none is lost, number the slices without gaps."
            )
    return [file for _, file in numbered]


def _some(files: list[Path]) -> str:
    return ", ".join(file.name for file in files[:3]) + ", ..." * (len(files) > 3)


def _is_tiff(file: Path) -> bool:
    return file.suffix.lower().startswith(".tif")


@contextmanager
def _picture(file: Path) -> Iterator[PIL.Image.Image]:
    with foreign(), PIL.Image.open(file, formats=("PNG", "BMP", "JPEG")) as picture:
        yield picture


def _slice_header(file: Path) -> tuple[tuple[int, int], np.dtype, np.ndarray, str]:
    if _is_tiff(file):
        return tiff.slice_header(file)
    with _picture(file) as picture:
        return picture.size, np.dtype(_TYPES.get(picture.mode, "u1")), np.zeros(3), "mm"


def _pixels(file: Path) -> np.ndarray:
    if _is_tiff(file):
        return tiff.slice_pixels(file)
    with _picture(file) as picture:
        values = np.asarray(picture, _TYPES.get(picture.mode, "u1"))
        if picture.mode == "P":
            shades = np.array(picture.getpalette(), "u1").reshape(-1, 3)
            # Under a palette of colours, the numbers are the labels or the grey values.
            return shades[:, 0][values] if (shades == shades[:, :1]).all() else values
    return tiff.grey(values) if values.ndim == 3 else values


def _planes(
    files: list[Path], size: tuple[int, int], dtype: np.dtype, first: int, end: int
) -> np.ndarray:
    planes = []
    for file in files[first:end]:
        with reading(file.name):
            planes.append(_pixels(file))
            if planes[-1].shape != size[::-1] or planes[-1].dtype != dtype:
                raise InputError(
                    f"its size or bit depth is not that of {files[0].name}. Export "
                    "all slices alike."
                )
    return (np.stack(planes) if len(planes) > 1 else planes[0][None]).T
