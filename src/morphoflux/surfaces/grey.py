"""Where the bone is in a grey scan, to a fraction of a voxel."""

import numpy as np

from ..fields import reduced, single, smooth
from ..geometry import Grid, Image
from ..runtime import Run
from .masks import voxel_length, without_specks

_SKETCH_VOXELS, _MOST_VOXELS = 2_000_000, 12_000_000
_MARGIN = 6  # voxels
_FAINTEST_PLATE = 0.2  # of the usual bone's contrast; a fainter ridge is no thin plate
_CLEAR_OF_NOISE = 8.0  # standard deviations, for a ridge
_SIGMAS_PER_MAD = 1.48
_STOUT = 0.05  # a body's volume over its length cubed; a long bone has under 0.01
_EVEN = 0.3  # flesh in a CT has 0.2, and a brain in an MRI 0.6
_SKELETON_SHARES = 0.02, 0.4  # of a body


def finite(image: Image) -> Image:
    """The image, with its darkest value wherever it holds no number."""
    data = image.data
    if data.dtype.kind != "f" or (known := np.isfinite(data)).all():
        return image
    darkest = data[known].min() if known.any() else 0
    return Image(np.where(known, data, darkest), image.grid)


def around(image: Image, points: np.ndarray, run: Run, finest: float = 0.0) -> Image:
    """Crop a scan to some points, with voxels no finer than need be."""
    at = image.grid.to_index(points)
    ends = image.grid.to_world([at.min(axis=0) - _MARGIN, at.max(axis=0) + _MARGIN])
    part = image.cropped(image.grid.box_of(ends))
    return reduced(part, max(finest, _spacing_for(part.grid, _MOST_VOXELS)), run)


def object_depth(scan: Image, run: Run, threshold: float | None = None) -> Image | None:
    """`bone_depth` about whatever stands out in a scan; None if nothing does."""
    scan = finite(scan).row_major()
    sketch = reduced(scan, _spacing_for(scan.grid, _SKETCH_VOXELS), run)
    blurred = smooth(sketch.data, 0.7, run)
    level = _object_level(blurred, sketch.grid) if threshold is None else threshold
    if not blurred.min() <= level < blurred.max():
        return None
    found = without_specks(Image(blurred > level, sketch.grid))
    margins = tuple(slice(-3, size + 3) for size in found.grid.shape)
    part = around(scan, found.grid.cropped(margins).corners, run)
    return bone_depth(part, smooth(part.data, 0.7, run) > level, run, threshold)


def bone_depth(
    scan: Image, likely: np.ndarray, run: Run, threshold: float | None = None
) -> Image | None:
    """Give an image that is positive in bone, zero on its surface, and about ±0.5 off.

    The surface lies halfway between the surroundings and the bone's brightness
    nearby, so a plate that is thinner than a voxel, and faint for it, is kept.
    ``likely`` marks some bone, and serves only to learn the grey values. None means
    that it does not stand out from the noise.
    """
    from scipy import ndimage

    nearness = smooth(single(likely), 2.0, run)
    shell = ~likely & (nearness > 0.01) & (nearness < 0.1)
    if not shell.any() or not likely.any():
        return None
    outside, noise = float(np.median(scan.data[shell])), _noise(scan.data, shell)
    contrast = float(np.percentile(scan.data[likely], 75)) - outside
    if contrast <= 0:
        return None
    grey = smooth(scan.data, np.clip(6 * noise / contrast, 0.5, 1.5), run) - outside
    if threshold is not None:
        return Image((grey + outside - threshold) / contrast, scan.grid)
    contrast = float(np.percentile(grey[likely], 75))
    clear = _CLEAR_OF_NOISE * _noise(grey, shell)
    if clear > 2 * contrast:
        return None

    def against_peak(width: int, faintest: float) -> np.ndarray:
        peak = smooth(ndimage.maximum_filter(grey, width), width / 5, run)
        return grey / peak.clip(min=max(clear, faintest)).clip(max=contrast)

    faintest = max(clear, _FAINTEST_PLATE * contrast)
    thin = ndimage.white_tophat(grey, 3) / faintest
    plates = np.minimum(against_peak(3, faintest), thin)
    return Image(np.maximum(against_peak(5, contrast / 2), plates) - 0.5, scan.grid)


def _otsu_level(values: np.ndarray) -> float:
    """The value that best parts two classes; a little metal does not move it."""
    top = np.percentile(values[values >= min(values.mean(), values.max())], 99.5)
    counts, edges = np.histogram(values.clip(max=top), 256)
    below, sums = np.cumsum(counts, dtype=float), np.cumsum(counts * np.arange(256.0))
    apart = (sums[-1] * below - sums * below[-1]) ** 2
    between = apart / (below * (below[-1] - below)).clip(min=1)
    return float(edges[1:][between >= 0.999 * between.max()].mean())


def _object_level(grey: np.ndarray, grid: Grid) -> float:
    """Part the object from the air, or the skeleton from a body of even tissue."""
    level = _otsu_level(grey)
    tissue = grey[grey > level]
    if len(tissue) < 2:
        return level
    length = voxel_length(Image(grey > level, grid))
    usual, spread = _middle_and_spread(tissue)
    higher = _otsu_level(tissue[tissue >= usual])
    fewest, most = _SKELETON_SHARES
    holds_skeleton = (
        len(tissue) * grid.voxel_mm3 > _STOUT * length**3
        and spread < _EVEN * (usual - level)
        and higher > usual + 1.5 * spread
        and fewest < np.mean(tissue > higher) < most
    )
    return higher if holds_skeleton else level


def _noise(grey: np.ndarray, shell: np.ndarray) -> float:
    """The noise's standard deviation, from steps too short to span two tissues."""
    steps = [
        (np.roll(grey, 3, axis) - grey)[shell & np.roll(shell, 3, axis)]
        for axis in range(3)
    ]
    return _middle_and_spread(np.concatenate([[0.0], *steps]))[1] / np.sqrt(2)


def _middle_and_spread(values: np.ndarray) -> tuple[float, float]:
    middle = float(np.median(values))
    return middle, _SIGMAS_PER_MAD * float(np.median(np.abs(values - middle)))


def _spacing_for(grid: Grid, voxels: int) -> float:
    return float(np.cbrt(np.prod(grid.shape, dtype=float) * grid.voxel_mm3 / voxels))
