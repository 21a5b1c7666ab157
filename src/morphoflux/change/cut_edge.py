"""The edge of a stripped scan is where somebody cut, not where the tissue ends."""

from dataclasses import replace

import numpy as np

from ..fields import binned, resample, single, smooth
from ..geometry import Image
from ..registration import Scan
from ..registration.background import SAME_GREY
from ..runtime import Run

_LEAST_INTERIOR = 0.5  # of the object
_LEAST_TEXTURE = 0.005  # of the grey range


def tissue_of(scan: Scan) -> Image | None:
    """What was kept, if the scan has a constant background."""
    if scan.background is None:
        return None
    kept = np.abs(scan.image.data - scan.background) > 5 * SAME_GREY
    return Image(kept, scan.image.grid)


def without_cut_edge(scan: Scan, run: Run) -> Scan:
    """Keep a fit about three voxels away from a constant background.

    An object that is thin or plain inside, such as a mask, has only its edge to show.
    """
    if (tissue := tissue_of(scan)) is None:
        return scan
    image, blocks = scan.image, binned(tissue, 2, run)
    filled = Image(single(blocks.data > 0.3), blocks.grid)
    near = smooth(resample(filled, image.grid, run).data, _reach(image), run)
    interior = near > 0.97
    if np.count_nonzero(interior) < _LEAST_INTERIOR * np.count_nonzero(tissue.data):
        return scan
    steps = np.abs(image.data[..., 2:] - image.data[..., :-2])[interior[..., 1:-1]]
    if steps.mean() < _LEAST_TEXTURE:
        return scan
    weight = single(interior) if scan.weight is None else interior * scan.weight.data
    return replace(scan, weight=Image(weight, image.grid))


def _reach(image: Image) -> np.ndarray:
    spacing = image.grid.spacing
    return np.maximum(1.3 * np.median(spacing) / spacing, 0.6)
