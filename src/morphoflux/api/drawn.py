"""The masks and label maps that users draw on a scan."""

from functools import partial

import numpy as np

from ..errors import InputError
from ..fields import Order, exactly, is_label_map, resample
from ..geometry import Grid, Image
from ..options import Source
from .case import Case

_MOST_MARKED = 0.9  # of a grey scan that serves as a mask by its zeros


def read_drawn(case: Case, role: str, source: Source, scan: Image) -> Image | None:
    """Read a mask, or labels if the role says so, and place it on a scan's grid."""
    if source is None:
        return None
    image, name = case.read_beside(role, source, scan.grid), case.name(role)
    if image.data.dtype.kind == "f":
        image = Image(np.nan_to_num(image.data), image.grid)
    if role.endswith("exclude") and not image.data.any():
        return None
    if image.data.any():
        image = _labels(image, name) if role.endswith("labels") else _mask(image, name)
    placed = _on_grid(image, scan.grid, case)
    if not placed.data.any():
        raise InputError(
            f"{name} marks nothing inside its scan. Check that it was drawn on that "
            "scan, and that its header places it there."
        )
    return placed


def _labels(image: Image, name: str) -> Image:
    if not is_label_map(image.cropped(image.box())):
        raise InputError(
            f"{name} holds grey values, not labels. Give a segmentation of whole "
            "numbers, resampled by nearest neighbour if at all."
        )
    return image


def _mask(image: Image, name: str) -> Image:
    data, marked = image.data, image.cropped(image.box())
    if not is_label_map(marked):
        top = marked.data.max()
        high = marked.data[marked.data > top / 2]
        # A probability, or a mask that was interpolated or smoothed: it has a plateau.
        if top <= 1.5 or np.median(high) > 0.9 * top:
            return Image(
                data >= (0.5 if top <= 1.5 else np.median(high) / 2), image.grid
            )
        if np.count_nonzero(data) > _MOST_MARKED * data.size:
            raise InputError(
                f"{name} holds grey values everywhere, so it is no mask. Give an image "
                "that is zero outside the region."
            )
    return Image(data != 0, image.grid)


def _on_grid(image: Image, grid: Grid, case: Case) -> Image:
    gaps = grid.to_index(image.grid.corners) - grid.to_index(grid.corners)
    if image.grid.shape == grid.shape and np.abs(gaps).max() < 0.01:
        return Image(image.data, grid)
    nearest = partial(resample, grid=grid, run=case.run, order=Order.NEAREST, outside=0)
    return exactly(image, nearest)
