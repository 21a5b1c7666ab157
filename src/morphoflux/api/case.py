"""What every analysis does around its science: threads, inputs and the summary."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import fields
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

Item = Image | Surface | Landmarks


def load(source: Source, **options: Any) -> Item:
    """Read an image, a mesh or points, in RAS+ mm.

    Parameters
    ----------
    source
        A path, or an object of morphoflux, nibabel, SimpleITK or trimesh.
    **options
        ``spacing``, ``scale`` and ``orientation``, as on the command line.
    """
    return read(source, Options(**options))


def is_path(source: Source) -> bool:
    return isinstance(source, str | os.PathLike)


def read(source: Source, options: Options) -> Item:
    stated: dict[str, Any] = {
        "spacing": options.voxel_size,
        "scale": options.scale,
        "orientation": options.orientation,
    }
    if is_path(source):
        return io.read(Path(source), **stated)
    return io.from_object(source, **stated)


def read_beside(source: Source, options: Options, scan: Grid | None) -> Item:
    """Read what belongs to a scan. Only an image of its size shares its faults."""
    item = read(source, options)
    is_other = isinstance(item, Image) and (
        scan is None or item.grid.shape != scan.shape
    )
    if is_other and (options.spacing or options.orientation):
        return read(source, Options())
    return item


class Case:
    """Reads the inputs of one analysis, and keeps account of them."""

    def __init__(self, options: Options, run: Run) -> None:
        self.options, self.run = options, run
        self._inputs: dict[str, dict[str, Any]] = {}

    def read(self, **sources: Source) -> list[Any]:
        """Read inputs side by side, each under its role. None stays None."""
        with self.run.stage("Reading"):
            given = {role: at for role, at in sources.items() if at is not None}
            self._inputs.update({role: {} for role in given})
            jobs = (partial(self._read_one, *entry) for entry in given.items())
            items = dict(zip(given, self.run.each(*jobs), strict=True))
        compile_kernels(self.run)  # only now, so that a wrong path is refused at once
        return [items.get(role) for role in sources]

    def read_images(self, **sources: Source) -> list[Image]:
        items = self.read(**sources)
        return [self._image(*entry) for entry in zip(sources, items, strict=True)]

    def read_beside(self, role: str, source: Source, scan: Grid) -> Image:
        """Read an image that comes with a scan, such as its mask."""
        self._inputs[role] = {}
        item = read_beside(source, self.options, scan)
        return self._image(role, self._noted(role, source, item))

    def _image(self, role: str, item: Item | None) -> Image:
        if item is None:
            raise InputError(f"The {role} scan is missing. Give a path or an image.")
        if not isinstance(item, Image):
            raise InputError(
                f"{self.name(role)} holds "
                f"{'a mesh' if isinstance(item, Surface) else 'points'}, but an "
                "image is needed here. Give a NIfTI, NRRD or MHA file."
            )
        return item

    def _read_one(self, role: str, source: Source) -> Item:
        return self._noted(role, source, read(source, self.options))

    def note(self, role: str, path: Source) -> None:
        """Keep account of a file that was read some other way."""
        with Path(path).open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
        self._inputs[role] = {"path": os.fspath(path), "sha256": digest}

    def _noted(self, role: str, source: Source, item: Item) -> Item:
        if is_path(source):
            self.note(role, source)
        else:
            digest = hashlib.sha256(np.ascontiguousarray(_numbers(item)).data)
            self._inputs[role].update(path=None, sha256=digest.hexdigest())
        return item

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
        settings |= {"threads": self.run.threads, "spacing": self.options.voxel_size}
        return {
            "kind": kind,
            "quality": {"verdict": quality.verdict, "reasons": quality.reasons},
            **figures,
            "inputs": self._inputs,
            "settings": settings | resolved,
        }


def _numbers(item: Item) -> np.ndarray:
    if isinstance(item, Image):
        return item.row_major().data
    return item.vertices if isinstance(item, Surface) else item.points


@contextmanager
def open_case(options: Options, progress: Progress | None) -> Iterator[Case]:
    with Run(options.threads, progress) as run:
        yield Case(options, run)
