"""A mean image of scans that has their mean shape (Guimond et al. 2000)."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from ..fields import map_image, reduced, resample
from ..geometry import Grid, Image, Mapping, VectorField, affine_from
from ..registration import Fit, Recipe, Scan, fit
from ..runtime import Run
from .transport import vectors_on

_VOXELS_PER_LENGTH = 90
_MARGIN = 0.08  # of the length


@dataclass(frozen=True, eq=False)
class Share:
    """What one scan adds to the next template, on the present one's grid."""

    grey: np.ndarray
    log_stretch: np.ndarray
    velocity: np.ndarray


def first_template(scan: Scan, run: Run) -> Image:
    """One scan, on a grid along the RAS axes that is as fine as group maps need."""
    voxel = float(np.median(scan.image.grid.spacing))
    spacing = max(voxel, scan.length / _VOXELS_PER_LENGTH)
    grid = Grid.around(scan.outline, np.eye(3), spacing, _MARGIN * scan.length)
    return resample(reduced(scan.image, spacing, run), grid, run, outside=_air(scan))


def fit_template(template: Image, scan: Scan, run: Run) -> Fit:
    """The map from the template to a scan, from any pose."""
    return fit(template, scan, Recipe(spacing=float(template.grid.spacing[0])), run)


def share_of(template: Image, scan: Scan, mapping: Mapping, run: Run) -> Share:
    grid = template.grid
    small = reduced(scan.image, grid.spacing[0], run)
    _, stretches, axes = np.linalg.svd(mapping.linear[:3, :3])
    velocity = np.zeros((*grid.shape, 3), np.float32)
    if mapping.velocity is not None:
        velocity = vectors_on(mapping.velocity, mapping.to_fixed, grid, run)
    return Share(
        map_image(mapping, small, grid, run, outside=_air(scan)).data,
        axes.T @ np.diag(np.log(stretches)) @ axes,
        velocity,
    )


def next_template(template: Image, shares: Iterable[Share], run: Run) -> Image:
    """Average the scans, and move that by their mean map, so that none is favoured."""
    grid, count = template.grid, 0
    grey, velocity = np.zeros(grid.shape), np.zeros((*grid.shape, 3))
    log_stretch = np.zeros((3, 3))
    for share in shares:
        count += 1
        grey += share.grey
        velocity += share.velocity
        log_stretch += share.log_stretch
    if not count:
        return template
    logs, axes = np.linalg.eigh(log_stretch / count)
    stretch, centre = axes @ np.diag(np.exp(logs)) @ axes.T, grid.corners.mean(axis=0)
    linear = affine_from(stretch, centre - stretch @ centre)
    field = VectorField((velocity / count).astype(np.float32), grid)
    corners = grid.moved(linear).corners
    onto = Grid.around(corners, np.eye(3), float(grid.spacing[0]))
    back = Mapping(np.eye(4), linear, field).inverse()
    return map_image(back, Image(grey / count, grid), onto, run, outside=None)


def _air(scan: Scan) -> float:
    return scan.background or 0.0
