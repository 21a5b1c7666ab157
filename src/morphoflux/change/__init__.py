"""Before against after: volume change across scales (Lorenzi et al. 2013)."""

from .analysis import Amount, Change, Finding, measure, on_grid
from .findings import ALPHA
from .helmholtz import pressure

__all__ = ["ALPHA", "Amount", "Change", "Finding", "measure", "on_grid", "pressure"]
