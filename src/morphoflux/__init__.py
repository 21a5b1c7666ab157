"""Measure how anatomy differs between two 3-D scans."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .errors import InputError

if TYPE_CHECKING:
    from .api.asymmetry import measure_asymmetry
    from .api.case import load
    from .api.change import measure_change
    from .api.info import info
    from .api.register import register
    from .api.result import load_result
    from .geometry import Grid, Image, Landmarks, Surface
    from .io import write
    from .study.run import run_study
    from .study.stats import run_stats

__version__ = "0.1.0"

__all__ = [
    "Grid",
    "Image",
    "InputError",
    "Landmarks",
    "Surface",
    "info",
    "load",
    "load_result",
    "measure_asymmetry",
    "measure_change",
    "register",
    "run_stats",
    "run_study",
    "write",
]

# Imported on first use, so that the command starts at once.
_HOMES = {
    "info": "api.info",
    "load": "api.case",
    "load_result": "api.result",
    "measure_asymmetry": "api.asymmetry",
    "measure_change": "api.change",
    "register": "api.register",
    "run_stats": "study.stats",
    "run_study": "study.run",
    "write": "io",
}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'morphoflux' has no attribute {name!r}")
    return getattr(import_module(f".{_HOMES.get(name, 'geometry')}", __name__), name)


def __dir__() -> list[str]:
    return __all__
