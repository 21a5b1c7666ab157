"""From a mesh to voxels."""

import numpy as np

from ..fields.rasterise import RAY_UNITS, RAYS, cover_voxels
from ..geometry import Grid, Image, Surface
from ..runtime import Run
from .topology import capped


def occupancy(surface: Surface, grid: Grid, run: Run) -> Image:
    """Give the share of each voxel that a surface encloses, as float32.

    Neighbouring faces must be wound alike, as ``repaired`` leaves them. Holes are
    capped, and pieces that overlap count once.
    """
    closed = capped(surface)
    steps = (grid.to_index(closed.vertices) + 0.5) * (RAYS * RAY_UNITS)
    corners = np.ascontiguousarray(np.rint(steps), np.int64)
    faces = np.ascontiguousarray(closed.faces, np.int64)
    shares = np.zeros(grid.shape, np.float32)
    run.slabs(cover_voxels, grid.shape, corners, faces, shares)
    return Image(shares, grid)
