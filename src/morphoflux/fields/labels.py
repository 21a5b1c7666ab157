"""Label maps, whose values must come through resampling unchanged."""

from collections.abc import Callable

import numpy as np

from ..geometry import Image

_EXACT_IN_FLOAT32 = 2**24


def exactly(labels: Image, nearest: Callable[[Image], Image]) -> Image:
    """Run a nearest-neighbour resampling that gives 0 outside, and keep the type."""
    data = labels.data
    if not max(abs(float(data.min())), float(data.max())) > _EXACT_IN_FLOAT32:
        found = nearest(labels)
        return Image(found.data.astype(data.dtype), found.grid)
    values = np.insert(np.unique(data), 0, 0)
    found = nearest(Image(np.searchsorted(values[1:], data) + 1, labels.grid))
    return Image(values[found.data.astype(np.intp)], found.grid)


def is_label_map(image: Image) -> bool:
    """Whole numbers that come in runs; a scan's values change at nearly every voxel."""
    data = image.row_major().data
    if data.dtype.kind == "f" and not np.array_equal(data, np.rint(data)):
        return False
    for rows in (data, data.swapaxes(1, 2)):
        steps = rows[..., 1:] != rows[..., :-1]
        lone = np.count_nonzero(steps[..., 1:] & steps[..., :-1])
        if rows.shape[2] > 3 and lone <= 0.5 * np.count_nonzero(steps):
            return True
    return len(np.unique(data)) <= 16
