"""Scoring a specimen as a study scores its cases."""

from dataclasses import dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ..asymmetry import local_score
from ..cohort.scores import Magnitudes, Reference
from ..cohort.surface_template import Correspondence, correspond
from ..errors import InputError
from ..geometry import Landmarks, Surface
from ..options import AsymmetryOptions, Source
from ..runtime import Progress, Run
from ..surfaces import vertex_areas
from .asymmetry_scores import EXCLUDED, flagged, steps_of
from .study_result import load_study

if TYPE_CHECKING:
    from .asymmetry import AsymmetryResult


@dataclass(frozen=True)
class Marks:
    """Exclusions and landmarks, as vertices of a template."""

    excluded: list[int]
    landmarks: list[dict[str, Any]]
    """The ``name`` and the ``vertex`` of each; that is None if it was not placed."""

    def on(self, surface: Surface, places: Correspondence) -> dict[str, Any]:
        """The same on one bone, as `AsymmetryResult.rescored` takes them."""
        points = [
            [np.nan] * 3 if mark["vertex"] is None else places.mapped[mark["vertex"]]
            for mark in self.landmarks
        ]
        names = tuple(mark["name"] for mark in self.landmarks)
        covered = np.isin(places.nearest(surface.vertices), self.excluded)
        return {
            "landmarks": Landmarks(np.array(points), names) if names else [],
            "exclude": covered if self.excluded else [],
        }


def magnitudes_of(surface: Surface, summary: dict[str, Any]) -> Magnitudes:
    """The two sides' areas count alike, as in the result's own measures."""
    sides = surface, Surface(surface.vertices + steps_of(surface), surface.faces)
    weights = sum(areas / areas.sum() for areas in map(vertex_areas, sides))
    return Magnitudes(
        surface.values["magnitude"],
        weights * (surface.values["left_out"] == 0),
        *(summary[key] for key in ("u_max_mm", "threshold_mm", "asymmetric_share")),
    )


def stored_magnitudes(path: Path) -> Magnitudes:
    with np.load(path) as file:
        return Magnitudes(*(file[item.name][()] for item in fields(Magnitudes)))


def scores_of(
    case: Magnitudes, summary: dict[str, Any], reference: Reference, alpha: float
) -> dict[str, float | None]:
    at_landmarks = [mark["magnitude_mm"] for mark in summary["landmarks"]]
    return {
        "global": reference.score(case, alpha),
        "local": local_score(at_landmarks, alpha),
    }


def reference_of(stored: dict[str, Any]) -> Reference:
    return Reference(**{item.name: stored[item.name] for item in fields(Reference)})


@dataclass(frozen=True, eq=False)
class Frozen:
    """What a finished study scores by."""

    name: str
    template: Surface
    marks: Marks
    summary: dict[str, Any]

    @classmethod
    def read(cls, source: Source, options: AsymmetryOptions) -> "Frozen":
        study = load_study(source)
        summary, name = study.summary, str(study.folder)
        if not summary.get("reference"):
            raise InputError(
                f"--reference {name} has no asymmetry scores. Give an asymmetry study "
                "in which some cases did not fail."
            )
        preset = summary["settings"]["preset"]
        if preset != options.preset:
            raise InputError(f"{name} was made with --preset {preset}. Give that too.")
        template = study.template
        excluded = np.flatnonzero(flagged(template, EXCLUDED)).tolist()
        bare = Surface(template.vertices, template.faces, template.frame)
        return cls(name, bare, Marks(excluded, summary["landmarks"]), summary)

    def scored(
        self,
        result: "AsymmetryResult",
        own: AsymmetryOptions,
        progress: Progress | None,
    ) -> "AsymmetryResult":
        """Landmarks or exclusions of the specimen's ``own`` replace the study's."""
        if result.verdict == "failed":
            return result
        settings, surface = self.summary["settings"], result.surface
        with Run(own.threads, progress) as run:
            places = correspond(self.template, surface, run)
        if places.misfit:
            raise InputError(
                f"--reference {self.name}: {places.misfit} Give the same bone with the "
                "options that the study had."
            )
        marks = self.marks.on(surface, places)
        result = result.rescored(
            **{role: at for role, at in marks.items() if getattr(own, role) is None},
            align=settings["align"],
            landmark_radius=settings["landmark_radius"],
            threads=own.threads,
        )
        summary, stored = result.summary, self.summary["reference"]
        case = magnitudes_of(result.surface, summary)
        summary["scores"] = scores_of(
            case, summary, reference_of(stored), settings["alpha"]
        )
        summary["reference"] = {
            "study": self.name,
            "alpha": settings["alpha"],
            **stored,
        }
        summary["headline"] += (
            f" Its global score is {summary['scores']['global']:.2f}, against the "
            f"{len(stored['ids'])} cases of {Path(self.name).name}."
        )
        return result
