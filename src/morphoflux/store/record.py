"""``result.json``: what was done, what was found, and the map."""

import json
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from .. import __version__, io
from ..errors import InputError
from ..geometry import Grid, Mapping
from .swap import RECORD, settle

FORMAT = 1
VELOCITY = "velocity.nii.gz"


@dataclass(frozen=True, eq=False)
class Record:
    summary: dict[str, Any]
    """The kind, inputs, settings, quality and figures."""
    mapping: Mapping
    spaces: dict[str, Grid | None]
    """The fixed and the moving side by name, with the grids of those that are scans."""


def write_record(folder: Path, record: Record) -> None:
    """Write the map, then the record that lists the folder's files."""
    mapping = record.mapping
    if mapping.velocity is not None and not (folder / VELOCITY).exists():
        io.write_vector_field(folder / VELOCITY, mapping.velocity)
    content = {
        "format": FORMAT,
        "version": __version__,
        **record.summary,
        "files": sorted(file.name for file in folder.iterdir()),
        "map": {
            "to_fixed": mapping.to_fixed.tolist(),
            "to_moving": mapping.to_moving.tolist(),
            "spaces": {
                name: grid and {"shape": grid.shape, "affine": grid.affine.tolist()}
                for name, grid in record.spaces.items()
            },
        },
    }
    text = json.dumps(content, indent=2, allow_nan=False, default=_plain)
    (folder / RECORD).write_text(text + "\n", encoding="utf-8")


def _plain(value: np.ndarray | np.generic) -> Any:
    return value.tolist()


def read_record(folder: Path) -> tuple[Record, list[str]]:
    """Read a result's record, and the names of its files."""
    path = folder / RECORD
    with suppress(OSError):
        settle(folder)
    if not path.is_file():
        raise InputError(
            f"{folder} holds no {RECORD}, so it is not a finished result. Give the "
            "folder that -o named."
        )
    try:
        content = json.loads(path.read_bytes())
        if content["format"] > FORMAT:
            raise InputError(
                f"{path} has format {content['format']}, and this release reads up to "
                f"{FORMAT}. Upgrade morphoflux."
            )
        stored, files = content.pop("map"), content.pop("files")
        spaces = {
            name: grid and Grid(grid["shape"], grid["affine"])
            for name, grid in stored["spaces"].items()
        }
        matrices = [
            np.reshape(stored[key], (4, 4)) for key in ("to_fixed", "to_moving")
        ]
        if any(Path(name).name != name for name in files):
            raise ValueError("it lists a file outside its folder")
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"{path} cannot be read ({error.strerror}).") from error
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError(
            f"{path} is damaged or was not written by morphoflux ({error}). Run the "
            "analysis again."
        ) from error
    velocity = io.read_vector_field(folder / VELOCITY) if VELOCITY in files else None
    return Record(content, Mapping(matrices[0], matrices[1], velocity), spaces), files
