"""How much memory an analysis of some scans takes, and how fine it can afford to be."""

import math
from collections.abc import Sequence

import numpy as np

from ..errors import InputError
from ..geometry import Grid
from ..options import Options
from ..runtime import memory_bytes

_ENGINE_BYTES = 1.2e9  # the most that a fit takes, whatever the size of the scans
_WHOLE_BYTES = 8e9  # scans that need more are reduced,
_REDUCED_BYTES = 3.2e9  # until they need this
_FEWEST_VOXELS = 8


def steps_for(grid: Grid, voxel: float | None) -> np.ndarray:
    """How many voxels along each axis make one of about this size."""
    return np.rint((voxel or 0) / grid.spacing).clip(1, 2**31).astype(int)


def needed_bytes(grids: Sequence[Grid], voxel: float | None, options: Options) -> float:
    voxels = sum(math.prod((at.shape // steps_for(at, voxel)).tolist()) for at in grids)
    return voxels * options.bytes_per_voxel + min(_ENGINE_BYTES, memory_bytes() / 4)


def fits_whole(grids: Sequence[Grid], options: Options) -> bool:
    if options.voxel is not None:
        return all(steps_for(grid, options.voxel).max() == 1 for grid in grids)
    return needed_bytes(grids, None, options) <= min(_WHOLE_BYTES, memory_bytes() / 2)


def working_voxel(grids: Sequence[Grid], options: Options) -> float:
    """The size asked for, or the least multiple of the finest voxel that fits."""
    if options.voxel is not None:
        return options.voxel
    finest, step = min(float(grid.spacing.min()) for grid in grids), 1
    most = min(_REDUCED_BYTES, memory_bytes() / 2)
    while needed_bytes(grids, step * finest, options) > most:
        step += 1 + step // 50
    return step * finest


def require_workable(
    name: str, grids: Sequence[Grid], voxel: float | None, options: Options
) -> None:
    needed, memory = needed_bytes(grids, voxel, options), memory_bytes()
    if needed > memory:
        raise InputError(
            f"{name}: at this voxel size the analysis needs about {needed / 1e9:.1f} "
            f"GB, and there are {memory / 1e9:.1f} GB of memory. Give a larger "
            "--voxel, or leave it out."
        )
    for grid in grids:
        steps = steps_for(grid, voxel)
        if ((grid.shape // steps < _FEWEST_VOXELS) & (steps > 1)).any():
            raise InputError(
                f"{name}: voxels of {voxel:.4g} mm leave fewer than {_FEWEST_VOXELS} "
                "across it. Give a smaller --voxel, in mm."
            )
