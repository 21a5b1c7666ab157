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
    resample,
    resampled_field,
    single,
)
from ..geometry import Box, Grid, Image, Mapping, Quality
from ..registration import Fit
from ..runtime import Run
from .bands import radii
from .findings import Spot, find_spots
from .helmholtz import pressure
from .matched_filter import ImageTests
from .noise import FieldTests, Noise
from .paper import paper_spots
from .regions import Region, label_regions
from .scales import Scales
from .significance import Tests
from .table import Finding, measure_spots, painted
from .tracking import Tracking

_LEAST_RATIO = 1e-3  # so that a folded voxel has a logarithm
_FEWEST_FOR_NOISE = 100  # cells; a smaller mask is judged with all of the object
_MAPPED_RADIUS = 1 / 20  # of the object's length
Covers = Literal["mask", "labels", "foreground"]


@dataclass(frozen=True)
class Drawn:
    """What a user has marked, on the baseline's grid."""

    labels: Image | None = None
    mask: Image | None = None
    exclude: Image | None = None

    @property
    def asked(self) -> tuple[Covers, Image | None]:
        """What the total is to cover."""
        if self.mask is not None:
            return "mask", self.mask
        return "foreground" if self.labels is None else "labels", self.labels


@dataclass(frozen=True, eq=False)
class Detection:
    """The change in per cent at which a ball is found half of the time."""

    limits: dict[float, float]
    """The median over the searched part, by the ball's radius in mm."""
    radius_mm: float
    limit: Image
    """By place, for a ball of that radius, on cells of the halfway space."""


@dataclass(frozen=True, eq=False)
class Change:
    """Regions are boxes in ``gains``. Other images lie on the baseline's whole grid."""

    mapping: Mapping
    fit: Fit | None
    quality: Quality
    gains: Image
    """Each voxel's volume ratio less one, on a box of the baseline."""
    noise: Noise
    log_jacobian: Image
    measured: Image
    """Where both scans see the object."""
    total: Region
    total_covers: Covers
    findings: list[Finding]
    finding_ids: Image
    regions: dict[int, tuple[Region, float]]
    """Each label, and the share of it that could be measured."""
    scales: Scales
    detection: Detection
    is_walled: bool

    def pressure(self, run: Run) -> Image:
        """The pressure of the measured change, on the velocity's grid."""
        velocity = self.mapping.velocity
        assert velocity is not None
        inside = _halfway(self.measured, self.mapping, velocity.grid, run)
        source = Image(divergence(velocity).data * inside, velocity.grid)
        return pressure(source, run, walled=self.is_walled)

    def detection_limit(self, run: Run) -> Image:
        """On the baseline's grid; NaN where nothing was measured."""
        box = self.measured.box()
        near = self.measured.cropped(box)
        limit = resample(self.detection.limit, near.grid.transposed(), run).data.T
        rounded = limit.astype(np.float16)  # three digits, and a small file
        whole = np.full(self.measured.grid.shape, np.nan, np.float32, order="F")
        np.copyto(whole[box], rounded, where=near.data)
        return Image(whole, self.measured.grid)


def measure(
    tracking: Tracking,
    grid: Grid,
    length: float,
    drawn: Drawn,
    run: Run,
    *,
    as_paper: bool = False,
) -> Change:
    """Measure on the baseline's ``grid``, for an object ``length`` mm long."""
    mapping, cells = tracking.mapping, tracking.cells
    halfway, (covers, asked) = mapping.to_halfway(), drawn.asked
    with run.stage("Measuring"):
        box = grid.box_of(cells.corners)
        near = grid.cropped(box)
        gains = Image(jacobian(displacement(mapping, near, run), run).data - 1, near)
        seen = map_image(halfway, tracking.seen, near, run).data > 0.5
        shared = map_image(halfway, tracking.tissue, near, run).data
        tissue = shared > 0.5
        wanted = tissue if asked is None else asked.data[box] != 0
        if drawn.exclude is not None:
            seen &= drawn.exclude.data[box] == 0
        if not (counted := wanted & seen).any():
            raise InputError(
                f"The two scans share no part of the {covers}, so there is nothing to "
                "measure. Check that they show the same object, at the same scale."
            )
        measured = seen & (tissue | wanted)
        if drawn.labels is not None:
            measured |= seen & (drawn.labels.data[box] != 0)
        searched = counted if drawn.mask is not None else measured
        region = _halfway(Image(searched, near), mapping, cells, run)
        # Change next to the searched part must be seen whole, or its rim would peak.
        known = _halfway(Image(measured | tissue, near), mapping, cells, run)
        sample = region if np.count_nonzero(region) > _FEWEST_FOR_NOISE else known
        noise = _noise(tracking, sample, run)
        # Whole voxels would make the total depend on which scan is the baseline.
        shares = Image(shared * seen if asked is None else counted, near)
        total = Region.of(shares.box(), shares.cropped(shares.box()), noise, run)
        regions = {}
        if drawn.labels is not None:
            regions = label_regions(drawn.labels, box, seen, noise, run)
    with run.stage("Testing"):
        tests = _tests(tracking, sample, length, run)
        rate = Image(divergence(tracking.velocity).data * known, cells)
        sought = region & (tracking.quality.verdict != "failed")
        spots, scales = (paper_spots if as_paper else find_spots)(
            rate, sought, tests, run
        )
        grown = Image(gains.data * measured, near)
        findings = measure_spots(
            spots, tests, halfway, cells, searched, grown, noise, run
        )
    log_jacobian = _placed(np.log(np.maximum(grown.data + 1, _LEAST_RATIO)), box, grid)
    if drawn.exclude is not None:
        log_jacobian.data[drawn.exclude.data != 0] = np.nan
    return Change(
        mapping,
        tracking.fit,
        tracking.quality
        + _quality(gains.data[counted], drawn)
        + _rescan_quality(tracking, rate, spots),
        gains,
        noise,
        log_jacobian,
        _placed(measured, box, grid),
        total,
        covers,
        findings,
        _placed(painted(findings, near.shape), box, grid),
        regions,
        scales,
        _detection(tests, cells, length),
        as_paper,
    )


def _placed(values: np.ndarray, box: Box, grid: Grid) -> Image:
    whole = np.zeros(grid.shape, values.dtype, order="F")
    whole[box] = values
    return Image(whole, grid)


def _halfway(part: Image, mapping: Mapping, grid: Grid, run: Run) -> np.ndarray:
    """Bring a part of the baseline onto a grid of the halfway space."""
    brought = map_image(mapping.to_halfway().inverse(), part, grid, run)
    return np.ascontiguousarray(brought.data > 0.5)


def _noise(tracking: Tracking, region: np.ndarray, run: Run) -> Noise:
    assert tracking.mapping.velocity is not None
    velocity = resampled_field(tracking.mapping.velocity, tracking.cells, run)
    return Noise(velocity, region, tracking.unchanged)


def _tests(tracking: Tracking, region: np.ndarray, length: float, run: Run) -> Tests:
    width = tracking.cells.spacing[0]
    sizes = radii(length / width)
    if tracking.evidence is None:
        return FieldTests(tracking.velocity, region, sizes, run)
    return ImageTests(tracking.evidence, region, sizes, tracking.voxel / width, run)


def _detection(tests: Tests, cells: Grid, length: float) -> Detection:
    width = float(cells.spacing[0])
    limits = {}
    for test in tests.by_band:
        found, sought = tests.limit(test), test.z != 0
        limits[float(test.radius * width)] = float(
            np.median(found[sought]) if sought.any() else found.max()
        )
    test = tests.by_band[tests.nearest_band(_MAPPED_RADIUS * length / width)]
    limit = Image(single(tests.limit(test)), cells.binned(test.step))
    return Detection(limits, float(test.radius * width), limit)


def _rescan_quality(tracking: Tracking, rate: Image, spots: list[Spot]) -> Quality:
    """A repeat of the follow-up, taken for one of the baseline, halves every change."""
    if tracking.unchanged is None or not spots:
        return Quality()
    core = max(spots, key=lambda spot: spot.z).core
    false, found = (
        x[core.box][core.cells].sum() for x in (tracking.unchanged, rate.data)
    )
    doubt = (
        "At the surest finding the rescan is more like the follow-up than like the "
        "baseline. If it repeats the follow-up, every change is halved: leave it out."
    )
    return Quality((doubt,) if false / found > 1 else ())


def _quality(gains: np.ndarray, drawn: Drawn) -> Quality:
    doubts = []
    if folded := np.count_nonzero(gains <= -1):
        doubts.append(f"The map folds over in {folded} of the measured voxels.")
    if (asked := drawn.asked[1]) is not None:
        wanted = asked.data != 0
        if drawn.exclude is not None:
            wanted &= drawn.exclude.data == 0
        if (share := gains.size / np.count_nonzero(wanted)) < 0.9:
            doubts.append(
                f"Only {share:.0%} of the mask or labels lies in both scans, and the "
                "total covers that part alone."
            )
    return Quality(tuple(doubts))
