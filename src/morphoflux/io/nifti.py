"""NIfTI and Analyze images, and vector fields as ANTs has them."""

from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

import numpy as np

from ..errors import InputError
from ..geometry import Image, VectorField
from .files import damaged, is_gzipped, opened
from .layout import Layout, volume_shape
from .nifti_header import (
    Header,
    first_byte,
    header_bytes,
    qform_pose,
    read_header,
    sform,
    voxel_type,
)
from .scan import Scan
from .stated import Stated, are_lengths
from .streams import Stream, packing_by_name, scaled
from .voxels import chunks, read_to_end, read_voxels, storable, write_voxels

_UNITS = {1: "m", 3: "um"}  # a header that names none is in mm, by universal custom
_RAS_VECTORS, _LPS_VECTORS = 1006, 1007
_ROUNDING = 0.003  # radians; a quaternion near a half turn is this inexact
_FLOAT32 = np.dtype("<f4")
_ASSUMED = b"morphoflux: axes assumed"
_UNHANDED = _ASSUMED + b", may be mirrored"


def header(path: Path, stated: Stated) -> Scan:
    """Read a single file, or either half of a NIfTI or Analyze pair."""
    is_pair = not path.name.lower().removesuffix(".gz").endswith(".nii")
    head, body = (
        (_half(path, at) for at in (".hdr", ".img")) if is_pair else (path, path)
    )
    with opened(head) as file:
        fields = read_header(file, is_pair)
    version, layout = fields["magic"].item()[2:], layout_of(fields)
    if is_analyze := fields["magic"].item()[:2] not in (b"ni", b"n+"):
        doubt = "the Analyze format records no orientation"
        layout = Layout.unoriented(
            layout.shape, abs(fields["pixdim"][1:4]), doubt=doubt
        )
    stream = Stream(
        body,
        volume_shape(layout.shape),
        voxel_type(fields),
        packing_by_name(body),
        skip=first_byte(fields, is_pair),
        scale=_scale(fields),
    )
    return Scan(
        "Analyze" if is_analyze else f"NIfTI-{version.decode('latin-1')}",
        layout,
        stream.given_dtype,
        stream,
        tuple(dict.fromkeys((head, body))),
        doubts=() if is_analyze else doubts_of(fields),
    )


def _half(path: Path, suffix: str) -> Path:
    stem = (path.with_suffix("") if is_gzipped(path) else path).stem
    names = (stem + end for at in (suffix, f"{suffix}.gz") for end in (at, at.upper()))
    for file in (path, *map(path.with_name, names)):
        if file.name.lower().removesuffix(".gz").endswith(suffix) and file.is_file():
            return file
    raise InputError(f"its other half, {stem}{suffix}, is missing. Put it beside it.")


def read_field(path: Path) -> VectorField:
    with opened(path) as stream:
        header = read_header(stream)
        layout, intent = layout_of(header), int(header["intent_code"])
        if (
            layout.shape[3:] != (1, 3)
            or intent not in (_RAS_VECTORS, _LPS_VECTORS)
            or header["intent_name"].item().startswith(b"NREG")  # holds positions
        ):
            raise InputError(
                f"this is not a vector field as ANTs and ITK write it (its shape is "
                f"{layout.shape}, its intent {intent}). Convert it to that form: "
                "shape (X, Y, Z, 1, 3), intent 1007, displacements in LPS mm."
            )
        grid = replace(layout, shape=layout.shape[:3]).grid(Stated())
        vectors = _read_values(stream, header, (*grid.shape, 3))
    vectors = vectors.astype(np.float32, copy=False)
    if intent == _LPS_VECTORS:
        np.subtract(0, vectors[..., :2], out=vectors[..., :2])
    return VectorField(vectors, grid)


def write(stream: BinaryIO, image: Image) -> None:
    dtype = storable(image.data.dtype)
    note = _UNHANDED if not image.is_handed else b"" if image.has_axes else _ASSUMED
    stream.write(header_bytes(image.grid, image.grid.shape, dtype, note=note))
    write_voxels(stream, image.data, dtype)


def write_field(stream: BinaryIO, field: VectorField) -> None:
    shape = (*field.grid.shape, 1, 3)
    stream.write(header_bytes(field.grid, shape, _FLOAT32, _LPS_VECTORS))
    for axis in (0, 1):
        for chunk in chunks(field.vectors[..., axis], _FLOAT32):
            stream.write((0 - chunk).data)  # unlike -chunk, leaves no -0.0 to pack
    write_voxels(stream, field.vectors[..., 2], _FLOAT32)


def layout_of(header: Header) -> Layout:
    """Take the sform, else the qform; never nibabel's guess where both are missing."""
    rank = int(header["dim"][0])
    if not 1 <= rank <= 7:
        raise damaged(f"it claims {rank} axes")
    shape = tuple(map(int, header["dim"][1 : rank + 1]))
    unit = _UNITS.get(int(header["xyzt_units"]) & 7, "mm")
    spacing = np.abs(header["pixdim"][1:4], dtype=float)
    forms = _forms(header, shape, unit)
    if not forms:
        doubt = "the header has no usable qform or sform"
        return Layout.unoriented(shape, spacing, unit, doubt)
    if forms[0].handedness != forms[-1].handedness:
        doubt = "the header's qform and sform are mirror images of each other"
        return replace(forms[0], doubt=doubt)
    note = header["descrip"].item()
    return replace(
        forms[0], is_stack=note == _UNHANDED, is_assumed=note.startswith(_ASSUMED)
    )


def doubts_of(header: Header) -> tuple[str, ...]:
    """Programs differ in which form they take, so the two ought to agree."""
    forms = _forms(header, (), "mm")
    if len(forms) < 2 or not are_lengths(forms[1].spacing):
        return ()
    ends = np.indices((2, 2, 2)).reshape(3, -1).T * header["dim"][1:4]
    one, other = (ends * at.spacing @ at.directions.T + at.origin for at in forms)
    gap = np.linalg.norm(one - other, axis=1).max() / forms[0].spacing.max()
    if not gap > max(1, _ROUNDING * ends.max()):
        return ()
    return (
        f"Its sform and qform place it up to {gap:.0f} voxels apart. The sform was "
        "used; a mask or points made in a program that takes the qform will not fit.",
    )


def _forms(header: Header, shape: tuple[int, ...], unit: str) -> list[Layout]:
    forms = []
    if header["sform_code"] > 0:
        forms.append(Layout.from_affine(shape, sform(header), unit))
    if header["qform_code"] > 0:
        pose, spacing = qform_pose(header), abs(header["pixdim"][1:4].astype(float))
        forms.append(Layout(shape, pose[:3, :3], spacing, pose[:3, 3], unit))
    return [form for form in forms if form.handedness]


def _read_values(
    stream: BinaryIO, header: Header, shape: tuple[int, ...]
) -> np.ndarray:
    stream.seek(first_byte(header))
    values = read_voxels(stream, shape, voxel_type(header))
    read_to_end(stream)
    return scaled(values, *_scale(header))


def _scale(header: Header) -> tuple[float, float]:
    slope, intercept = float(header["scl_slope"]), float(header["scl_inter"])
    if not np.isfinite(slope) or slope == 0:
        return 1, 0
    if not np.isfinite(intercept):
        raise damaged("its intensity offset is not a number")
    return slope, intercept
