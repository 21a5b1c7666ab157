"""From voxels to a mesh.

SciPy and scikit-image are imported late, since meshes need neither.
"""

import numpy as np

from ..fields import resample, single, smooth
from ..geometry import Grid, Image, Surface
from ..runtime import Run
from .measures import Moments, solid_moments, vertex_areas, vertex_normals
from .repair import repaired

_SPECK_VOLUME = 0.01  # of the largest piece's
_REACHED = 127  # the squared reach of a dilation
_SMOOTHING = 1.0  # voxels
_CLEARANCE = 0.1  # of a voxel centre's value from the surface's level
_HAIR = 0.005  # the same, where it only keeps triangles from vanishing


def without_specks(mask: Image, least: float = _SPECK_VOLUME) -> Image:
    """Crop a mask that is not empty to its pieces over ``least`` of the largest."""
    from scipy import ndimage

    mask = mask.cropped(mask.box())
    pieces, _ = ndimage.label(mask.data, np.ones((3, 3, 3)))
    sizes = np.bincount(pieces[pieces > 0])
    kept = Image((sizes > least * sizes.max())[pieces], mask.grid)
    return kept.cropped(kept.box())


def in_own_order(mask: Image) -> Image:
    """Index a mask by its own shape, so that the file's axis order changes nothing."""
    data, affine, spreads = mask.data, mask.grid.affine.copy(), []
    for axis, others in enumerate(((1, 2), (0, 2), (0, 1))):
        counts = np.count_nonzero(mask.data, axis=others)
        offsets = np.arange(len(counts)) - np.average(
            range(len(counts)), weights=counts
        )
        spreads.append(counts @ offsets**2)
        if counts @ offsets**3 < 0:
            data = np.flip(data, axis)
            affine[:, 3] += affine[:, axis] * (len(counts) - 1)
            affine[:, axis] *= -1
    order = np.argsort(spreads).tolist()
    data = np.ascontiguousarray(data.transpose(order))
    return Image(data, Grid(data.shape, affine[:, [*order, 3]]))


def voxel_length(mask: Image) -> float:
    """The long diameter, in mm, of the ellipsoid that spreads as a mask does."""
    points = mask.grid.to_world(np.argwhere(mask.data))
    offsets = points - points.mean(axis=0)
    spread = np.einsum("ni,nj->ij", offsets, offsets) / len(points)
    return Moments(0.0, points.mean(axis=0), spread).length


def tunnels(mask: Image) -> int:
    """Count the tunnels through a mask in one piece; closed cavities are none."""
    from skimage.measure import euler_number

    return int(1 - euler_number(_filled(np.pad(mask.data, 1)), connectivity=3))


def sealed(mask: Image, radius: float) -> Image:
    """Close openings and notches of up to ``radius`` mm, and fill what lies behind."""
    reach = radius / mask.grid.spacing
    mask = _padded(mask, reach.astype(int) + 1)
    closed = ~dilated(~_filled(dilated(mask.data, reach)), reach)
    return Image(closed, mask.grid)


def dilated(mask: np.ndarray, reach: np.ndarray) -> np.ndarray:
    """Dilate by an ellipsoid with half-axes ``reach``, in voxels.

    Squared distances add up axis by axis. Those up to the reach fit in a byte, which
    makes this many times faster than a full distance transform.
    """
    squares = ~mask * np.uint8(_REACHED + 1)
    for axis, voxels in enumerate(reach):
        before = np.moveaxis(squares.copy(), axis, 0)
        after = np.moveaxis(squares, axis, 0)
        for step in range(1, int(voxels) + 1):
            costs = before + np.uint8(round(_REACHED * (step / voxels) ** 2))
            np.minimum(after[step:], costs[:-step], out=after[step:])
            np.minimum(after[:-step], costs[step:], out=after[:-step])
    return squares <= _REACHED


def outer_surface(mask: Image, run: Run, depth: Image | None = None) -> Surface:
    """Draw the smooth outside of a boolean mask, holding the filled mask's volume.

    Given the ``depth`` in the bone of a grey scan, the surface is instead where that
    is zero, except where the mask was cut or closed.
    """
    from skimage.measure import marching_cubes

    mask = _padded(mask, np.full(3, 3))
    inside = _filled(mask.data)
    blurred = smooth(single(inside), _SMOOTHING, run)
    # Smoothing alone would shrink ridges and erase thin processes: undo its first-
    # order bias, and keep every voxel centre on its own side.
    level = 2 * blurred - smooth(blurred, _SMOOTHING, run) - 0.5
    level = np.where(inside, level.clip(min=_CLEARANCE), level.clip(max=-_CLEARANCE))
    if depth is not None:
        seen = resample(depth, mask.grid, run, outside=-0.5).data
        level = np.where(np.where(inside, seen, -seen) > 0, seen, level)
        level = np.where(inside, level.clip(min=_HAIR), level.clip(max=-_HAIR))
    indices, faces, _, _ = marching_cubes(level, 0.0)
    surface = repaired(Surface(indices, faces))
    if depth is not None:
        return surface.moved(mask.grid.affine)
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
