"""Choose a format by a file's name."""

import hashlib
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from functools import partial
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any, BinaryIO, Literal

from ..errors import InputError
from ..geometry import Image, Landmarks, Surface, VectorField
from ..runtime import Run
from . import meshes, sheets
from .files import (
    FilePath,
    gzipped,
    is_dicom,
    is_gzipped,
    listed,
    reading,
    require_smaller,
    writing,
)
from .morphometrics import SPECIMEN
from .scan import Scan
from .stated import Stated

Kind = Literal["image", "surface", "landmarks"]

# An image's module has ``header(path, stated)``, and any other ``read(path, stated)``.
_MODULES: dict[Kind, dict[str, str]] = {
    "image": {
        "nifti": ".nii .nii.gz .hdr .hdr.gz .img .img.gz",
        "nrrd": ".nrrd .nhdr",
        "metaimage": ".mha .mhd",
        "mgz": ".mgz .mgh",
        "minc": ".mnc .mnc.gz",
        "tiff": ".tif .tiff",
        "dicom": ".dcm .ima",
        "isq": ".isq",
        "raw": ".raw .vol",
        "slices": ".log",
    },
    "surface": {name: f".{name}" for name in ("ply", "stl", "obj", "vtk", "vtp")},
    "landmarks": {
        "points_csv": ".csv .tsv .xlsx",
        "fcsv": ".fcsv",
        "markups": ".mrk.json",
        "morphometrics": ".tag .pts .tps",
    },
}
PICTURES = (".tif", ".tiff", ".png", ".bmp", ".jpg", ".jpeg")
_NIFTI = [".nii", ".nii.gz"]
_WRITTEN: dict[Kind, list[str]] = {
    "image": [*_NIFTI, ".nrrd", ".mha", ".mgz", ".mgh"],
    "surface": list(_MODULES["surface"].values()),
    "landmarks": [".csv", ".fcsv", ".mrk.json"],
}
_KINDS: dict[type, Kind] = {Image: "image", Surface: "surface", Landmarks: "landmarks"}


def open_file(path: FilePath, stated: Stated) -> Scan | Surface | Landmarks:
    """Read an image's header, or the whole of a mesh or of points."""
    kind, name = _identify(Path(path))
    with reading(path):
        if kind == "image":
            return replace(_module(name).header(Path(path), stated), name=str(path))
        limit = meshes.MAX_BYTES if kind == "surface" else sheets.MAX_BYTES
        require_smaller(file_in(Path(path)), limit)
        return _module(name).read(Path(path), stated)


def read(path: FilePath, **stated: Any) -> Image | Surface | Landmarks:
    """Read a whole image, a mesh or points into RAS+ mm.

    The options are those of `Stated`. One that does not concern the file is ignored.
    """
    said = Stated(**stated)
    found = open_file(path, said)
    return found.image(said) if isinstance(found, Scan) else found


def files_of(path: FilePath) -> list[Path]:
    """The files whose content reading ``path`` would use."""
    kind, name = _identify(Path(path))
    if kind != "image" or name == "raw":
        return [file_in(Path(path))]
    with reading(path):
        return list(_module(name).header(Path(path), Stated()).files)


def digest(path: FilePath) -> str:
    """A hash of all that reading ``path`` would use."""
    return digest_of(files_of(path))


def digest_of(files: Sequence[Path], run: Run | None = None) -> str:
    """A file's SHA-256; for several, the SHA-256 of theirs."""

    def of_one(file: Path) -> str:
        with reading(file), file.open("rb") as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest()

    digests = (run or Run(1)).each(*(partial(of_one, file) for file in files))
    if len(digests) == 1:
        return digests[0]
    return hashlib.sha256("".join(digests).encode()).hexdigest()


def write(path: FilePath, item: Image | Surface | Landmarks) -> None:
    """Write one file, in the format of its suffix; meshes and points in their frame."""
    kind = _KINDS[type(item)]
    suffix = _suffix_to_write(path, _WRITTEN[kind], f"the {kind}")
    name = next(name for name, of in _MODULES[kind].items() if suffix in of.split())
    with _packed_by_name(path) as stream:
        _module(name).write(stream, item)


def read_vector_field(path: FilePath) -> VectorField:
    """Read a NIfTI field as ANTs and ITK write it, into RAS+ components."""
    _identify(Path(path))
    if not Path(path).name.lower().endswith(tuple(_NIFTI)):
        raise InputError(f"{path}: a vector field must be a .nii or .nii.gz file.")
    with reading(path):
        return _module("nifti").read_field(Path(path))


def write_vector_field(path: FilePath, field: VectorField) -> None:
    """Write NIfTI as ANTs does: (X, Y, Z, 1, 3), float32, intent 1007, LPS vectors."""
    _suffix_to_write(path, _NIFTI, "a vector field")
    with _packed_by_name(path) as stream:
        _module("nifti").write_field(stream, field)


def file_in(path: Path) -> Path:
    """Leave out the name of a specimen."""
    found = None if path.exists() else SPECIMEN.fullmatch(path.name)
    return path.with_name(found[1]) if found else path


def _identify(given: Path) -> tuple[Kind, str]:
    """The kind of content, and the module that reads it."""
    with reading(given):
        path = file_in(given)
        if path.is_dir():
            return "image", _for_folder(path)
        if not path.is_file():
            raise InputError("there is no such file. Check the name and the folder.")
        name = re.sub(r";\d+$", "", path.name.lower())  # Scanco's version number
        for kind, modules in _MODULES.items():
            for module, suffixes in modules.items():
                if name.endswith(tuple(suffixes.split())):
                    return kind, module
        if is_dicom(path):
            return "image", "dicom"
        if name.endswith(PICTURES):
            raise InputError("the image is 2-D. Give the folder of all its slices.")
        known = "; ".join(f"{kind}: {' '.join(of)}" for kind, of in _WRITTEN.items())
        raise InputError(
            f"a {path.suffix or 'suffixless'} file cannot be read. Export it as a "
            f"folder of slices, or as one of these. {known}"
        )


def _for_folder(path: Path) -> str:
    files = listed(path)
    pictures = [file for file in files if file.suffix.lower() in PICTURES]
    if 2 * len(pictures) <= len(files) and any(map(is_dicom, files)):
        return "dicom"
    if pictures:
        return "slices"
    raise InputError(
        "a folder must hold slices (TIFF, PNG, BMP, JPEG or DICOM), and this has none. "
        "Name the folder that holds them, or a file."
    )


def _suffix_to_write(path: FilePath, choices: list[str], what: str) -> str:
    for suffix in choices:
        if Path(path).name.lower().endswith(suffix):
            return suffix
    raise InputError(
        f"{path}: {what} cannot be written under this name. "
        f"End it in one of {' '.join(choices)}"
    )


def _module(name: str) -> ModuleType:
    return import_module(f".{name}", __package__)


@contextmanager
def _packed_by_name(path: FilePath) -> Iterator[BinaryIO]:
    pack = gzipped if is_gzipped(Path(path)) else nullcontext
    with writing(path) as file, pack(file) as stream:
        yield stream
