"""Values that every layer shares. All coordinates are RAS+ millimetres."""

from .grid import Box, Grid, Image, VectorField
from .linear import RAS_TO_LPS, affine_from, moved, principal_axes
from .mapping import Mapping
from .quality import Quality
from .shapes import Frame, Landmarks, Surface

__all__ = [
    "RAS_TO_LPS",
    "Box",
    "Frame",
    "Grid",
    "Image",
    "Landmarks",
    "Mapping",
    "Quality",
    "Surface",
    "VectorField",
    "affine_from",
    "moved",
    "principal_axes",
]
