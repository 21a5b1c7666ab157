"""Images and meshes that other libraries hold in memory."""

import sys
from dataclasses import replace
from typing import Any

import numpy as np

from ..errors import InputError
from ..geometry import RAS_TO_LPS, Frame, Image, Landmarks, Surface, affine_from
from .files import reading
from .layout import Layout, volume_shape
from .meshes import surface_from
from .stated import Stated, are_lengths, unit_in_mm
from .voxels import require_readable


def from_object(
    obj: object,
    *,
    spacing: tuple[float, float, float] | None = None,
    scale: float | None = None,
    orientation: str | None = None,
) -> Image | Surface | Landmarks:
    """Convert a nibabel or SimpleITK image or a trimesh mesh, as `read` does a file.

    Our own values are in RAS+ mm already, and come back as they are. An image may
    share its voxels with the object that it came from.
    """
    stated = Stated(spacing, scale, orientation)
    if isinstance(obj, Image | Surface | Landmarks):
        return obj
    if _is_a(obj, "nibabel.spatialimages", "SpatialImage"):
        with reading("the nibabel image"):
            return _from_nibabel(obj, stated)
    if _is_a(obj, "SimpleITK", "Image"):
        with reading("the SimpleITK image"):
            return _from_simpleitk(obj, stated)
    if _is_a(obj, "trimesh", "Trimesh"):
        with reading("the trimesh mesh"):
            return _from_trimesh(obj, stated)
    raise InputError(
        f"an object of type {type(obj).__name__} cannot be used. Give a path, a "
        "nibabel or SimpleITK image, a trimesh.Trimesh, or a morphoflux Image, "
        "Surface or Landmarks."
    )


def _is_a(obj: object, module: str, name: str) -> bool:
    """Nothing can be from a library that was never imported."""
    return isinstance(obj, getattr(sys.modules.get(module), name, ()))


def _from_nibabel(image: Any, stated: Stated) -> Image:
    grid = _nibabel_layout(image).grid(stated)
    source = image.dataobj
    require_readable(grid.shape, source.dtype)
    scaled = (getattr(source, "slope", 1), getattr(source, "inter", 0)) != (1, 0)
    dtype = np.float32 if scaled else None
    values = np.asarray(source, dtype)
    values = np.require(values, values.dtype.newbyteorder("="), "W")
    return Image(values.reshape(grid.shape), grid)


def _nibabel_layout(image: Any) -> Layout:
    from . import nifti

    header, affine = image.header, image.affine
    if isinstance(header, nifti.Header):
        layout = nifti.layout_of(header)
        if affine is None or layout.doubt:
            return layout
        # The affine is more exact than the header, and may have been changed since.
        exact = Layout.from_affine(image.shape, affine, layout.unit)
        return exact if are_lengths(layout.spacing) else layout
    if affine is None:
        return Layout.unoriented(image.shape)
    layout = Layout.from_affine(image.shape, affine)
    if _is_a(image, "nibabel", "AnalyzeImage"):
        return replace(layout, doubt="the Analyze format records no orientation")
    return layout


def _from_simpleitk(image: Any, stated: Stated) -> Image:
    import SimpleITK

    sizes, channels = image.GetSize(), image.GetNumberOfComponentsPerPixel()
    rank = len(sizes)
    shape = volume_shape(sizes if channels == 1 or rank < 3 else (*sizes, channels))
    steps = np.reshape(image.GetDirection(), (rank, rank)) * image.GetSpacing()
    affine = RAS_TO_LPS @ affine_from(steps[:3, :3], image.GetOrigin()[:3])
    grid = Layout.from_affine(shape, affine).grid(stated)
    require_readable(shape, SimpleITK.GetArrayViewFromImage(image).dtype)
    return Image(SimpleITK.GetArrayFromImage(image).T.reshape(shape), grid)


def _from_trimesh(mesh: Any, stated: Stated) -> Surface:
    mm = stated.scale or (unit_in_mm(mesh.units, "--scale") if mesh.units else None)
    attributes = {name: np.array(each) for name, each in mesh.vertex_attributes.items()}
    values = {
        name: each
        for name, each in attributes.items()
        if each.dtype.kind == "f" and each.shape == (len(mesh.vertices),)
    }
    coloured = mesh.visual.kind == "vertex"
    colours = np.array(mesh.visual.vertex_colors[:, :3]) if coloured else None
    vertices, faces = np.asarray(mesh.vertices), np.asarray(mesh.faces).reshape(-1, 3)
    return surface_from(vertices, faces, Frame(None, mm), values, colours)
