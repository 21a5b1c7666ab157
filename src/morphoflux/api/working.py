"""Reading scans at the size of the work: whole, or cropped and in larger voxels."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from .. import io
from ..fields import is_label_map
from ..geometry import Grid, Image
from ..options import Options
from ..registration.background import foreground, without_blanks
from ..runtime import Run
from . import budget

Box = tuple[slice, ...]

_SKETCH_SIDE = 256
_PLANES_TRIED = 64  # to tell labels from grey values
_MARGIN = 0.05  # of the object's size, beyond what the sketch can miss
_ABOVE_NOISE = 2.0  # median steps between neighbours; smoothed noise stays under
_JUMP = 2.5  # times the usual difference between neighbouring slices


@dataclass(frozen=True, eq=False)
class _Survey:
    box: Box
    is_labels: bool


def read_working(
    scans: list[io.Scan], grids: list[Grid], options: Options, run: Run
) -> tuple[list[Image], float | None]:
    """Give the images, and the voxel size that they were reduced to, if they were.

    All get the same size, since a blur in one alone would pass for a difference.
    """
    pairs, name = list(zip(scans, grids, strict=True)), scans[0].name
    if budget.fits_whole(grids, options):
        budget.require_workable(name, grids, None, options)
        return run.each(*(partial(scan.read, grid, run) for scan, grid in pairs)), None
    surveys = run.each(*(partial(_survey, scan, run) for scan in scans))
    parts = [grid.cropped(at.box) for grid, at in zip(grids, surveys, strict=True)]
    voxel = budget.working_voxel(parts, options)
    budget.require_workable(name, parts, voxel, options)
    jobs = (
        partial(
            scan.read,
            grid,
            run,
            at.box,
            budget.steps_for(grid, voxel).tolist(),
            not at.is_labels,
        )
        for (scan, grid), at in zip(pairs, surveys, strict=True)
    )
    return run.each(*jobs), voxel


def _survey(scan: io.Scan, run: Run) -> _Survey:
    """Find the object from a sample of the planes."""
    shape = np.array(scan.shape)
    steps = -(-shape // _SKETCH_SIDE)
    (width, height), planes = (
        shape[:2] // steps[:2],
        range(steps[2] // 2, shape[2], steps[2]),
    )
    sketch = np.empty((width, height, len(planes)), np.float32)
    votes: list[bool] = []

    def look(at: int, plane: np.ndarray) -> None:
        number, whole = planes.index(at), plane[: width * steps[0], : height * steps[1]]
        sketch[:, :, number] = io.block_means([whole], (width, height), steps[:2])
        if number % (1 + len(planes) // _PLANES_TRIED) == 0:
            rows = np.nan_to_num(plane[:, :: steps[1], None])
            if rows.min() != rows.max():
                votes.append(is_label_map(Image(rows, Grid(rows.shape, np.eye(4)))))

    scan.visit(look, planes, run)
    if all(votes):  # the smallest label counts, so no plane may be passed over
        return _Survey(_box(_marked(scan, run), np.ones(3, int), shape), True)
    if not np.isfinite(sketch).any():
        return _Survey(scan.whole, False)
    return _Survey(_box(_standing_out(without_blanks(sketch)[0]), steps, shape), False)


def _standing_out(sketch: np.ndarray) -> list[np.ndarray]:
    from scipy.ndimage import uniform_filter

    noise = _ABOVE_NOISE * float(np.median(np.abs(np.diff(sketch))))
    quiet = uniform_filter(sketch, 3)
    contrast = np.abs(quiet - np.percentile(quiet, 2))
    found = foreground(contrast, min(noise, contrast.max() / 4))
    return [np.array(found.any(axis=others)) for others in ((1, 2), (0, 2), (0, 1))]


def _marked(scan: io.Scan, run: Run) -> list[np.ndarray]:
    """For each axis, which of its places hold anything but zero."""
    used = [np.zeros(size, bool) for size in scan.shape]

    def look(at: int, plane: np.ndarray) -> None:
        marked = (plane != 0) & (plane == plane)
        used[0][marked.any(axis=1)] = used[1][marked.any(axis=0)] = True
        used[2][at] = marked.any()

    scan.visit(look, range(scan.shape[2]), run)
    return used


def _box(used: list[np.ndarray], steps: np.ndarray, shape: np.ndarray) -> Box:
    places = [np.flatnonzero(at) if at.any() else [0, len(at)] for at in used]
    low, high = (np.array([at[end] for at in places]) * steps for end in (0, -1))
    margin = 2 * steps + int(_MARGIN * (high - low).max()) + 8
    ends = (low - margin).clip(0), np.minimum(high + steps + margin, shape)
    return tuple(
        slice(int(start), int(stop)) for start, stop in zip(*ends, strict=True)
    )


def jumps_in(image: Image) -> list[int]:
    """The planes that differ from the one before as slices out of order do.

    Both must show the object, since it may well begin or end at a flat face.
    """
    step = 1 + max(image.grid.shape[:2]) // _SKETCH_SIDE
    size = [side // (2 * step) for side in image.grid.shape[:2]]
    if min(size) < 2 or image.grid.shape[2] < 8:
        return []
    whole = image.data[: 2 * step * size[0], : 2 * step * size[1]]
    means = [
        io.block_means([plane.T], size, (2 * step,) * 2).ravel() for plane in whole.T
    ]
    planes = np.nan_to_num(means, posinf=0, neginf=0).astype(float)
    spread = planes.std(axis=1)
    change = np.diff(planes, axis=0).std(axis=1)
    around = np.lib.stride_tricks.sliding_window_view(np.pad(change, 4, "reflect"), 9)
    fainter = np.minimum(spread[1:], spread[:-1])
    is_jump = (change > _JUMP * np.median(around, axis=1)) & (change > 0.4 * fainter)
    return (np.flatnonzero(is_jump & (fainter > 0.5 * spread.max())) + 1).tolist()
