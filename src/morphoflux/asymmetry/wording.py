"""The answer in plain words."""

import math
from collections.abc import Iterable

from .analysis import Asymmetry
from .sides import opening

_SAME_VOLUME = 0.0005
_ALONG_THE_SURFACE = 0.3  # a cosine nearer to zero


def headline(asymmetry: Asymmetry) -> str:
    """Say which side is larger, and where and by how much the shapes differ most."""
    return f"{_size(asymmetry)} {_shape(asymmetry)}{_whereabouts(asymmetry)}"


def _decimals(asymmetry: Asymmetry) -> int:
    """Decimals of a mm that place a point on the bone about as finely as is known."""
    return max(math.ceil(-math.log10(4 * asymmetry.match.right.voxel_mm)), 0)


def _mm(value: float) -> str:
    return f"{float(f'{value:.2g}'):g} mm"


def _place(point: Iterable[float], asymmetry: Asymmetry) -> str:
    digits = _decimals(asymmetry)
    return f"({', '.join(f'{value:z.{digits}f}' for value in point)})"


def _whereabouts(asymmetry: Asymmetry) -> str:
    if asymmetry.match.names.source:
        return ""
    centre = _place(asymmetry.match.left.moments.centroid, asymmetry)
    return f" Nothing tells left from right here; side A lies around {centre}."


def _size(asymmetry: Asymmetry) -> str:
    if asymmetry.match.left.is_cut or asymmetry.match.right.is_cut:
        return "The scan cuts the bone off, so the sides' sizes cannot be compared."
    ratio = asymmetry.match.left.volume_mm3 / asymmetry.match.right.volume_mm3
    if abs(ratio - 1) < _SAME_VOLUME:
        return "The two sides have the same volume."
    how = f"{100 * abs(ratio - 1):.1f} % {'larger' if ratio > 1 else 'smaller'}"
    names = asymmetry.match.names
    return f"{opening(names.full[0])} is {how} than {names.short[1]}, by volume."


def _shape(asymmetry: Asymmetry) -> str:
    top, mean = asymmetry.clusters[0], _mm(asymmetry.measures["mean_mm"])
    if not top.asymmetric:
        return (
            f"The shapes differ by {mean} on average, and no region by more than "
            f"the threshold of {_mm(asymmetry.threshold_mm)}."
        )
    if abs(top.normal_cosine) < _ALONG_THE_SURFACE:
        how = "is shifted against"
    else:
        how = "stands out beyond" if top.normal_cosine > 0 else "falls short of"
    names = asymmetry.match.names
    return (
        f"The shapes differ by {mean} on average, and most around "
        f"{_place(top.center_mm, asymmetry)} on {names.full[1]}, where "
        f"{names.short[0]} {how} {names.short[1]} by {_mm(top.magnitude_mm)}."
    )
