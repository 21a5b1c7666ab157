"""A scan whose header has been read. Its voxels follow, for a box and in blocks."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import InputError
from ..geometry import Grid, Image
from ..runtime import Run
from .files import reading
from .layout import Layout, volume_shape
from .stated import Stated
from .voxels import require_room

Planes = Callable[[int, int], np.ndarray]
"""Gives the planes from a first to an end along the third axis; ask in rising order."""
Box = tuple[slice, ...]


@dataclass(frozen=True, eq=False)
class Scan:
    format: str
    layout: Layout
    dtype: np.dtype
    open: Callable[[], AbstractContextManager[Planes]]
    files: tuple[Path, ...] = ()
    notes: tuple[str, ...] = ()
    doubts: tuple[str, ...] = ()  # unlike notes, they ask for a result to be checked
    in_slices: bool = False  # a file a plane, which threads may read in any order
    settled: Grid | None = None  # our own image's, which no option changes
    name: str = ""

    def __post_init__(self) -> None:
        volume_shape(self.layout.shape)
        if self.dtype.kind not in "buif":
            raise InputError(
                "the voxels are colours or complex numbers. Save grey values."
            )

    @property
    def shape(self) -> tuple[int, ...]:
        return volume_shape(self.layout.shape)

    @property
    def whole(self) -> Box:
        return tuple(slice(0, size) for size in self.shape)

    def grid(self, stated: Stated) -> Grid:
        with reading(self.name):
            return self.settled or self.layout.grid(stated)

    def refusal(self, stated: Stated) -> str:
        """Why the scan has no grid, as a sentence; empty if it has one."""
        try:
            with np.errstate(all="ignore"):
                self.layout.grid(stated)
        except InputError as error:
            return str(error)[0].upper() + str(error)[1:]
        return ""

    def is_handed(self, stated: Stated) -> bool:
        """Whether the file or the user has told the scan from its mirror image."""
        return not self.layout.is_stack or bool(
            stated.orientation or stated.flip_slices
        )

    def image(self, stated: Stated) -> Image:
        """Read every voxel."""
        grid = self.grid(stated)
        with Run() as run:
            return self.marked(Image(self.read(grid, run).data, grid), stated)

    def marked(self, image: Image, stated: Stated) -> Image:
        """The scan's voxels, with what is known of its axes."""
        is_assumed = self.layout.is_stack or self.layout.is_assumed
        has_axes = bool(stated.orientation) or not is_assumed
        return Image(image.data, image.grid, self.is_handed(stated), has_axes)

    def read(
        self,
        grid: Grid,
        run: Run,
        box: Box | None = None,
        steps: Sequence[int] = (1, 1, 1),
        average: bool = True,
    ) -> Image:
        """Read a box, with one value for each whole block of ``steps`` voxels.

        That is the block's mean or, as labels need, its middle voxel.
        """
        box, average = box or self.whole, average and max(steps) > 1
        if box == self.whole and max(steps) == 1 and not self.in_slices:
            with self._opened(self.shape, self.dtype) as planes:
                return Image(planes(0, self.shape[2]), grid)
        sides = list(zip(box, steps, strict=True))
        shape = tuple((side.stop - side.start) // step for side, step in sides)
        first = [at.start + (0 if average else step // 2) for at, step in sides]
        x, y, z = (
            slice(start, start + count * step, 1 if average else step)
            for start, count, step in zip(first, shape, steps, strict=True)
        )
        dtype = np.dtype(np.float32) if average else self.dtype
        with self._opened(shape, dtype) as planes:
            out = np.empty(shape, dtype, order="F")

            def fill(k: int) -> None:
                at = z.start + k * steps[2]
                if average:
                    parts = (
                        planes(n, n + 1)[x, y, 0] for n in range(at, at + steps[2])
                    )
                    out[:, :, k] = block_means(parts, shape[:2], steps)
                else:
                    out[:, :, k] = planes(at, at + 1)[x, y, 0]

            self._each(fill, shape[2], run)
        blocks = np.diag([*steps, 1.0])
        blocks[:3, 3] = first + (np.array(steps) - 1) / 2 * average
        return Image(out, Grid(shape, grid.affine @ blocks))

    def visit(
        self, look: Callable[[int, np.ndarray], None], at: range, run: Run
    ) -> None:
        """Call ``look`` with the number and the voxels of some planes."""
        with self._opened((), self.dtype) as planes:
            self._each(
                lambda n: look(at[n], planes(at[n], at[n] + 1)[..., 0]), len(at), run
            )

    def _each(self, job: Callable[[int], None], count: int, run: Run) -> None:
        def step(number: int) -> None:
            job(number)
            run.advance(number / count)

        if self.in_slices:
            run.each(*(partial(step, number) for number in range(count)))
        else:
            for number in range(count):
                step(number)

    @contextmanager
    def _opened(self, shape: tuple[int, ...], dtype: np.dtype) -> Iterator[Planes]:
        with reading(self.name):
            require_room(math.prod(shape) * dtype.itemsize)
            with self.open() as planes:
                yield planes


def block_means(
    planes: Iterable[np.ndarray], shape: Sequence[int], steps: Any
) -> np.ndarray:
    """Average planes, and blocks of their voxels, into one plane of this shape."""
    rows = np.zeros((shape[1], shape[0] * steps[0]), np.float32)
    with np.errstate(all="ignore"):  # infinities are missing values, like NaN
        for plane in planes:
            rows += plane.T.reshape(shape[1], steps[1], -1).sum(
                axis=1, dtype=np.float32
            )
        return rows.reshape(shape[1], shape[0], -1).sum(axis=2).T / math.prod(steps)


def held(
    values: Callable[[], np.ndarray],
) -> Callable[[], AbstractContextManager[Planes]]:
    """Serve planes from an array that can only be had whole."""

    @contextmanager
    def opened() -> Iterator[Planes]:
        volume = values()
        yield lambda first, end: volume[:, :, first:end]

    return opened
