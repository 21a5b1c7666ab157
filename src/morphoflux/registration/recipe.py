"""How a fit is to be made."""

from dataclasses import dataclass

from ..options import MetricName, Transform


@dataclass(frozen=True)
class Spline:
    """A velocity that is the sum of cubic B-splines on several lattices."""

    knots: tuple[float, ...]
    """Of each lattice, along the object."""
    weights: tuple[float, ...]
    """How far each lattice moves for the same cost."""
    stiffness: float
    """The cost of the squared coefficients, against the metric."""
    iterations: tuple[int, ...]
    """At each level, finest first; the last serves all coarser ones."""


@dataclass(frozen=True)
class Recipe:
    """The defaults suit scans of two different individuals.

    Lengths are in cells of the current level: a cell is two of its voxels wide.
    """

    transform: Transform = "deformable"
    linear: Transform = "affine"
    """The fit that comes before a deformable one."""
    metric: MetricName = "correlation"
    spacing: float | None = None
    """The finest voxel in mm; by default it follows the scans."""
    most_voxels: int = 10_000_000
    coarsest: float = 15
    """Levels are added until the object is at most twice this many voxels long."""
    iterations: tuple[int, ...] = (12, 30, 60)
    """The most at each level, finest first; the last serves all coarser ones."""
    spline: Spline | None = None
    """If given it is fitted first, and free cells follow at the finest level only."""
    window: float = 0.9
    """Width of the local correlation."""
    force_smoothing: float = 0.7
    velocity_smoothing: float = 0.38
    first_step: float = 0.3
    last_step: float = 0.1
    weak_force: float = 0.4
    """A force below this moves a cell by less than the full step."""
    tolerance: float = 0.01
    """A level has converged when its cells drift by less than this share of a step."""
