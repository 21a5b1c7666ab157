"""From correspondences to measures. Another alignment or exclusion needs no new fit."""

from dataclasses import dataclass

import numpy as np

from ..errors import InputError
from ..geometry import Landmarks, Surface, moved
from ..options import Alignment
from ..runtime import Run
from ..surfaces import vertex_areas, weighted_mean
from .alignment import MIRROR, mirror_alignment, robust_alignment
from .clusters import Cluster, cluster_ids, describe_clusters
from .features import Features, patch_around, read_features, top_mean
from .matching import Match
from .plane import Plane

_NOISE_VOXELS, _THRESHOLD_VOXELS = 0.5, 2.0
_COSINE_NOISE = 0.1
_PATCHES_PER_LENGTH = 20
_SMALLEST_REST = 0.1  # of the area, that an exclusion must leave


@dataclass(frozen=True, eq=False)
class Asymmetry:
    """How the mirrored left side differs from the right, on the right's vertices."""

    match: Match
    alignment: np.ndarray
    """The matrix that mirrors the left bone and lays it on the right one."""
    features: Features
    areas: np.ndarray
    """Each vertex's area in mm², or 0 if it is excluded or has no counterpart."""
    weights: np.ndarray
    """The same, but for both sides alike, so that swapping them moves no measure."""
    magnitude_ids: np.ndarray
    direction_ids: np.ndarray
    clusters: list[Cluster]
    """By magnitude, the largest first."""
    threshold_mm: float

    @property
    def mirrored_left(self) -> Surface:
        return self.match.left.surface.moved(self.alignment)

    @property
    def plane(self) -> Plane | None:
        """A midline object's plane. Only a rigid alignment is a mirror in one."""
        first = self.match.plane
        is_mirror = np.allclose(self.alignment @ self.alignment, np.eye(4), atol=1e-6)
        return Plane.of(self.alignment, first) if first and is_mirror else first

    @property
    def measures(self) -> dict[str, float]:
        magnitude, weights = self.features.magnitude, self.weights
        above = magnitude > self.threshold_mm
        return {
            "mean_mm": float(weighted_mean(magnitude, weights)),
            "max_mm": float(magnitude[weights > 0].max()),
            "u_max_mm": top_mean(magnitude, weights),
            "asymmetric_share": float(weighted_mean(above, weights)),
            "threshold_mm": self.threshold_mm,
        }

    def at_landmarks(
        self, landmarks: Landmarks, radius: float | None
    ) -> list[float | None]:
        """The mean magnitude about each point; None if unplaced or wholly excluded."""
        right = self.match.right
        reach = radius or right.moments.length / _PATCHES_PER_LENGTH

        def around(point: np.ndarray) -> float | None:
            if np.isnan(point).any():
                return None
            weights = self.weights * patch_around(right.surface, point, reach)
            if not weights.any():
                return None
            return float(weighted_mean(self.features.magnitude, weights))

        return [around(point) for point in landmarks.points]


def read_asymmetry(
    match: Match, align: Alignment, run: Run, excluded: np.ndarray | None = None
) -> Asymmetry:
    """Take the pose out of the correspondences, and measure what is left.

    Vertices that are ``excluded`` or unpaired keep their features, but count in
    nothing.
    """
    surface = match.right.surface
    vertices, areas = surface.vertices, vertex_areas(surface)
    on_left = vertex_areas(Surface(match.partners, surface.faces))
    weights = areas / areas.sum() + on_left / on_left.sum()
    # Where next to nothing has a counterpart the fit has failed, and says so.
    if weighted_mean(~match.unpaired, areas) > _SMALLEST_REST:
        areas, weights = areas * ~match.unpaired, weights * ~match.unpaired
    if excluded is not None:
        if weighted_mean(~excluded, areas) < _SMALLEST_REST:
            raise InputError(
                "--exclude leaves next to nothing of the bone. Give a smaller "
                "--exclude-radius, in mm."
            )
        areas, weights = areas * ~excluded, weights * ~excluded
    voxel = float(np.sqrt(match.left.voxel_mm * match.right.voxel_mm))
    noise, threshold = _NOISE_VOXELS * voxel, _THRESHOLD_VOXELS * voxel

    with run.stage("Measuring"):
        partners = moved(MIRROR, match.partners)
        if match.plane is not None and align == "rigid":
            pose = mirror_alignment(match.partners, vertices, weights, noise) @ MIRROR
        else:
            pose = robust_alignment(partners, vertices, weights, align, noise)
        features = read_features(surface, moved(pose, partners) - vertices, noise)
        by_size, by_direction = run.each(
            lambda: cluster_ids(vertices, areas, features.magnitude, noise, run),
            lambda: cluster_ids(
                vertices, areas, features.normal_cosine, _COSINE_NOISE, run
            ),
        )
        clusters = describe_clusters(by_size, vertices, areas, features, threshold)
    return Asymmetry(
        match,
        pose @ MIRROR,
        features,
        areas,
        weights,
        by_size,
        by_direction,
        clusters,
        threshold,
    )
