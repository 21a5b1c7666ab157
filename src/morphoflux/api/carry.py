"""Carrying images, label maps, meshes and points through a result's map."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from .. import io, store
from ..errors import InputError
from ..fields import (
    Order,
    compile_kernels,
    exactly,
    is_label_map,
    map_image,
    map_points,
)
from ..geometry import RAS_TO_LPS, Grid, Image, Landmarks, Mapping, Surface, moved
from ..options import ApplyOptions, Source
from ..runtime import Progress, Run
from .case import Item
from .info import opened, stated_in
from .placing import account_for, grid_beside
from .working import read_working

SURFACE = "surface.ply"


def carry(
    record: store.Record,
    source: Source,
    to: str,
    options: ApplyOptions,
    surface: Callable[[], Surface],
    progress: Progress | None = None,
) -> Item:
    """Bring something from the other side of a result into the space ``to``.

    ``surface`` gives the fixed side, if that was a mesh.
    """
    if len(record.spaces) < 2:
        raise InputError(
            "This result does not know two spaces to carry between. Give the result "
            "of one case; with an FSL --field, make it with the follow-up scan too."
        )
    fixed, moving = record.spaces
    if to not in record.spaces:
        raise InputError(
            f"--to cannot be {to!r} for this {record.summary['kind']} result. "
            f"Choose {fixed} or {moving}."
        )
    forward = record.mapping if to == moving else record.mapping.inverse()
    origin = record.spaces[fixed if to == moving else moving]
    with Run(options.threads, progress) as run:
        item = _read_as_fitted(source, options, record.summary, origin, run)
        compile_kernels(run)
        if isinstance(item, Image):
            grid = record.spaces[to] or _roomy(item.grid, forward).moved(forward.linear)
            return _pull(forward.inverse(), item, grid, options, run)
        if isinstance(item, Surface):
            vertices = map_points(forward, item.vertices, run)
            return replace(item.moved(forward.linear), vertices=vertices)
        turn = np.eye(4)
        if origin is None and (mesh := surface()).frame.space is None:
            vertices = mesh.vertices[:: 1 + len(mesh.vertices) // 2000]
            if to == fixed:
                vertices = map_points(record.mapping, vertices, run)
            turn = _onto_untagged(item, vertices)
        sent = map_points(forward, moved(turn, item.points), run)
        return replace(item, points=moved(turn, sent))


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
        record, _ = store.read_record(result)
        scale = record.summary["settings"]["scale"]
        surface = partial(store.read_part, result / SURFACE, scale=scale)
        item = carry(record, file, to, options, surface, progress)
        try:
            io.write(draft, item)
        except InputError as error:
            raise InputError(str(error).replace(str(draft), str(output))) from error


def _read_as_fitted(
    source: Source, options: ApplyOptions, summary: dict, origin: Grid | None, run: Run
) -> Item:
    """A file from the same scan has the same wrong header, so it is mended alike."""
    is_stated = options.spacing or options.orientation or options.flip_slices
    names = ["scale", "raw"] + (
        [] if is_stated else ["spacing", "orientation", "flip_slices"]
    )
    options = replace(
        options, **{x: getattr(options, x) or summary["settings"].get(x) for x in names}
    )
    found, stated = opened(source, options), stated_in(options)
    if not isinstance(found, io.Scan):
        return found
    if is_stated:
        grid = found.grid(stated)
    else:
        grid = grid_beside(found, account_for(origin, summary["inputs"]), stated)
    return read_working([found], [grid], options, run)[0][0]


def _onto_untagged(marks: Landmarks, vertices: np.ndarray) -> np.ndarray:
    """A mesh with no tag may be RAS or LPS. Points that lie on it tell which."""
    points = marks.points[np.isfinite(marks.points).all(axis=1)]
    points = points[:: 1 + len(points) // 200]
    if marks.frame.space is None or not len(points):
        return np.eye(4)

    def gap(turn: np.ndarray) -> float:
        distances = np.linalg.norm(moved(turn, points)[:, None] - vertices, axis=2)
        return float(np.median(distances.min(axis=1)))

    return RAS_TO_LPS if gap(RAS_TO_LPS) < gap(np.eye(4)) / 2 else np.eye(4)


def _roomy(grid: Grid, mapping: Mapping) -> Grid:
    """A grid with a margin as wide as the map can move its content."""
    if mapping.velocity is None:
        return grid
    reach = np.linalg.norm(mapping.velocity.vectors, axis=-1).max()
    reach *= np.linalg.norm(mapping.to_fixed[:3, :3], 2)
    pads = np.ceil(reach / grid.spacing).astype(int)
    sides = zip(pads.tolist(), grid.shape, strict=True)
    return grid.cropped(tuple(slice(-pad, size + pad) for pad, size in sides))


def _pull(
    mapping: Mapping, image: Image, grid: Grid, options: ApplyOptions, run: Run
) -> Image:
    name: str = options.interpolation
    if name == "auto":
        name = "nearest" if is_label_map(image) else "linear"
    pull = partial(map_image, mapping, grid=grid, run=run, order=Order[name.upper()])
    return exactly(image, pull) if name == "nearest" else pull(image)
