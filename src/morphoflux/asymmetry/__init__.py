"""Left against right: mirror one side, match it to the other, and read the gaps."""

from .analysis import Asymmetry, read_asymmetry
from .atlas import Atlas, segment
from .bones import Bone, Shape, bones_of
from .clusters import Cluster
from .features import local_score
from .matching import Match, map_between, match_sides
from .sides import SideNames
from .specimen import (
    Specimen,
    grey_shape,
    largest_piece,
    named_by_header,
    named_like,
    split,
)
from .wording import decimals_for, headline

__all__ = [
    "Asymmetry",
    "Atlas",
    "Bone",
    "Cluster",
    "Match",
    "Shape",
    "SideNames",
    "Specimen",
    "bones_of",
    "decimals_for",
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
