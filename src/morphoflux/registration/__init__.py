"""The registration engine: pose search, linear fit and deformable fit."""

from .engine import Fit, align, fit
from .recipe import Recipe, Spline
from .scan import Scan, prepare

__all__ = ["Fit", "Recipe", "Scan", "Spline", "align", "fit", "prepare"]
