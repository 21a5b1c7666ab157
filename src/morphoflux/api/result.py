"""What every analysis returns."""

import html
from collections.abc import Callable
from functools import partial
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from .. import store
from ..errors import InputError
from ..geometry import Mapping
from ..options import ApplyOptions, Source
from ..report import Report
from ..runtime import Progress, Run
from .carry import SURFACE, carry
from .case import Item

if TYPE_CHECKING:
    import pandas as pd

REPORT = "report.html"
Parts = dict[str, store.Part | Callable[[Run], store.Part | Report]]
"""The files of a result by name. A function makes its part when it is needed."""


class Result:
    """The outcome of an analysis, fresh or read from its folder."""

    kinds: ClassVar[dict[str, type["Result"]]] = {}

    def __init_subclass__(cls, kind: str) -> None:
        cls.kinds[kind] = cls

    def __init__(self, record: store.Record, parts: Parts) -> None:
        self._record, self._parts = record, parts

    @property
    def summary(self) -> dict[str, Any]:
        """The figures, inputs and settings, under the keys of ``result.json``."""
        return self._record.summary

    @property
    def verdict(self) -> str:
        """``ok``, ``check`` or ``failed``; ``summary["quality"]`` gives the reasons."""
        return self.summary["quality"]["verdict"]

    @property
    def mapping(self) -> Mapping:
        return self._record.mapping

    def headline(self) -> str:
        """The answer in plain words."""
        return self.summary["headline"]

    def apply(self, source: Source, to: str, **options: Any) -> Item:
        """Carry an image, label map, mesh or points into the space named ``to``."""
        surface = partial(self._part, SURFACE)
        return carry(self._record, source, to, ApplyOptions(**options), surface)

    def save(
        self,
        folder: str | PathLike[str],
        *,
        overwrite: bool = False,
        report: bool = True,
        progress: Progress | None = None,
    ) -> Path:
        """Write the result's folder, whole or not at all."""
        # A report that is drawn anew brings its own figures.
        keeps_figures = report and not callable(self._parts.get(REPORT))
        names = [
            name
            for name in self._parts
            if (report or name != REPORT) and (keeps_figures or name[-4:] != ".svg")
        ]
        inputs = [
            Path(at["path"]) for at in self.summary["inputs"].values() if at["path"]
        ]
        with (
            store.new_folder(Path(folder), overwrite, inputs) as draft,
            Run(self._threads, progress) as run,
            run.stage("Writing"),
        ):

            def write(name: str) -> None:
                part = self._made(name, run)
                files = part.files(name) if isinstance(part, Report) else {name: part}
                for file, content in files.items():
                    store.write_part(draft / file, content)
                run.advance(min(len(list(draft.iterdir())) / len(names), 1))

            run.each(*(partial(write, name) for name in names))
            store.write_record(draft, self._record)
        return Path(folder)

    @property
    def _threads(self) -> int | None:
        is_stored = "format" in self.summary  # perhaps by another machine
        return None if is_stored else self.summary["settings"]["threads"]

    def _made(self, name: str, run: Run) -> store.Part | Report:
        part = self._parts[name]
        return part(run) if callable(part) else part

    def _part(self, name: str) -> Any:
        if name not in self._parts:
            raise AttributeError(f"this result has no {name}")
        with Run(self._threads) as run:
            part = self._made(name, run)
        if isinstance(part, Path):
            return store.read_part(part, scale=self.summary["settings"]["scale"])
        return part.page if isinstance(part, Report) else part

    def _table(self, name: str) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame(self._part(name))

    def __repr__(self) -> str:
        return f"<{type(self).__name__} ({self.verdict}): {self.headline()}>"

    def _repr_html_(self) -> str | None:
        if REPORT not in self._parts:
            return None
        page = html.escape(self._part(REPORT))
        return (
            f'<iframe srcdoc="{page}" style="width:100%;height:50em;border:0"></iframe>'
        )


def load_result(folder: str | PathLike[str]) -> Result:
    """Open a result folder. Its images and tables are read when they are asked for."""
    from . import asymmetry, change, register, study_result  # noqa: F401 - they define the kinds

    folder = Path(folder).absolute()
    record, files = store.read_record(folder)
    kind = Result.kinds.get(str(record.summary.get("kind")))
    if kind is None:
        raise InputError(
            f"{folder} holds a kind of result that this release does not know. "
            "Upgrade morphoflux."
        )
    return kind(record, {name: folder / name for name in files})
