"""An object that crosses the midline, read as two halves."""

from dataclasses import replace

import numpy as np

from ..registration import Recipe
from ..runtime import Run
from ..surfaces import part_of, solid_moments, vertex_areas, volume_above
from .alignment import mirror_alignment
from .bones import Bone
from .matching import Match, match_sides
from .plane import Plane


def match_halves(whole: Bone, plane: Plane, recipe: Recipe, run: Run) -> Match:
    """Register an object to its mirror image, and keep the right half's matches."""
    match = match_sides(whole, whole, run, recipe, plane.mirror)
    vertices = whole.surface.vertices
    weights = vertex_areas(whole.surface) * np.where(match.unpaired, 1e-9, 1.0)
    mirror = mirror_alignment(match.partners, vertices, weights, whole.voxel_mm / 2)
    plane = Plane.of(mirror, plane)
    (left, _), (right, kept) = half_of(whole, plane), half_of(whole, plane.reversed())
    # Each stump shows twice, once from either half.
    stumps = [
        s for s in match.evidence.stumps if plane.heights(np.array(s.center_mm)) < 0
    ]
    return replace(
        match,
        left=left,
        right=right,
        partners=match.partners[kept],
        unpaired=match.unpaired[kept],
        evidence=replace(match.evidence, stumps=stumps),
        plane=plane,
    )


def half_of(whole: Bone, plane: Plane) -> tuple[Bone, np.ndarray]:
    """The half that a plane's normal points to, and which vertices it has."""
    surface = whole.surface
    half, kept = part_of(surface, plane.heights(surface.vertices) > 0)
    share = volume_above(surface, plane.point, plane.normal) / whole.moments.volume
    volume = share * whole.volume_mm3
    bone = replace(whole, surface=half, moments=solid_moments(half), volume_mm3=volume)
    return bone, kept
