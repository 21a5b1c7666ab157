"""The threads, progress and timings of one run."""

import math
import os
import time
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from threading import Lock
from typing import Any, Self, TypeVar

T = TypeVar("T")

Progress = Callable[[str, float], None]
"""Receives the name of a stage and the share of it that is done."""

_SLABS_PER_THREAD = 3  # evens out planes that differ in work
_SMALLEST_SHARED_WORK = 40_000  # voxels; less is done before a thread wakes


def usable_cores() -> int:
    """Count the cores that this process may use."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def memory_bytes() -> float:
    """The machine's memory, or the limit of our container or cluster job."""
    limits = [math.inf]
    with suppress(AttributeError, ValueError):  # Windows has no sysconf
        limits.append(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"))
    with suppress(OSError):
        group = Path(Path("/proc/self/cgroup").read_text().rpartition(":")[2].strip())
        for level in (group, *group.parents):
            with suppress(OSError, ValueError):  # this level sets no limit
                limits.append(
                    int(Path(f"/sys/fs/cgroup{level}/memory.max").read_text())
                )
    return min(limits)


class _SerialBlas:
    """Holds BLAS to one thread while any run is open.

    Its products change with its thread count, and its idle threads spin on our cores.
    """

    def __init__(self) -> None:
        self._lock, self._runs, self._limits = Lock(), 0, ExitStack()

    def hold(self) -> None:
        from threadpoolctl import threadpool_limits

        with self._lock:
            if self._runs == 0:
                self._limits.enter_context(threadpool_limits(1, "blas"))
            self._runs += 1

    def release(self) -> None:
        with self._lock:
            self._runs -= 1
            if self._runs == 0:
                self._limits.close()


_BLAS = _SerialBlas()


class Run:
    """Made once by an entry point and handed down. No result depends on it."""

    def __init__(
        self, threads: int | None = None, progress: Progress | None = None
    ) -> None:
        self.threads = threads or usable_cores()
        self.seconds: dict[str, float] = {}
        self._progress = progress or (lambda stage, done: None)
        self._stage = ""
        self._is_abandoned = False
        self._pool = ThreadPoolExecutor(max(1, self.threads - 1))

    def __enter__(self) -> Self:
        _BLAS.hold()
        return self

    def __exit__(self, error: object, *details: object) -> None:
        self._is_abandoned = error is not None
        try:
            self._pool.shutdown(cancel_futures=True)
        finally:
            _BLAS.release()

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        """Name and time a step of the work. Stages do not nest."""
        self._stage, start = name, time.perf_counter()
        self.advance(0.0)
        yield
        self.advance(1.0)
        self.seconds[name] = self.seconds.get(name, 0.0) + time.perf_counter() - start

    def advance(self, done: float) -> None:
        """Report the share of the current stage that is done."""
        self._stop_if_abandoned()
        self._progress(self._stage, done)

    def _stop_if_abandoned(self) -> None:
        """After an error or Ctrl-C, other threads end at their next step."""
        if self._is_abandoned:
            raise CancelledError

    def each(self, *jobs: Callable[[], T]) -> list[T]:
        """Run independent jobs side by side; a job may use the run in turn."""
        results: dict[int, T] = {}
        waiting = iter(enumerate(jobs))

        def work() -> None:
            for index, job in waiting:
                self._stop_if_abandoned()
                try:
                    results[index] = job()
                except BaseException:
                    list(waiting)  # so that no thread begins another
                    raise

        extra = min(self.threads, len(jobs)) - 1
        helpers = [self._pool.submit(work) for _ in range(extra)]
        work()
        for helper in helpers:
            if not helper.cancel():  # waiting for one that never began could deadlock
                helper.result()
        return [results[index] for index in range(len(jobs))]

    def slabs(
        self, kernel: Callable[..., None], shape: tuple[int, ...], *args: Any
    ) -> None:
        """Call ``kernel(first, end, *args)`` over the first axis of ``shape``.

        A kernel's output for a plane must not depend on where the slabs are cut.
        """
        planes, work = shape[0], 1
        for size in shape:
            work *= size
        if self.threads == 1 or work < _SMALLEST_SHARED_WORK:
            kernel(0, planes, *args)
            return
        count = min(planes, self.threads * _SLABS_PER_THREAD)

        def slab(index: int) -> Callable[[], None]:
            first, end = planes * index // count, planes * (index + 1) // count
            return lambda: kernel(first, end, *args)

        self.each(*map(slab, range(count)))
