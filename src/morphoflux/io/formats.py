"""Choose a format by a file's name."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import BinaryIO, Literal

from ..errors import InputError
from ..geometry import Image, Landmarks, Surface, VectorField
from .files import FilePath, gzipped, is_gzipped, reading, writing
from .stated import Stated

Kind = Literal["image", "surface", "landmarks"]

# Each module has ``read(path, stated)`` and ``write(stream, item)``.
_MODULES: dict[Kind, dict[str, str]] = {
    "image": {
        ".nii": "nifti",
        ".nii.gz": "nifti",
        ".nrrd": "nrrd",
        ".nhdr": "nrrd",
        ".mha": "metaimage",
        ".mhd": "metaimage",
        ".mgz": "mgz",
        ".mgh": "mgz",
    },
    "surface": {".ply": "ply", ".stl": "stl", ".obj": "obj"},
    "landmarks": {".csv": "points_csv", ".fcsv": "fcsv", ".mrk.json": "markups"},
}
_KINDS: dict[type, Kind] = {Image: "image", Surface: "surface", Landmarks: "landmarks"}
_DETACHED_HEADERS = (".nhdr", ".mhd")
_NIFTI = [".nii", ".nii.gz"]


def kind_of(path: FilePath) -> Kind:
    """Tell from its name what an existing file holds."""
    return _identify(Path(path))[0]


def read(
    path: FilePath,
    *,
    spacing: tuple[float, float, float] | None = None,
    scale: float | None = None,
    orientation: str | None = None,
) -> Image | Surface | Landmarks:
    """Read an image, a mesh or points into RAS+ mm.

    Parameters
    ----------
    path : path
        Its suffix names the format.
    spacing : three floats, optional
        An image's voxel size in mm, in place of its header's.
    scale : float, optional
        Millimetres per unit of a mesh or of points, in place of the file's unit.
    orientation : str, optional
        Where an image's three axes point, such as ``"RAS"``.

    An option that does not concern the kind of file is ignored.
    """
    stated = Stated(spacing, scale, orientation)
    kind, suffix = _identify(Path(path))
    module = _module(kind, suffix)
    with reading(path):
        return module.read(Path(path), stated)


def write(path: FilePath, item: Image | Surface | Landmarks) -> None:
    """Write one file, in the format of its suffix; meshes and points in their frame."""
    kind = _KINDS[type(item)]
    choices = [suffix for suffix in _MODULES[kind] if suffix not in _DETACHED_HEADERS]
    module = _module(kind, _suffix_to_write(path, choices, f"the {kind}"))
    with _packed_by_name(path) as stream:
        module.write(stream, item)


def read_vector_field(path: FilePath) -> VectorField:
    """Read a NIfTI field as ANTs and ITK write it, into RAS+ components."""
    kind, suffix = _identify(Path(path))
    if suffix not in _NIFTI:
        raise InputError(f"{path}: a vector field must be a .nii or .nii.gz file.")
    module = _module(kind, suffix)
    with reading(path):
        return module.read_field(Path(path))


def write_vector_field(path: FilePath, field: VectorField) -> None:
    """Write NIfTI as ANTs does: (X, Y, Z, 1, 3), float32, intent 1007, LPS vectors."""
    module = _module("image", _suffix_to_write(path, _NIFTI, "a vector field"))
    with _packed_by_name(path) as stream:
        module.write_field(stream, field)


def _identify(path: Path) -> tuple[Kind, str]:
    with reading(path):
        if not path.exists():
            raise InputError("there is no such file. Check the name and the folder.")
        if path.is_file():
            for kind, modules in _MODULES.items():
                for suffix in modules:
                    if path.name.lower().endswith(suffix):
                        return kind, suffix
        what = "a folder" if path.is_dir() else f"a {path.suffix or 'suffixless'} file"
        known = "; ".join(f"{kind}: {' '.join(of)}" for kind, of in _MODULES.items())
        raise InputError(f"{what} cannot be read. Convert it to one of these. {known}")


def _suffix_to_write(path: FilePath, choices: list[str], what: str) -> str:
    for suffix in choices:
        if Path(path).name.lower().endswith(suffix):
            return suffix
    raise InputError(
        f"{path}: {what} cannot be written under this name. "
        f"End it in one of {' '.join(choices)}"
    )


def _module(kind: Kind, suffix: str) -> ModuleType:
    return import_module(f".{_MODULES[kind][suffix]}", __package__)


@contextmanager
def _packed_by_name(path: FilePath) -> Iterator[BinaryIO]:
    pack = gzipped if is_gzipped(Path(path)) else nullcontext
    with writing(path) as file, pack(file) as stream:
        yield stream
