"""Runs one command. Each imports its science on demand."""

import gc
import os
import re
import signal
import sys
from contextlib import suppress
from threading import Timer
from typing import NoReturn

from cyclopts import CycloptsError

from ..errors import InputError
from . import asymmetry, change, demo, info, register, serve, study  # noqa: F401 (commands)
from .common import INTERRUPTED, MENDABLE, app


def _join_spacing(words: list[str]) -> list[str]:
    """Let ``--spacing`` take one number or three, and never a file name after them."""
    joined: list[str] = []
    for word in words:
        if joined[-2:-1] == ["--spacing"] and re.fullmatch(r"[\d.]+(e-?\d+)?", word):
            joined[-1] += f",{word}"
        else:
            joined.append(word)
    return joined


def _interrupt_again(lost: "sys.UnraisableHookArgs") -> None:
    """Python drops an interrupt that lands in a finaliser or a callback."""
    if lost.exc_type is KeyboardInterrupt:
        Timer(0.02, signal.raise_signal, [signal.SIGTERM]).start()
    else:
        sys.__unraisablehook__(lost)


def main(words: list[str] | None = None) -> NoReturn:
    # Our matrices are tiny, and idle BLAS threads spin on the cores that we need.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # A cluster's time limit, or `kill`, then tidies up as Ctrl-C does.
    with suppress(ValueError):  # only the main thread may
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        sys.unraisablehook = _interrupt_again
    try:
        status = app(
            _join_spacing(sys.argv[1:] if words is None else words), exit_on_error=False
        )
    except CycloptsError:  # it has printed its message
        status = MENDABLE
    except InputError as error:
        print(f"morphoflux: {error}", file=sys.stderr)
        status = MENDABLE
    except MemoryError:
        print(
            "morphoflux: the memory ran out. Close other programs, or work at a larger "
            "voxel size with --voxel.",
            file=sys.stderr,
        )
        status = MENDABLE
    except KeyboardInterrupt:
        status = INTERRUPTED
    if words is None:  # the process ends here; searching Numba's objects only delays it
        gc.freeze()
    sys.exit(status)
