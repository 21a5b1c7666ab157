"""From voxels to a mesh.

SciPy and scikit-image are imported late, since meshes need neither.
"""

import numpy as np

from ..geometry import Image, Surface
from .measures import solid_moments, vertex_areas, vertex_normals
from .repair import repaired

_SPECK_VOLUME = 0.01  # of the largest piece's
_SMOOTHING = 1.0  # voxels
_CLEARANCE = 0.1  # of a voxel centre's value from the surface's level


def without_specks(mask: Image) -> Image:
    """Crop a mask that is not empty to its pieces of any size to speak of."""
    from scipy import ndimage

    mask = mask.cropped(mask.box())
    pieces, _ = ndimage.label(mask.data, np.ones((3, 3, 3)))
    sizes = np.bincount(pieces[pieces > 0])
    kept = Image((sizes > _SPECK_VOLUME * sizes.max())[pieces], mask.grid)
    return kept.cropped(kept.box())


def sealed(mask: Image, radius: float) -> Image:
    """Close openings and notches of up to ``radius`` mm, and fill what lies behind."""
    from scipy import ndimage

    spacing = mask.grid.spacing
    mask = _padded(mask, np.ceil(radius / spacing).astype(int) + 1)
    swollen = _filled(ndimage.distance_transform_edt(~mask.data, spacing) <= radius)
    closed = ndimage.distance_transform_edt(swollen, spacing) > radius
    return Image(closed | mask.data, mask.grid)


def outer_surface(mask: Image) -> Surface:
    """Draw the smooth outside of a boolean mask, holding the filled mask's volume."""
    from scipy import ndimage
    from skimage.measure import marching_cubes

    mask = _padded(mask, np.full(3, 3))
    inside = _filled(mask.data)
    smooth = ndimage.gaussian_filter(inside.astype(np.float32), _SMOOTHING)
    # Smoothing alone would shrink ridges and erase thin processes: undo its first-
    # order bias, and keep every voxel centre on its own side.
    level = 2 * smooth - ndimage.gaussian_filter(smooth, _SMOOTHING) - 0.5
    level = np.where(inside, level.clip(min=_CLEARANCE), level.clip(max=-_CLEARANCE))
    indices, faces, _, _ = marching_cubes(level, 0.0)
    surface = repaired(Surface(indices, faces))
    # In voxel units, so that a coarse axis, which lost most, regains most.
    missing = np.count_nonzero(inside) - solid_moments(surface).volume
    offsets = vertex_normals(surface) * (missing / vertex_areas(surface).sum())
    return Surface(surface.vertices + offsets, surface.faces).moved(mask.grid.affine)


def _padded(mask: Image, widths: np.ndarray) -> Image:
    sides = zip(widths, mask.grid.shape, strict=True)
    box = tuple(slice(-width, size + width) for width, size in sides)
    data = np.pad(mask.data, [(width, width) for width in widths])
    return Image(data, mask.grid.cropped(box))


def _filled(padded: np.ndarray) -> np.ndarray:
    """Fill the cavities of a mask whose first voxel lies outside."""
    from scipy import ndimage

    spaces, _ = ndimage.label(~padded)
    return spaces != spaces[0, 0, 0]
