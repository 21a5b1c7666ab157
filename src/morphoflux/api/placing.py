"""Whom a stated size or direction concerns, and where a scan's masks then lie."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from .. import io
from ..errors import InputError
from ..geometry import Grid

Account = dict[str, Any]
"""What ``result.json`` keeps of where a scan's file lay, and where it was put."""


def stated_for(scans: list[io.Scan], stated: io.Stated) -> list[io.Stated]:
    """If some scans lack what the user states, it is meant for those alone."""
    sized, axed = zip(
        *((at.layout.has_size, at.layout.has_axes) for at in scans), strict=True
    )
    bare = [not at for at in axed]
    return [
        replace(
            stated,
            spacing=None if has_size and not all(sized) else stated.spacing,
            orientation=None if has_axes and any(bare) else stated.orientation,
            flip_slices=stated.flip_slices and not (has_axes and any(bare)),
        )
        for has_size, has_axes in zip(sized, axed, strict=True)
    ]


def lacking(scan: io.Scan, stated: io.Stated) -> io.Stated:
    """The part of what the user states that a file does not say itself."""
    if scan.layout.has_size:
        stated = replace(stated, spacing=None)
    if scan.layout.has_axes:
        stated = replace(stated, orientation=None, flip_slices=False)
    return stated


def account_of(scan: io.Scan, stated: io.Stated, working: Grid) -> Account:
    shown = []  # how a viewer may have placed the file, when someone drew on it
    for spacing in {None if scan.layout.has_size else (1.0, 1.0, 1.0), stated.spacing}:
        with suppress(InputError):
            shown.append(scan.grid(io.Stated(spacing)).affine.tolist())
    return {
        "format": scan.format,
        "shape": list(scan.shape),
        "affine": scan.grid(stated).affine.tolist(),
        "as_written": sorted(shown),
        "has_axes": scan.layout.has_axes and not scan.layout.is_assumed,
        "is_handed": scan.is_handed(stated),
        "working": {
            "shape": list(working.shape),
            "affine": working.affine.tolist(),
            "voxel_mm": working.spacing.tolist(),
        },
    }


def account_for(grid: Grid | None, inputs: dict[str, dict[str, Any]]) -> Account | None:
    """Find the input that was read onto a grid."""
    for account in (each["scan"] for each in inputs.values() if "scan" in each):
        working = account["working"]
        if (
            grid
            and list(grid.shape) == working["shape"]
            and np.allclose(grid.affine, working["affine"])
        ):
            return account
    return None


def grid_beside(image: io.Scan, account: Account | None, stated: io.Stated) -> Grid:
    """Place an image that belongs to a scan, whose header may have been mended.

    One drawn on the faulty file moves with it, and one made since stays.
    """
    layout = image.layout
    if account is None:
        return image.grid(lacking(image, stated))
    scan = Grid(account["shape"], account["affine"])
    if not (layout.has_axes or layout.is_assumed):
        if image.shape == scan.shape and not account["has_axes"]:
            return scan
        raise InputError(
            f"{image.name}: the file does not say where it lies, and its scan is not "
            "a file of the same kind and size. Save it with its scan's header, as "
            "NIfTI or NRRD."
        )
    choices = []
    if layout.has_size:
        own = image.grid(io.Stated())
        mends = (scan.affine @ np.linalg.inv(at) for at in account["as_written"])
        choices = [
            own.moved(mend) for mend in mends if not np.allclose(mend, np.eye(4))
        ]
        if (
            not choices
            or image.settled
            or np.allclose(own.affine[:3, :3], scan.affine[:3, :3])
            or _is_working(own, account)
        ):
            return own
        choices.append(own)
    if image.shape == scan.shape or not choices:
        choices.append(image.grid(stated))
    return min(choices, key=lambda grid: round(_misfit(grid, scan), 2))


def _is_working(own: Grid, account: Account) -> bool:
    """Whether it has the voxels of the reduced scan, as a result's maps do."""
    working = np.array(account["working"]["affine"])
    alike = [
        np.allclose(own.affine[:3, :3], np.array(at)[:3, :3])
        for at in (working, *account["as_written"])
    ]
    return alike[0] and (not any(alike[1:]) or np.allclose(own.affine, working))


def _misfit(grid: Grid, scan: Grid) -> float:
    """Grows as the voxels differ in size, and as the grid lies outside the scan."""
    shares = np.indices((5, 5, 5)).reshape(3, -1).T / 5 + 0.1
    at = scan.to_index(grid.to_world(shares * grid.shape - 0.5))
    outside = ((at < -0.5) | (at > np.array(scan.shape) - 0.5)).any(axis=1).mean()
    return float(abs(np.log(grid.voxel_mm3 / scan.voxel_mm3)) / 3 + 2 * outside)
