"""The asymmetry of one pair of bones."""

from dataclasses import asdict, replace
from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np

from ..asymmetry import (
    Asymmetry,
    Bone,
    Cluster,
    Shape,
    headline,
    local_score,
    match_sides,
    paired_bones,
    read_asymmetry,
)
from ..errors import InputError
from ..geometry import RAS_TO_LPS, Image, Landmarks, Surface, moved
from ..options import AsymmetryOptions, Source
from ..report.asymmetry import asymmetry_report, signed_colours
from ..runtime import Progress
from ..store import Record, Table
from .carry import is_label_map
from .case import Case, Item, open_case
from .result import REPORT, Parts, Result

if TYPE_CHECKING:
    import pandas as pd

_EXCLUSIONS_PER_LENGTH = 10
_FARTHEST_POINTS = 0.05  # their median distance from the surface, over its length
_LABELS_NAMED = 12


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
    def clusters(self) -> "pd.DataFrame":
        """Patches of the right side, the most asymmetric first."""
        return self._table("clusters.csv")


def measure_asymmetry(
    scan: Source | None = None,
    *,
    left: Source | int,
    right: Source | int,
    progress: Progress | None = None,
    **options: Any,
) -> AsymmetryResult:
    """Measure how a left bone differs from the mirror image of a right one.

    Parameters
    ----------
    scan
        A label map that holds both sides.
    left, right
        With ``scan``, the two label values. Otherwise a mesh or a mask each, in any
        pose: paths, or objects of morphoflux, nibabel, SimpleITK or trimesh.
    progress
        Is called with the name of each stage and the share of it that is done.
    **options
        As on the command line; see `morphoflux.options.AsymmetryOptions`.
    """
    settings = AsymmetryOptions(**options)
    with open_case(settings, progress) as case:
        run, values = case.run, {}
        if scan is None:
            items, shapes = _two_inputs(case, left, right)
        else:
            values = _label_values(left, right)
            items, shapes = _two_labels(case, scan, values)
        marks, spots = case.read(landmarks=settings.landmarks, exclude=settings.exclude)
        with run.stage("Finding the surfaces"):
            left_bone, right_bone = paired_bones(shapes[0], shapes[1], run)
        marks = marks and _placed_on(right_bone, marks, case.name("landmarks"))
        excluded, radius = None, settings.exclude_radius
        if spots is not None:
            radius = radius or right_bone.moments.length / _EXCLUSIONS_PER_LENGTH
            spots = _placed_on(right_bone, spots, case.name("exclude"), radius)
            excluded = _near(right_bone.surface, spots, radius)

        match = match_sides(left_bone, right_bone, run)
        found = read_asymmetry(match, settings.align, run, excluded)
        resolved = {
            **values,
            "exclude_radius": radius,
            "seal_mm": max(left_bone.seal_mm, right_bone.seal_mm),
            "engine": asdict(match.recipe),
        }
        figures = _figures(found, marks)
        summary = case.summary("asymmetry", match.quality, resolved, **figures)

    surface = _painted(found)
    parts: Parts = {
        REPORT: lambda run: asymmetry_report(summary, found),
        "surface.ply": surface,
        "mirrored_left.ply": replace(found.mirrored_left, frame=surface.frame),
        "clusters.csv": _cluster_table(found.clusters),
    }
    grids = [item.grid if isinstance(item, Image) else None for item in items]
    spaces = {"right": grids[1], "left": grids[0]}
    return AsymmetryResult(Record(summary, match.mapping, spaces), parts)


def _two_inputs(
    case: Case, left: Source, right: Source
) -> tuple[list[Item], list[Shape]]:
    if isinstance(left, Integral) or isinstance(right, Integral):
        raise InputError(
            "--left and --right are label values only beside a label map. Name the "
            "label map first, or give a file for each side."
        )
    items = case.read(left=left, right=right)
    names = case.name("left"), case.name("right")
    return items, [_shape(*side) for side in zip(items, names, strict=True)]


def _shape(item: Item, name: str) -> Shape:
    if isinstance(item, Landmarks):
        raise InputError(
            f"{name} holds points, but a surface is needed. Give a mesh or a mask, "
            "and the points as --landmarks."
        )
    if isinstance(item, Surface):
        return Shape(item, name)
    inside = (item.data != 0) & (item.data == item.data)  # NaN is background too
    values = item.data[inside]
    if values.size and values.min() != values.max():
        _require_labels(item, name)
        raise InputError(
            f"{name} holds several labels ({_listed(values)}), so it is not the mask "
            "of one bone. Name the file first, then a label for --left and --right."
        )
    return Shape(Image(inside, item.grid), name)


def _label_values(left: Source, right: Source) -> dict[str, int]:
    values = {}
    for side, given in (("left", left), ("right", right)):
        text = str(given)
        if not text.removeprefix("-").isdecimal() or int(text) == 0:
            raise InputError(
                f"Beside a label map, --{side} is the value of a label: a whole number "
                f"other than 0, not {text}. For two files, leave the label map out."
            )
        values[side] = int(text)
    if values["left"] == values["right"]:
        raise InputError(f"--left and --right are both {left}. Give each side's label.")
    return values


def _two_labels(
    case: Case, scan: Source, values: dict[str, int]
) -> tuple[list[Item], list[Shape]]:
    (image,), name = case.read_images(scan=scan), case.name("scan")
    shapes = []
    for side, value in values.items():
        mask = Image(image.data == value, image.grid)
        is_there = mask.data.any()
        _require_labels(image.cropped(mask.box()) if is_there else image, name)
        if not is_there:
            raise InputError(
                f"{name} has no label {value}. Give --{side} one of those that it "
                f"holds: {_listed(image.data[image.data != 0]) or 'it is empty'}."
            )
        shapes.append(Shape(mask, f"{name}, label {value}"))
    return [image, image], shapes


def _require_labels(image: Image, name: str) -> None:
    if image.data.any() and not is_label_map(image):
        raise InputError(
            f"{name} holds grey values, not a mask or labels. Segment the bone first, "
            "and give its mask or its mesh."
        )


def _listed(values: np.ndarray) -> str:
    labels = [str(int(value)) for value in np.unique(values)]
    more = ", ..." if len(labels) > _LABELS_NAMED else ""
    return ", ".join(labels[:_LABELS_NAMED]) + more


def _placed_on(bone: Bone, item: Item, name: str, reach: float = 0.0) -> Landmarks:
    """Check that points lie on a bone; where a file has no tag, as RAS or as LPS."""
    if not isinstance(item, Landmarks) or np.isnan(item.points).any(axis=1).all():
        raise InputError(f"{name} holds no points. Give a CSV, fcsv or mrk.json file.")
    surface, readings = bone.surface, [item.points]
    if None in (surface.frame.space, item.frame.space):
        readings.append(moved(RAS_TO_LPS, item.points))
    gaps = [
        np.nanmedian([_distances(surface, point).min() for point in points])
        for points in readings
    ]
    if min(gaps) > max(_FARTHEST_POINTS * bone.moments.length, reach):
        raise InputError(
            f"{name}: the points lie about {min(gaps):.3g} mm from the right side's "
            "surface. Place them on the right side, and check their units and whether "
            "they are RAS or LPS."
        )
    return replace(item, points=readings[int(np.argmin(gaps))])


def _distances(surface: Surface, point: np.ndarray) -> np.ndarray:
    return np.linalg.norm(surface.vertices - point, axis=1)


def _near(surface: Surface, spots: Landmarks, radius: float) -> np.ndarray:
    return np.any([_distances(surface, at) <= radius for at in spots.points], axis=0)


def _figures(found: Asymmetry, marks: Landmarks | None) -> dict[str, Any]:
    left, right = found.match.left, found.match.right
    local = found.at_landmarks(marks) if marks else []
    return {
        "headline": headline(found),
        "length_mm": right.extent_mm,
        "mm_assumed": any(b.surface.frame.mm_per_unit is None for b in (left, right)),
        **found.measures,
        "volume_ratio": left.volume_mm3 / right.volume_mm3,
        "sizes": {"left": left.sizes, "right": right.sizes},
        "scores": {"global": None, "local": local_score(local)},
        "landmarks": [
            {"name": name, "magnitude_mm": value}
            for name, value in zip(marks.names if marks else (), local, strict=True)
        ],
        "fit": asdict(found.match.evidence),
        "alignment": found.alignment.tolist(),
        "clusters": [asdict(cluster) for cluster in found.clusters],
    }


def _painted(found: Asymmetry) -> Surface:
    """The right side with its values; ``dx dy dz`` are in the frame of its file."""
    surface, features = found.match.right.surface, found.features
    steps = features.displacement / surface.frame.to_world.diagonal()[:3]
    values = {
        **dict(zip(("dx", "dy", "dz"), steps.T, strict=True)),
        "magnitude": features.magnitude,
        "normal_cosine": features.normal_cosine,
        "signed_distance": features.signed_distance,
        "cluster_magnitude": found.magnitude_ids,
        "cluster_direction": found.direction_ids,
    }
    return replace(surface, values=values, colours=signed_colours(found))


def _cluster_table(clusters: list[Cluster]) -> Table:
    rows = []
    for row in map(asdict, clusters):
        centre = dict(zip("xyz", row.pop("center_mm"), strict=True))
        rows.append({"id": row["id"], **centre, **row})
    return {name: [row[name] for row in rows] for name in rows[0]}
