"""The options of ``study``, ``similar`` and ``stats``."""

from dataclasses import dataclass
from typing import Literal, get_args

from ..errors import InputError
from .asymmetry import AsymmetryOptions
from .change import ChangeOptions
from .common import Options, Source, require_positive

Likeness = Literal["magnitude", "direction"]
FEATURES = "center", "area", "magnitude", "cosine"
_USUAL_FEATURES = {"magnitude": "center,magnitude", "direction": "center,cosine"}
_FEWEST_PERMUTATIONS, _MOST_PERMUTATIONS = 100, 1_000_000


def features_of(by: str, features: str | None) -> list[str]:
    """The features of a cluster that a distance compares."""
    if by not in get_args(Likeness):
        raise InputError(f"--by cannot be {by!r}. Choose magnitude or direction.")
    listed = features or _USUAL_FEATURES[by]
    words = listed.split(",") if isinstance(listed, str) else listed
    names = [word.strip().lower().replace("centre", "center") for word in words]
    if not set(names) <= set(FEATURES):
        raise InputError(
            f"--features cannot be {features!r}. Choose from {', '.join(FEATURES)}, "
            "with commas between them."
        )
    return [name for name in FEATURES if name in names]


@dataclass(frozen=True, kw_only=True)
class StudyOptions(Options):
    """Options of every study.

    Parameters
    ----------
    template
        Your own template: a mesh or mask of the right side, or a grey scan for
        change. By default it is the mean of the study's cases.
    rebuild
        Make the template and the reference anew, from all present cases.
    workers
        How many cases run at once; by default, what the cores and the memory allow.
    scheduler
        The address of a running dask scheduler, whose workers see the same files.
    slurm
        Run each worker as a SLURM job, with --threads cores.
    queue
        The SLURM partition.
    walltime
        The time limit of each SLURM job, such as 04:00:00.
    memory
        The GB that one case needs; by default it is estimated from the headers.
    """

    template: Source | None = None
    rebuild: bool = False
    workers: int | None = None
    scheduler: str | None = None
    slurm: bool = False
    queue: str | None = None
    walltime: str | None = None
    memory: float | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in ("workers", "memory"):
            require_positive(name, getattr(self, name))
        if self.scheduler and (self.slurm or self.workers):
            raise InputError(
                "--scheduler uses the workers that it has. Leave out --slurm and "
                "--workers."
            )
        if (self.queue or self.walltime) and not self.slurm:
            raise InputError("--queue and --walltime need --slurm.")


@dataclass(frozen=True, kw_only=True)
class AsymmetryStudyOptions(StudyOptions, AsymmetryOptions):
    """Options of ``study asymmetry``.

    Parameters
    ----------
    left
        The value of the left label, in each scan or in --atlas-labels.
    right
        The value of the right label.
    landmarks
        Points or labels on the template, the atlas or any one case. They are carried
        to all cases, and give the local score.
    alpha
        The weight of the peak against the extent in the global score, and of the
        worst landmark against their mean in the local one. By default 0.75, or that
        of --reference.
    features
        What the distances compare, of center, area, magnitude and cosine; by default
        the center and the clustered feature.
    ratings
        The column with someone's ratings; by default rating, if there is one.
    classes
        A column that parts the rated cases in two; by default the median rating does.
    """

    left: int | None = None
    right: int | None = None
    alpha: float | None = None
    features: str | None = None
    ratings: str | None = None
    classes: str | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        features_of("magnitude", self.features)
        if self.alpha is not None and not 0 <= self.alpha <= 1:
            raise InputError(f"--alpha must lie between 0 and 1, not {self.alpha}.")
        if (self.left is None) != (self.right is None):
            raise InputError("--left and --right go together. Give both labels.")


@dataclass(frozen=True, kw_only=True)
class ChangeStudyOptions(StudyOptions, ChangeOptions):
    """Options of ``study change``.

    Parameters
    ----------
    transport
        How change reaches the template: push takes it to the matching place, and
        ladder (or schild) is the paper's parallel transport. By default push, or
        ladder with the paper's preset.
    groups
        The column by which summary.csv is split; by default group, if there is one.
    modality
        The suffix of the scans to take from a BIDS folder.
    """

    transport: Literal["auto", "push", "ladder", "schild"] = "auto"
    groups: str | None = None
    modality: str = "T1w"


@dataclass(frozen=True, kw_only=True)
class StatsOptions:
    """Options of ``stats``.

    Parameters
    ----------
    model
        Columns of the study, such as "group + age" or "group * sex". Write C(dose)
        for numbers that name groups. By default the tested term alone.
    test
        The term to test; by default the model's first. 1 tests whether the mean of
        all cases is zero.
    of
        Compare the cases' values, or how far they stray from their group's mean.
    blocks
        A column, such as litter, whose cases are not independent.
    smoothing
        For change, the width in mm (FWHM) by which each case's map is blurred; by
        default four voxels of the template, which is 8 mm in a brain.
    permutations
        How many to draw.
    seed
        Picks the permutations.
    threads
        How many threads to use. The result is the same for any number.
    """

    model: str | None = None
    test: str | None = None
    of: Literal["mean", "spread"] = "mean"
    blocks: str | None = None
    smoothing: float | None = None
    permutations: int = 5000
    seed: int = 0
    threads: int | None = None

    def __post_init__(self) -> None:
        require_positive("threads", self.threads)
        require_positive("smoothing", self.smoothing or None)
        if self.of not in ("mean", "spread"):
            raise InputError(f"--of cannot be {self.of!r}. Choose mean or spread.")
        if self.seed < 0:
            raise InputError(f"--seed must not be negative, as {self.seed} is.")
        if not _FEWEST_PERMUTATIONS <= self.permutations <= _MOST_PERMUTATIONS:
            raise InputError(
                f"--permutations must lie between {_FEWEST_PERMUTATIONS} and "
                f"{_MOST_PERMUTATIONS}, not {self.permutations}."
            )
