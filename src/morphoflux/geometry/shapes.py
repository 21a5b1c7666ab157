"""Triangle meshes and named points."""

from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from .linear import RAS_TO_LPS, affine_from, moved


@dataclass(frozen=True)
class Frame:
    """How a file wrote its coordinates, so that results can be written likewise.

    A file with no tag has ``space`` None, and its coordinates are taken as RAS.
    ``mm_per_unit`` is None where nobody stated it and mm were assumed.
    """

    space: Literal["RAS", "LPS"] | None = "RAS"
    mm_per_unit: float | None = 1.0

    @property
    def to_world(self) -> np.ndarray:
        """The matrix from the file's coordinates to RAS+ mm."""
        scale = affine_from(np.eye(3) * (self.mm_per_unit or 1.0))
        return RAS_TO_LPS @ scale if self.space == "LPS" else scale


@dataclass(frozen=True, eq=False)
class Surface:
    """Vertices (N, 3) and triangles (M, 3), with named values on the vertices."""

    vertices: np.ndarray
    faces: np.ndarray
    frame: Frame = field(default_factory=Frame)
    values: dict[str, np.ndarray] = field(default_factory=dict)
    colours: np.ndarray | None = None  # uint8 RGB, a row a vertex

    def moved(self, matrix: np.ndarray) -> "Surface":
        """Transform the vertices; a reflection keeps the outside out."""
        mirrors = np.linalg.det(matrix) < 0
        faces = self.faces[:, ::-1] if mirrors else self.faces
        return replace(self, vertices=moved(matrix, self.vertices), faces=faces)


@dataclass(frozen=True, eq=False)
class Landmarks:
    """Points (N, 3) with a name each. A point that was never placed is NaN."""

    points: np.ndarray
    names: tuple[str, ...]
    frame: Frame = field(default_factory=Frame)
