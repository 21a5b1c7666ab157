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
from .study import (
    AsymmetryStudyOptions,
    ChangeStudyOptions,
    Likeness,
    StatsOptions,
    StudyOptions,
    features_of,
)

__all__ = [
    "Alignment",
    "ApplyOptions",
    "AsymmetryOptions",
    "AsymmetryStudyOptions",
    "ChangeOptions",
    "ChangeStudyOptions",
    "FieldFormat",
    "Interpolation",
    "Likeness",
    "MetricName",
    "Options",
    "RegisterOptions",
    "Source",
    "StatsOptions",
    "StudyOptions",
    "Transform",
    "features_of",
    "require_positive",
]
