"""Deformations as ANTs and ITK, FSL and NiftyReg write them, each in its own way."""

from dataclasses import dataclass, replace
from pathlib import Path

import nibabel
import numpy as np

from ..errors import InputError
from ..geometry import Grid, VectorField, affine_from
from ..options import FieldFormat
from .files import FilePath, damaged, reading
from .nifti import layout_of
from .stated import Stated

_BY_INTENT = {2006: "fsl", 1006: "ras", 1007: "ants"}
_FSL_COEFFICIENTS = (2007, 2008, 2009)
_NIFTYREG_KINDS = {0: "niftyreg", 1: "ras", 2: "niftyreg"}  # by ``intent_p1``
_ASK = (
    "the header does not say which tool made this field, and each means something "
    "else by its numbers. State it with --field-format: ants (ANTs, ITK, greedy or "
    "elastix), fsl, niftyreg (positions or control points) or ras (shifts in RAS mm)."
)


@dataclass(frozen=True, eq=False)
class Deformation:
    shift: VectorField
    """The baseline's point x lies at ``x + shift(x)`` at follow-up."""
    format: str


def read_deformation(
    path: FilePath, stated: FieldFormat, baseline: Grid, followup: Grid | None
) -> Deformation:
    """FSL counts from the follow-up's corner; with none, from the baseline's."""
    with reading(path):
        if not Path(path).name.lower().endswith((".nii", ".nii.gz")):
            raise InputError("a field must be a .nii or .nii.gz file. Save it as one.")
        Path(path).stat()
        try:
            image = nibabel.Nifti1Image.from_filename(path, mmap=False)
        except nibabel.spatialimages.HeaderDataError as error:
            raise damaged(error) from error
        header = image.header
        layout = layout_of(header)
        if layout.shape[3:] not in ((3,), (1, 3)):
            raise InputError(
                f"its shape is {layout.shape}, so it does not hold three numbers for "
                "each voxel of a volume. Give the dense 3-D deformation."
            )
        name = _format_of(header, stated)
        grid = replace(layout, shape=layout.shape[:3]).grid(Stated())
        values = image.get_fdata(dtype=np.float32).reshape(*grid.shape, 3, order="F")
        if not np.isfinite(values).all():
            raise InputError("some of its vectors are not numbers. Make it again.")
        if name == "fsl":
            values = _from_fsl(values, grid, followup or baseline)
        elif name == "niftyreg":
            values, grid = _from_niftyreg(values, grid, baseline)
        elif name == "ants":
            values[..., :2] *= -1
        return Deformation(VectorField(values, grid), name)


def _format_of(header: nibabel.Nifti1Header, stated: FieldFormat) -> str:
    intent, told = int(header["intent_code"]), None
    if intent in _FSL_COEFFICIENTS:
        raise InputError(
            "it holds FNIRT's coefficients, not a field. Make one with fnirtfileutils "
            "--in=COEFFICIENTS --ref=BASELINE --withaff --out=FIELD."
        )
    if header["intent_name"].item().startswith(b"NREG"):
        told = _NIFTYREG_KINDS.get(int(header["intent_p1"]))
        if told is None:
            raise InputError(
                "it holds NiftyReg's velocity or linear spline. Make a dense field "
                "with reg_transform -ref BASELINE -def THIS FIELD."
            )
        if stated in ("auto", "niftyreg"):
            return told
    elif intent != 1007 or header["dim"][0] == 5:  # ITK always writes five axes
        told = _BY_INTENT.get(intent)
    if stated == "auto" and told is None:
        raise InputError(_ASK)
    return told if stated == "auto" and told else stated


def _places(matrix: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Where a matrix sends each voxel's indices."""
    columns = matrix[:3].T.astype(np.float32)
    indices = np.ix_(*(np.arange(size, dtype=np.float32) for size in shape))
    return sum(
        (x[..., None] * c for x, c in zip(indices, columns, strict=False)), columns[3]
    )


def _fsl_frame(grid: Grid) -> np.ndarray:
    """From indices to FSL's mm: along the voxel axes, and always left-handed."""
    frame = affine_from(np.diag(grid.spacing))
    if np.linalg.det(grid.affine) > 0:
        frame[0] = -grid.spacing[0], 0, 0, (grid.shape[0] - 1) * grid.spacing[0]
    return frame


def _from_fsl(values: np.ndarray, grid: Grid, source: Grid) -> np.ndarray:
    """No header tells shifts from positions, but only one keeps a body's size."""
    frame = _fsl_frame(grid)
    slopes = [np.diff(values, axis=axis).mean(axis=(0, 1, 2)) for axis in range(3)]
    linear = np.transpose(slopes) / np.diag(frame)[:3]
    as_positions, as_shifts = (
        abs(np.log(max(np.linalg.det(x), 1e-9))) for x in (linear, linear + np.eye(3))
    )
    if as_shifts <= as_positions:
        values += _places(frame, grid.shape)
    to_world = source.affine @ np.linalg.inv(_fsl_frame(source))
    turned = values @ to_world[:3, :3].T.astype(np.float32)
    return turned - _places(
        grid.affine - affine_from(np.zeros((3, 3)), to_world[:3, 3]), grid.shape
    )


def _from_niftyreg(
    positions: np.ndarray, grid: Grid, baseline: Grid
) -> tuple[np.ndarray, Grid]:
    """Positions lie on the baseline's grid, or on a cubic spline's control points."""
    shifts = positions - _places(grid.affine, grid.shape)
    to_knots = grid.inverse @ baseline.affine
    if grid.shape == baseline.shape and np.allclose(to_knots, np.eye(4), atol=0.01):
        return shifts, grid
    steps, starts = np.diag(to_knots)[:3], to_knots[:3, 3]
    ends = starts + steps * (np.array(baseline.shape) - 1)
    is_aligned = np.allclose(to_knots[:3, :3], np.diag(steps), atol=1e-3)
    if (
        not is_aligned
        or np.abs(starts - 1.5).max() > 0.51
        or (ends > np.array(grid.shape) - 1.99).any()
    ):
        raise InputError(
            "it was not made with the baseline as NiftyReg's reference image. Give "
            "that image as the baseline."
        )
    for axis, size in enumerate(baseline.shape):
        places = starts[axis] + steps[axis] * np.arange(size)
        far = np.abs(places[:, None] - np.arange(grid.shape[axis]))
        weights = (np.maximum(2 - far, 0) ** 3 - 4 * np.maximum(1 - far, 0) ** 3) / 6
        mixed = np.tensordot(weights.astype(np.float32), shifts, (1, axis))
        shifts = np.moveaxis(mixed, 0, axis)
    return shifts, baseline
