"""What we read in a file, told without loading the science or a scan's voxels."""

import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from .. import io
from ..geometry import Grid, Landmarks, Surface, moved
from ..options import Options, Source
from . import budget

_LONGEST_MM, _SHORTEST_MM = 2500.0, 0.5  # of anatomy; beyond them a unit is wrong
_OBLIQUE_DEGREES = 0.05


@dataclass(frozen=True)
class Info:
    """An account of one input. What the file does not say is None."""

    kind: str  # image, surface or landmarks
    facts: dict[str, str]
    shape: tuple[int, ...]  # voxels along each axis; vertices and faces; or points
    voxel_mm: tuple[float, ...] | None = None
    orientation: str | None = None
    is_handed: bool = True
    memory_bytes: int = 0
    """The most that it takes once read; a large scan is reduced."""
    needs: tuple[str, ...] = ()
    """The options without which it cannot be measured."""
    doubts: tuple[str, ...] = ()

    def lines(self) -> list[tuple[str, str]]:
        return [*self.facts.items(), *(("Doubt", doubt) for doubt in self.doubts)]

    def __repr__(self) -> str:
        return "\n".join(f"{label:<13}{text}" for label, text in self.lines())


def info(source: Source, **options: Any) -> Info:
    """Tell the size, spacing, units and orientation of an input, and any doubts.

    Parameters
    ----------
    source
        A path, or an object of morphoflux, nibabel, SimpleITK or trimesh.
    **options
        As on the command line; see `morphoflux.options.Options`.
    """
    settings = Options(**options)
    return _described(opened(source, settings), settings)


def examine(source: Source, options: Options | None = None) -> Info:
    """`info`, but refusing whatever an analysis would refuse from the header."""
    options = options or Options()
    found = opened(source, options)
    if isinstance(found, io.Scan):
        found.grid(stated_in(options))
    return _described(found, options)


def is_path(source: Source) -> bool:
    return isinstance(source, str | os.PathLike)


def stated_in(options: Options) -> io.Stated:
    return io.Stated(
        options.voxel_size,
        options.scale,
        options.orientation,
        options.flip_slices,
        options.raw,
    )


def opened(source: Source, options: Options) -> io.Scan | Surface | Landmarks:
    if is_path(source):
        return io.open_file(Path(source), stated_in(options))
    return io.open_object(source, stated_in(options))


def doubts_about(scan: io.Scan, grid: Grid) -> tuple[str, ...]:
    side = float((grid.spacing * grid.shape).max())
    if side <= _LONGEST_MM:
        return scan.doubts
    return (
        *scan.doubts,
        f"It measures {side / 1000:.3g} m. If its voxel size is in microns, state it "
        "in mm with --spacing.",
    )


def _described(found: io.Scan | Surface | Landmarks, options: Options) -> Info:
    if isinstance(found, io.Scan):
        return _of_scan(found, options)
    return _of_surface(found) if isinstance(found, Surface) else _of_points(found)


def _numbers(values: Any, between: str = " x ") -> str:
    return between.join(f"{value + 0.0:.7g}" for value in values)


def _of_scan(scan: io.Scan, options: Options) -> Info:
    layout, stated, needs, doubts = scan.layout, stated_in(options), [], []
    facts = {
        "Format": scan.format,
        "Size": f"{_numbers(scan.shape)} voxels, {scan.dtype}",
    }
    filled = stated  # so that what is known can be shown without the rest
    if not (layout.has_size or stated.spacing):
        needs.append("spacing")
        doubts.append(scan.refusal(replace(stated, orientation="RAS")))
        filled = replace(filled, spacing=(1, 1, 1))
    if not (layout.has_axes or layout.is_stack or stated.orientation):
        needs.append("orientation")
        doubts.append(scan.refusal(filled))
        filled = replace(filled, orientation="RAS")
    grid, has_size = scan.grid(filled), "spacing" not in needs
    has_axes = layout.has_axes or stated.orientation is not None
    facts["Spacing"] = f"{_numbers(grid.spacing)} mm" if has_size else "unknown"
    if np.all(layout.spacing > 0) and (stated.spacing or layout.unit != "mm"):
        facts["Spacing"] += f" (in the file: {_numbers(layout.spacing)} {layout.unit})"
    letters, tilt = io.axes_of(grid.affine)
    facts["Orientation"] = letters if has_axes else "unknown"
    if has_axes and tilt > _OBLIQUE_DEGREES:
        facts["Orientation"] += f", oblique by {tilt:.2g} degrees"
    if stated.flip_slices:
        facts["Orientation"] += "; the order of the slices is reversed"
    if has_size:
        facts["Extent"] = f"{_numbers(grid.spacing * grid.shape)} mm"
    if has_size and has_axes:
        facts["Origin"] = (
            f"{_numbers(grid.affine[:3, 3], ', ')} mm (RAS+), the first voxel's centre"
        )
    if not scan.is_handed(stated):
        doubts.append(
            "A stack of slices does not say which way it runs, so it may be the "
            "object's mirror image. Beside an atlas or another kind of file it needs "
            "--orientation, or --flip-slices if it is mirrored."
        )
    voxel = (
        None
        if budget.fits_whole([grid], options)
        else budget.working_voxel([grid], options)
    )
    voxels = int(np.prod(grid.shape // budget.steps_for(grid, voxel)))
    size = np.prod(scan.shape, dtype=float) * scan.dtype.itemsize
    facts["Memory"] = f"{size / 1e6:,.1f} MB of voxels"
    if voxel and has_size:
        facts["Memory"] += f"; read at {voxel:.4g} mm, or finer if cropping allows"
    if scan.notes:
        facts["Notes"] = " ".join(scan.notes)
    return Info(
        "image",
        facts,
        scan.shape,
        tuple(grid.spacing.tolist()) if has_size else None,
        letters if has_axes else None,
        scan.is_handed(stated),
        voxels * (4 if voxel else scan.dtype.itemsize),
        tuple(needs),
        (*doubts, *(doubts_about(scan, grid) if has_size else scan.doubts)),
    )


def _placement(
    item: Surface | Landmarks, points: np.ndarray
) -> tuple[dict[str, str], list[str]]:
    frame, doubts = item.frame, []
    facts = {
        "Units": "not stated; taken as mm"
        if frame.mm_per_unit is None
        else f"{frame.mm_per_unit:g} mm",
        "Orientation": frame.space or "not tagged; the coordinates are kept",
    }
    if not len(points):
        return facts, []
    extent, first = (
        np.ptp(points, axis=0),
        moved(np.linalg.inv(frame.to_world), points[:1]),
    )
    facts["Extent"] = f"{_numbers(extent)} mm"
    facts["First point"] = f"{_numbers(first[0], ', ')}, as written"
    if len(points) > 1 and not _SHORTEST_MM < extent.max() < _LONGEST_MM:
        unit, scale = ("metres", 1000) if extent.max() < 1 else ("microns", 0.001)
        doubts.append(
            f"It measures {extent.max():.4g} mm. If its unit is {unit}, give "
            f"--scale {scale}."
        )
    return facts, doubts


def _of_surface(mesh: Surface) -> Info:
    shape = len(mesh.vertices), len(mesh.faces)
    facts, doubts = _placement(mesh, mesh.vertices)
    facts = {
        "Format": "mesh",
        "Size": f"{shape[0]} vertices, {shape[1]} triangles",
    } | facts
    if mesh.values:
        facts["Values"] = ", ".join(mesh.values)
    size = mesh.vertices.nbytes + mesh.faces.nbytes
    return Info(
        "surface",
        facts,
        shape,
        None,
        mesh.frame.space,
        memory_bytes=size,
        doubts=tuple(doubts),
    )


def _of_points(marks: Landmarks) -> Info:
    unplaced = np.isnan(marks.points).any(axis=1)
    facts, doubts = _placement(marks, marks.points[~unplaced])
    facts = {"Format": "landmarks", "Size": f"{len(unplaced)} points"} | facts
    if unplaced.any():
        names = [name for name, at in zip(marks.names, unplaced, strict=True) if at]
        doubts.append(f"Not placed: {', '.join(names)}.")
    return Info(
        "landmarks",
        facts,
        unplaced.shape,
        None,
        marks.frame.space,
        doubts=tuple(doubts),
    )
