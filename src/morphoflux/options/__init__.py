"""Every option, declared once for the command line, Python and the web form.

This package stays light, since ``--help`` imports it.
"""

from .asymmetry import Alignment, AsymmetryOptions
from .change import ChangeOptions, FieldFormat
from .common import Options, Source, require_positive
from .register import (
    ApplyOptions,
    Interpolation,
    MetricName,
    RegisterOptions,
    Transform,
)

__all__ = [
    "Alignment",
    "ApplyOptions",
    "AsymmetryOptions",
    "ChangeOptions",
    "FieldFormat",
    "Interpolation",
    "MetricName",
    "Options",
    "RegisterOptions",
    "Source",
    "Transform",
    "require_positive",
]
