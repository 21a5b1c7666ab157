"""4x4 matrices that act on points."""

import numpy as np
from numpy.typing import ArrayLike

RAS_TO_LPS = np.diag([-1.0, -1.0, 1.0, 1.0])
"""A half turn, and its own inverse."""


def affine_from(linear: ArrayLike, shift: ArrayLike = 0.0) -> np.ndarray:
    """Build the matrix of ``x -> linear @ x + shift``."""
    matrix = np.eye(4)
    matrix[:3, :3], matrix[:3, 3] = linear, shift
    return matrix


def moved(matrix: np.ndarray, points: ArrayLike) -> np.ndarray:
    """Apply a matrix to points of shape (..., 3)."""
    return np.asarray(points) @ matrix[:3, :3].T + matrix[:3, 3]


def principal_axes(covariance: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Give the variances, rising, and a rotation whose columns are their axes."""
    variances, axes = np.linalg.eigh(covariance)
    axes[:, 0] *= np.sign(np.linalg.det(axes))
    return variances, axes
