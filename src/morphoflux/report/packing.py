"""Arrays as text, for the viewer's ``unpack``."""

from base64 import b64encode
from typing import Any

import numpy as np
from isal import igzip

Packed = dict[str, Any]


def packed(
    array: np.ndarray, precision: type[np.unsignedinteger] = np.uint16
) -> Packed:
    """Keep whole numbers, and round others to the steps of ``precision``."""
    if array.dtype.kind != "f":
        return _encoded(array.astype(np.min_scalar_type(array.max(initial=0))))
    missing, known = np.iinfo(precision).max, np.isfinite(array)
    low = float(array.min(where=known, initial=np.inf)) if known.any() else 0.0
    step = (float(array.max(where=known, initial=low)) - low) / (missing - 1) or 1.0
    if low < 0 < low + step * missing:  # so that zero stays zero
        step *= (missing - 1) / (missing - 2)
        low = float(np.floor(low / step)) * step
    codes = np.where(known, (array - low) / step + 0.5, missing).astype(precision)
    return _encoded(codes) | {"low": low, "step": step, "missing": missing}


def _encoded(array: np.ndarray) -> Packed:
    stream = igzip.compress(array.tobytes(), 1, mtime=0)
    return {"bytes": array.itemsize, "gzip": b64encode(stream).decode()}
