"""The geodesic active contour (Caselles, Kimmel and Sapiro, 1997), on a mesh."""

from dataclasses import replace

import numpy as np

from ..fields import resample, sample, smooth
from ..geometry import Grid, Image, Surface
from ..runtime import Run
from .measures import vertex_normals
from .topology import edges_of

_STEPS, _STEP = 50, 0.5
_EDGE_SLOPE = 0.15  # of the contrast, in a voxel; where the contour's speed halves


def active_contour(surface: Surface, depth: Image, run: Run) -> Surface:
    """Let a surface shrink where it spans no edge, and settle on edges nearby.

    ``depth`` is as `bone_depth` gives it. There is no balloon force, and the
    triangles stay as they are joined.
    """
    voxel = float(np.cbrt(depth.grid.voxel_mm3))
    grid = Grid.around(surface.vertices, np.eye(3), voxel, 4 * voxel)
    grey = resample(depth, grid, run, outside=-0.5).data.clip(-0.5, 0.5)
    slopes = np.linalg.norm(np.gradient(smooth(grey, 0.5, run)), axis=0)
    speed = Image(1 / (1 + (slopes / _EDGE_SLOPE) ** 2), grid)
    start, stop = edges_of(surface.faces).T
    counts = np.bincount(start)[:, None]
    for _ in range(_STEPS):
        places, normals = surface.vertices, vertex_normals(surface)
        rings = np.column_stack([np.bincount(start, at[stop]) for at in places.T])
        probes = places + np.multiply.outer([-0.5, 0, 0.5], voxel * normals)
        inner, here, outer = sample(speed, probes, run)[..., None]
        pull = (inner - outer) * voxel * normals
        moves = here * (rings / counts - places) + pull
        surface = replace(surface, vertices=places + _STEP * moves)
    return surface
