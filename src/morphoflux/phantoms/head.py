"""Two scans of a generated head, between which balls of tissue changed in volume."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from ..geometry import Grid, Image, affine_from, moved

_HALF_AXES = np.array([62.0, 76.0, 58.0])  # mm, to the skin
_FOLDS, _FOLD_MM = 16, 16.0


@dataclass(frozen=True)
class Ball:
    """A ball of tissue that changes evenly, while all around it keeps its volume."""

    centre: tuple[float, float, float]
    radius: float
    change: float
    """0.2 is +20 %."""

    @property
    def change_mm3(self) -> float:
        return self.change * 4 / 3 * np.pi * self.radius**3

    def source_of(self, points: np.ndarray) -> np.ndarray:
        """Where points lay before the change."""
        offsets = points - self.centre
        cubes = np.maximum(np.sum(offsets**2, axis=-1), 1e-12) ** 1.5
        inside = cubes < (1 + self.change) * self.radius**3
        outside = 1 - self.change * self.radius**3 / cubes
        ratio = np.where(inside, 1 / (1 + self.change), outside)
        return self.centre + offsets * np.cbrt(ratio)[..., None]


@dataclass(frozen=True, eq=False)
class HeadPair:
    baseline: Image
    followup: Image
    balls: Sequence[Ball]
    pose: np.ndarray
    """The rigid motion from the baseline to the follow-up."""


def head_pair(
    balls: Sequence[Ball] = (Ball((20.0, 14.0, 12.0), 12.0, 0.3),),
    *,
    spacing: float = 1.5,
    noise: float = 0.02,
    head: int = 0,
    seed: int = 0,
) -> HeadPair:
    """Scan a head twice: in another pose, with other shading and fresh noise."""
    rng = np.random.default_rng([head, 1])
    waves = rng.normal(size=(_FOLDS, 3))
    waves *= 2 * np.pi / _FOLD_MM / np.linalg.norm(waves, axis=1, keepdims=True)
    waves *= rng.uniform(0.7, 1.5, (_FOLDS, 1))
    phases = rng.uniform(0, 2 * np.pi, _FOLDS)
    rng = np.random.default_rng(seed)
    turn = Rotation.from_rotvec(rng.normal(0, 0.08, 3)).as_matrix()
    pose = affine_from(turn, rng.normal(0, 1.5, 3))
    grid = Grid.around(np.array([_HALF_AXES, -_HALF_AXES]), np.eye(3), spacing, 10)
    points = grid.to_world(np.moveaxis(np.indices(grid.shape), 0, -1))

    def scanned(places: np.ndarray) -> Image:
        shading = 1 + points @ rng.normal(0, 0.001, 3)
        signal = _tissue(places.astype(np.float32), waves, phases) * shading
        real, imaginary = noise * rng.standard_normal((2, *grid.shape), np.float32)
        return Image((1000 * np.hypot(signal + real, imaginary)).astype(np.int16), grid)

    before = moved(np.linalg.inv(pose), points)
    for ball in balls:
        before = ball.source_of(before)
    return HeadPair(scanned(points), scanned(before), balls, pose)


def _tissue(points: np.ndarray, waves: np.ndarray, phases: np.ndarray) -> np.ndarray:
    """Brightness as in a T1 scan: scalp, skull, folded brain and two ventricles."""

    def within(centre: Sequence[float], half_axes: np.ndarray) -> np.ndarray:
        scaled = ((points - centre) / half_axes).astype(np.float32)
        depth = (1 - np.linalg.norm(scaled, axis=-1)) * half_axes.min()
        return 0.5 + 0.5 * np.tanh(depth / 1.2)

    folds = np.zeros(points.shape[:-1], np.float32)
    for wave, phase in zip(waves.astype(np.float32), phases.tolist(), strict=True):
        folds += np.cos(points @ wave + phase)
    brain = 0.62 + 0.22 * np.tanh(folds / np.sqrt(_FOLDS) * 2)
    for side in (-1, 1):
        brain *= 1 - 0.8 * within((9 * side, -12, 4), np.array([5.0, 22.0, 7.0]))
    skin, skull, inside = (within((0, 0, 0), _HALF_AXES - d) for d in (0, 4, 9))
    nose = within((0, 72, -22), np.array([8.0, 10.0, 14.0]))
    return (
        0.8 * (np.maximum(skin, nose) - skull) + 0.1 * (skull - inside) + brain * inside
    )
