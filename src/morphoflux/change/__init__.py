"""Before against after: volume change across scales (Lorenzi et al. 2013)."""

from .analysis import Change, measure
from .atlas import labels_from_atlas
from .findings import ALPHA
from .series import Track, follow
from .tables import Amount, Finding

__all__ = [
    "ALPHA",
    "Amount",
    "Change",
    "Finding",
    "Track",
    "follow",
    "labels_from_atlas",
    "measure",
]
