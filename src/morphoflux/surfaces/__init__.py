"""Triangle meshes: their measures, their repair, and the way to and from voxels."""

from .contour import active_contour
from .grey import around, bone_depth, finite, object_depth
from .masks import (
    dilated,
    in_own_order,
    outer_surface,
    sealed,
    tunnels,
    voxel_length,
    without_specks,
)
from .measures import (
    Moments,
    centroid_size,
    evenly,
    genus,
    handedness,
    mean_and_spread,
    solid_moments,
    vertex_areas,
    vertex_normals,
    volume_above,
    weighted_mean,
)
from .nearest import SurfaceIndex
from .occupancy import occupancy
from .pieces import mesh_pieces, part_of, parted_at_necks, two_largest
from .projection import projected
from .repair import repaired
from .topology import connected_parts, edges_of

__all__ = [
    "Moments",
    "SurfaceIndex",
    "active_contour",
    "around",
    "bone_depth",
    "centroid_size",
    "connected_parts",
    "dilated",
    "edges_of",
    "evenly",
    "finite",
    "genus",
    "handedness",
    "in_own_order",
    "mean_and_spread",
    "mesh_pieces",
    "object_depth",
    "occupancy",
    "outer_surface",
    "part_of",
    "parted_at_necks",
    "projected",
    "repaired",
    "sealed",
    "solid_moments",
    "tunnels",
    "two_largest",
    "vertex_areas",
    "vertex_normals",
    "volume_above",
    "voxel_length",
    "weighted_mean",
    "without_specks",
]
