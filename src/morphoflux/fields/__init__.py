"""Numba kernels and the calculus of fields."""

from .calculus import divergence, jacobian
from .filters import bin_sizes, binned, halved, local_mean, reduced, single, smooth
from .flow import (
    displacement,
    from_cells,
    in_cells,
    map_image,
    map_points,
)
from .jit import compile_kernels
from .labels import exactly, is_label_map
from .resample import (
    Order,
    depth_in_box,
    doubled,
    resample,
    resample_displaced,
    resampled_field,
    sample,
)

__all__ = [
    "Order",
    "bin_sizes",
    "binned",
    "compile_kernels",
    "depth_in_box",
    "displacement",
    "divergence",
    "doubled",
    "exactly",
    "from_cells",
    "halved",
    "in_cells",
    "is_label_map",
    "jacobian",
    "local_mean",
    "map_image",
    "map_points",
    "reduced",
    "resample",
    "resample_displaced",
    "resampled_field",
    "sample",
    "single",
    "smooth",
]
