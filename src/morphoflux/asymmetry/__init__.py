"""Left against right: mirror one side, match it to the other, and read the gaps."""

from .analysis import Asymmetry, read_asymmetry
from .bones import Bone, Shape, paired_bones
from .clusters import Cluster
from .features import local_score
from .matching import Match, match_sides
from .wording import decimals_for, headline

__all__ = [
    "Asymmetry",
    "Bone",
    "Cluster",
    "Match",
    "Shape",
    "decimals_for",
    "headline",
    "local_score",
    "match_sides",
    "paired_bones",
    "read_asymmetry",
]
