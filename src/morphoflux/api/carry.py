"""Carrying images, label maps, meshes and points through a result's map."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from .. import io, store
from ..errors import InputError
from ..fields import Order, compile_kernels, map_image, map_points
from ..geometry import Grid, Image, Mapping, Surface
from ..options import ApplyOptions, Source
from ..runtime import Progress, Run
from .case import Item, read

_EXACT_IN_FLOAT32 = 2**24


def carry(
    record: store.Record,
    source: Source,
    to: str,
    options: ApplyOptions,
    progress: Progress | None = None,
) -> Item:
    """Bring something from the other side of a result into the space ``to``."""
    fixed, moving = record.spaces
    if to not in record.spaces:
        raise InputError(
            f"--to cannot be {to!r} for this {record.summary['kind']} result. "
            f"Choose {fixed} or {moving}."
        )
    forward = record.mapping if to == moving else record.mapping.inverse()
    origin = record.spaces[fixed if to == moving else moving]
    item = _read_as_fitted(source, options, record.summary["settings"], origin)
    with Run(options.threads, progress) as run:
        compile_kernels(run)
        if isinstance(item, Image):
            grid = record.spaces[to] or item.grid.moved(forward.linear)
            return _pull(forward.inverse(), item, grid, options, run)
        if isinstance(item, Surface):
            vertices = map_points(forward, item.vertices, run)
            return replace(item.moved(forward.linear), vertices=vertices)
        return replace(item, points=map_points(forward, item.points, run))


def carry_file(
    result: Path,
    file: Path,
    to: str,
    output: Path,
    overwrite: bool,
    options: ApplyOptions,
    progress: Progress | None,
) -> None:
    """`carry`, from files to a file."""
    with store.new_file(output, overwrite) as draft:
        item = carry(store.read_record(result)[0], file, to, options, progress)
        try:
            io.write(draft, item)
        except InputError as error:
            raise InputError(str(error).replace(str(draft), str(output))) from error


def _read_as_fitted(
    source: Source, options: ApplyOptions, settings: dict, origin: Grid | None
) -> Item:
    """A file from the same scan has the same wrong header, so it is mended alike."""
    mended = replace(
        options,
        **{
            name: settings[name]
            for name in ("spacing", "scale", "orientation")
            if getattr(options, name) is None
        },
    )
    item = read(source, mended)
    if mended != options and isinstance(item, Image):
        is_same_scan = origin is not None and item.grid.shape == origin.shape
        return item if is_same_scan else read(source, options)
    return item


def _pull(
    mapping: Mapping, image: Image, grid: Grid, options: ApplyOptions, run: Run
) -> Image:
    name: str = options.interpolation
    if name == "auto":
        name = "nearest" if is_label_map(image) else "linear"
    order, data = Order[name.upper()], image.data
    if order != Order.NEAREST:
        return map_image(mapping, image, grid, run, order=order)
    if max(abs(float(data.min())), float(data.max())) > _EXACT_IN_FLOAT32:
        values = np.append(np.unique(data), data.dtype.type(0))
        ranks = Image(np.searchsorted(values[:-1], data), image.grid)
        found = map_image(mapping, ranks, grid, run, order=order, outside=-1)
        return Image(values[found.data.astype(np.intp)], grid)
    found = map_image(mapping, image, grid, run, order=order)
    return Image(found.data.astype(data.dtype), grid)


def is_label_map(image: Image) -> bool:
    """Whole numbers that come in runs; a scan's values change at nearly every voxel."""
    data = image.row_major().data
    if data.dtype.kind == "f" and not np.array_equal(data, np.rint(data)):
        return False
    steps = data[..., 1:] != data[..., :-1]
    lone = np.count_nonzero(steps[..., 1:] & steps[..., :-1])
    return bool(lone < 0.5 * np.count_nonzero(steps)) or len(np.unique(data)) <= 16
