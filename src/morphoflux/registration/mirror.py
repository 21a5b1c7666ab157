"""Noticing that one scan of an individual is the mirror image of the other."""

from dataclasses import replace

import numpy as np

from ..geometry import moved
from ..runtime import Run
from .halfway import Pair
from .linear import fit_linear
from .pose import find_pose
from .scan import Scan

_MIRROR = np.diag([-1.0, 1, 1, 1])
_VOXELS = 60  # along the object; enough to show how its two sides differ
_CLEARLY_BETTER = (
    1.25  # a head's own scan scores 1.6 times its mirror's; another's, 1.0
)


def fits_better_mirrored(pair: Pair, run: Run) -> bool:
    """A body is so nearly symmetric that its mirror image passes any other check."""
    other = find_pose(pair.fixed, _mirrored(pair.moving), "rigid", run)
    plain, mirrored = (
        fit_linear(each, "rigid", "correlation", pair.length / _VOXELS, run).score
        for each in (pair, other)
    )
    return mirrored > _CLEARLY_BETTER * plain


def _mirrored(scan: Scan) -> Scan:
    return replace(
        scan,
        image=scan.image.moved(_MIRROR),
        region=scan.region.moved(_MIRROR),
        weight=scan.weight and scan.weight.moved(_MIRROR),
        unknown=scan.unknown and scan.unknown.moved(_MIRROR),
        centre=moved(_MIRROR, scan.centre),
        covariance=_MIRROR[:3, :3] @ scan.covariance @ _MIRROR[:3, :3],
        outline=moved(_MIRROR, scan.outline),
    )
