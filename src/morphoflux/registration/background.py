"""Telling an object from the air, the padding and the blanks around it."""

import numpy as np

from ..fields import binned, single, smooth
from ..geometry import Image
from ..runtime import Run

SAME_GREY = 1e-3  # of the grey range

_SKETCH_VOXELS = 64**3
_FOREGROUND_SHARE = 0.1  # of the way from the darkest value to the brightest
_ABOVE_NOISE = 2.0  # median steps between neighbours, which smoothed noise stays under
_MOST_OF_THE_RIM = 0.6


def _rim(data: np.ndarray) -> np.ndarray:
    faces = [data.take(end, axis).ravel() for axis in range(3) for end in (0, -1)]
    return np.concatenate(faces)


def tolerance(data: np.ndarray) -> float:
    """Resampling leaves a ripple this small on a constant background."""
    return SAME_GREY * float(np.ptp(data[::4, ::4, ::4]))


def constant_background(data: np.ndarray) -> float | None:
    """The value of most of the outermost voxels, as in a stripped or masked scan."""
    rim = _rim(data)
    value = np.median(rim)
    is_constant = np.mean(np.abs(rim - value) <= tolerance(data)) > _MOST_OF_THE_RIM
    return float(value) if is_constant else None


def without_blanks(data: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
    """Darken the voxels that hold no measurement, and mark them.

    They are NaN, or a CT's padding. NaN all around an object is only its background.
    """
    lowest = data.min()
    if np.isfinite([lowest, data.max()]).all():
        if not _is_padding(data, lowest):
            return data, None
        blank = data == lowest
    else:
        blank = ~np.isfinite(data)
        if _rim(blank).mean() > _MOST_OF_THE_RIM and not _is_padding(blank, True):
            lowest = data[~blank].min(initial=0)
            return np.where(blank, lowest, data), None
    known = data[~blank]
    return np.where(blank, single(np.percentile(known[::7], 1)), data), blank


def _is_padding(data: np.ndarray, value: float) -> bool:
    """Whether a value fills the same corners of every slice, outside a CT's circle."""
    corners = data[np.ix_(*[(0, -1)] * 3)]
    if (corners != value).any():
        return False
    marked = data[::2, ::2, ::2] == value
    for axis in range(3):
        always, ever = marked.all(axis).mean(), marked.any(axis).mean()
        if 0.02 < always < 0.5 and ever - always < 0.01:
            return True
    return False


def find_object(
    image: Image, background: float | None, run: Run
) -> tuple[Image, np.ndarray]:
    """The object, with what it encloses, on a binned grid; and the bins' sizes."""
    grid = image.grid
    size = np.cbrt(np.prod(grid.shape) * grid.voxel_mm3 / _SKETCH_VOXELS)
    most = np.maximum(np.array(grid.shape) // 4, 1)
    factors = np.clip(np.rint(size / grid.spacing), 1, most).astype(int)
    sketch = binned(image, factors, run)
    if background is None:
        quiet = smooth(sketch.data, 0.7, run)
        contrast = quiet - np.percentile(quiet, 2)
        noise = _ABOVE_NOISE * np.median(np.abs(np.diff(sketch.data.ravel())))
        found = foreground(contrast, min(noise, contrast.max() / 4))
    else:
        found = foreground(np.abs(sketch.data - background))
    return Image(single(found), sketch.grid), factors


def foreground(contrast: np.ndarray, noise: float = 0.0) -> np.ndarray:
    """What stands out from the background, and the darker parts that it surrounds."""
    bright = contrast[contrast >= min(max(contrast.mean(), noise), contrast.max())]
    bright = bright[:: 1 + bright.size // 100_000]
    found = contrast >= max(_FOREGROUND_SHARE * np.percentile(bright, 95), noise)
    x, y, z = (_between(found, axis) for axis in range(3))
    return x & y | z & (x | y)


def _between(found: np.ndarray, axis: int) -> np.ndarray:
    """What lies from the first to the last found voxel of each line along an axis."""
    size = found.shape[axis]
    first = found.argmax(axis, keepdims=True)
    end = size - np.flip(found, axis).argmax(axis, keepdims=True)
    index = np.arange(size).reshape([-1 if n == axis else 1 for n in range(3)])
    end *= found.any(axis, keepdims=True)
    index, first, end = (
        x.astype(np.min_scalar_type(size)) for x in (index, first, end)
    )
    return (index >= first) & (index < end)
