"""A deformation that another tool made, turned into a map of ours."""

import numpy as np

from ..errors import InputError
from ..fields import (
    depth_in_box,
    displacement,
    from_cells,
    in_cells,
    resample,
    resample_displaced,
    resampled_field,
    single,
    smooth,
)
from ..geometry import Grid, Image, Mapping, Quality, VectorField, affine_from
from ..registration import Scan
from ..registration.background import foreground
from ..registration.deformable import faded
from ..registration.halfway import nearest_turn
from ..runtime import Run
from .tracking import Tracking

_MOST_CELLS = 1_000_000
_MOST_ROUNDS = 20
_SETTLED, _FAITHFUL = 0.002, 0.25  # voxels, at all but a thousandth of the object


def track_field(baseline: Scan, field: VectorField, name: str, run: Run) -> Tracking:
    """``x + field(x)`` is where the baseline's point x lies at follow-up."""
    with run.stage("Taking the field's logarithm"):
        box = field.grid.box_of(baseline.image.grid.corners)
        shift = VectorField(single(field.vectors[box]), field.grid.cropped(box))
        grid, eye = shift.grid, np.eye(4)
        inside = resample(baseline.region, grid, run, outside=0).data > 0.5
        if np.count_nonzero(inside) < 8:
            raise InputError(
                f"{name} does not cover the baseline. Give the field whose fixed or "
                "reference image is the baseline."
            )
        rigid, rest = _without_pose(shift, inside, name)
        velocity, miss = logarithm(rest, inside, run)
    extent = np.prod(grid.shape) * grid.voxel_mm3
    width = max(grid.spacing.min(), np.cbrt(extent / _MOST_CELLS))
    axes = nearest_turn(grid.affine[:3, :3])
    cells = Grid.around(grid.corners, axes, float(width), 2 * width)
    ends = np.full(3, -0.5), np.array(grid.shape) - 0.5
    scan = baseline.image
    contrast = smooth(np.abs(scan.data - (baseline.background or 0)), 0.5, run)
    doubt = (
        f"No smooth flow gives this field, which perhaps folds. Ours misses it by up "
        f"to {miss * grid.spacing.min():.2g} mm."
    )
    return Tracking(
        Mapping(eye, rigid, velocity),
        Quality((doubt,) if miss > _FAITHFUL else ()),
        resampled_field(velocity, cells, run),
        Image(depth_in_box(cells, grid.inverse, *ends, run), cells),
        Image(foreground(contrast), scan.grid),
        float(grid.spacing.max()),
    )


def _without_pose(
    shift: VectorField, inside: np.ndarray, name: str
) -> tuple[np.ndarray, VectorField]:
    """Split off the rigid motion, and leave all volume change in the rest."""
    grid = shift.grid
    some = np.argwhere(inside)[:: 1 + np.count_nonzero(inside) // 20_000]
    starts = grid.to_world(some)
    ends = starts + shift.vectors[tuple(some.T)]
    spread = np.einsum("ni,nj->ij", ends - ends.mean(0), starts - starts.mean(0))
    if not np.linalg.det(spread) > 0:
        raise InputError(
            f"{name} mirrors or flattens the baseline, so it cannot be a change of one "
            "individual. Check --field-format."
        )
    turn = nearest_turn(spread)
    rigid = affine_from(turn, ends.mean(axis=0) - turn @ starts.mean(axis=0))
    back = single((np.linalg.inv(rigid) - np.eye(4)) @ grid.affine)[:3]
    rest = shift.vectors @ single(turn) + back[:, 3]
    for axis, index in enumerate(np.ix_(*map(range, grid.shape))):
        rest += single(index)[..., None] * back[:, axis]
    return rigid, VectorField(rest, grid)


def logarithm(
    shift: VectorField, inside: np.ndarray, run: Run
) -> tuple[VectorField, float]:
    """The velocity whose flow is ``x + shift(x)``, and its miss in voxels.

    A path ends too short if it is too slow, so each round adds the miss at its middle.
    """
    grid, eye = shift.grid, np.eye(4)
    steps, best = in_cells(shift), (shift, np.inf)
    for done in range(_MOST_ROUNDS):
        velocity = faded(steps, grid)
        reached = displacement(Mapping(eye, eye, velocity), grid, run).vectors
        misses = in_cells(VectorField(shift.vectors - reached, grid))
        sizes = np.linalg.norm(misses[inside], axis=-1)
        miss = float(np.quantile(sizes, 0.999))
        is_gaining = miss < 0.95 * best[1]
        if miss < best[1]:
            best = velocity, miss
        if miss < _SETTLED or not is_gaining:
            break
        back = from_cells(steps / -2, grid)
        for axis in range(3):
            part = Image(np.asfortranarray(misses[..., axis]), grid)
            steps[..., axis] += resample_displaced(part, back, eye, run).data
        run.advance((done + 1) / _MOST_ROUNDS)
    return best
