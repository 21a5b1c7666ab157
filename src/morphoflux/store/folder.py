"""Output that appears whole or not at all, and harms nothing of the user's."""

import errno
import json
import os
import secrets
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ..errors import InputError
from .swap import HIDDEN, RECORD, alone_in, settle, swap

_DRAFT = f"{HIDDEN}unfinished-"
_ABANDONED_SECONDS = 24 * 3600


def check_target(path: Path, overwrite: bool, *, folder: bool = True) -> None:
    """Refuse an output path now, rather than after the work is done."""
    try:
        settle(path)
        _check_target(path, overwrite, folder)
    except OSError as error:
        raise _unwritable(path, error) from error


def _check_target(path: Path, overwrite: bool, folder: bool) -> None:
    if os.path.lexists(path) and path.is_dir() != folder:
        is_now, wanted = ("a file", "folder") if folder else ("a folder", "file")
        raise InputError(f"{path} is {is_now}. Give -o the name of a {wanted}.")
    is_taken = _holds_files(path) if path.is_dir() else path.exists()
    if is_taken and not overwrite:
        raise _taken(path)
    home = _nearest_folder(path)
    if not home.is_dir() or not os.access(home, os.W_OK):
        raise InputError(f"{path}: cannot write in {home}. Give -o another place.")


def _holds_files(folder: Path) -> bool:
    """What a killed run has left does not count."""
    return any(not file.name.startswith(HIDDEN) for file in folder.iterdir())


def _taken(path: Path) -> InputError:
    return InputError(f"{path} already exists. Give -o a new name, or add --overwrite.")


def _unwritable(path: Path, error: OSError) -> InputError:
    mend = "Free some space, or give" if error.errno == errno.ENOSPC else "Give"
    return InputError(
        f"{path}: could not be written ({error.strerror}). {mend} -o another place."
    )


def _nearest_folder(path: Path) -> Path:
    path = path.absolute()
    return path if path.is_dir() else next(at for at in path.parents if at.exists())


@contextmanager
def _draft_folder(path: Path) -> Iterator[Path]:
    """A hidden folder on the disk of ``path``, so that a rename can publish it."""
    draft = _nearest_folder(path) / f"{_DRAFT}{secrets.token_hex(4)}"
    try:
        for other in draft.parent.glob(f"{_DRAFT}*"):
            with suppress(FileNotFoundError):
                if time.time() - other.stat().st_mtime > _ABANDONED_SECONDS:
                    shutil.rmtree(other, ignore_errors=True)
        draft.mkdir()
        yield draft
    except OSError as error:
        raise _unwritable(path, error) from error
    except InputError as error:
        if isinstance(error.__cause__, OSError) and str(draft) in str(error):
            raise _unwritable(path, error.__cause__) from error
        raise
    finally:
        shutil.rmtree(draft, ignore_errors=True)


@contextmanager
def new_file(path: Path, overwrite: bool) -> Iterator[Path]:
    """Yield a place to write, and move the file to ``path`` if all goes well."""
    check_target(path, overwrite, folder=False)
    with _draft_folder(path) as draft:
        yield draft / path.name
        path.parent.mkdir(parents=True, exist_ok=True)
        if not overwrite and path.exists():  # another run came first
            raise _taken(path)
        (draft / path.name).replace(path)


@contextmanager
def new_folder(path: Path, overwrite: bool, inputs: list[Path]) -> Iterator[Path]:
    """Yield a folder to fill, and make it the result at ``path`` if all goes well.

    Overwriting replaces an earlier result's files, and keeps all others.
    """
    check_target(path, overwrite)
    with _draft_folder(path) as draft:
        yield draft
        path.parent.mkdir(parents=True, exist_ok=True)
        if not path.exists():
            try:
                draft.rename(path)
                return
            except OSError:
                if not path.is_dir():  # else another run came first
                    raise
        with alone_in(path):
            if not overwrite and _holds_files(path):
                raise _taken(path)
            replaced = _files_of(path) | {file.name for file in draft.iterdir()}
            for file in inputs:
                if file.name in replaced and file.parent.resolve() == path.resolve():
                    raise InputError(
                        f"{file} is an input of this run, and overwriting {path} would "
                        "remove it. Give -o a new name."
                    )
            for name in replaced:
                if (path / name).is_dir():
                    raise InputError(f"{path / name} is a folder. Give -o a new name.")
            swap(path, draft, replaced)


def _files_of(result: Path) -> set[str]:
    with suppress(OSError, ValueError, KeyError, TypeError):
        listed = json.loads((result / RECORD).read_bytes())["files"]
        return {file.name for file in result.iterdir() if file.name in listed}
    return set()
