"""The paper's sparse description: critical regions, and the motion within them."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from ..fields import from_cells
from ..geometry import Grid, VectorField
from .bands import Band, Peak, box_around, local_maxima

_REACH = 3.0  # radii, within which a peak's region lies


@dataclass(frozen=True, eq=False)
class Scales:
    """Lists run over the bands, the finest first."""

    grid: Grid
    radii_mm: list[float]
    levels: list[np.ndarray]
    """The local mean of the log volume change."""
    regions: list[np.ndarray]
    """1 in the critical regions that expand, -1 in those that contract."""
    cumulative: list[np.ndarray]
    """The change in per cent within the regions, summed up to each band."""
    expanding: VectorField
    contracting: VectorField

    @property
    def table(self) -> dict[str, list[float]]:
        size, columns = self.grid.voxel_mm3, {"radius_mm": self.radii_mm}
        for name, sign in (("expanding", 1), ("contracting", -1)):
            columns[f"{name}_volume_mm3"] = [
                size * np.count_nonzero(region == sign) for region in self.regions
            ]
            columns[f"cumulative_{name}_mm3"] = [
                size * float(change[sign * change > 0].sum(dtype=float)) / 100
                for change in self.cumulative
            ]
        return columns


def scales_of(bands: Iterable[Band], seeds: Iterable[Peak], grid: Grid) -> Scales:
    """Keep each band only in the regions of greatest flux around its seeds."""
    seeds, radii, levels, regions, cumulative = list(seeds), [], [], [], []
    sparse = {sign: np.zeros((*grid.shape, 3), np.float32) for sign in (1, -1)}
    change = np.zeros(grid.shape, np.float32)
    for number, band in enumerate(bands):
        region = np.zeros(grid.shape, np.int8)
        if ours := [seed for seed in seeds if seed.band == number]:
            flux = laplacian(band.pressure)
            motion = np.stack(np.gradient(band.pressure), axis=-1)
            for sign, field in sparse.items():
                inside = basins(band, flux, [s for s in ours if s.sign == sign]) > 0
                region[inside] = sign
                field[inside] += motion[inside]
            change = (100 + change) * np.exp(flux * (region != 0)) - 100
        radii.append(band.radius * float(grid.spacing[0]))
        levels.append(band.level)
        regions.append(region)
        cumulative.append(change)
    fields = (from_cells(field, grid) for field in sparse.values())
    return Scales(grid, radii, levels, regions, cumulative, *fields)


def laplacian(values: np.ndarray) -> np.ndarray:
    padded, inner = np.pad(values, 1, "edge"), slice(1, -1)
    total = -6 * values
    for axis in range(3):
        for side in (slice(2, None), slice(-2)):
            total += padded[tuple(side if n == axis else inner for n in range(3))]
    return total


def basins(band: Band, flux: np.ndarray, seeds: list[Peak]) -> np.ndarray:
    """Number the region of greatest flux around each of some seeds of one sign.

    A surface that flows towards more flux stops where the divergence changes sign.
    Noise joins such regions, so they are parted between all peaks of the divergence.
    """
    from skimage.segmentation import watershed

    numbers = np.zeros(flux.shape, np.int32)
    if not seeds:
        return numbers
    cells, sign = np.array([seed.cell for seed in seeds]), seeds[0].sign
    low, high = (
        box_around(tuple(cell), _REACH * band.radius, flux.shape)
        for cell in (cells.min(axis=0), cells.max(axis=0))
    )
    box = tuple(slice(a.start, b.stop) for a, b in zip(low, high, strict=True))
    outflow = sign * flux[box]
    inside = (outflow > 0) & (sign * band.pressure[box] < 0)
    tops = local_maxima(outflow * inside)
    markers = np.cumsum(tops, dtype=np.int32).reshape(tops.shape) * tops
    parts = watershed(-outflow, markers, mask=inside)
    owners = np.zeros(markers.max() + 1, np.int32)
    at = tuple((cells - [side.start for side in box]).T)
    owners[parts[at]] = 1 + np.arange(len(cells))
    numbers[box] = owners[parts] * (parts > 0)
    return numbers
