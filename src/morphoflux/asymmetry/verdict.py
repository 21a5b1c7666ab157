"""Says whether two bones can be taken for the two sides of one individual."""

from dataclasses import dataclass

from ..geometry import Quality
from .bones import Bone
from .counterparts import Stump
from .sides import SideNames, opening

# True pairs of femurs and hips, and mirrored jaws of different mice, have a misfit
# under 0.02. Two bones of one side have over 0.05.
SURELY_MIRRORED = 0.015
_DOUBTFUL_MISFIT, _FAILED_MISFIT = 0.05, 0.15
_HALVES_MISFITS = 0.04, 0.1
_ATLAS_MISFIT = 0.1  # it is another individual
_CLEARLY_CLOSER = 0.8
_DOUBTFUL_UNMATCHED, _FAILED_UNMATCHED = 0.02, 0.25
_STUMPS_NAMED = 3
_DOUBTFUL_SCALE, _FAILED_SCALE = 1.15, 1.5


@dataclass(frozen=True)
class Evidence:
    """A misfit is the mean gap after a similarity fit, over the volume's cube root."""

    misfit: float
    unmirrored_misfit: float | None
    """None where the mirrored fit left no doubt."""
    unmatched_share: float
    """Of either surface, that the full map leaves over two voxels from the other."""
    stumps: list[Stump]


def judge(left: Bone, right: Bone, evidence: Evidence, names: SideNames) -> Quality:
    quality = _kinship(evidence) + _completeness(evidence, names)
    if not (left.is_cut or right.is_cut):
        quality += _scale(left.extent_mm, right.extent_mm, names)
    return quality + _cut(left, names.full[0]) + _cut(right, names.full[1])


def judge_halves(half: Bone, evidence: Evidence, names: SideNames) -> Quality:
    symmetry = graded(
        evidence.misfit,
        _HALVES_MISFITS,
        "The object is far from its own mirror image about any plane. It may be one "
        "bone of a pair, or hold other parts; give both sides, or --atlas.",
    )
    return symmetry + _completeness(evidence, names) + _cut(half, "the object")


def likeness(closer: float, farther: float) -> Quality:
    """Judge the two sides' misfits to the atlas's bone, after which one was named."""
    if closer < min(_CLEARLY_CLOSER * farther, _ATLAS_MISFIT):
        return Quality()
    reason = (
        "Neither side is clearly like the atlas's right side, so their names may be "
        "wrong. The atlas may show another bone."
    )
    return Quality((reason,))


def _stump(stump: Stump, names: SideNames) -> str:
    place = ", ".join(f"{value:z.4g}" for value in stump.center_mm)
    side = opening(names.full[0 if stump.on_left else 1])
    part = f"the part that lies around ({place})"
    if stump.on_left:
        part += f" on {names.short[1]}"
    if stump.is_left_out:
        return f"{side} lacks {part}. It seems broken off, and is left out."
    return (
        f"{side} has far less of {part}. It was measured as stunted; if it is broken "
        "off, --exclude it."
    )


def _completeness(evidence: Evidence, names: SideNames) -> Quality:
    worst = sorted(evidence.stumps, key=lambda stump: not stump.is_left_out)
    stumps = Quality(tuple(_stump(stump, names) for stump in worst[:_STUMPS_NAMED]))
    return stumps + graded(
        evidence.unmatched_share,
        (_DOUBTFUL_UNMATCHED, _FAILED_UNMATCHED),
        f"{evidence.unmatched_share:.0%} of one surface found no counterpart on the "
        "other, and is left out. A part may be broken off, or segmented on one side "
        "only.",
    )


def graded(value: float, limits: tuple[float, float], reason: str) -> Quality:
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
    return graded(
        mirrored,
        (_DOUBTFUL_MISFIT, _FAILED_MISFIT),
        "The shapes differ far more than two sides usually do. They may be two "
        "different bones, or one may be incomplete.",
    )


def _scale(left: float, right: float, names: SideNames) -> Quality:
    return graded(
        max(left / right, right / left),
        (_DOUBTFUL_SCALE, _FAILED_SCALE),
        f"{opening(names.full[0])} is {left:.4g} mm long and {names.short[1]} "
        f"{right:.4g} mm. Check that both have the same scale and units.",
    )


def _cut(bone: Bone, side: str) -> Quality:
    reason = (
        f"{opening(side)} is cut off by the edge of the scan. Only the surface that "
        "both sides show is measured, and the sizes are not the whole bone's."
    )
    return Quality((reason,) if bone.is_cut else ())
