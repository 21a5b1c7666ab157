"""Findings followed through three or more visits."""

from dataclasses import dataclass

import numpy as np

from .analysis import Change
from .findings import ALPHA
from .tables import Finding

_ONSETS = 200  # tried, evenly through the series


@dataclass(frozen=True)
class Track:
    """One change, measured at every visit on one region of the baseline."""

    id: int
    kind: str
    center_mm: list[float]
    radius_mm: float
    volume_mm3: float
    p_value: float
    """That of its surest visit, corrected for the number of visits."""
    change_mm3: list[float]
    """At each visit; 0 at the baseline."""
    onset_years: float | None
    mm3_per_year: float | None


def follow(changes: list[Change], years: list[float] | None) -> list[Track]:
    """Join the findings of each later visit against the baseline, the surest first."""
    sightings = [finding for change in changes for finding in change.findings]
    surest: list[Finding] = []
    for finding in sorted(sightings, key=lambda finding: finding.p_value):
        is_sure = finding.p_value * len(changes) <= ALPHA
        if is_sure and not any(_is_same(finding, other) for other in surest):
            surest.append(finding)
    curves = [[0.0, *(_gain(found, change) for change in changes)] for found in surest]
    order = np.argsort([-np.abs(curve).max() for curve in curves], kind="stable")
    return [
        Track(
            number,
            surest[at].kind,
            surest[at].center_mm,
            surest[at].radius_mm,
            surest[at].amount.volume_mm3,
            surest[at].p_value * len(changes),
            curves[at],
            *(onset_and_rate(years, curves[at]) if years else (None, None)),
        )
        for number, at in enumerate(order, start=1)
    ]


def _is_same(one: Finding, other: Finding) -> bool:
    """Half of the smaller region lies in the larger, which is not of another scale."""
    sizes = sorted((one.radius_mm, other.radius_mm))
    is_nested = (one.parent is None) != (other.parent is None) and sizes[1] > 2 * sizes[
        0
    ]
    shared = np.intersect1d(one.voxels, other.voxels, assume_unique=True).size
    overlaps = 2 * shared >= min(one.voxels.size, other.voxels.size)
    return one.kind == other.kind and overlaps and not is_nested


def _gain(finding: Finding, change: Change) -> float:
    image = change.log_jacobian
    logs = image.data[np.unravel_index(finding.voxels, image.grid.shape)]
    return float(np.expm1(logs).sum(dtype=np.float64) * image.grid.voxel_mm3)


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
