"""Triangle meshes: their measures, their repair, and the way to and from voxels."""

from .masks import outer_surface, sealed, without_specks
from .measures import (
    Moments,
    centroid_size,
    genus,
    solid_moments,
    vertex_areas,
    vertex_normals,
    weighted_mean,
)
from .nearest import SurfaceIndex
from .occupancy import occupancy
from .projection import projected
from .repair import repaired
from .topology import connected_parts, edges_of

__all__ = [
    "Moments",
    "SurfaceIndex",
    "centroid_size",
    "connected_parts",
    "edges_of",
    "genus",
    "occupancy",
    "outer_surface",
    "projected",
    "repaired",
    "sealed",
    "solid_moments",
    "vertex_areas",
    "vertex_normals",
    "weighted_mean",
    "without_specks",
]
