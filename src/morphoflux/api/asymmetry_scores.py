"""From a match to what a result holds, and from a result back to its match."""

from dataclasses import asdict, replace
from typing import Any

import numpy as np

from ..asymmetry import (
    Asymmetry,
    Bone,
    Cluster,
    Evidence,
    Match,
    Plane,
    SideNames,
    Stump,
    headline,
    local_score,
)
from ..geometry import Landmarks, Mapping, Surface, moved
from ..report.asymmetry import signed_colours
from ..store import Table
from ..surfaces import solid_moments
from .result import Parts

EXCLUDED, UNPAIRED = 1, 2
"""The vertex property ``left_out`` is the sum of those that apply."""

_STEPS = "dx", "dy", "dz"


def figures_of(
    found: Asymmetry, marks: Landmarks | None, radius: float | None
) -> dict[str, Any]:
    match = found.match
    bones = {"left": match.left, "right": match.right}
    local = found.at_landmarks(marks, radius) if marks else []
    names, plane = match.names, found.plane
    places = marks.points.tolist() if marks else []
    return {
        "headline": headline(found),
        "length_mm": match.right.extent_mm,
        **found.measures,
        "volume_ratio": match.left.volume_mm3 / match.right.volume_mm3,
        "sides": {
            "left": names.labels[0],
            "right": names.labels[1],
            "named_by": names.source,
        },
        "plane": plane
        and {"point_mm": plane.point.tolist(), "normal": plane.normal.tolist()},
        "unpaired_share": match.unpaired_share,
        "sizes": {side: bone.sizes for side, bone in bones.items()},
        "scores": {"global": None, "local": local_score(local)},
        "landmarks": [
            {
                "name": name,
                "position_mm": None if np.isnan(place).any() else place,
                "magnitude_mm": value,
            }
            for name, place, value in zip(
                marks.names if marks else (), places, local, strict=True
            )
        ],
        "fit": asdict(match.evidence),
        "sampling": {
            side: {"voxel_mm": bone.voxel_mm, "cuts": bone.cuts.tolist()}
            for side, bone in bones.items()
        },
        "alignment": found.alignment.tolist(),
        "clusters": [asdict(cluster) for cluster in found.clusters],
    }


def parts_of(found: Asymmetry, unit: float | None) -> Parts:
    """The meshes, in the right side's frame with ``unit`` mm a unit, and the table."""
    surface, features = found.match.right.surface, found.features
    frame = replace(surface.frame, mm_per_unit=unit or surface.frame.mm_per_unit)
    steps = features.displacement / frame.to_world.diagonal()[:3]
    left_out = UNPAIRED * found.match.unpaired + EXCLUDED * found.excluded
    values = {
        **dict(zip(_STEPS, steps.T, strict=True)),
        "magnitude": features.magnitude,
        "normal_cosine": features.normal_cosine,
        "signed_distance": features.signed_distance,
        "cluster_magnitude": found.magnitude_ids,
        "cluster_direction": found.direction_ids,
        "left_out": left_out,
    }
    colours = signed_colours(found)
    return {
        "surface.ply": replace(surface, frame=frame, values=values, colours=colours),
        "mirrored_left.ply": replace(found.mirrored_left, frame=frame),
        "clusters.csv": _cluster_table(found.clusters),
    }


def _cluster_table(clusters: list[Cluster]) -> Table:
    rows = []
    for row in map(asdict, clusters):
        centre = dict(zip("xyz", row.pop("center_mm"), strict=True))
        rows.append({"id": row["id"], **centre, **row})
    return {name: [row[name] for row in rows] for name in rows[0]}


def flagged(surface: Surface, flag: int) -> np.ndarray:
    """Mark the vertices of a result's surface that are left out for one reason."""
    return surface.values["left_out"].astype(int) & flag > 0


def steps_of(surface: Surface) -> np.ndarray:
    """The way from each vertex of a result to the mirrored left side, in RAS+ mm."""
    steps = np.column_stack([surface.values[name] for name in _STEPS])
    return steps * surface.frame.to_world.diagonal()[:3]


def match_of(
    summary: dict[str, Any], mapping: Mapping, right: Surface, mirrored_left: Surface
) -> Match:
    """Undo a result's alignment and exclusion."""
    back = np.linalg.inv(summary["alignment"])

    def bone(side: str, surface: Surface) -> Bone:
        surface = Surface(surface.vertices, surface.faces, surface.frame)
        volume, sampling = (
            summary["sizes"][side]["volume_mm3"],
            summary["sampling"][side],
        )
        cuts = np.reshape(sampling["cuts"], (-1, 4))
        moments = solid_moments(surface)
        return Bone(surface, moments, volume, sampling["voxel_mm"], cuts=cuts)

    fit, plane = summary["fit"], summary["plane"]
    return Match(
        bone("left", mirrored_left.moved(back)),
        bone("right", right),
        mapping,
        moved(back, right.vertices + steps_of(right)),
        flagged(right, UNPAIRED),
        Evidence(**fit | {"stumps": [Stump(**stump) for stump in fit["stumps"]]}),
        plane and Plane(np.array(plane["point_mm"]), np.array(plane["normal"])),
        SideNames(summary["sides"]["named_by"]),
    )
