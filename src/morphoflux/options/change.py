"""The options of ``change``."""

from dataclasses import dataclass
from typing import Literal

from ..errors import InputError
from .common import Options, Source, Times

FieldFormat = Literal["auto", "ants", "fsl", "niftyreg", "ras"]


@dataclass(frozen=True, kw_only=True)
class ChangeOptions(Options):
    """Options of ``change``.

    Parameters
    ----------
    labels
        A label map of the baseline. The change of each label is reported.
    mask
        The part of the baseline to measure, such as the brain or a lung.
    exclude
        A part of the baseline with no counterpart, such as a cavity. It is left out
        of the fit and of every figure.
    atlas
        Someone else's scan, whose labels are carried to the baseline in place of
        --labels. They also serve as the mask.
    atlas_labels
        The label map of the atlas.
    times
        The time of each scan, for rates per year: 0y,6mo,1y, or dates such as
        2024-03-31.
    time_unit
        The unit of times that have none: d, w, mo or y.
    rescan
        A repeat of the baseline, with no real change between the two. It lowers the
        noise.
    field
        A deformation from ANTs, FSL or NiftyReg with the baseline as its fixed image,
        to be analysed in place of our own fit.
    field_format
        Which tool's convention that field follows, if its header does not say.
    preset
        paper finds critical regions just as Lorenzi 2013 does, noise included.
    all_fields
        Also save the velocity's irrotational, expanding and contracting parts, and
        the cumulative change.
    """

    bytes_per_voxel = 40

    labels: Source | None = None
    mask: Source | None = None
    exclude: Source | None = None
    atlas: Source | None = None
    atlas_labels: Source | None = None
    times: Times | None = None
    time_unit: str | None = None
    rescan: Source | None = None
    field: Source | None = None
    field_format: FieldFormat = "auto"
    preset: Literal["default", "paper"] = "default"
    all_fields: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        if (self.atlas is None) != (self.atlas_labels is None):
            raise InputError("--atlas and --atlas-labels go together. Give both.")
        if self.atlas is not None and self.labels is not None:
            raise InputError("--labels and --atlas both give labels. Choose one.")
        if self.field is not None and self.rescan is not None:
            raise InputError("--rescan needs our own fit. Leave out it or --field.")
        if self.field is None and self.field_format != "auto":
            raise InputError("--field-format needs --field, the file of a deformation.")
