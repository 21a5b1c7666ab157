"""Images and meshes that other libraries hold in memory."""

import sys
from dataclasses import replace
from typing import Any

import numpy as np

from ..errors import InputError
from ..geometry import RAS_TO_LPS, Frame, Landmarks, Surface, affine_from
from .files import reading
from .layout import Layout, volume_shape
from .meshes import surface_from
from .scan import Scan, held
from .stated import Stated, are_lengths, unit_in_mm


def open_object(obj: object, stated: Stated) -> Scan | Surface | Landmarks:
    if isinstance(obj, Surface | Landmarks):
        return obj
    for module, name, convert in (
        ("morphoflux.geometry", "Image", _from_image),
        ("nibabel.spatialimages", "SpatialImage", _from_nibabel),
        ("SimpleITK", "Image", _from_simpleitk),
    ):
        if _is_a(obj, module, name):
            with reading(called := f"the {module.partition('.')[0]} image"):
                return replace(convert(obj), name=called)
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


def _from_image(image: Any) -> Scan:
    layout = Layout.from_affine(image.grid.shape, image.grid.affine)
    return Scan(
        "morphoflux",
        replace(layout, is_stack=not image.is_handed, is_assumed=not image.has_axes),
        image.data.dtype,
        held(lambda: image.data),
        settled=image.grid if image.is_handed else None,
    )


def _from_nibabel(image: Any) -> Scan:
    from . import nifti

    layout, source = _nibabel_layout(image), image.dataobj
    scaled = (getattr(source, "slope", 1), getattr(source, "inter", 0)) != (1, 0)
    dtype = np.dtype(np.float32) if scaled else source.dtype.newbyteorder("=")

    def values() -> np.ndarray:
        whole = np.asarray(source, dtype if scaled else None)
        return np.require(whole, dtype, "W").reshape(layout.shape[:3])

    is_nifti = _is_a(image.header, "nibabel", "Nifti1Header")
    doubts = nifti.doubts_of(image.header) if is_nifti else ()
    return Scan("nibabel", layout, dtype, held(values), doubts=doubts)


def _nibabel_layout(image: Any) -> Layout:
    from . import nifti

    header, affine = image.header, image.affine
    if _is_a(header, "nibabel", "Nifti1Header"):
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


def _from_simpleitk(image: Any) -> Scan:
    import SimpleITK

    sizes, channels = image.GetSize(), image.GetNumberOfComponentsPerPixel()
    rank = len(sizes)
    shape = volume_shape(sizes if channels == 1 or rank < 3 else (*sizes, channels))
    steps = np.reshape(image.GetDirection(), (rank, rank)) * image.GetSpacing()
    affine = RAS_TO_LPS @ affine_from(steps[:3, :3], image.GetOrigin()[:3])
    dtype = SimpleITK.GetArrayViewFromImage(image).dtype
    source = held(lambda: SimpleITK.GetArrayFromImage(image).T.reshape(shape))
    return Scan("SimpleITK", Layout.from_affine(shape, affine), dtype, source)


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
