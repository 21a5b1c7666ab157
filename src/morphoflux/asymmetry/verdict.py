"""Says whether two bones can be taken for the two sides of one individual."""

from dataclasses import dataclass

from ..geometry import Quality
from .bones import Bone

# True pairs of femurs and hips, and mirrored jaws of different mice, have a misfit
# under 0.02. Two bones of one side have over 0.05.
SURELY_MIRRORED = 0.015
_DOUBTFUL_MISFIT, _FAILED_MISFIT = 0.05, 0.15
_CLEARLY_CLOSER = 0.8
_DOUBTFUL_UNMATCHED, _FAILED_UNMATCHED = 0.02, 0.25
_DOUBTFUL_SCALE, _FAILED_SCALE = 1.15, 1.5
_DOUBTFUL_CUT = 0.01


@dataclass(frozen=True)
class Evidence:
    """A misfit is the mean gap after a similarity fit, over the volume's cube root."""

    misfit: float
    unmirrored_misfit: float | None
    """None where the mirrored fit left no doubt."""
    unmatched_share: float
    """Of either surface, that the full map leaves over two voxels from the other."""


def judge(left: Bone, right: Bone, evidence: Evidence) -> Quality:
    return (
        _kinship(evidence)
        + _scale(left.extent_mm, right.extent_mm)
        + _graded(
            evidence.unmatched_share,
            (_DOUBTFUL_UNMATCHED, _FAILED_UNMATCHED),
            f"{evidence.unmatched_share:.0%} of one surface found no counterpart on "
            "the other. A part may be broken off or segmented on one side only; the "
            "asymmetry there is understated.",
        )
        + _cut(left, "left")
        + _cut(right, "right")
    )


def _graded(value: float, limits: tuple[float, float], reason: str) -> Quality:
    if value > limits[1]:
        return Quality(failures=(reason,))
    return Quality((reason,) if value > limits[0] else ())


def _kinship(evidence: Evidence) -> Quality:
    mirrored, plain = evidence.misfit, evidence.unmirrored_misfit
    if plain is not None and plain < min(_CLEARLY_CLOSER * mirrored, _FAILED_MISFIT):
        reason = (
            "The two bones fit better without mirroring, so they seem to be of the "
            "same side. Check the files, and that neither was mirrored already."
        )
        return Quality(failures=(reason,))
    return _graded(
        mirrored,
        (_DOUBTFUL_MISFIT, _FAILED_MISFIT),
        "The shapes differ far more than two sides usually do. They may be two "
        "different bones, or one may be incomplete.",
    )


def _scale(left: float, right: float) -> Quality:
    return _graded(
        max(left / right, right / left),
        (_DOUBTFUL_SCALE, _FAILED_SCALE),
        f"The left side is {left:.4g} mm long and the right {right:.4g} mm. Check "
        "that both files have the same scale and units.",
    )


def _cut(bone: Bone, side: str) -> Quality:
    reason = (
        f"The {side} bone seems cut off by the edge of the scan, so its size and the "
        "asymmetry near the cut are not the whole bone's."
    )
    return Quality((reason,) if bone.cut_share > _DOUBTFUL_CUT else ())
