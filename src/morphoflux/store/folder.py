"""Output that appears whole or not at all, and harms nothing of the user's."""

import errno
import json
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ..errors import InputError
from .record import RECORD


def check_target(path: Path, overwrite: bool, *, folder: bool = True) -> None:
    """Refuse an output path now, rather than after the work is done."""
    try:
        _check_target(path, overwrite, folder)
    except OSError as error:
        raise _unwritable(path, error) from error


def _check_target(path: Path, overwrite: bool, folder: bool) -> None:
    if os.path.lexists(path) and path.is_dir() != folder:
        is_now, wanted = ("a file", "folder") if folder else ("a folder", "file")
        raise InputError(f"{path} is {is_now}. Give -o the name of a {wanted}.")
    is_taken = any(path.iterdir()) if path.is_dir() else path.exists()
    if is_taken and not overwrite:
        raise _taken(path)
    home = _nearest_folder(path)
    if not home.is_dir() or not os.access(home, os.W_OK):
        raise InputError(f"{path}: cannot write in {home}. Give -o another place.")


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
    draft = _nearest_folder(path) / f".morphoflux-unfinished-{secrets.token_hex(4)}"
    try:
        draft.mkdir()
        yield draft
    except OSError as error:
        raise _unwritable(path, error) from error
    finally:
        shutil.rmtree(draft, ignore_errors=True)


@contextmanager
def new_file(path: Path, overwrite: bool) -> Iterator[Path]:
    """Yield a place to write, and move the file to ``path`` if all goes well."""
    check_target(path, overwrite, folder=False)
    with _draft_folder(path) as draft:
        yield draft / path.name
        path.parent.mkdir(parents=True, exist_ok=True)
        (draft / path.name).replace(path)


@contextmanager
def new_folder(path: Path, overwrite: bool, inputs: list[Path]) -> Iterator[Path]:
    """Yield a folder to fill, and make it the result at ``path`` if all goes well.

    Overwriting replaces an earlier result's files, and keeps all others.
    """
    check_target(path, overwrite)
    with _draft_folder(path) as draft:
        yield draft
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            draft.rename(path)
            return
        if not overwrite and (path / RECORD).exists():  # another run came first
            raise _taken(path)
        replaced = _files_of(path) | {file.name for file in draft.iterdir()}
        for file in inputs:
            if file.name in replaced and file.parent.resolve() == path.resolve():
                raise InputError(
                    f"{file} is an input of this run, and overwriting {path} would "
                    "remove it. Give -o a new name."
                )
        # Without its record a folder is no result, so that goes first and comes last.
        for name in [RECORD, *_files_of(path)]:
            (path / name).unlink(missing_ok=True)
        for file in sorted(draft.iterdir(), key=lambda file: file.name == RECORD):
            file.replace(path / file.name)


def _files_of(result: Path) -> set[str]:
    with suppress(OSError, ValueError, KeyError, TypeError):
        listed = json.loads((result / RECORD).read_bytes())["files"]
        return {file.name for file in result.iterdir() if file.name in listed}
    return set()
