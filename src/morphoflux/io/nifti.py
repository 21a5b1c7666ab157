"""NIfTI-1 and NIfTI-2: images, and vector fields as ANTs has them."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

import nibabel
import numpy as np

from ..errors import InputError
from ..geometry import Grid, Image, VectorField
from .files import damaged, opened
from .layout import Layout
from .stated import Stated
from .voxels import chunks, read_to_end, read_voxels, storable, write_voxels

Header = nibabel.Nifti1Header

_UNITS = {1: "m", 3: "um"}  # a header that names none is in mm, by universal custom
_RAS_VECTORS, _LPS_VECTORS = 1006, 1007
_FLOAT32 = np.dtype("<f4")


def read(path: Path, stated: Stated) -> Image:
    with opened(path) as stream:
        header = _read_header(stream)
        grid = layout_of(header).grid(stated)
        return Image(_read_values(stream, header, grid.shape), grid)


def read_field(path: Path) -> VectorField:
    with opened(path) as stream:
        header = _read_header(stream)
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
    _header_for(image.grid, image.grid.shape, dtype).write_to(stream)
    write_voxels(stream, image.data, dtype)


def write_field(stream: BinaryIO, field: VectorField) -> None:
    header = _header_for(field.grid, (*field.grid.shape, 1, 3), _FLOAT32)
    header.set_intent(_LPS_VECTORS)
    header.write_to(stream)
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
    forms = []
    if header["sform_code"] > 0:
        forms.append(Layout.from_affine(shape, header.get_sform(), unit))
    if header["qform_code"] > 0:
        with suppress(ValueError):  # a quaternion that is no rotation says nothing
            pose = _qform_pose(header)
            forms.append(Layout(shape, pose[:3, :3], spacing, pose[:3, 3], unit))
    forms = [form for form in forms if form.handedness]
    if not forms:
        doubt = "the header has no usable qform or sform"
        return Layout.unoriented(shape, spacing, unit, doubt)
    if forms[0].handedness != forms[-1].handedness:
        doubt = "the header's qform and sform are mirror images of each other"
        return replace(forms[0], doubt=doubt)
    return forms[0]


def _qform_pose(header: Header) -> np.ndarray:
    """The qform without its voxel size, which may be missing."""
    unsized = header.copy()
    unsized["pixdim"][:4] = -1 if header["pixdim"][0] < 0 else 1, 1, 1, 1
    return unsized.get_qform()


def _read_header(stream: BinaryIO) -> Header:
    # Unchecked: nibabel's checks log, and replace a missing voxel size with 1.
    block = stream.read(Header.sizeof_hdr)
    if len(block) < Header.sizeof_hdr:
        raise EOFError
    if block[344:347] == b"n+1":
        return Header(block, check=False)
    if block[4:7] == b"n+2":
        block += stream.read(nibabel.Nifti2Header.sizeof_hdr - len(block))
        if len(block) < nibabel.Nifti2Header.sizeof_hdr:
            raise EOFError
        return nibabel.Nifti2Header(block, check=False)
    raise damaged("it has no NIfTI header")


def _read_values(
    stream: BinaryIO, header: Header, shape: tuple[int, ...]
) -> np.ndarray:
    stream.seek(max(header.get_data_offset(), header.single_vox_offset))
    values = read_voxels(stream, shape, header.get_data_dtype())
    read_to_end(stream)
    slope, intercept = float(header["scl_slope"]), float(header["scl_inter"])
    if not np.isfinite(slope) or slope == 0 or (slope, intercept) == (1, 0):
        return values
    if not np.isfinite(intercept):
        raise damaged("its intensity offset is not a number")
    values = values.astype(np.float32, copy=False)
    values *= slope
    values += intercept
    return values


def _header_for(grid: Grid, shape: tuple[int, ...], dtype: np.dtype) -> Header:
    version = Header if max(shape) < 2**15 else nibabel.Nifti2Header
    header = version(endianness="<")
    header.set_data_shape(shape)
    header.set_data_dtype(dtype)
    header.set_xyzt_units("mm")
    header.set_qform(grid.affine, "scanner")
    header.set_sform(grid.affine, "scanner")
    return header
