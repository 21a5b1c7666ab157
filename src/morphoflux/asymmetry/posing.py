"""A quick pose for two bones that are clearly alike, from their surfaces alone."""

from itertools import product

import numpy as np

from ..geometry import affine_from, moved
from ..runtime import Run
from ..surfaces import SurfaceIndex, evenly, vertex_areas
from .alignment import robust_alignment
from .bones import Bone

_PROBES, _ROUNDS, _FINAL_ROUNDS = 250, 4, 12
_CLEARLY_BETTER = 0.6
_HALF_TURNS = [signs for signs in product((1, -1), repeat=3) if np.prod(signs) > 0]


def quick_pose(
    one: Bone, index: SurfaceIndex, placement: np.ndarray, run: Run
) -> tuple[np.ndarray, bool]:
    """The rigid motion from one bone to the indexed one, moved by ``placement``.

    That gives it the first one's axes, so only the half turns about those are tried.
    Also tell whether one of them stood out; on a round shaft none does.
    """
    probes = one.surface.vertices[evenly(vertex_areas(one.surface), _PROBES)]
    back = np.linalg.inv(placement)
    axes, centre, weights = one.moments.axes, one.moments.centroid, np.ones(_PROBES)

    def settled(pose: np.ndarray, rounds: int) -> tuple[float, np.ndarray]:
        for _ in range(rounds):
            partners = moved(placement, index.nearest(moved(back @ pose, probes), run))
            pose = robust_alignment(probes, partners, weights, "rigid", 0.0, 0)
        return float(
            np.linalg.norm(moved(pose, probes) - partners, axis=1).mean()
        ), pose

    turns = [axes * signs @ axes.T for signs in _HALF_TURNS]
    fits = [settled(affine_from(t, centre - t @ centre), _ROUNDS) for t in turns]
    (least, best), (next_least, _), *_ = sorted(fits, key=lambda fit: fit[0])
    return settled(best, _FINAL_ROUNDS)[1], least < _CLEARLY_BETTER * next_least
