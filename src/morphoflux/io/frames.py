"""The way back from RAS+ mm to a file's own coordinates."""

import numpy as np

from ..geometry import Frame


def in_frame(points: np.ndarray, frame: Frame) -> np.ndarray:
    return points / frame.to_world.diagonal()[:3] + 0.0  # the sum turns -0.0 into 0.0
