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
from .info import is_path, opened, stated_in
from .placing import account_for, grid_beside
from .working import read_working

SURFACE = "surface.ply"
_TABLES = ".csv", ".tsv", ".xlsx"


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
        return _carried_points(record, item, to, forward, surface, run)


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
    names = ["raw"] + ([] if is_stated else ["spacing", "orientation", "flip_slices"])
    if not (is_path(source) and Path(source).suffix.lower() in _TABLES):
        names.append("scale")  # a table is in mm, as are those that we write
    options = replace(
        options, **{x: getattr(options, x) or summary["settings"].get(x) for x in names}
    )
    found, stated = opened(source, options), stated_in(options)
    if isinstance(found, Landmarks) and is_path(source) and not options.scale:
        # The file's own unit is one that the output's format may not hold.
        unit = found.frame.mm_per_unit and 1.0
        return replace(found, frame=replace(found.frame, mm_per_unit=unit))
    if not isinstance(found, io.Scan):
        return found
    if is_stated:
        grid = found.grid(stated)
    else:
        grid = grid_beside(found, account_for(origin, summary["inputs"]), stated)
    return read_working([found], [grid], options, run)[0][0]


def _carried_points(
    record: store.Record,
    marks: Landmarks,
    to: str,
    forward: Mapping,
    surface: Callable[[], Surface],
    run: Run,
) -> Landmarks:
    """Where the points or their mesh have no tag, they may be RAS or LPS."""
    fixed, moving = record.spaces
    origin, summary = fixed if to == moving else moving, record.summary
    is_loose = marks.frame.space is None and summary["kind"] == "asymmetry"
    if record.spaces[origin] is not None and not is_loose:
        return replace(marks, points=map_points(forward, marks.points, run))
    mesh = surface()
    from_tagged, to_tagged = (
        record.spaces[side]
        or summary["inputs"].get(side, {}).get("space", mesh.frame.space)
        for side in (origin, to)
    )
    vertices = mesh.vertices[:: 1 + len(mesh.vertices) // 2000]
    if to == fixed:
        vertices = map_points(record.mapping, vertices, run)
    if (from_tagged and marks.frame.space) or not _fits_turned(marks, vertices):
        return replace(marks, points=map_points(forward, marks.points, run))
    sent = map_points(forward, moved(RAS_TO_LPS, marks.points), run)
    if from_tagged:
        return replace(marks, points=sent, frame=replace(marks.frame, space="LPS"))
    return replace(marks, points=sent if to_tagged else moved(RAS_TO_LPS, sent))


def _fits_turned(marks: Landmarks, vertices: np.ndarray) -> bool:
    """Whether the points lie on the surface only with RAS and LPS exchanged."""
    points = marks.points[np.isfinite(marks.points).all(axis=1)]
    points = points[:: 1 + len(points) // 200]

    def gap(turn: np.ndarray) -> float:
        distances = np.linalg.norm(moved(turn, points)[:, None] - vertices, axis=2)
        return float(np.median(distances.min(axis=1)))

    return len(points) > 0 and gap(RAS_TO_LPS) < gap(np.eye(4)) / 2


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
