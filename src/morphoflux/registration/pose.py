"""The search over all rotations that frees users from aligning their scans."""

from itertools import permutations, product

import numpy as np

from ..fields import reduced, sample, smooth
from ..geometry import Image, Mapping, affine_from, moved, principal_axes
from ..options import Transform
from ..runtime import Run
from .halfway import Pair, nearest_turn
from .linear import LinearFit, fit_linear
from .scan import Scan

_TURNS = 1200  # no rotation is more than about 20 degrees from one of them
_PROBES = 500
_CANDIDATES = 10
_HALF_TURNS = (1, 1, 1), (1, -1, -1), (-1, 1, -1), (-1, -1, 1)
_FINALISTS = 6
_DISTINCT_TURN = np.cos(np.radians(30)) * 2 + 1  # the trace of such a rotation
_COARSE_VOXELS = 20  # along the object
_UNTURNED_BONUS = 1.2
_IN_THE_RUNNING = 0.5  # of the best coarse fit


def find_pose(fixed: Scan, moving: Scan, transform: Transform, run: Run) -> Pair:
    """Place the scans roughly. Of poses that fit alike, the headers' own wins."""
    ratio = float(np.cbrt(_volume(moving) / _volume(fixed)))
    uncut = not (fixed.is_cut or moving.is_cut)
    scales = [1.0]
    if transform != "rigid" and abs(np.log(ratio)) > 0.1:
        scales = [ratio] if uncut else [1.0, ratio]
    plain = [np.eye(4)] + [_about_centres(fixed, moving, s * np.eye(3)) for s in scales]
    turned = [
        _about_centres(fixed, moving, scale * turn)
        for scale in scales
        for turn in _likely_turns(fixed, moving, scale, run)
    ]
    if not uncut:  # the centres of two different parts of an object are not one place
        turned += _slid(fixed, moving, plain[1])
    pairs = [
        Pair(fixed, moving, Mapping.from_linear(matrix, fixed.centre))
        for matrix in plain + turned
    ]
    usual = pairs[1].length / _COARSE_VOXELS
    spacing = float(np.clip(pairs[1].thickness / 6, usual / 2, usual))
    fits = []
    for pair in pairs:
        fits.append(_settled(pair, spacing, run))
        run.advance(len(fits) / (len(pairs) + _FINALISTS))
    # An object with a symmetry fits alike in several poses; the headers then decide.
    stated = max(fits[: len(plain)], key=lambda fit: fit.score)
    finalists = [
        _settled(fit.pair, spacing / 2, run) for fit in _distinct(fits, stated, spacing)
    ]
    return max(finalists, key=_merit).pair


def _merit(fit: LinearFit) -> float:
    turn = nearest_turn(fit.pair.mapping.linear[:3, :3])
    return fit.score * (_UNTURNED_BONUS if np.trace(turn) > _DISTINCT_TURN else 1)


def _settled(pair: Pair, spacing: float, run: Run) -> LinearFit:
    return fit_linear(
        pair, "rigid", "correlation", spacing, run, most_steps=20, tolerance=0.03
    )


def _distinct(
    fits: list[LinearFit], stated: LinearFit, spacing: float
) -> list[LinearFit]:
    """The best few fits that are not one pose found twice."""
    kept: list[LinearFit] = []
    for fit in sorted(fits, key=lambda fit: -fit.score):
        places = moved(fit.pair.mapping.linear, fit.pair.fixed.outline[::10])
        gaps = (
            moved(other.pair.mapping.linear, fit.pair.fixed.outline[::10]) - places
            for other in kept
        )
        apart = spacing * np.cbrt(abs(np.linalg.det(fit.pair.mapping.to_moving)))
        is_new = all(np.linalg.norm(gap, axis=1).mean() > apart for gap in gaps)
        is_close = not kept or fit.score > _IN_THE_RUNNING * kept[0].score
        if is_new and is_close and (len(kept) < _FINALISTS or fit is stated):
            kept.append(fit)
    return kept


def _volume(scan: Scan) -> float:
    return float(np.sqrt(np.linalg.det(scan.covariance)))


def _about_centres(fixed: Scan, moving: Scan, linear: np.ndarray) -> np.ndarray:
    return affine_from(linear, moving.centre - linear @ fixed.centre)


def _slid(fixed: Scan, moving: Scan, centred: np.ndarray) -> list[np.ndarray]:
    """Poses that slide a part along the whole, where one scan shows much less."""
    starts = []
    small = min(fixed, moving, key=_volume)
    for axis in principal_axes(small.covariance)[1].T:
        one, other = (np.ptp(scan.outline @ axis) for scan in (fixed, moving))
        if max(one, other) > 1.15 * min(one, other):
            for share in (-0.5, -0.33, -0.17, 0.17, 0.33, 0.5):
                slide = affine_from(np.eye(3), share * (one - other) * axis)
                starts.append(slide @ centred)
    return starts


def _likely_turns(
    fixed: Scan, moving: Scan, scale: float, run: Run
) -> list[np.ndarray]:
    """The rotations about the centres under which blurred copies agree best."""
    ours, theirs = (principal_axes(scan.covariance) for scan in (fixed, moving))
    # Both searches start from the principal axes, so neither depends on the pose.
    turns = theirs[1] @ np.concatenate([_axis_swaps(), _even_turns()]) @ ours[1].T
    cloud = np.random.default_rng(0).normal(size=(_PROBES, 3))
    offsets = (1.2 * cloud * np.sqrt(ours[0])) @ ours[1].T
    wanted = sample(_blurred(fixed, run), fixed.centre + offsets, run)
    places = moving.centre + scale * offsets @ turns.transpose(0, 2, 1)
    found = sample(_blurred(moving, run), places, run)
    # A cubic in the fixed scan's grey values lets the contrasts differ.
    curves = np.linalg.qr(np.vander(wanted.astype(float), 4, increasing=True))[0][:, 1:]
    scores = np.linalg.norm(found @ curves, axis=1) / (found.std(axis=1) + 1e-9)
    kept = [theirs[1] * signs @ ours[1].T for signs in _HALF_TURNS]
    for turn in turns[np.argsort(-scores, kind="stable")]:
        if all(np.sum(turn * other) < _DISTINCT_TURN for other in kept):
            kept.append(turn)
        if len(kept) == _CANDIDATES:
            break
    return kept


def _blurred(scan: Scan, run: Run) -> Image:
    size = scan.length / 30
    small = reduced(scan.image, size, run)
    contrast = np.pad(np.abs(small.data - (scan.background or 0.0)), 3)
    grid = small.grid.cropped(tuple(slice(-3, n + 3) for n in small.grid.shape))
    return Image(smooth(contrast, size / grid.spacing, run), grid)


def _axis_swaps() -> np.ndarray:
    swaps = [
        np.eye(3)[list(order)] * signs
        for order in permutations(range(3))
        for signs in product((1, -1), repeat=3)
    ]
    return np.array([swap for swap in swaps if np.linalg.det(swap) > 0])


def _even_turns() -> np.ndarray:
    """Rotations spread evenly, as a double spiral of unit quaternions."""
    steps = np.arange(_TURNS) + 0.5
    near, far = np.sqrt(steps / _TURNS), np.sqrt(1 - steps / _TURNS)
    one, other = 2 * np.pi * steps / np.sqrt(2), 2 * np.pi * steps / 1.533751168755204
    real = (near * np.sin(one))[:, None, None]
    axes = np.stack([near * np.cos(one), far * np.sin(other), far * np.cos(other)], 1)
    cross = np.cross(np.eye(3), axes[:, None, :])
    return np.eye(3) + 2 * real * cross + 2 * cross @ cross
