"""Volume change between two scans: in all, by label, and as findings."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from ..errors import InputError
from ..fields import (
    displacement,
    divergence,
    jacobian,
    map_image,
)
from ..geometry import Box, Grid, Image, Mapping, Quality
from ..registration import Fit, Scan
from ..runtime import Run
from .bands import radii
from .findings import Spot, find_spots
from .helmholtz import pressure
from .significance import Tests
from .tables import Amount, Finding, measure_labels, measure_spots
from .tracking import Tracking, track

_LEAST_RATIO = 1e-3  # so that a folded voxel has a logarithm
_DOUBTFUL_AGREEMENT, _SURE_AGREEMENT = 0.6, 0.75
_ODD_TURN = 60  # degrees


@dataclass(frozen=True, eq=False)
class Change:
    fit: Fit
    quality: Quality
    log_jacobian: Image
    measured: Image
    """Where both scans see the object, on the baseline's grid."""
    total: Amount
    total_covers: Literal["mask", "labels", "foreground"]
    findings: list[Finding]
    finding_ids: Image
    regions: dict[int, tuple[Amount, float]]
    """Each label's change, and the share of the label that could be measured."""

    def pressure(self, run: Run) -> Image:
        """The pressure of the measured change, on the velocity's grid."""
        velocity = self.fit.mapping.velocity
        assert velocity is not None
        inside = _halfway(self.measured, self.fit.mapping, velocity.grid, run)
        return pressure(Image(divergence(velocity).data * inside, velocity.grid), run)


def measure(
    baseline: Scan,
    followup: Scan,
    grid: Grid,
    run: Run,
    *,
    labels: Image | None = None,
    mask: Image | None = None,
    exclude: Image | None = None,
) -> Change:
    """Measure on the baseline's ``grid``, where the labels and the masks lie too."""
    tracking = track(baseline, followup, run)
    mapping, halfway = tracking.fit.mapping, tracking.fit.mapping.to_halfway()
    with run.stage("Measuring"):
        box = grid.box_of(tracking.cells.corners)
        near = grid.cropped(box)
        ratios = jacobian(displacement(mapping, near, run), run).data
        seen = map_image(halfway, tracking.seen, near, run).data > 0.5
        shared = map_image(halfway, tracking.tissue, near, run).data
        tissue = shared > 0.5
        covers: Literal["mask", "labels", "foreground"] = "foreground"
        wanted = tissue
        if mask is not None or labels is not None:
            covers, part = ("labels", labels) if mask is None else ("mask", mask)
            assert part is not None
            wanted = part.data[box] != 0
        if exclude is not None:
            seen &= exclude.data[box] == 0
        if not (counted := wanted & seen).any():
            raise InputError(
                f"The two scans share no part of the {covers}, so there is nothing to "
                "measure. Check that they show the same object, at the same scale."
            )
        # Whole voxels would make the total depend on which scan is the baseline.
        shares = shared * seen if covers == "foreground" else counted
        gain = np.sum((ratios - 1) * shares, dtype=np.float64)
        total = Amount.of(shares.sum(dtype=np.float64), gain, grid)
        measured = seen & (tissue | wanted)
        if labels is not None:
            measured |= seen & (labels.data[box] != 0)
        grown = np.where(measured, ratios - 1, 0)
        log_ratios = np.log(np.maximum(grown + 1, _LEAST_RATIO))
    with run.stage("Testing"):
        searched = counted if mask is not None else measured
        # Change next to the searched part must be seen whole, or its rim would peak.
        known = Image(measured | tissue, near)
        spots, tests = _search(
            tracking, known, Image(searched, near), baseline.length, run
        )
        findings, ids = measure_spots(
            spots, tests, tracking, Image(searched, near), grown, grid, run
        )
    log_jacobian = _placed(log_ratios, box, grid)
    if exclude is not None:
        log_jacobian.data[exclude.data != 0] = np.nan
    asked = None if covers == "foreground" else part
    return Change(
        tracking.fit,
        _quality(tracking.fit, ratios[counted], asked, exclude),
        log_jacobian,
        _placed(measured, box, grid),
        total,
        covers,
        findings,
        _placed(ids, box, grid),
        {} if labels is None else measure_labels(labels, box, seen, grown),
    )


def _placed(values: np.ndarray, box: Box, grid: Grid) -> Image:
    whole = np.zeros(grid.shape, values.dtype, order="F")
    whole[box] = values
    return Image(whole, grid)


def _halfway(part: Image, mapping: Mapping, grid: Grid, run: Run) -> np.ndarray:
    """Bring a part of the baseline onto a grid of the halfway space."""
    brought = map_image(mapping.to_halfway().inverse(), part, grid, run)
    return np.ascontiguousarray(brought.data > 0.5)


def _search(
    tracking: Tracking, known: Image, searched: Image, length: float, run: Run
) -> tuple[list[Spot], Tests]:
    cells, mapping = tracking.cells, tracking.fit.mapping
    region = _halfway(searched, mapping, cells, run)
    rate = divergence(tracking.velocity).data * _halfway(known, mapping, cells, run)
    width = cells.spacing[0]
    voxel, sizes = tracking.voxel / width, radii(length / width)
    tests = Tests(tracking.evidence, region, sizes, voxel, run)
    if tracking.fit.quality.verdict == "failed":
        return [], tests
    return find_spots(rate, region, tests, run), tests


def _quality(
    fit: Fit, ratios: np.ndarray, asked: Image | None, exclude: Image | None
) -> Quality:
    doubts = []
    if fit.quality.verdict == "ok" and fit.agreement < _DOUBTFUL_AGREEMENT:
        doubts.append(f"Only {fit.agreement:.0%} of the two scans' detail matches.")
    turn = np.degrees(np.arccos(np.clip((np.trace(fit.mapping.linear) - 2) / 2, -1, 1)))
    if turn > _ODD_TURN and fit.agreement < _SURE_AGREEMENT:
        doubts.append(
            f"The follow-up was turned by {turn:.0f}° and matches only fairly. If the "
            "scans overlap little, that pose may be wrong."
        )
    if folded := np.count_nonzero(ratios <= 0):
        doubts.append(f"The map folds over in {folded} of the measured voxels.")
    if asked is not None:
        wanted = asked.data != 0
        if exclude is not None:
            wanted &= exclude.data == 0
        if (share := ratios.size / np.count_nonzero(wanted)) < 0.9:
            doubts.append(
                f"Only {share:.0%} of the mask or labels lies in both scans, and the "
                "total covers that part alone."
            )
    return fit.quality + Quality(tuple(doubts))
