"""Numba kernels and the calculus of fields."""

from .filters import binned, reduced, single, smooth
from .flow import (
    displacement,
    divergence,
    from_cells,
    in_cells,
    jacobian_range,
    log_jacobian,
    map_image,
    map_points,
)
from .jit import compile_kernels
from .resample import Order, depth_in_box, resample, resample_displaced, sample

__all__ = [
    "Order",
    "binned",
    "compile_kernels",
    "depth_in_box",
    "displacement",
    "divergence",
    "from_cells",
    "in_cells",
    "jacobian_range",
    "log_jacobian",
    "map_image",
    "map_points",
    "reduced",
    "resample",
    "resample_displaced",
    "sample",
    "single",
    "smooth",
]
