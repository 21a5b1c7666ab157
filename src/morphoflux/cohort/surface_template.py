"""A mean shape of bones, and the place of each of its vertices on each bone."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from ..asymmetry import Shape, bones_of, map_between
from ..asymmetry.alignment import robust_alignment
from ..fields import map_points
from ..geometry import Grid, Image, Surface, moved
from ..options import Alignment
from ..runtime import Run
from ..surfaces import (
    SurfaceIndex,
    centroid_size,
    occupancy,
    outer_surface,
    vertex_areas,
    vertex_normals,
    weighted_mean,
)
from ..surfaces.measures import area_vectors

_MOST_VERTICES, _VERTICES_DRAWN = 40_000, 25_000
_VERTICES_PER_FACE_OF_VOXEL = 1.5
_FOUND_WITHIN = 1 / 60  # of the length
_TRIANGLES_TRIED = 12
_LEAST_FOUND = 0.75  # of the template's area
_ODD_SIZE = 1.9
_ODD_SHAPE = 0.12  # the mean gap after a similarity fit, over the centroid size


@dataclass(frozen=True, eq=False)
class Correspondence:
    """For each vertex of the template, a place within a triangle of one bone."""

    corners: np.ndarray
    weights: np.ndarray
    found: np.ndarray
    """False where the bone has no such place."""
    mapped: np.ndarray
    """That place, or where the map would have it."""
    misfit: str = ""
    """Why this is not the template's bone, if it is not."""

    def read(self, values: np.ndarray) -> np.ndarray:
        """Bring values from the bone's vertices to the template's."""
        return np.einsum("nk,nk...->n...", self.weights, values[self.corners])

    def nearest(self, points: np.ndarray) -> np.ndarray:
        """The vertex of the template that stands for each point on the bone."""
        from scipy.spatial import KDTree

        return KDTree(self.mapped).query(points)[1]


def most_typical(sizes: np.ndarray) -> int:
    """The row that is nearest to all others, by the logarithms of its columns."""
    logs = np.log(sizes)
    return int(np.abs(logs[:, None] - logs).sum(axis=(1, 2)).argmin())


def as_template(surface: Surface, run: Run) -> Surface:
    """The bare mesh, drawn anew if it has more vertices than maps have use for."""
    if len(surface.vertices) > _MOST_VERTICES:
        area = vertex_areas(surface).sum()
        spacing = np.sqrt(area * _VERTICES_PER_FACE_OF_VOXEL / _VERTICES_DRAWN)
        grid = Grid.around(surface.vertices, np.eye(3), spacing, 3 * spacing)
        depth = Image(occupancy(surface, grid, run).data - 0.5, grid)
        drawn = outer_surface(Image(depth.data > 0, grid), run, depth)
        surface = replace(drawn, frame=surface.frame)
    return Surface(surface.vertices, surface.faces, surface.frame)


def correspond(template: Surface, surface: Surface, run: Run) -> Correspondence:
    """Register the template to a bone of the same side, from any pose."""
    bones = bones_of([Shape(template, "the template"), Shape(surface, "a case")], run)
    mapped = map_points(map_between(bones[0], bones[1], run), template.vertices, run)
    facing = vertex_normals(Surface(mapped, template.faces))
    reach = _FOUND_WITHIN * bones[1].moments.length
    landed = SurfaceIndex(surface).nearest(mapped, run)
    corners, weights, places = _in_triangles(surface, landed, facing, reach)
    found = np.linalg.norm(places - mapped, axis=1) < reach
    mapped = np.where(found[:, None], places, mapped)
    return Correspondence(
        corners, weights, found, mapped, _misfit(template, mapped, found)
    )


def _misfit(template: Surface, mapped: np.ndarray, found: np.ndarray) -> str:
    areas = vertex_areas(template)
    matrix = laid_on(mapped, template.vertices, areas, "similarity")
    size = 1 / np.cbrt(np.linalg.det(matrix))
    gaps = np.linalg.norm(moved(matrix, mapped) - template.vertices, axis=1)
    if not 1 / _ODD_SIZE < size < _ODD_SIZE:
        return f"It is {size:.2g} times as long as the template, as if in another unit."
    is_unlike = weighted_mean(gaps, areas) > _ODD_SHAPE * centroid_size(template)
    if is_unlike or weighted_mean(found, areas) < _LEAST_FOUND:
        return "Its right side is unlike the template: another bone, or the left one."
    return ""


def _in_triangles(
    surface: Surface, points: np.ndarray, facing: np.ndarray, reach: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Of two faces of a thin plate, take the one that looks the same way."""
    from scipy.spatial import KDTree

    triangles, normals = surface.vertices[surface.faces], area_vectors(surface)
    tried = min(_TRIANGLES_TRIED, len(triangles))
    near = KDTree(triangles.mean(axis=1)).query(points, tried)[1]
    arms = triangles[near] - points[:, None, None]
    opposite = np.cross(np.roll(arms, -1, axis=2), np.roll(arms, -2, axis=2))
    weights = np.einsum("ntki,nti->ntk", opposite, normals[near]).clip(min=0) + 1e-300
    weights /= weights.sum(axis=2, keepdims=True)
    steps = np.einsum("ntk,ntki->nti", weights, arms)
    is_turned = np.einsum("nti,ni->nt", normals[near], facing) < 0
    best = (np.linalg.norm(steps, axis=2) + reach * is_turned).argmin(axis=1)
    at = np.arange(len(points)), best
    return surface.faces[near[at]], weights[at], points + steps[at]


def laid_on(
    points: np.ndarray, target: np.ndarray, weights: np.ndarray, kind: Alignment
) -> np.ndarray:
    """The least-squares matrix from points to their targets."""
    return robust_alignment(points, target, weights, kind, 0.0, rounds=0)


def mean_shape(seed: Surface, shapes: Iterable[np.ndarray]) -> Surface:
    """Average the places of the seed's vertices on each bone, at their mean size."""
    areas, total, scales = vertex_areas(seed), np.zeros(seed.vertices.shape), []
    for points in shapes:
        matrix = laid_on(points, seed.vertices, areas, "similarity")
        total += moved(matrix, points)
        scales.append(np.cbrt(np.linalg.det(matrix)))
    mean = total / len(scales)
    centre = weighted_mean(mean, areas)
    size = np.exp(-np.log(scales).mean())
    return replace(seed, vertices=centre + (mean - centre) * size)


def spread_out(points: np.ndarray, first: list[int], count: int) -> list[int]:
    """Add to ``first`` up to ``count``, each as far as can be from the rest."""
    picked, gaps = list(first) or [0], np.full(len(points), np.inf)
    for done in range(min(count, len(points)) - 1):
        gaps = np.minimum(gaps, np.linalg.norm(points - points[picked[done]], axis=1))
        if done + 1 == len(picked):
            picked.append(int(gaps.argmax()))
    return picked
