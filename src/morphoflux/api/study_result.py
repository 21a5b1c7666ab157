"""A study's folder and a test of it, as Python sees them."""

import shutil
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from .. import store
from ..cohort.similarity import PATCH_COLUMNS, distances
from ..errors import InputError
from ..geometry import Mapping
from ..io.table import text_of
from ..options import Source, features_of
from ..runtime import Progress
from .case import is_path
from .result import Result, load_result

if TYPE_CHECKING:
    import pandas as pd

SCORES, PATCHES, READING = "scores.csv", "patches.csv", "reading.npz"
TEMPLATES = {"asymmetry": "template.ply", "change": "template.nii.gz"}
CARRIED = {"asymmetry": "surface.ply", "change": "change.nii.gz"}
FOLDERS = "cases", "rescans", "carried", "state"


def record_of(summary: dict[str, Any]) -> store.Record:
    """Neither a study nor a test of one has a map of its own."""
    return store.Record(summary, Mapping(np.eye(4), np.eye(4)), {})


class StudyResult(Result, kind="study"):
    """A finished study. It lives in its folder."""

    @property
    def folder(self) -> Path:
        return Path(str(self._parts[SCORES])).parent

    @property
    def scores(self) -> "pd.DataFrame":
        """A row for each id; failed cases come first."""
        return self.table(SCORES)

    @property
    def template(self) -> Any:
        """The mean right side with the group's maps in ``values``, or the mean scan."""
        return self._part(TEMPLATES[self.summary["analysis"]])

    def table(self, name: str) -> "pd.DataFrame":
        """One of the study's tables, such as ``anova.csv``. Ids stay text."""
        import pandas as pd

        if name not in self._parts or not (self.folder / name).is_file():
            raise InputError(f"{self.folder} has no {name}.")
        return pd.read_csv(
            self.folder / name,
            converters={} if name == "findings.csv" else {"id": text_of},
            keep_default_na=False,
            na_values=[""],
        )

    def case(self, id: str) -> Result:
        row = self._row(id)
        if row["folder"] is None:
            raise InputError(f"{id} has no result. {' '.join(row['reasons'])}")
        return load_result(self.folder / row["folder"])

    def carried(self, id: str, replicate: int = 1) -> Any:
        """A case's maps on the template; NaN where it has no value."""
        row = self._row(id)
        if not 0 < replicate <= len(row["carried"]):
            raise InputError(f"{id} is not in the template. {' '.join(row['reasons'])}")
        name = CARRIED[self.summary["analysis"]]
        path = self.folder / row["carried"][replicate - 1] / name
        return store.read_part(path, scale=self.summary["settings"]["scale"])

    def similar(
        self, id: str, by: str = "magnitude", features: str | None = None
    ) -> "pd.DataFrame":
        """The other cases with their distance from this one, the nearest first."""
        import pandas as pd

        settings, row = self.summary["settings"], self._row(id)
        if self.summary["analysis"] != "asymmetry":
            raise InputError(
                f"{self.folder} is a study of change. Give one of asymmetry."
            )
        names = features_of(by, features or settings["features"])
        if not row["carried"]:
            raise InputError(f"{id} is not in the template. {' '.join(row['reasons'])}")
        patches = self.table(PATCHES).query("by == @by").groupby("id", sort=False)
        ids = [name for name, _ in patches]
        cases = [rows[list(PATCH_COLUMNS)].to_numpy(float) for _, rows in patches]
        (gaps,) = distances(
            cases,
            self.summary["reference"]["scales"][by],
            names,
            [ids.index(row["id"])],
            as_paper=settings["preset"] == "paper",
        )
        found = pd.DataFrame({"id": ids, "distance": [float(f"{x:.6g}") for x in gaps]})
        found = found[found["id"] != row["id"]]
        return found.sort_values("distance", kind="stable", ignore_index=True)

    def preview(
        self,
        alpha: float | None = None,
        exclude: Source | None = None,
        landmarks: Source | None = None,
        exclude_radius: float | None = None,
    ) -> "pd.DataFrame":
        """The ``global`` and ``local`` scores under other choices; nothing is written.

        Points are arrays (N, 3) on the template, in RAS+ mm; an empty one clears, and
        None keeps the study's. With new points the scores are read on the template's
        vertices, so they differ a little from those that `run_study` then gives. With
        the paper's preset they differ more, since no clusters are found anew.
        """
        from .study_preview import preview

        return preview(self, alpha, exclude, landmarks, exclude_radius)

    def save(
        self,
        folder: str | PathLike[str],
        *,
        overwrite: bool = False,
        report: bool = True,
        progress: Progress | None = None,
    ) -> Path:
        """Copy the study. It is already saved in its own folder."""
        target = Path(folder)
        if target.resolve() == self.folder.resolve():
            return target
        if self.folder.resolve() in target.resolve().parents:
            raise InputError(f"{target} lies in the study. Copy it to another place.")
        store.check_target(target, overwrite)
        for name in FOLDERS:
            if (self.folder / name).is_dir():
                shutil.copytree(self.folder / name, target / name, dirs_exist_ok=True)
        return super().save(target, overwrite=True, report=report, progress=progress)

    def _row(self, id: str) -> dict[str, Any]:
        rows = {row["id"]: row for row in self.summary["cases"]}
        if (row := rows.get(str(id))) is None:
            known = ", ".join(list(rows)[:8]) + ", ..." * (len(rows) > 8)
            raise InputError(f"{self.folder} has no case {id}. Its ids are {known}.")
        return row


class StatsResult(Result, kind="stats"):
    """Where a term of a model matters, in the template of its study."""

    @property
    def clusters(self) -> "pd.DataFrame":
        """A row for each significant cluster, the surest first."""
        return self._table("clusters.csv")

    @property
    def maps(self) -> dict[str, Any]:
        """``effect``, ``statistic`` and ``p_value``: images, or values by vertex."""
        if self.summary["analysis"] == "asymmetry":
            return self._part("maps.ply").values
        return {
            n: self._part(f"{n}.nii.gz") for n in ("effect", "statistic", "p_value")
        }


def load_study(source: Source) -> StudyResult:
    found = load_result(source) if is_path(source) else source
    if not isinstance(found, StudyResult):
        name = source if is_path(source) else "That"
        raise InputError(f"{name} is no study. Give the folder that `study` wrote.")
    return found
