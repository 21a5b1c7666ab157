"""Threshold-free cluster enhancement (Smith and Nichols 2009), on any graph."""

import numpy as np

from .filters import single
from .jit import Integer1, Kernel, Single1


def enhanced(
    heights: np.ndarray,
    sizes: np.ndarray,
    starts: np.ndarray,
    neighbours: np.ndarray,
    extent_power: float,
) -> np.ndarray:
    """Integrate ``extent(h) ** extent_power * h ** 2`` exactly, up to each height.

    Node n touches ``neighbours[starts[n] : starts[n + 1]]``. Negative heights form
    clusters of their own; the result has no sign.
    """
    if not len(heights) == len(sizes) == len(starts) - 1:
        raise ValueError("heights, sizes and starts must describe the same nodes")
    heights, out = single(heights), np.empty(len(heights), np.float32)
    falling = np.argsort(-np.abs(heights))
    _enhance(heights, falling, single(sizes), starts, neighbours, extent_power, out)
    return out


@Kernel
def _enhance(
    heights: Single1,
    falling: Integer1,
    sizes: Single1,
    starts: Integer1,
    neighbours: Integer1,
    power: float,
    out: Single1,
) -> None:
    """Each node in turn joins the higher clusters it touches, as their new foot."""
    count = heights.size
    foot, below = np.full(count, -1, np.int32), np.full(count, -1, np.int32)
    extents = np.empty(count, np.float64)
    for node in falling:
        foot[node], extent, is_up = node, np.float64(sizes[node]), heights[node] > 0
        for link in range(starts[node], starts[node + 1]):
            other = neighbours[link]
            if foot[other] < 0 or (heights[other] > 0) != is_up:
                continue
            while foot[other] != other:
                foot[other] = foot[foot[other]]
                other = foot[other]
            if other != node:
                foot[other] = below[other] = node
                extent += extents[other]
        extents[node] = extent
    for node in falling[::-1]:
        under, top = below[node], abs(np.float64(heights[node]))
        floor, total = 0.0, 0.0
        if under >= 0:
            floor, total = abs(float(heights[under])), float(extents[under])
        weight = np.sqrt(extents[node]) if power == 0.5 else extents[node] ** power
        extents[node] = total + weight * (top**3 - floor**3) / 3  # now the integral
        out[node] = extents[node]
