"""The sides-by-individuals ANOVA (Palmer and Strobeck 1986), for size and for shape."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

_PERMUTATIONS = 9999
EFFECTS = "individual", "side", "individual x side", "error"


@dataclass(frozen=True)
class Effect:
    effect: str
    df: int
    sum_of_squares: float
    mean_square: float
    f: float | None
    p_value: float | None


def sides_by_individuals(individuals: Sequence[np.ndarray]) -> list[Effect]:
    """Each individual is an array (replicates, sides, coordinates).

    Individuals are random: they and the side are tested against the interaction, and
    that against the replicates. One coordinate is tested by F. The coordinates of a
    dense shape are far from independent, so several are tested by permutation; their
    degrees of freedom are those of one.
    """
    counts = np.array([len(one) for one in individuals])
    cells = np.array([one.mean(axis=0) for one in individuals])
    sides = cells.shape[1]
    by_side = np.average(cells, 0, counts)
    by_individual, grand = cells.mean(axis=1), by_side.mean(axis=0)
    interaction = cells - by_individual[:, None] - by_side + grand
    squares = [
        sides * counts @ ((by_individual - grand) ** 2).sum(axis=1),
        counts.sum() * ((by_side - grand) ** 2).sum(),
        counts @ (interaction**2).sum(axis=(1, 2)),
        sum(((one - one.mean(axis=0)) ** 2).sum() for one in individuals),
    ]
    between = len(counts) - 1
    freedoms = [between, sides - 1, between * (sides - 1), sides * (counts - 1).sum()]
    means = [s / df if df else 0.0 for s, df in zip(squares, freedoms, strict=True)]
    permuted = _permuted(individuals, cells) if cells.shape[2] > 1 else None
    effects = []
    for row, against in enumerate((2, 2, 3, None)):
        f = p_value = None
        if against and means[against] > 0:
            f = float(means[row] / means[against])
            p_value = (
                permuted[row] if permuted else _p(f, freedoms[row], freedoms[against])
            )
        if freedoms[row]:
            figures = int(freedoms[row]), float(squares[row]), float(means[row])
            effects.append(Effect(EFFECTS[row], *figures, f, p_value))
    return effects


def _p(f: float, above: int, below: int) -> float:
    from scipy.special import fdtrc

    return float(fdtrc(above, below, f))


def _permuted(individuals: Sequence[np.ndarray], cells: np.ndarray) -> list[float]:
    """Pair the sides at random; swap them at random; deal the replicates out anew."""
    rng, count = np.random.default_rng(0), len(cells)

    def share(scores: list[float] | np.ndarray) -> float:
        """The first score is the true one."""
        return float(np.mean(np.array(scores) >= scores[0] - 1e-9 * abs(scores[0])))

    def orders(size: int) -> list[np.ndarray]:
        return [np.arange(size), *(rng.permutation(size) for _ in range(_PERMUTATIONS))]

    one, other = (cells - cells.mean(axis=0)).swapaxes(0, 1)
    pairs, rows = np.einsum("ik,jk->ij", one, other), np.arange(count)
    gaps = cells[:, 0] - cells[:, 1]
    signs = np.vstack([np.ones(count), rng.choice([-1, 1], (_PERMUTATIONS, count))])
    found = [
        share([pairs[rows, order].sum() for order in orders(count)]),
        share(((signs @ np.einsum("ik,jk->ij", gaps, gaps)) * signs).sum(axis=1)),
    ]
    sizes = [len(one) for one in individuals]
    if max(sizes) == 1:
        return found
    gaps = np.vstack([one[:, 0] - one[:, 1] for one in individuals])
    products, owners = np.einsum("ik,jk->ij", gaps, gaps), np.repeat(rows, sizes)
    first, second = np.nonzero(owners[:, None] == owners)
    weights = 1 / np.array(sizes)[owners[first]]
    dealt = [products[at[first], at[second]] @ weights for at in orders(len(gaps))]
    return [*found, share(dealt)]
