"""From what the user gave to the two sides of a specimen."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from numbers import Integral

import numpy as np

from ..asymmetry import (
    Bone,
    Shape,
    Specimen,
    bones_of,
    grey_shape,
    largest_piece,
    named_by_header,
    split,
)
from ..errors import InputError
from ..fields import Order, is_label_map, resample
from ..geometry import Grid, Image, Landmarks, Quality, Surface
from ..options import Source
from ..runtime import Run
from .case import Case, Item
from .result import Parts

SEGMENTATION = "segmentation.nii.gz"
OWN_LABELS = {"left": 1, "right": 2}
_LABELS_NAMED = 12


@dataclass(frozen=True, eq=False)
class Ground:
    """Where a user's points may lie: on these bones, the right last, or on an atlas."""

    bones: list[Bone]
    is_one_scan: bool
    from_atlas: Callable[[np.ndarray], np.ndarray] | None = None


@dataclass(frozen=True, eq=False)
class Inputs:
    """A specimen, and what its result keeps of how it was found."""

    specimen: Specimen
    items: list[Item]
    """The left and the right file's content, or the one file's that holds both."""
    labels: dict[str, int] = field(default_factory=dict)
    parts: Parts = field(default_factory=dict)
    from_atlas: Callable[[np.ndarray], np.ndarray] | None = None

    @property
    def ground(self) -> Ground:
        return Ground(self.specimen.bones, len(self.items) == 1, self.from_atlas)

    @property
    def spaces(self) -> dict[str, Grid | None]:
        grids = [item.grid if isinstance(item, Image) else None for item in self.items]
        return {"right": grids[-1], "left": grids[0]}


def two_files(case: Case, left: Source, right: Source, level: float | None) -> Inputs:
    if isinstance(left, Integral) or isinstance(right, Integral):
        raise InputError(
            "--left and --right are label values only beside a label map. Name the "
            "label map first, or give a file for each side."
        )
    items, shapes = case.read(left=left, right=right), []
    parts: Parts = {}
    with case.run.stage("Finding the surfaces"):
        for side, item in zip(OWN_LABELS, items, strict=True):
            name = case.name(side)
            if len(labels := _labels_in(item)) > 1:
                raise InputError(
                    f"{name} holds several labels ({_listed(labels)}), so it is not "
                    "the mask of one bone. Name the file first, then a label for "
                    "--left and --right."
                )
            shape = _shape(item, name, level, case.run)
            if shape.depth is not None:
                shape = largest_piece(shape)
                drawing = partial(drawn, case, item.grid, [shape], [1])
                parts[f"{side}_{SEGMENTATION}"] = drawing
            shapes.append(shape)
        return Inputs(Specimen(shapes, bones_of(shapes, case.run)), items, {}, parts)


def two_labels(case: Case, scan: Source, labels: dict[str, int]) -> Inputs:
    (image,) = case.read_images(scan=scan)
    shapes = labelled(image, labels, case.name("scan"))
    with case.run.stage("Finding the surfaces"):
        return Inputs(Specimen(shapes, bones_of(shapes, case.run)), [image], labels)


def one_file(case: Case, item: Item, level: float | None) -> Inputs:
    """Two loose bones, two labels that nobody named, or a midline object."""
    name, run, labels = case.name("scan"), case.run, _labels_in(item)
    with run.stage("Finding the sides"):
        if isinstance(item, Image) and len(labels) == len(OWN_LABELS):
            values = dict(zip(OWN_LABELS, map(int, labels), strict=True))
            specimen = split(labelled(item, values, name), run)
        else:
            specimen = split([_shape(item, name, level, run)], run)
        is_stated = case.options.orientation is not None
        if is_stated or case.has_axes:
            specimen = named_by_header(specimen, is_stated, run)
    if len(labels) > len(OWN_LABELS):
        reason = (
            f"All {len(labels)} labels were taken together. To compare two of them, "
            "give --left and --right."
        )
        specimen = replace(specimen, quality=Quality((reason,)))
    return Inputs(specimen, [item])


def with_segmentation(case: Case, inputs: Inputs, labels: dict[str, int]) -> Inputs:
    """Keep what was found in an image, so that the user can correct it."""
    scan, shapes = inputs.items[0], inputs.specimen.shapes
    if not isinstance(scan, Image):
        return inputs
    part = partial(drawn, case, scan.grid, shapes, list(labels.values()))
    kept = labels if len(shapes) > 1 else {}
    return replace(inputs, labels=kept, parts={**inputs.parts, SEGMENTATION: part})


def drawn(
    case: Case, grid: Grid, shapes: list[Shape], values: list[int], run: Run
) -> Image:
    """A label map of masks, on their scan's grid."""
    kind = np.result_type(*map(np.min_scalar_type, values))
    labels = Image(np.zeros(grid.shape, kind, order="F"), grid)
    for shape, value in zip(shapes, values, strict=False):
        rim = tuple(slice(-1, size + 1) for size in shape.mask.grid.shape)
        part = labels.cropped(grid.box_of(shape.mask.grid.cropped(rim).corners))
        mask = resample(shape.mask, part.grid, run, order=Order.NEAREST, outside=0)
        part.data[mask.data > 0] = value
    return case.marked(labels)


def is_grey(item: Item) -> bool:
    if not isinstance(item, Image):
        return False
    values = _values(item)
    return bool(values.size and values.min() != values.max() and not is_label_map(item))


def _values(image: Image) -> np.ndarray:
    image = image.row_major()
    return image.data[_foreground(image)]


def _foreground(image: Image) -> np.ndarray:
    return (image.data != 0) & (image.data == image.data)  # NaN is background too


def _labels_in(item: Item) -> np.ndarray:
    if not isinstance(item, Image) or is_grey(item):
        return np.zeros(0)
    return np.unique(_values(item))


def _shape(item: Item, name: str, level: float | None, run: Run) -> Shape:
    if isinstance(item, Landmarks):
        raise InputError(
            f"{name} holds points, but a surface is needed. Give a mesh, a mask or a "
            "scan, and the points as --landmarks."
        )
    if isinstance(item, Surface):
        return Shape(item, name)
    if level is not None or is_grey(item):
        return grey_shape(item, name, run, level)
    return Shape(Image(_foreground(item), item.grid), name)


def label_values(left: Source, right: Source) -> dict[str, int]:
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


def labelled(image: Image, values: dict[str, int], name: str) -> list[Shape]:
    """The masks of the left and the right label."""
    shapes = []
    for side, value in values.items():
        mask = Image(image.data == value, image.grid)
        is_there = mask.data.any()
        if is_grey(image.cropped(mask.box()) if is_there else image):
            raise InputError(
                f"{name} holds grey values, not labels. --left and --right name the "
                "labels of a label map, or of --atlas-labels beside a grey scan."
            )
        if not is_there:
            raise InputError(
                f"{name} has no label {value}. Give --{side} one of those that it "
                f"holds: {_listed(_values(image)) or 'it is empty'}."
            )
        shapes.append(Shape(mask, f"{name}, label {value}"))
    return shapes


def _listed(values: np.ndarray) -> str:
    labels = [str(int(value)) for value in np.unique(values)]
    more = ", ..." if len(labels) > _LABELS_NAMED else ""
    return ", ".join(labels[:_LABELS_NAMED]) + more
