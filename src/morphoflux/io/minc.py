"""MINC 1 (netCDF) and MINC 2 (HDF5)."""

from contextlib import nullcontext
from pathlib import Path
from typing import Any

import nibabel
import numpy as np

from .files import foreign, opened, require_extra
from .layout import Layout, volume_shape
from .scan import Scan
from .stated import Stated


def header(path: Path, stated: Stated) -> Scan:
    with opened(path) as stream:
        version = 1 if stream.read(3) == b"CDF" else 2
    if version == 2:
        require_extra("h5py", "minc", "MINC 2")
    kind: Any = nibabel.Minc1Image if version == 1 else nibabel.Minc2Image
    with foreign():
        image = kind.from_file_map(kind.make_file_map({"image": str(path)}))
        unit = getattr(image.dataobj.minc_file._dims[-1], "units", b"mm")
    # The file's last axis runs fastest, and so becomes our first.
    shape = volume_shape(image.shape[::-1])
    unit = unit.decode() if isinstance(unit, bytes) else str(unit)
    layout = Layout.from_affine(shape, image.affine[:, [2, 1, 0, 3]], unit or "mm")

    def planes(first: int, end: int) -> np.ndarray:
        with foreign():
            values = image.dataobj[(0,) * (image.ndim - 3) + (slice(first, end),)]
        return np.array(values, np.float32).T

    return Scan(
        f"MINC {version}",
        layout,
        np.dtype(np.float32),
        lambda: nullcontext(planes),
        (path,),
    )
