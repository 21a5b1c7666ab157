"""The one form of map that every fit gives and every analysis reads."""

from dataclasses import dataclass

import numpy as np

from .grid import VectorField
from .linear import affine_from


@dataclass(frozen=True, eq=False)
class Mapping:
    """Fixed points to moving points: ``to_moving @ exp(velocity) @ inv(to_fixed)``.

    The two matrices lead out of the halfway space, where the velocity lives. It is
    zero on and beyond the edge of its grid. ``to_moving`` may hold a reflection.
    """

    to_fixed: np.ndarray
    to_moving: np.ndarray
    velocity: VectorField | None = None

    @classmethod
    def from_linear(cls, matrix: np.ndarray, centre: np.ndarray) -> "Mapping":
        """Share a matrix's stretch equally between the two sides.

        Turning a frame changes no shape, so the halfway space keeps the fixed side's
        axes and its point ``centre``. After a rigid fit it is the fixed space.
        """
        _, stretches, axes = np.linalg.svd(matrix[:3, :3])
        shrink = axes.T @ np.diag(stretches**-0.5) @ axes
        to_fixed = affine_from(shrink, centre - shrink @ centre)
        return cls(to_fixed, matrix @ to_fixed)

    @property
    def linear(self) -> np.ndarray:
        """The whole linear part, fixed to moving."""
        return self.to_moving @ np.linalg.inv(self.to_fixed)

    def inverse(self) -> "Mapping":
        """Moving points to fixed points."""
        field = self.velocity
        back = None if field is None else VectorField(-field.vectors, field.grid)
        return Mapping(self.to_moving, self.to_fixed, back)

    def to_halfway(self) -> "Mapping":
        """Fixed points to the halfway space."""
        field = self.velocity
        half = None if field is None else VectorField(field.vectors / 2, field.grid)
        return Mapping(self.to_fixed, np.eye(4), half)
