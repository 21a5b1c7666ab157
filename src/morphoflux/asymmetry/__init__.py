"""Left against right: mirror one side, match it to the other, and read the gaps."""

from .analysis import Asymmetry, read_asymmetry
from .atlas import Atlas, segment
from .bones import Bone, Shape, bones_of
from .clusters import Cluster
from .counterparts import Stump
from .features import PEAK_WEIGHT, local_score
from .matching import Match, map_between, match_sides
from .plane import Plane
from .sides import SideNames
from .specimen import (
    Specimen,
    grey_shape,
    largest_piece,
    named_by_header,
    named_like,
    split,
)
from .verdict import Evidence
from .wording import headline

__all__ = [
    "PEAK_WEIGHT",
    "Asymmetry",
    "Atlas",
    "Bone",
    "Cluster",
    "Evidence",
    "Match",
    "Plane",
    "Shape",
    "SideNames",
    "Specimen",
    "Stump",
    "bones_of",
    "grey_shape",
    "headline",
    "largest_piece",
    "local_score",
    "map_between",
    "match_sides",
    "named_by_header",
    "named_like",
    "read_asymmetry",
    "segment",
    "split",
]
