"""Before against after: volume change across scales (Lorenzi et al. 2013)."""

from .analysis import Change, Drawn, measure
from .atlas import labels_from_atlas
from .given_field import track_field
from .helmholtz import irrotational
from .regions import Amount
from .series import Series, Track, follow
from .significance import ALPHA
from .table import Finding
from .tracking import Tracking, track

__all__ = [
    "ALPHA",
    "Amount",
    "Change",
    "Drawn",
    "Finding",
    "Series",
    "Track",
    "Tracking",
    "follow",
    "irrotational",
    "labels_from_atlas",
    "measure",
    "track",
    "track_field",
]
