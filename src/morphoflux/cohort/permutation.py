"""A linear model at every place, tested by permutation (Freedman and Lane 1983)."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from ..change import ALPHA
from ..runtime import Run
from .design import Design
from .places import Places

LEAST_SEEN = 0.8
"""A place is tested if this share of the cases has a value there."""
_TIE = 1e-4  # a relabelling that mirrors the true one differs from it by rounding
_UNEXPLAINED = 1e-6  # the least share of variance; single precision resolves no less
_BATCH = 8
_CHUNK = 4096  # places


@dataclass(frozen=True, eq=False)
class Relabellings:
    """Random orders and signs of the rows. Those that come to the same count once."""

    orders: np.ndarray
    signs: np.ndarray
    counts: np.ndarray
    chance: float
    """The share of them that come to the true one, or to its mirror image."""

    @classmethod
    def of(cls, design: Design, count: int, seed: int) -> "Relabellings":
        rng, rows = np.random.default_rng(seed), len(design.tested)
        orders, signs = np.tile(np.arange(rows), (count, 1)), np.ones((count, rows))
        if design.is_one_sample:
            signs = rng.choice([-1.0, 1.0], (count, rows))
            keys: np.ndarray = signs * signs[:, :1]
        else:
            for block in np.unique(design.blocks):
                at = design.blocks == block
                orders[:, at] = rng.permuted(orders[:, at], axis=1)
            whole = np.hstack([design.tested, design.nuisance]).round(9) + 0.0
            keys = np.unique(whole, axis=0, return_inverse=True)[1].ravel()[orders]
        _, first, counts = np.unique(keys, True, return_counts=True, axis=0)
        tested = design.tested[:, 0]
        own = (tested[orders] * signs) @ tested / (tested @ tested)
        chance = (np.sum(np.abs(own) > 1 - 1e-9) + 1) / (count + 1)
        return cls(orders[first], signs[first], counts, float(chance))

    def p_values(self, maxima: np.ndarray, observed: np.ndarray) -> np.ndarray:
        """The share of relabellings, the true one included, that reach each value."""
        null = np.sort(np.repeat(maxima, self.counts))
        reached = len(null) - np.searchsorted(null, observed * (1 - _TIE))
        return (reached + 1) / (len(null) + 1)


class Model:
    """Fits a design to values (rows, places), which it uses up. NaN is missing."""

    def __init__(self, design: Design, values: np.ndarray) -> None:
        tested, nuisance = design.tested, design.nuisance
        own = tested - nuisance @ (nuisance.T @ tested)
        axes, triangle = np.linalg.qr(own)
        self._basis = np.hstack([nuisance, axes * np.sign(triangle.diagonal())])
        self._tested, self._freedom = tested.shape[1], design.freedom
        self.effect = np.empty(values.shape[1], np.float32)
        for start in range(0, values.shape[1], _CHUNK):
            at = slice(start, start + _CHUNK)
            part = values[:, at].astype(np.float64)
            slopes = _fitted(np.hstack([nuisance, tested]), part)[-self._tested :]
            spread = slopes.max(axis=0).clip(min=0) - slopes.min(axis=0).clip(max=0)
            self.effect[at] = slopes[0] if self._tested == 1 else spread
            # A missing value is filled as the null hypothesis has it.
            rest = np.nan_to_num(part - nuisance @ _fitted(nuisance, part))
            sizes = np.linalg.norm(rest, axis=0)
            is_flat = sizes <= 1e-6 * np.linalg.norm(np.nan_to_num(part), axis=0)
            values[:, at] = rest / np.where(is_flat, np.inf, sizes)
        self._residuals = values

    def statistic(self, basis: np.ndarray | None = None) -> np.ndarray:
        """t, or the root of F if the term has several columns."""
        basis = self._basis if basis is None else basis
        shares = basis.T.astype(np.float32) @ self._residuals
        squares = shares**2
        noise = np.maximum(1 - squares.sum(axis=0), _UNEXPLAINED) / self._freedom
        if self._tested == 1:
            return shares[-1] / np.sqrt(noise)
        return np.sqrt(squares[-self._tested :].mean(axis=0) / noise)

    def maxima(
        self, drawn: Relabellings, height: Callable[[np.ndarray], np.ndarray], run: Run
    ) -> np.ndarray:
        """The greatest ``height`` of the statistic under each relabelling."""
        found = np.empty(len(drawn.counts))

        def batch(start: int) -> None:
            for n in range(start, min(start + _BATCH, len(found))):
                basis = self._basis[drawn.orders[n]] * drawn.signs[n, :, None]
                found[n] = height(self.statistic(basis)).max()
            run.advance(start / len(found))

        run.each(*(partial(batch, start) for start in range(0, len(found), _BATCH)))
        return found


def _fitted(columns: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Least squares at each place, on the rows that have a value there."""
    missing = np.isnan(values)
    known = np.where(missing, 0, values)
    slopes = np.linalg.pinv(columns) @ known
    if columns.size and (gaps := missing.any(axis=0)).any():
        products = np.einsum("nv,ni,nj->vij", ~missing[:, gaps], columns, columns)
        inverses = np.linalg.pinv(products, 1e-12, hermitian=True)
        slopes[:, gaps] = np.einsum("vij,jv->iv", inverses, columns.T @ known[:, gaps])
    return slopes


def by_row(design: Design, values: np.ndarray) -> np.ndarray:
    """Average the cases that share a row of the design."""
    if len(design.tested) == len(values):
        return (
            values[np.argsort(design.rows)]
            if np.diff(design.rows).min() < 0
            else values
        )
    means = np.empty((len(design.tested), values.shape[1]), np.float32)
    for row, mean in enumerate(means):
        members = values[design.rows == row]
        seen = np.isfinite(members).sum(axis=0)
        mean[:] = np.nansum(members, axis=0) / np.where(seen, seen, np.nan)
    return means


def deviations(design: Design, values: np.ndarray) -> np.ndarray:
    """Turn each value into its distance from the model's fit, as Levene's test does."""
    columns = np.hstack([design.nuisance, design.tested])[design.rows]
    # A case pulls a small group's mean towards itself, which would hide its spread.
    kept = 1 - np.einsum("ni,in->n", columns, np.linalg.pinv(columns))
    scale = np.where(kept > 1e-9, kept, np.nan)[:, None] ** -0.5
    for start in range(0, values.shape[1], _CHUNK):
        part = values[:, start : start + _CHUNK]
        part[:] = np.abs(part - columns @ _fitted(columns, part.astype(float))) * scale
    return values


@dataclass(frozen=True)
class Cluster:
    center_mm: list[float]
    effect: float
    """The mean over the cluster."""
    p_value: float
    size: float
    peak_mm: list[float]
    peak_effect: float


@dataclass(frozen=True, eq=False)
class Tested:
    """Values at each place. The p-values are corrected for all, and for both signs."""

    effect: np.ndarray
    statistic: np.ndarray
    p_values: np.ndarray
    cluster_ids: np.ndarray
    clusters: list[Cluster]
    least_possible_p: float
    """About the share of relabellings that cannot be told from the true one."""


def permutation_test(
    design: Design, values: np.ndarray, places: Places, count: int, seed: int, run: Run
) -> Tested:
    """Test values (cases, places), which are used up, by the maximum of their TFCE."""
    model = Model(design, by_row(design, values))
    drawn, statistic = Relabellings.of(design, count, seed), model.statistic()
    maxima = model.maxima(drawn, places.enhanced, run)
    p_values = drawn.p_values(maxima, places.enhanced(statistic))
    effect, ids, clusters = model.effect, np.zeros(len(statistic), np.int32), []
    pieces = places.pieces(np.sign(statistic) * (p_values <= ALPHA))
    pieces.sort(key=lambda at: (p_values[at].min(), -np.abs(effect[at]).sum()))
    for number, at in enumerate(pieces, start=1):
        ids[at], points, sizes = number, places.points[at], places.sizes[at]
        middle = np.average(points, 0, sizes * effect[at].astype(float) ** 2 + 1e-30)
        centre = np.linalg.norm(points - middle, axis=1).argmin()
        peak = np.abs(effect[at]).argmax()
        clusters.append(
            Cluster(
                points[centre].tolist(),
                float(np.average(effect[at], weights=sizes)),
                float(p_values[at].min()),
                float(sizes.sum(dtype=float)),
                points[peak].tolist(),
                float(effect[at][peak]),
            )
        )
    return Tested(effect, statistic, p_values, ids, clusters, drawn.chance)
