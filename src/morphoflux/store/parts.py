"""The files of a result folder, other than its record."""

import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from .. import io
from ..errors import InputError
from ..geometry import Image, Surface, VectorField

Table = dict[str, Sequence[Any]]
Part = Image | Surface | VectorField | Table | np.ndarray | str | Path
"""An array is a linear map, text is a page, and a path is a part already stored."""


def _present(path: Path) -> Path:
    if not path.is_file():
        raise InputError(f"{path} is gone from its result. Run the analysis again.")
    return path


def write_part(path: Path, part: Part) -> None:
    if isinstance(part, Path):
        shutil.copyfile(_present(part), path)
    elif isinstance(part, str):
        path.write_text(part, encoding="utf-8", errors="replace")
    elif isinstance(part, dict):
        io.write_table(path, part)
    elif isinstance(part, np.ndarray):
        io.write_itk_affine(path, part)
    elif isinstance(part, VectorField):
        io.write_vector_field(path, part)
    else:
        io.write(path, part)


def read_part(path: Path, *, scale: float | None = None) -> Any:
    """Read a stored page, table, image or surface."""
    if _present(path).suffix == ".html":
        return path.read_text(encoding="utf-8")
    if path.suffix == ".csv":
        import pandas as pd

        return pd.read_csv(path)
    return io.read(path, scale=scale)
