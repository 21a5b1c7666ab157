"""Open files so that every failure names the file, the cause and the mend."""

import csv
import os
import secrets
import struct
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import BinaryIO, cast

import numpy as np
from isal import igzip, isal_zlib

from ..errors import InputError

FilePath = str | os.PathLike[str]

_PARSER_ERRORS: tuple[type[Exception], ...] = (
    ValueError,
    LookupError,
    TypeError,
    OverflowError,
    RecursionError,
    csv.Error,
    struct.error,
    zlib.error,
    cast(type[Exception], isal_zlib.error),
)


def damaged(cause: object) -> InputError:
    return InputError(
        f"the file is damaged, or not in the format that its name says ({cause}). "
        "Copy or export it again."
    )


@contextmanager
def reading(source: object) -> Iterator[None]:
    """Turn what goes wrong with an input into an error that begins with its name."""
    try:
        with np.errstate(all="ignore"):  # absurd numbers are checked for, and named
            yield
    except InputError as error:
        if str(error).startswith((f"{source}:", f"{source}, ")):
            raise
        raise InputError(f"{source}: {error}") from None
    except EOFError as error:
        cause = f" ({error})" if str(error) else ""
        raise InputError(
            f"{source}: the file is cut short{cause}. Copy or export it again."
        ) from error
    except UnicodeDecodeError as error:
        raise InputError(
            f"{source}: the file is not UTF-8 text. Save it again as UTF-8 "
            "(in Excel: CSV UTF-8, or .xlsx)."
        ) from error
    except MemoryError as error:
        raise InputError(
            f"{source}: it does not fit in the free memory. Crop or downsample it."
        ) from error
    except OSError as error:
        if error.filename is None:  # a decompressor's complaint, not the system's
            raise InputError(f"{source}: {damaged(error)}") from error
        raise InputError(
            f"{source}: cannot open {error.filename} ({error.strerror}). "
            "Check that it is there and may be read."
        ) from error
    except KeyError as error:
        cause = f"{error} is missing or unknown"
        raise InputError(f"{source}: {damaged(cause)}") from error
    except _PARSER_ERRORS as error:
        raise InputError(f"{source}: {damaged(error)}") from error


@contextmanager
def foreign() -> Iterator[None]:
    """Call another library's parser, which may fail on damage in any way."""
    try:
        yield
    except (InputError, OSError, EOFError, MemoryError):
        raise
    except Exception as error:
        raise damaged(error) from error


def require_extra(module: str, extra: str, what: str) -> None:
    if find_spec(module) is None:
        raise InputError(
            f"reading {what} needs one more library. Install it with "
            f"pip install 'morphoflux[{extra}]'"
        )


@contextmanager
def writing(path: FilePath) -> Iterator[BinaryIO]:
    """Write a file that appears whole or not at all."""
    partial = Path(path).with_name(f".{secrets.token_hex(8)}.partial")
    try:
        stream = partial.open("xb")
        try:
            with stream:
                yield stream
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except OSError as error:
        raise InputError(
            f"{path}: cannot be written ({error.strerror}). "
            "Choose a folder that exists, may be written to and has room."
        ) from error


def require_smaller(path: Path, limit: int) -> None:
    if (size := path.stat().st_size) > limit:
        raise InputError(
            f"it has {size / 1e6:,.0f} MB, and the limit for its kind is "
            f"{limit / 1e6:,.0f} MB. Check that it is the right file, or reduce it."
        )


def listed(folder: Path) -> list[Path]:
    """A folder's files, without the hidden ones that desktops leave."""
    return sorted(at for at in folder.iterdir() if at.name[0] != "." and at.is_file())


def is_dicom(path: Path) -> bool:
    """Scanners give these files any name."""
    with path.open("rb") as stream:
        return stream.read(132)[128:] == b"DICM" or path.suffix.lower() == ".dcm"


def is_gzipped(path: Path) -> bool:
    return path.suffix.lower() in (".gz", ".mgz")


def opened(path: Path) -> BinaryIO:
    """Open a file for its bytes, unpacked if its name says that they are packed."""
    return cast(BinaryIO, igzip.open(path)) if is_gzipped(path) else path.open("rb")


def gzipped(stream: BinaryIO) -> BinaryIO:
    """Pack what is written, with no name or time, so that the bytes repeat."""
    return cast(BinaryIO, igzip.IGzipFile("", "wb", 1, stream, mtime=0))
