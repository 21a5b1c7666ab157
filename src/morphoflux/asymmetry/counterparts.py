"""Tells a part that is missing from one that is merely smaller.

A smooth map finds a place for a lost process too, by crushing it onto the stump. So
the sign of a break is surface that shrinks far more than any growth would explain.
"""

from dataclasses import dataclass

import numpy as np

from ..geometry import Surface
from ..surfaces import connected_parts, edges_of, vertex_areas, weighted_mean

# Ratios of areas. Sound pairs, and mirrored jaws of different mice, stay under 1.7.
_SUSPECT, _LOST = 2.5, 3.0
_EDGE_OF_LOSS = 1.25
_SMALLEST_PART = 0.004  # of the surface
_LOWEST_PART = 4.0  # voxels; a lower knob is at the limit of what a scan shows


@dataclass(frozen=True)
class Stump:
    """Where, on the right side, one side has far less surface than the other."""

    center_mm: tuple[float, ...]
    on_left: bool
    is_left_out: bool


def lost_parts(
    surface: Surface, carried: np.ndarray, seen: np.ndarray, strides: np.ndarray
) -> tuple[np.ndarray, list[Stump]]:
    """Mark the vertices of parts that one side lacks; list those and doubtful ones.

    ``strides`` say by how many voxels the deformation moves each vertex.
    """
    here, there = (
        areas / areas.sum() + 1e-12
        for areas in map(vertex_areas, (surface, Surface(carried, surface.faces)))
    )
    larger, lost, stumps = np.maximum(here, there), np.zeros(len(here), bool), []
    edges = edges_of(surface.faces)
    for on_left, ratios in (True, here / there), (False, there / here):
        crushed = seen & (ratios > _EDGE_OF_LOSS)
        parts = connected_parts(len(here), edges[crushed[edges].all(axis=1)])
        suspect, sure = (
            np.bincount(parts, larger * (crushed & (ratios > least))) > _SMALLEST_PART
            for least in (_SUSPECT, _LOST)
        )
        is_tall = np.bincount(parts, crushed & (strides > _LOWEST_PART)) > 0
        suspect, sure = suspect & is_tall, sure & is_tall
        for part in np.flatnonzero(suspect):
            centre = weighted_mean(surface.vertices, larger * (parts == part))
            stumps.append(Stump(tuple(centre.tolist()), on_left, bool(sure[part])))
        lost |= sure[parts]
    return lost, stumps
