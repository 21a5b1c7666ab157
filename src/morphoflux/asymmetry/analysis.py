"""From correspondences to measures. Another alignment or exclusion needs no new fit."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from ..errors import InputError
from ..geometry import Landmarks, Surface, moved
from ..options import Alignment
from ..runtime import Run
from ..surfaces import evenly, mean_and_spread, vertex_areas, weighted_mean
from .alignment import MIRROR, mirror_alignment, robust_alignment
from .clusters import Cluster, cluster_ids, describe_clusters, without_excluded
from .features import Features, patch_around, read_features, top_mean
from .matching import Match
from .plane import Plane

_NOISE_VOXELS, _THRESHOLD_VOXELS = 0.5, 2.0
_COSINE_NOISE = 0.1
_ALIGNED_POINTS, _ROUNDS = 10_000, 20
_PATCHES_PER_LENGTH = 20
_SMALLEST_REST = 0.1  # of the area, that an exclusion must leave


@dataclass(frozen=True, eq=False)
class Asymmetry:
    """How the mirrored left side differs from the right, on the right's vertices."""

    match: Match
    alignment: np.ndarray
    """The matrix that mirrors the left bone and lays it on the right one."""
    features: Features
    excluded: np.ndarray
    areas: np.ndarray
    """Each vertex's area in mm², or 0 if it is excluded or has no counterpart."""
    weights: np.ndarray
    """The same, but for both sides alike, so that swapping them moves no measure."""
    magnitude_ids: np.ndarray
    direction_ids: np.ndarray
    clusters: list[Cluster]
    """By magnitude, the largest first."""
    threshold_mm: float
    by_clusters: bool
    """Whether the peak and the extent are those of the clusters, as in the paper."""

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
        peak = top_mean(magnitude, weights)
        share = float(weighted_mean(magnitude > self.threshold_mm, weights))
        if self.by_clusters:
            above = sum(each.area_mm2 for each in self.clusters if each.asymmetric)
            peak, share = self.clusters[0].magnitude_mm, float(above / self.areas.sum())
        return {
            "mean_mm": float(weighted_mean(magnitude, weights)),
            "max_mm": float(magnitude[weights > 0].max()),
            "u_max_mm": peak,
            "asymmetric_share": share,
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
    match: Match,
    align: Alignment,
    run: Run,
    excluded: np.ndarray | None = None,
    paper: bool = False,
) -> Asymmetry:
    """Take the pose out of the correspondences, and measure what is left.

    Vertices that are ``excluded`` or unpaired keep their features, but count in
    nothing. The ``paper`` fits the pose to all alike, takes its threshold from the
    specimen, and only then drops the clusters whose centres are excluded.
    """
    surface = match.right.surface
    vertices, areas = surface.vertices, vertex_areas(surface)
    on_left = vertex_areas(Surface(match.partners, surface.faces))
    weights = areas / areas.sum() + on_left / on_left.sum()
    # Where next to nothing has a counterpart the fit has failed, and says so.
    if weighted_mean(~match.unpaired, areas) > _SMALLEST_REST:
        areas, weights = areas * ~match.unpaired, weights * ~match.unpaired
    excluded = np.zeros(len(areas), bool) if excluded is None else excluded
    if weighted_mean(~excluded, areas) < _SMALLEST_REST:
        raise InputError(
            "--exclude leaves next to nothing of the bone. Give a smaller "
            "--exclude-radius, in mm."
        )
    if not paper:
        areas, weights = areas * ~excluded, weights * ~excluded
    voxel = float(np.sqrt(match.left.voxel_mm * match.right.voxel_mm))
    noise, threshold = _NOISE_VOXELS * voxel, _THRESHOLD_VOXELS * voxel

    with run.stage("Measuring"):
        alignment = _alignment(match, align, weights, noise, 0 if paper else _ROUNDS)
        steps = moved(alignment, match.partners) - vertices
        features = read_features(surface, steps, noise)
        magnitude = features.magnitude
        ids = run.each(
            partial(cluster_ids, vertices, areas, magnitude, noise, run),
            partial(
                cluster_ids, vertices, areas, features.normal_cosine, _COSINE_NOISE, run
            ),
        )
        if paper:
            threshold = sum(mean_and_spread(magnitude, weights))
            ids = [without_excluded(each, vertices, areas, excluded) for each in ids]
            excluded = (ids[0] == 0) & (excluded | (areas > 0))
            areas, weights = areas * ~excluded, weights * ~excluded
        clusters = describe_clusters(ids[0], vertices, areas, features, threshold)
    return Asymmetry(
        match,
        alignment,
        features,
        excluded,
        areas,
        weights,
        ids[0],
        ids[1],
        clusters,
        threshold,
        paper,
    )


def _alignment(
    match: Match, align: Alignment, weights: np.ndarray, noise: float, rounds: int
) -> np.ndarray:
    some = evenly(weights, _ALIGNED_POINTS)
    source, target = match.partners[some], match.right.surface.vertices[some]
    alike = np.ones(len(some))
    if match.plane is not None and align == "rigid":
        return mirror_alignment(source, target, alike, noise, rounds)
    mirrored = moved(MIRROR, source)
    return robust_alignment(mirrored, target, alike, align, noise, rounds) @ MIRROR
