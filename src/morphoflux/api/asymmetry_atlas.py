"""Finding and naming the sides with an atlas, or with an earlier result as one."""

from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from ..asymmetry import (
    Atlas,
    Bone,
    Shape,
    SideNames,
    Specimen,
    bones_of,
    map_between,
    named_like,
    segment,
)
from ..errors import InputError
from ..fields import map_points, reduced
from ..geometry import Image
from ..options import Source
from ..runtime import Run
from ..store import RECORD
from .asymmetry_inputs import (
    OWN_LABELS,
    SEGMENTATION,
    Inputs,
    is_grey,
    labelled,
    one_file,
    with_segmentation,
)
from .case import Case, Item, is_path
from .result import Result, load_result

GREY = "atlas.nii.gz"
_VOXELS_KEPT = 100  # along a bone, in the scan that a result keeps as an atlas


@dataclass(frozen=True, eq=False)
class Guide:
    """An atlas as it was given: a labelled grey scan, an earlier result, or both."""

    name: str
    right: Shape
    labels: dict[str, int]
    names: SideNames
    atlas: Atlas | None
    earlier: dict[str, Any] | None = None
    """The summary of an earlier result."""

    @property
    def is_midline(self) -> bool:
        return bool(self.earlier and self.earlier.get("plane"))

    def right_bone(self, run: Run) -> Bone:
        return bones_of([self.right], run)[0]


def grey_guide(
    case: Case, grey: Source, label_map: Source, labels: dict[str, int]
) -> Guide:
    image = case.read_beside("atlas", grey, None)
    drawn = case.read_beside("atlas_labels", label_map, image.grid)
    name = case.name("atlas")
    left, right = labelled(drawn, labels, case.name("atlas_labels"))
    return Guide(
        name, right, labels, SideNames("atlas"), Atlas(image, left, right, name)
    )


def result_guide(case: Case, source: Source) -> Guide:
    if is_path(source) and Path(source).is_dir():
        name, result = str(source), load_result(source)
    elif isinstance(source, Result):
        name, result = "the atlas result", source
    else:
        raise InputError(
            f"--atlas {source if is_path(source) else 'input'} is no folder with a "
            f"{RECORD}. Give an earlier result, or a grey scan with --atlas-labels, "
            "--left and --right."
        )
    summary = result.summary
    if summary["kind"] != "asymmetry" or result.verdict == "failed":
        raise InputError(
            f"{name} is a {summary['kind']} result with the verdict {result.verdict}. "
            "Give --atlas an asymmetry result that did not fail."
        )
    (surface,) = case.read(atlas=result._part("surface.ply"))
    is_named = summary.get("sides", {}).get("named_by", "user")
    labels, atlas = OWN_LABELS, None
    if GREY in result._parts:
        labels = {side: summary["settings"][side] for side in OWN_LABELS}
        left, right = labelled(result._part(SEGMENTATION), labels, name)
        atlas = Atlas(result._part(GREY), left, right, name)
    names = SideNames("atlas" if is_named else None)
    return Guide(name, Shape(surface, name), labels, names, atlas, summary)


def guided(case: Case, item: Item, guide: Guide, level: float | None) -> Inputs:
    """Find the atlas's two bones in one scan, in a body or lying loose."""
    in_body = _in_body(case, item, guide, level)
    if in_body and in_body.specimen.quality.verdict == "ok":
        return in_body
    alone = one_file(case, item, level)
    if (alone.specimen.plane is not None) == guide.is_midline:
        with case.run.stage("Naming the sides"):
            right = guide.right_bone(case.run)
            specimen = named_like(alone.specimen, right, guide.names, case.run)
        if not in_body or specimen.quality.verdict == "ok":
            alone = with_carrier(replace(alone, specimen=specimen), guide, case.run)
            return with_segmentation(case, alone, guide.labels)
    if in_body:
        return in_body
    name = case.name("scan")
    if guide.is_midline:
        raise InputError(
            f"{name} holds two bones, but {guide.name} is of a midline object. Give "
            "--atlas a result of the same bones, or leave it out."
        )
    raise InputError(
        f"{name}: the two bones of {guide.name} were not found in it. To find bones "
        "in a body, give a grey scan, and as --atlas a grey scan of the same part "
        "with its labels, or a result that was made with one."
    )


def _in_body(
    case: Case, scan: Item, guide: Guide, level: float | None
) -> Inputs | None:
    if guide.atlas is None or not isinstance(scan, Image) or not is_grey(scan):
        return None
    run = case.run
    found = segment(scan, case.name("scan"), guide.atlas, run, level)
    if found is None:
        return None
    with run.stage("Finding the surfaces"):
        shapes = [found.left, found.right]
        bones = bones_of(shapes, run)
    specimen = Specimen(shapes, bones, None, guide.names, found.quality)
    inputs = Inputs(
        specimen,
        [scan],
        parts={GREY: partial(_kept, scan, bones[1].moments.length / _VOXELS_KEPT)},
        from_atlas=partial(map_points, found.from_atlas, run=run),
    )
    return with_segmentation(case, inputs, guide.labels)


def _kept(scan: Image, spacing: float, run: Run) -> Image:
    small = reduced(scan.row_major(), spacing, run)
    return Image(small.data.astype(scan.data.dtype), small.grid)


def with_carrier(inputs: Inputs, guide: Guide, run: Run) -> Inputs:
    """Let points travel from the atlas's right bone; it is fitted only if some do."""
    specimen = inputs.specimen
    fitted = cache(lambda: map_between(guide.right_bone(run), specimen.sides[1], run))

    def from_atlas(points: np.ndarray) -> np.ndarray:
        return map_points(fitted(), points, run)

    return replace(inputs, from_atlas=from_atlas)
