"""Generated anatomy with a known difference. None of it passes through the engine."""

from .head import Ball, HeadPair, head_pair
from .jaw import jaw_pair

__all__ = ["Ball", "HeadPair", "head_pair", "jaw_pair"]
