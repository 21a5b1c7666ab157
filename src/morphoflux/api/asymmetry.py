"""The asymmetry of one pair of bones."""

from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from ..asymmetry import Asymmetry, Cluster, headline, local_score, read_asymmetry
from ..errors import InputError
from ..geometry import Image, Landmarks, Surface
from ..options import AsymmetryOptions, Source
from ..report.asymmetry import asymmetry_report, signed_colours
from ..runtime import Progress
from ..store import Record, Table
from .asymmetry_atlas import Guide, grey_guide, guided, result_guide, with_carrier
from .asymmetry_inputs import (
    OWN_LABELS,
    SEGMENTATION,
    Inputs,
    label_values,
    one_file,
    two_files,
    two_labels,
    with_segmentation,
)
from .asymmetry_marks import (
    EXCLUDED,
    UNPAIRED,
    exclusion_of,
    landmarks_of,
    on_the_right,
)
from .case import Case, is_path, open_case
from .result import REPORT, Parts, Result

if TYPE_CHECKING:
    import pandas as pd


class AsymmetryResult(Result, kind="asymmetry"):
    """How two sides differ. Its spaces are ``right`` and ``left``."""

    @property
    def surface(self) -> Surface:
        """The right side, with the asymmetry of each vertex in ``values``."""
        return self._part("surface.ply")

    @property
    def mirrored_left(self) -> Surface:
        """The left side, mirrored and laid on the right."""
        return self._part("mirrored_left.ply")

    @property
    def segmentation(self) -> Image | None:
        """The bones that were found in one scan, as labels on its grid."""
        return self._part(SEGMENTATION) if SEGMENTATION in self._parts else None

    @property
    def clusters(self) -> "pd.DataFrame":
        """Patches of the right side, the most asymmetric first."""
        return self._table("clusters.csv")


def measure_asymmetry(
    scan: Source | None = None,
    *,
    left: Source | int | None = None,
    right: Source | int | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> AsymmetryResult:
    """Measure how a left bone differs from the mirror image of a right one.

    Parameters
    ----------
    scan
        A grey scan, label map, mask or mesh that holds both sides. With nothing else
        it is taken for two loose bones or for a midline object.
    left, right
        With ``scan``, the two label values: its own, or those of ``atlas_labels``.
        Otherwise a mesh, a mask or a grey scan each, in any pose. An input is a path,
        or an object of morphoflux, nibabel, SimpleITK or trimesh.
    progress
        Is called with the name of each stage and the share of it that is done.
    **options
        As on the command line; see `morphoflux.options.AsymmetryOptions`.
    """
    settings = AsymmetryOptions(**options)
    with open_case(settings, progress) as case:
        run = case.run
        drawn, spots = case.read(landmarks=settings.landmarks, exclude=settings.exclude)
        inputs, guide = _found(case, settings, scan, left, right)
        names = [
            case.name(role) if item else role
            for role, item in (("landmarks", drawn), ("exclude", spots))
        ]
        marks = landmarks_of(drawn, names[0], inputs, guide, run)
        radius = settings.exclude_radius
        exclusion = exclusion_of(spots, names[1], radius, inputs, guide, run)

        match = inputs.specimen.matched(run)
        excluded = exclusion.covers(match, inputs) if exclusion else None
        found = read_asymmetry(match, settings.align, run, excluded)
        resolved = {
            **inputs.labels,
            "exclude_radius": exclusion and exclusion.radius,
            "seal_mm": max(match.left.seal_mm, match.right.seal_mm),
            "engine": asdict(match.recipe),
        }
        figures = _figures(found, marks and on_the_right(marks, match, inputs, run))
        quality = inputs.specimen.quality + match.quality
        summary = case.summary("asymmetry", quality, resolved, **figures)
        if guide and is_path(settings.atlas):
            summary["inputs"]["atlas"]["path"] = guide.name

    surface, masks = _painted(found, excluded), inputs.specimen.shapes
    scanned = inputs.items[0] if masks[0].depth and len(inputs.items) == 1 else None
    parts: Parts = {
        REPORT: lambda run: asymmetry_report(summary, found, scanned, masks, run),
        "surface.ply": surface,
        "mirrored_left.ply": replace(found.mirrored_left, frame=surface.frame),
        "clusters.csv": _cluster_table(found.clusters),
        **inputs.parts,
    }
    return AsymmetryResult(Record(summary, match.mapping, inputs.spaces), parts)


def _found(
    case: Case, settings: AsymmetryOptions, scan: Source, left: Source, right: Source
) -> tuple[Inputs, Guide | None]:
    """Take the way to the two sides that the inputs call for."""
    level, has_sides = settings.threshold, left is not None
    if has_sides != (right is not None) or (scan is None and not has_sides):
        raise InputError(
            "Give both --left and --right, or one scan that holds both sides."
        )
    if settings.atlas_labels is not None:
        if scan is None or not has_sides:
            raise InputError(
                "--atlas-labels needs a scan, and the values of its two labels as "
                "--left and --right."
            )
        labels = label_values(left, right)
        (item,) = case.read(scan=scan)
        atlas = grey_guide(case, settings.atlas, settings.atlas_labels, labels)
        return guided(case, item, atlas, level), atlas

    guide = None if settings.atlas is None else result_guide(case, settings.atlas)
    if not has_sides:
        (item,) = case.read(scan=scan)
        if guide:
            return guided(case, item, guide, level), guide
        return with_segmentation(one_file(case, item, level), OWN_LABELS), None
    if scan is None:
        inputs = two_files(case, left, right, level)
    else:
        inputs = two_labels(case, scan, label_values(left, right))
    return with_carrier(inputs, guide, case.run) if guide else inputs, guide


def _figures(found: Asymmetry, marks: Landmarks | None) -> dict[str, Any]:
    left, right = found.match.left, found.match.right
    local = found.at_landmarks(marks) if marks else []
    names, plane = found.match.names, found.plane
    places = marks.points.tolist() if marks else []
    return {
        "headline": headline(found),
        "length_mm": right.extent_mm,
        "mm_assumed": any(b.surface.frame.mm_per_unit is None for b in (left, right)),
        **found.measures,
        "volume_ratio": left.volume_mm3 / right.volume_mm3,
        "sides": {
            "left": names.labels[0],
            "right": names.labels[1],
            "named_by": names.source,
        },
        "plane": plane
        and {"point_mm": plane.point.tolist(), "normal": plane.normal.tolist()},
        "unpaired_share": found.match.unpaired_share,
        "sizes": {"left": left.sizes, "right": right.sizes},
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
        "fit": asdict(found.match.evidence),
        "alignment": found.alignment.tolist(),
        "clusters": [asdict(cluster) for cluster in found.clusters],
    }


def _painted(found: Asymmetry, excluded: np.ndarray | None) -> Surface:
    """The right side with its values; ``dx dy dz`` are in the frame of its file."""
    surface, features = found.match.right.surface, found.features
    steps = features.displacement / surface.frame.to_world.diagonal()[:3]
    left_out = np.where(found.match.unpaired, UNPAIRED, 0).astype(np.int32)
    if excluded is not None:
        left_out[excluded] = EXCLUDED
    values = {
        **dict(zip(("dx", "dy", "dz"), steps.T, strict=True)),
        "magnitude": features.magnitude,
        "normal_cosine": features.normal_cosine,
        "signed_distance": features.signed_distance,
        "cluster_magnitude": found.magnitude_ids,
        "cluster_direction": found.direction_ids,
        "left_out": left_out,
    }
    return replace(surface, values=values, colours=signed_colours(found))


def _cluster_table(clusters: list[Cluster]) -> Table:
    rows = []
    for row in map(asdict, clusters):
        centre = dict(zip("xyz", row.pop("center_mm"), strict=True))
        rows.append({"id": row["id"], **centre, **row})
    return {name: [row[name] for row in rows] for name in rows[0]}
