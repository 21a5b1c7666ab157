"""A whole fit: pose, linear part, velocity and verdict."""

from dataclasses import dataclass, replace

import numpy as np

from ..geometry import Image, Mapping, Quality, moved
from ..runtime import Run
from .deformable import faded, fit_velocity, pyramid
from .halfway import Pair
from .linear import LinearFit, fit_linear
from .pose import find_pose
from .recipe import Recipe
from .scan import Scan, prepare
from .spline import fit_spline

_FIRST_LINEAR_VOXELS = 30  # along the object
_DOUBTFUL_AGREEMENT, _FAILED_AGREEMENT = 0.3, 0.15


@dataclass(frozen=True, eq=False)
class Fit:
    mapping: Mapping
    agreement: float
    """The share of either scan's texture that the other matches, from 0 to 1."""
    recipe: Recipe
    """As it was followed, with the spacing that was chosen."""

    @property
    def quality(self) -> Quality:
        reason = (
            f"After the fit only {self.agreement:.0%} of the two scans' detail "
            "matches. They may show different things, or barely overlap."
        )
        if self.agreement < _FAILED_AGREEMENT:
            return Quality(failures=(reason,))
        return Quality((reason,) if self.agreement < _DOUBTFUL_AGREEMENT else ())


def fit(
    fixed: Image | Scan,
    moving: Image | Scan,
    recipe: Recipe,
    run: Run,
    *,
    start: np.ndarray | None = None,
) -> Fit:
    """Find the map from fixed points to moving points.

    Use `prepare` to give a scan masks. A ``start`` matrix replaces the pose search.
    """
    one, other = (
        x if isinstance(x, Scan) else prepare(x, run) for x in (fixed, moving)
    )
    (pair, matched, present), spacing = align(one, other, recipe, run, start=start)
    mapping = pair.mapping
    if recipe.transform == "deformable" and present > 0:
        with run.stage("Deformable fit"):
            levels = pyramid(pair, spacing, recipe, run)
            if spline := recipe.spline:
                cells = pair.length / spacing / 2
                velocity, meeting = fit_spline(levels, spline, cells, recipe, run)
            else:
                velocity, meeting = fit_velocity(levels, recipe, run)
            matched, present = meeting.metric.texture(*meeting(velocity))
            mapping = replace(mapping, velocity=faded(velocity, levels[0].cells))
    agreement = matched / present if present else 0.0
    return Fit(mapping, agreement, replace(recipe, spacing=spacing))


def align(
    fixed: Scan,
    moving: Scan,
    recipe: Recipe,
    run: Run,
    *,
    start: np.ndarray | None = None,
) -> tuple[LinearFit, float]:
    """Fit the linear part alone. Give the finest spacing of the whole fit too."""
    is_last = recipe.transform != "deformable"
    transform = recipe.transform if is_last else recipe.linear
    if start is None:
        with run.stage("Pose search"):
            pair = find_pose(fixed, moving, transform, run)
    else:
        pair = Pair(fixed, moving, Mapping.from_linear(start, fixed.centre))
    with run.stage("Linear fit"):
        spacing = recipe.spacing or _working_spacing(pair, recipe.most_voxels)
        fewest = max(recipe.coarsest, _FIRST_LINEAR_VOXELS)
        coarsest = int(np.log2(max(pair.length / spacing / fewest, 1)))
        # A deformable step takes up what the finest levels would add.
        finest = 0 if is_last else max(coarsest - 1, min(coarsest, 1))
        for level in range(coarsest, finest - 1, -1):
            found = fit_linear(pair, transform, recipe.metric, spacing * 2**level, run)
            pair = _centred(found.pair)
            run.advance(8.0 ** (finest - level))
    return found._replace(pair=pair), spacing


def _centred(pair: Pair) -> Pair:
    """Put the halfway space where the fixed object lies."""
    linear = pair.mapping.linear
    centre = (pair.fixed.centre + moved(np.linalg.inv(linear), pair.moving.centre)) / 2
    return pair.placed(Mapping.from_linear(linear, centre))


def _working_spacing(pair: Pair, most_voxels: int) -> float:
    """As fine as the scans are within a slice, unless that makes too many voxels."""
    native = np.sqrt(np.prod([np.median(s.image.grid.spacing) for s, _ in pair.sides]))
    spacing = float(min(native, pair.length / _FIRST_LINEAR_VOXELS))
    voxels = np.prod(pair.grid(spacing, 4 * spacing).shape, dtype=np.float64)
    return spacing * max(1.0, float(np.cbrt(voxels / most_voxels)))
