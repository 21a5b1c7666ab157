"""The asymmetry of one pair of bones."""

from dataclasses import asdict
from functools import partial
from typing import TYPE_CHECKING, Any

from ..asymmetry import read_asymmetry
from ..errors import InputError
from ..geometry import Image, Surface
from ..options import AsymmetryOptions, Source
from ..report.asymmetry import asymmetry_report
from ..runtime import Progress
from ..store import Record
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
from .asymmetry_marks import exclusion_of, landmarks_of, on_the_right
from .asymmetry_rescore import rescore
from .asymmetry_scores import figures_of, parts_of
from .case import Case, Item, is_path, open_case
from .reference import Frozen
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

    def rescored(
        self,
        *,
        landmarks: Source | None = None,
        exclude: Source | None = None,
        **options: Any,
    ) -> "AsymmetryResult":
        """Score the same correspondences anew, with no second registration.

        Parameters
        ----------
        landmarks, exclude
            As for `measure_asymmetry`, but on this specimen and not on an atlas; or
            an array (N, 3) in RAS+ mm. ``exclude`` may also be one boolean for each
            vertex of `surface`. An empty list clears, and None keeps what there is.
        **options
            ``exclude_radius``, ``landmark_radius``, ``align`` and ``threads``. The
            first three keep this result's values unless they are given.
        """
        record, parts = rescore(self, landmarks, exclude, options)
        return AsymmetryResult(record, parts)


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
    frozen = settings.reference and Frozen.read(settings.reference, settings)
    with open_case(settings, progress) as case:
        run = case.run
        drawn, spots = case.read(landmarks=settings.landmarks, exclude=settings.exclude)
        inputs, guide = _found(case, settings, scan, left, right)
        ground, grid = inputs.ground, inputs.spaces["right"]
        if isinstance(spots, Image) and grid:  # it moves with a mended header
            spots = case.read_beside("exclude", settings.exclude, grid)
        if isinstance(drawn, Image) and grid:
            drawn = case.read_beside("landmarks", settings.landmarks, grid)
        marks = landmarks_of(drawn, _name(case, "landmarks", drawn), ground, guide, run)
        radius, name = settings.exclude_radius, _name(case, "exclude", spots)
        exclusion = exclusion_of(spots, name, radius, ground, guide, run)

        paper = settings.preset == "paper"
        match = inputs.specimen.matched(run, paper)
        excluded = exclusion.covers(match, ground) if exclusion else None
        found = read_asymmetry(match, settings.alignment, run, excluded, paper)
        frames = [bone.surface.frame for bone in (match.left, match.right)]
        unit = frames[1].mm_per_unit
        resolved = {
            **inputs.labels,
            "align": settings.alignment,
            "scale": settings.scale or (None if unit == 1 else unit),
            "exclude_radius": exclusion and exclusion.radius,
            "seal_mm": max(match.left.seal_mm, match.right.seal_mm),
            "engine": match.recipe and asdict(match.recipe),
        }
        marks = marks and on_the_right(marks, match, ground, run)
        summary = case.summary(
            "asymmetry",
            inputs.specimen.quality + match.quality,
            resolved,
            **figures_of(found, marks, settings.landmark_radius),
            mm_assumed=any(frame.mm_per_unit is None for frame in frames),
            excluded_points_mm=exclusion and exclusion.listed,
        )
        if guide and is_path(settings.atlas):
            summary["inputs"]["atlas"]["path"] = guide.name

    masks = inputs.specimen.shapes
    scanned = inputs.items[0] if masks[0].depth and len(inputs.items) == 1 else None
    scored = parts_of(found, summary["settings"]["scale"])
    parts: Parts = {
        REPORT: partial(asymmetry_report, summary, scored, scan=scanned, masks=masks),
        **scored,
        **inputs.parts,
    }
    result = AsymmetryResult(Record(summary, match.mapping, inputs.spaces), parts)
    return frozen.scored(result, settings, progress) if frozen else result


def _name(case: Case, role: str, item: Item | None) -> str:
    return case.name(role) if item else role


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
        return with_segmentation(case, one_file(case, item, level), OWN_LABELS), None
    if scan is None:
        inputs = two_files(case, left, right, level)
    else:
        inputs = two_labels(case, scan, label_values(left, right))
    return with_carrier(inputs, guide, case.run) if guide else inputs, guide
