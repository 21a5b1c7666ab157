"""Put a result in place of an earlier one, so that one of the two always survives.

The earlier files wait in a hidden folder, which also keeps other runs out. A folder
is a result only with its record, so that goes first and comes last.
"""

import shutil
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

RECORD = "result.json"
HIDDEN = ".morphoflux-"
_EARLIER = f"{HIDDEN}earlier"
_STALE_SECONDS = 20.0  # a swap is a few renames; one that takes this long was killed


@contextmanager
def alone_in(folder: Path) -> Iterator[None]:
    while True:
        with suppress(FileExistsError):
            (folder / _EARLIER).mkdir()
            break
        settle(folder)
    try:
        yield
    finally:
        _end(folder)


def swap(folder: Path, draft: Path, earlier: Iterable[str]) -> None:
    for name in sorted(earlier, key=lambda name: name != RECORD):
        with suppress(FileNotFoundError):
            (folder / name).rename(folder / _EARLIER / name)
    _move_in(draft, folder)


def settle(folder: Path) -> None:
    """Wait for another run's swap, or undo one that a kill cut short."""
    waited_from = time.time()
    with suppress(FileNotFoundError, NotADirectoryError):
        while True:
            touched = min((folder / _EARLIER).stat().st_mtime, waited_from)
            if time.time() - touched > _STALE_SECONDS:
                return _end(folder)
            time.sleep(0.02)


def _end(folder: Path) -> None:
    if not (folder / RECORD).exists():
        _move_in(folder / _EARLIER, folder)
    shutil.rmtree(folder / _EARLIER)


def _move_in(source: Path, folder: Path) -> None:
    for file in sorted(source.iterdir(), key=lambda file: file.name == RECORD):
        file.replace(folder / file.name)
