"""Three or more visits, compared in a ring so that none is favoured.

Each visit meets the next, and the first meets the last. The steps are chained, and
what they miss of the direct fit is shared evenly between them.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from ..fields import Order, displacement, resample_displaced, single
from ..geometry import Grid, Image, Quality, VectorField, moved
from ..runtime import Run
from .analysis import Change
from .regions import Amount, Region
from .significance import ALPHA
from .table import Finding

_ONSETS = 200  # tried, evenly through the series
_MOST_GAP = 0.01, 0.2  # of the volume, and of the largest step's change


@dataclass(frozen=True)
class Track:
    """One change, measured at every visit on one region of the baseline."""

    id: int
    finding: Finding
    """Its surest sighting, with p corrected for the number of comparisons."""
    amounts: list[Amount]
    """At each later visit."""
    onset_years: float | None
    mm3_per_year: float | None


@dataclass(frozen=True, eq=False)
class Series:
    gains: list[Image]
    """Of each later visit against the baseline, like those of a `Change`."""
    tracks: list[Track]
    gap_percent: float
    """The total by way of every visit, less the total from first to last."""
    quality: Quality


@dataclass(frozen=True, eq=False)
class _Path:
    """The baseline's voxels lie at ``linear @ (x + shift(x))`` in some visit."""

    shift: VectorField
    linear: np.ndarray

    def read(self, image: Image, run: Run, order: Order = Order.LINEAR) -> np.ndarray:
        how = self.shift, self.linear, run
        return resample_displaced(image, *how, order=order, outside=0).data

    def then(self, step: Change, run: Run) -> "_Path":
        grid = step.gains.grid
        parts = np.moveaxis(displacement(step.mapping, grid, run).vectors, 3, 0)
        added = np.stack([self.read(Image(part, grid), run) for part in parts], -1)
        added = added @ single(np.linalg.inv(self.linear)[:3, :3].T)
        shift = VectorField(self.shift.vectors + added, self.shift.grid)
        return _Path(shift, step.mapping.linear @ self.linear)


def follow(
    direct: Change, steps: Iterator[Change], years: list[float] | None, run: Run
) -> Series:
    """``direct`` leads from the first visit to the last, and each step to the next."""
    grid = direct.gains.grid
    still = VectorField(np.zeros((*grid.shape, 3), np.float32, order="F"), grid)
    path, logs = _Path(still, np.eye(4)), [np.zeros(grid.shape, np.float32, order="F")]
    sightings, quality = list(direct.findings), Quality()
    for visit, step in enumerate(steps, start=1):
        logs.append(logs[-1] + _log(path.read(step.gains, run, Order.CUBIC)))
        found = (
            _on_baseline(x, step.gains.grid, path, direct, run) for x in step.findings
        )
        sightings += filter(None, found)
        quality += _named(step.quality, f"Visits {visit} and {visit + 1}")
        path = path.then(step, run)
    count, gap = len(logs), logs[-1] - _log(direct.gains.data)
    totals = [_percent(direct.total, np.expm1(log), grid) for log in logs]
    gap_percent = totals[-1] - _percent(direct.total, direct.gains.data, grid)
    most = max(100 * _MOST_GAP[0], _MOST_GAP[1] * np.abs(np.diff(totals)).max())
    doubt = (
        f"From visit to visit the total changes by {gap_percent:+.1f} % more than from "
        "the first to the last, so some fit is wrong."
    )
    quality += Quality((doubt,) if abs(gap_percent) > most else ())
    gains = [
        Image(np.expm1(log - gap * (n / (count - 1))), grid)
        for n, log in enumerate(logs[1:-1], start=1)
    ]
    gains.append(direct.gains)
    quality = _named(direct.quality, f"Visits 1 and {count}") + quality
    return Series(gains, _tracks(sightings, gains, years), gap_percent, quality)


def _log(gains: np.ndarray) -> np.ndarray:
    return np.log1p(np.maximum(gains, -0.999))


def _percent(region: Region, gains: np.ndarray, grid: Grid) -> float:
    return region.amount(Image(gains, grid)).change_percent or 0.0


def _named(quality: Quality, name: str) -> Quality:
    doubts, failures = (
        tuple(f"{name}: {reason}" for reason in reasons)
        for reasons in (quality.doubts, quality.failures)
    )
    return Quality(doubts, failures)


def _on_baseline(
    finding: Finding, grid: Grid, path: _Path, direct: Change, run: Run
) -> Finding | None:
    marked = Image(finding.region.shares, grid.cropped(finding.region.box))
    shares = Image(path.read(marked, run) > 0.5, path.shift.grid)
    if not shares.data.any():
        return None
    starts = shares.grid.to_world(np.argwhere(shares.data))
    ends = moved(path.linear, starts + path.shift.vectors[shares.data])
    centre = starts[np.linalg.norm(ends - finding.center_mm, axis=1).argmin()]
    box = shares.box()
    region = Region.of(
        box, shares.cropped(box), direct.noise, run, finding.region.outline_error
    )
    return replace(finding, center_mm=centre.tolist(), region=region)


def _tracks(
    sightings: list[Finding], gains: list[Image], years: list[float] | None
) -> list[Track]:
    """Join the sightings of one change, the surest first."""
    surest: list[Finding] = []
    for finding in sorted(sightings, key=lambda finding: finding.p_value):
        p_value = finding.p_value * (len(gains) + 1)
        if p_value <= ALPHA and not any(_is_same(finding, other) for other in surest):
            surest.append(replace(finding, p_value=p_value))
    amounts = [[found.region.amount(gain) for gain in gains] for found in surest]
    curves = [[0.0, *(x.change_mm3 or 0.0 for x in row)] for row in amounts]
    order = np.argsort([-np.abs(curve).max() for curve in curves], kind="stable")
    return [
        Track(
            number,
            surest[at],
            amounts[at],
            *(onset_and_rate(years, curves[at]) if years else (None, None)),
        )
        for number, at in enumerate(order, start=1)
    ]


def _is_same(one: Finding, other: Finding) -> bool:
    """They overlap by half, at one scale. What grows and then shrinks is one track."""
    small, large = sorted((one.radius_mm, other.radius_mm))
    is_nested = (one.parent is None) != (other.parent is None) and large > 2 * small
    return one.region.overlap(other.region) >= 0.5 and not is_nested


def onset_and_rate(years: list[float], amounts: list[float]) -> tuple[float, float]:
    """Fit a level that turns into a slope. The level takes up the baseline's noise."""
    times, values = np.array(years), np.array(amounts) - np.mean(amounts)
    # Two visits after the onset fix a slope; one would fit any.
    onsets = np.linspace(0, times[-2], _ONSETS, endpoint=False)
    ramps = np.maximum(times - onsets[:, None], 0)
    ramps -= ramps.mean(axis=1, keepdims=True)
    rates = ramps @ values / np.sum(ramps**2, axis=1)
    best = np.argmax(rates * (ramps @ values))
    return float(onsets[best]), float(rates[best])
