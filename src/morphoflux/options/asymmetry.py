"""The options of ``asymmetry``."""

import math
from dataclasses import dataclass
from typing import Literal

from ..errors import InputError
from .common import Options, Source, require_positive

Alignment = Literal["rigid", "similarity", "affine"]


@dataclass(frozen=True, kw_only=True)
class AsymmetryOptions(Options):
    """Options of ``asymmetry``.

    Parameters
    ----------
    align
        What is taken out before measuring: the pose alone, size too, or also
        stretch and shear. auto is rigid, but affine with --preset paper.
    preset
        paper follows Rolfe et al. (2013): an active contour, affine alignment, a
        B-spline under mutual information, and the specimen's own threshold.
    atlas
        An earlier result, or a grey scan with --atlas-labels. It says which bone
        is which, and lends its landmarks and exclusions.
    atlas_labels
        The atlas's label map, in which --left and --right are the two bones.
    threshold
        The grey value of the bone's surface; by default it follows the scan.
    landmarks
        Points or labels, on the right side or on the atlas. The asymmetry around
        them gives the local score.
    landmark_radius
        How far each landmark reaches, in mm; by default a twentieth of the length.
    exclude
        Points or labels, likewise, such as on a worn tooth. The surface around them
        is left out of the alignment and of every figure but the sizes.
    exclude_radius
        How far each excluded point reaches, in mm; by default a tenth of the length.
    reference
        A study, whose exclusions, landmarks and usual asymmetry score this specimen.
        The study is not changed.
    """

    align: Literal["auto", Alignment] = "auto"
    preset: Literal["default", "paper"] = "default"
    atlas: Source | None = None
    atlas_labels: Source | None = None
    threshold: float | None = None
    landmarks: Source | None = None
    landmark_radius: float | None = None
    exclude: Source | None = None
    exclude_radius: float | None = None
    reference: Source | None = None

    @property
    def alignment(self) -> Alignment:
        """``align``, with ``auto`` resolved."""
        if self.align != "auto":
            return self.align
        return "affine" if self.preset == "paper" else "rigid"

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.atlas_labels is not None and self.atlas is None:
            raise InputError("--atlas-labels needs --atlas, the grey scan under them.")
        if self.threshold is not None and not math.isfinite(self.threshold):
            raise InputError(f"--threshold must be a number, not {self.threshold}.")
        require_positive("landmark-radius", self.landmark_radius)
        require_positive("exclude-radius", self.exclude_radius)
        if self.exclude_radius and self.exclude is None:
            raise InputError("--exclude-radius needs --exclude, a file of points.")
