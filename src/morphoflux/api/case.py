"""What every analysis does around its science: threads, inputs and the summary."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import fields, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from .. import io
from ..errors import InputError
from ..fields import compile_kernels
from ..geometry import Grid, Image, Landmarks, Quality, Surface
from ..options import Options, Source
from ..runtime import Progress, Run
from .info import doubts_about, is_path, opened, stated_in
from .placing import account_for, account_of, grid_beside, lacking, stated_for
from .working import jumps_in, read_working

__all__ = ["Case", "Item", "is_path", "load", "open_case"]

Item = Image | Surface | Landmarks

_DRAWN = ("labels", "mask", "exclude", "landmarks")  # the ends of such roles' names


def load(source: Source, **options: Any) -> Item:
    """Read an image, a mesh or points, in RAS+ mm.

    Parameters
    ----------
    source
        A path, or an object of morphoflux, nibabel, SimpleITK or trimesh.
    **options
        As on the command line; see `morphoflux.options.Options`. A scan is read
        whole, unless ``voxel`` is given.
    """
    settings = Options(**options)
    found, stated = opened(source, settings), stated_in(settings)
    if not isinstance(found, io.Scan):
        return found
    if settings.voxel is None:
        return found.image(stated)
    with Run(settings.threads) as run:
        (image,), _ = read_working([found], [found.grid(stated)], settings, run)
    return found.marked(image, stated)


class Case:
    """Reads the inputs of one analysis, and keeps account of them."""

    def __init__(self, options: Options, run: Run) -> None:
        self.options, self.run = options, run
        self._inputs: dict[str, dict[str, Any]] = {}

    def read(self, **sources: Source) -> list[Any]:
        """Read inputs side by side, each under its role. None stays None."""
        given = {role: at for role, at in sources.items() if at is not None}
        with self.run.stage("Reading"):
            found = self.run.each(
                *(partial(opened, at, self.options) for at in given.values())
            )
            items: dict[str, Any] = dict(zip(given, found, strict=True))
            for role, source in given.items():
                self._inputs[role] = {
                    "path": os.fspath(source) if is_path(source) else None
                }
                if isinstance(mesh := items[role], Surface):
                    self._inputs[role]["space"] = mesh.frame.space
            scans = {role: at for role, at in items.items() if isinstance(at, io.Scan)}
            stated = (
                stated_for(list(scans.values()), stated_in(self.options))
                if scans
                else []
            )
            said = dict(zip(scans, stated, strict=True))
            grids = {role: scan.grid(said[role]) for role, scan in scans.items()}
            self._require_one_hand(
                {role: at.is_handed(said[role]) for role, at in scans.items()}
            )
            items |= self._images(scans, grids)
            for role, scan in scans.items():
                account = account_of(scan, said[role], items[role].grid)
                self._inputs[role]["scan"] = account
            self.run.each(
                *(
                    partial(self._hash, role, at, scans.get(role), items[role])
                    for role, at in given.items()
                )
            )
        compile_kernels(self.run)  # only now, so that a wrong path is refused at once
        return [items.get(role) for role in sources]

    def read_images(self, **sources: Source) -> list[Image]:
        items = self.read(**sources)
        return [self._image(*entry) for entry in zip(sources, items, strict=True)]

    def read_beside(self, role: str, source: Source, scan: Grid | None) -> Image:
        """Read an image that comes with a scan: one drawn on it, or an atlas."""
        self._inputs[role] = {"path": os.fspath(source) if is_path(source) else None}
        found, stated = opened(source, self.options), stated_in(self.options)
        if not isinstance(found, io.Scan):
            return self._image(role, found)
        is_drawn = role.endswith(_DRAWN)
        grid = grid_beside(
            found, account_for(scan, self._inputs) if is_drawn else None, stated
        )
        stated = lacking(found, stated)
        self._require_one_hand({role: found.is_handed(stated)})
        image = self._images({role: found}, {role: grid})[role]
        if not is_drawn:
            self._inputs[role]["scan"] = account_of(found, stated, image.grid)
        self._hash(role, source, found, image)
        return image

    def _image(self, role: str, item: Item | None) -> Image:
        if item is None:
            raise InputError(f"The {role} scan is missing. Give a path or an image.")
        if not isinstance(item, Image):
            raise InputError(
                f"{self.name(role)} holds "
                f"{'a mesh' if isinstance(item, Surface) else 'points'}, but an "
                "image is needed here. Give a scan, such as a NIfTI or NRRD file."
            )
        return item

    def _images(
        self, scans: dict[str, io.Scan], grids: dict[str, Grid]
    ) -> dict[str, Image]:
        """Read the voxels, and keep what there is to say of them."""
        if not scans:
            return {}
        options = self.options
        if all(role.endswith(_DRAWN) for role in scans):  # a small mark must not vanish
            options = replace(options, voxel=None)
        images, voxel = read_working(
            list(scans.values()), list(grids.values()), options, self.run
        )
        for (role, scan), image in zip(scans.items(), images, strict=True):
            notes, doubts = list(scan.notes), list(doubts_about(scan, grids[role]))
            if not role.endswith(_DRAWN):
                _require_content(image, self.name(role))
            if voxel and image.grid.shape != scan.shape:
                self._inputs[role]["voxel"] = voxel
            if image.data.dtype.kind == "f":
                blank = image.data.size - np.count_nonzero(np.isfinite(image.data))
                self._inputs[role]["missing_voxels"] = int(blank)
            if scan.layout.is_stack and scan.in_slices and not role.endswith(_DRAWN):
                for plane in jumps_in(image)[:1]:
                    at = grids[role].to_index(image.grid.to_world([0, 0, plane]))[2]
                    doubts.append(
                        f"The picture jumps near {scan.files[round(at)].name}. Check "
                        "that the slices are in order, and all of one scan."
                    )
            self._inputs[role] |= {"notes": notes, "doubts": doubts}
        return dict(zip(scans, images, strict=True))

    @property
    def has_axes(self) -> bool:
        """Whether the scans' files say where left is, as stacks of slices do not."""
        return all(
            at["scan"]["has_axes"]
            for role, at in self._inputs.items()
            if "scan" in at and not role.endswith(_DRAWN)
        )

    def marked(self, image: Image) -> Image:
        """An image on the scans' grid knows no more of left than their files did."""
        has_axes = self.has_axes or self.options.orientation is not None
        return replace(image, is_handed=all(self._hands().values()), has_axes=has_axes)

    def _hands(self) -> dict[str, bool]:
        return {
            role: at.get("scan", {}).get("is_handed", True)
            for role, at in self._inputs.items()
            if not role.endswith(_DRAWN)
        }

    def _require_one_hand(self, new: dict[str, bool]) -> None:
        """Stacks may be compared with each other, but with nothing that has a left."""
        hands = {role: new.get(role, at) for role, at in self._hands().items()}
        by_hand = {is_handed: role for role, is_handed in hands.items()}
        if len(by_hand) > 1:
            raise InputError(
                f"{self.name(by_hand[False])}: a stack of slices does not say which "
                "way it runs, so it may be mirrored against "
                f"{self.name(by_hand[True])}. State where its axes point with "
                "--orientation. If it lies anyhow, give --orientation LPS to take it "
                "as 3D Slicer shows it, or --flip-slices to mirror it."
            )

    def stored_grid(self, role: str) -> Grid:
        """The grid of a scan's file, before any cropping."""
        account = self._inputs[role]["scan"]
        return Grid(account["shape"], account["affine"])

    def note(self, role: str, path: Source) -> None:
        """Keep account of a file that was read some other way."""
        self._inputs[role] = {
            "path": os.fspath(path),
            "sha256": io.digest_of([Path(path)]),
        }

    def _hash(
        self, role: str, source: Source, scan: io.Scan | None, item: Item
    ) -> None:
        if is_path(source):
            digest = io.digest_of(scan.files if scan else io.files_of(source), self.run)
        else:
            digest = hashlib.sha256(
                np.ascontiguousarray(_numbers(item)).data
            ).hexdigest()
        self._inputs[role]["sha256"] = digest

    def name(self, role: str) -> str:
        """What a message calls an input."""
        return self._inputs[role]["path"] or f"the {role.replace('_', ' ')} input"

    def summary(
        self, kind: str, quality: Quality, resolved: dict[str, Any], **figures: Any
    ) -> dict[str, Any]:
        """The content of ``result.json``; ``resolved`` holds what defaults became."""
        settings = {
            item.name: getattr(self.options, item.name)
            for item in fields(self.options)
            if item.type != Source | None
        }
        sizes = [
            at["voxel"]
            for role, at in self._inputs.items()
            if "voxel" in at and not role.endswith((*_DRAWN, "atlas"))
        ]
        settings |= {
            "threads": self.run.threads,
            "spacing": self.options.voxel_size,
            "voxel": sizes[0] if sizes else self.options.voxel,
        }
        quality += Quality(
            tuple(
                f"{self.name(role)}: {doubt}"
                for role, at in self._inputs.items()
                for doubt in at.get("doubts", ())
            )
        )
        return {
            "kind": kind,
            "quality": {"verdict": quality.verdict, "reasons": quality.reasons},
            **figures,
            "inputs": self._inputs,
            "settings": settings | resolved,
        }


def _require_content(image: Image, name: str) -> None:
    """One value all over is no object. An empty mask has its own message later."""
    for data in (image.data[::8, ::8, ::8], image.data):
        if np.fmin.reduce(data, None) < np.fmax.reduce(data, None):
            return
    blank = image.data != image.data
    if blank.all() or (image.data.flat[0] and not blank.any()):
        raise InputError(
            f"{name}: every voxel has the same value ({image.data.flat[0]}), so it "
            "shows no object. Check the file, or export it again."
        )


def _numbers(item: Item) -> np.ndarray:
    if isinstance(item, Image):
        return item.row_major().data
    return item.vertices if isinstance(item, Surface) else item.points


@contextmanager
def open_case(options: Options, progress: Progress | None) -> Iterator[Case]:
    with Run(options.threads, progress) as run:
        yield Case(options, run)
