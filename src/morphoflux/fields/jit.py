"""Compiles and caches the Numba kernels.

A kernel's annotations are its only signature, so no call compiles a second copy.
"""

import hashlib
import inspect
import os
import pkgutil
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from functools import cache, partial
from importlib import import_module
from pathlib import Path
from pickle import UnpicklingError
from subprocess import DEVNULL, Popen
from typing import Annotated, Any

import numba
import numpy as np
import platformdirs
from numba import types
from numba.core.compiler_lock import global_compiler_lock

from ..runtime import Run

# C-ordered arrays, by element type and number of axes.
Single1 = Annotated[np.ndarray, types.float32[::1]]
Single2 = Annotated[np.ndarray, types.float32[:, ::1]]
Single3 = Annotated[np.ndarray, types.float32[:, :, ::1]]
Single4 = Annotated[np.ndarray, types.float32[:, :, :, ::1]]
Double1 = Annotated[np.ndarray, types.float64[::1]]
Double2 = Annotated[np.ndarray, types.float64[:, ::1]]
Double3 = Annotated[np.ndarray, types.float64[:, :, ::1]]
Integer1 = Annotated[np.ndarray, types.int64[::1]]
Integer2 = Annotated[np.ndarray, types.int64[:, ::1]]
Integer3 = Annotated[np.ndarray, types.int64[:, :, ::1]]

_SCALARS = {int: types.int64, float: types.float64, bool: types.boolean}
_OPTIONS: dict[str, Any] = {"nogil": True, "fastmath": True, "error_model": "numpy"}
_KERNELS: list["Kernel"] = []


def helper(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a function that only kernels call, into its callers."""
    return numba.njit(forceinline=True, no_cpython_wrapper=True, **_OPTIONS)(function)


class Kernel:
    """Decorates a serial function that writes into its arguments and frees the GIL."""

    def __init__(self, function: Callable[..., None]) -> None:
        self._function = function
        self.name = f"{function.__module__}.{function.__name__}"
        self._compiled: Callable[..., None] | None = None
        _KERNELS.append(self)

    def __call__(self, *args: Any) -> None:
        (self._compiled or self.compile())(*args)

    def compile(self) -> Callable[..., None]:
        """Ctrl-C inside LLVM crashes or hangs it, and reaches only the main thread."""
        with ThreadPoolExecutor(1) as aside:
            return aside.submit(self._build).result()

    @global_compiler_lock
    def _build(self) -> Callable[..., None]:
        if self._compiled is None:
            signature = tuple(
                _SCALARS.get(item.annotation) or item.annotation.__metadata__[0]
                for item in inspect.signature(self._function).parameters.values()
            )
            folder, usual = cache_folder(), numba.config.CACHE_DIR
            numba.config.CACHE_DIR = str(folder or usual)
            try:
                build = partial(numba.njit, [signature], **_OPTIONS)
                try:
                    self._compiled = build(cache=folder is not None)(self._function)
                except (OSError, EOFError, UnpicklingError):  # a full or damaged cache
                    self._compiled = build(cache=False)(self._function)
            finally:
                numba.config.CACHE_DIR = usual
        return self._compiled


@cache
def cache_folder() -> Path | None:
    """A writable folder for this very build of the kernels, if there is one.

    Numba's own cache misses an edit to a helper in another file.
    """
    sources = sorted(Path(__file__).parent.glob("*.py"))
    build = [(str(path), path.stat().st_mtime_ns) for path in sources]
    digest = hashlib.sha256(repr((build, numba.__version__, sys.version)).encode())
    root = numba.config.CACHE_DIR or platformdirs.user_cache_dir()
    folder = Path(root, "morphoflux", digest.hexdigest()[:16])
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
    return folder if os.access(folder, os.W_OK) else None


def _all_kernels() -> list[Kernel]:
    for module in pkgutil.iter_modules([str(Path(__file__).parent)]):
        import_module(f"{__package__}.{module.name}")
    return sorted(_KERNELS, key=lambda kernel: kernel.name)


def compile_backwards() -> None:
    """Fill the cache from the other end, in a second process."""
    for kernel in reversed(_all_kernels()):
        kernel.compile()


def compile_kernels(run: Run) -> None:
    """Compile every kernel under a progress bar, unless an earlier run has."""
    folder = cache_folder()
    if folder and (folder / "complete").exists():
        return
    kernels = _all_kernels()
    with run.stage("Compiling (first run only)"), ExitStack() as stack:
        if folder and run.threads > 1:  # Numba compiles on one thread only
            code = f"import {__name__} as jit; jit.compile_backwards()"
            with suppress(OSError):
                other = Popen([sys.executable, "-Pc", code], stderr=DEVNULL)
                stack.enter_context(other)
                stack.callback(other.kill)
        for done, kernel in enumerate(kernels):
            run.advance(done / len(kernels))
            kernel.compile()
    if folder:
        with suppress(OSError):
            (folder / "complete").touch()
