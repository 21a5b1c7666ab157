"""An image made ready for a fit: its object found, cropped and scaled."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..errors import InputError
from ..fields import (
    Order,
    bin_sizes,
    binned,
    depth_in_box,
    local_mean,
    resample,
    single,
    smooth,
)
from ..fields.similarity import BRIGHTEST
from ..geometry import Grid, Image, principal_axes
from ..runtime import Run
from .background import constant_background, find_object, tolerance, without_blanks

_CUT_SHARE = 0.03  # of the object's largest section, on a face of the scan
_PATCH_VOXELS = 4.0
_FAR = 1e6  # voxels


@dataclass(frozen=True, eq=False)
class Scan:
    """One side of a fit."""

    image: Image
    """Grey values from 0 to about 1, cropped to the object."""
    region: Image
    """The object, on a coarse grid."""
    weight: Image | None
    """How much each place counts, where masks or missing values say so."""
    unknown: Image | None
    """The voxels that hold no measurement, if there are any."""
    view: tuple[np.ndarray, np.ndarray]
    """The voxel indices of the faces that cut the object; other faces are far off."""
    background: float | None
    """The value in ``image`` of a constant background, if the scan has one."""
    centre: np.ndarray
    covariance: np.ndarray
    outline: np.ndarray
    """Points whose convex hull holds the object."""
    _binned: dict[tuple, Image] = field(default_factory=dict, init=False)

    @property
    def extents(self) -> list[float]:
        """The axes in mm, rising, of the ellipsoid that spreads as the object does."""
        return np.sqrt(20 * principal_axes(self.covariance)[0]).tolist()

    @property
    def length(self) -> float:
        return self.extents[-1]

    @property
    def is_cut(self) -> bool:
        """Whether the object goes on past the field of view."""
        return bool(np.abs(self.view).min() < _FAR)

    def _read(self, image: Image, grid: Grid, run: Run, **how: Any) -> np.ndarray:
        """Resample one of this scan's images, binned once for each coarseness."""
        factors = bin_sizes(image.grid, float(np.cbrt(grid.voxel_mm3)))
        key = image, tuple(factors)
        if key not in self._binned:
            self._binned[key] = binned(image, factors, run)
        return resample(self._binned[key], grid, run, **how).data

    def values(
        self, grid: Grid, to_scan: np.ndarray, run: Run, order: Order = Order.LINEAR
    ) -> np.ndarray:
        """The grey values on a grid of the halfway space."""
        return self._read(self.image, grid.moved(to_scan), run, order=order)

    def in_view(self, cells: Grid, to_scan: np.ndarray, run: Run) -> np.ndarray:
        """How far each cell of the halfway space is known to this scan, 0 to 1."""
        placed = cells.moved(to_scan)
        depth = depth_in_box(placed, self.image.grid.inverse, *self.view, run)
        if self.unknown is not None:
            depth *= 1 - self._read(self.unknown, placed, run)
        return depth

    def weights(self, cells: Grid, to_scan: np.ndarray, run: Run) -> np.ndarray:
        """How much each cell of the halfway space counts, from 0 to 1."""
        weights = self.in_view(cells, to_scan, run)
        if self.weight is not None:
            # A cell that straddles the edge of a mask sees what was to be left out.
            weights *= self._read(self.weight, cells.moved(to_scan), run) ** 4
        return weights

    def covers(self, cells: Grid, to_scan: np.ndarray, run: Run) -> np.ndarray:
        """Which cells of the halfway space hold some of the object."""
        return self._read(self.region, cells.moved(to_scan), run, outside=0) > 0.05


def prepare(
    image: Image,
    run: Run,
    include: Image | None = None,
    exclude: Image | None = None,
    *,
    name: str = "the image",
) -> Scan:
    """Find the object in an image. Masks are placed by their own grids."""
    image = image.row_major()
    if image.data.dtype.kind == "f" and not np.isfinite(image.data).any():
        raise InputError(f"{name}: no voxel holds a number. Export the scan again.")
    data, missing = without_blanks(single(image.data))
    if data.min() == data.max():
        raise InputError(
            f"{name}: every voxel has the same value, so there is nothing to align. "
            "Check that this is the right file."
        )
    image = Image(data, image.grid)
    background = constant_background(data)
    if missing is not None and background == data.flat[missing.argmax()]:
        background = None  # only the blanks that were just filled
    region, factors = find_object(image, background, run)
    box = tuple(
        slice(side.start * factor, min(side.stop * factor, size))
        for side, factor, size in zip(region.box(2), factors, data.shape, strict=True)
    )
    cropped = image.cropped(box)
    low, high = _grey_range(cropped.data, background)
    scaled = np.subtract(cropped.data, low, dtype=np.float32)
    scaled /= np.float32(high - low)
    np.clip(scaled, 0, BRIGHTEST, out=scaled)
    unknown = None if missing is None else Image(missing[box], cropped.grid)
    weight = _weight(cropped.grid, include, [x for x in (exclude, unknown) if x], run)
    if unknown is not None:  # a dark hole would show through the coarse levels
        known = single(~unknown.data)
        scaled += unknown.data * local_mean(scaled, known, _PATCH_VOXELS, run)
    if weight is not None and not weight.any():
        raise InputError(
            f"{name}: the masks leave nothing of this scan. Check that they belong "
            "to it, and that the mask to include is not the one to exclude."
        )
    points = region.grid.to_world(np.argwhere(region.data))
    return Scan(
        Image(scaled, cropped.grid),
        region,
        None if weight is None else Image(weight, cropped.grid),
        unknown,
        _view(region.data > 0, data, background, np.array([at.start for at in box])),
        None if background is None else (background - low) / (high - low),
        points.mean(axis=0),
        np.cov(points.T, bias=True) + np.diag(region.grid.spacing**2) / 12,
        region.grid.to_world(np.argwhere(_row_ends(region.data > 0))),
    )


def _row_ends(region: np.ndarray) -> np.ndarray:
    padded = np.pad(region, [(0, 0), (0, 0), (1, 1)])
    return region & ~(padded[..., 2:] & padded[..., :-2])


def _grey_range(data: np.ndarray, background: float | None) -> tuple[float, float]:
    """The values that become 0 and 1; a few extreme voxels do not set them."""
    step = max(1, round(np.cbrt(data.size / 200_000)))
    some = data[::step, ::step, ::step]
    tissue, ends = some, []
    if background is not None:
        tissue, ends = some[np.abs(some - background) > tolerance(data)], [background]
    if tissue.size:
        ends += list(np.percentile(tissue, [0.5, 99.5]))
    if min(ends) == max(ends):
        ends = [data.min(), data.max()]
    return float(min(ends)), float(max(ends))


def _view(
    region: np.ndarray, data: np.ndarray, background: float | None, corner: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Past a face that cuts the object nothing is known; past others it is empty."""
    bounds, ripple = np.array([[-_FAR] * 3, [_FAR] * 3]), tolerance(data)
    for axis in range(3):
        sections = region.mean(axis=tuple({0, 1, 2} - {axis}))
        for end, index in ((0, -0.5), (-1, data.shape[axis] - 0.5)):
            touching = sections[end]
            if background is not None:
                face = np.abs(data.take(end, axis) - background) > ripple
                touching = min(touching, face.mean())
            if touching > _CUT_SHARE * sections.max():
                bounds[end, axis] = index - corner[axis]
    return bounds[0], bounds[1]


def _weight(
    grid: Grid, include: Image | None, excluded: list[Image], run: Run
) -> np.ndarray | None:
    def grown(mask: Image, voxels: float) -> np.ndarray:
        marked = Image(mask.data != 0, mask.grid)
        placed = resample(marked, grid, run, outside=0).data
        return smooth(placed, voxels * grid.spacing.min() / grid.spacing, run) > 0.1

    if include is None and not excluded:
        return None
    weight = np.ones(grid.shape, bool)
    if include is not None:  # its edge is seen only from both sides
        weight &= grown(include, 2.0)
    for mask in excluded:
        weight &= ~grown(mask, 0.7)
    return single(weight)
