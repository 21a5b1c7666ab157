"""Every header is read before any case is computed."""

import math
from collections.abc import Iterable
from dataclasses import fields, replace
from functools import partial
from pathlib import Path
from typing import Any

from .. import io, store
from ..api.case import Case, opened
from ..api.info import examine
from ..errors import InputError
from ..options import Options, StudyOptions
from ..runtime import Run
from .entries import Cohort, Entry, id_problems, refuse
from .state import key_of, read_json

_BASE_BYTES = 1.2e9  # a worker and its fit, whatever the size of the scans
_MOST_BYTES = 8e9  # scans that would need more are reduced
_OF_A_RESULT = "reference", "landmarks", "alignment"


def checked(
    cohort: Cohort, analysis: str, options: Options, shared: Iterable[str], run: Run
) -> float:
    """Refuse what no case could use; give the bytes that the largest case needs."""
    stated = Options(
        **{item.name: getattr(options, item.name) for item in fields(Options)}
    )
    entries = cohort.entries
    paths = list(dict.fromkeys([*(at for e in entries for at in e.paths), *shared]))
    found = run.each(*(partial(_examined, path, stated) for path in paths))
    headers = dict(zip(paths, found, strict=True))
    problems = [headers[path] for path in shared if isinstance(headers[path], str)]
    problems += id_problems(entries)
    for entry in entries:
        problems += [
            f"{entry.where}: {at}" for at in _problems(entry, analysis, headers)
        ]
    refuse(problems or _mixed_hands(entries, headers))

    def needs(entry: Entry) -> float:
        own = [headers[path] for path in entry.compared]
        voxels = sum(min(math.prod(at.shape), at.memory_bytes) for at in own)
        return min(_BASE_BYTES + voxels * options.bytes_per_voxel, _MOST_BYTES)

    return max(map(needs, entries), default=0.0)


def given_template(cohort: Cohort, options: StudyOptions) -> Any:
    """Like an atlas, it keeps a whole header, unless it is one of the study's scans."""
    path = options.template
    found = opened(path, options)
    is_whole = (
        isinstance(found, io.Scan) and found.layout.has_size and found.layout.has_axes
    )
    if is_whole and not any(path in entry.paths for entry in cohort.entries):
        options = replace(options, spacing=None, orientation=None, flip_slices=False)
    with Run(options.threads) as run:
        return Case(options, run).read(template=path)[0]


def _mixed_hands(entries: list[Entry], headers: dict[str, Any]) -> list[str]:
    by_hand = {headers[at].is_handed: at for entry in entries for at in entry.compared}
    if len(by_hand) < 2:
        return []
    return [
        f"{by_hand[False]}: a stack of slices does not say which way it runs, so it "
        f"may be mirrored against {by_hand[True]}. Convert all scans to one kind of "
        "file, or give --orientation."
    ]


def _examined(path: str, options: Options) -> Any:
    if (Path(path) / store.RECORD).is_file():
        return None
    try:
        return examine(path, options)
    except InputError as error:
        return str(error)


def _problems(entry: Entry, analysis: str, headers: dict[str, Any]) -> list[str]:
    problems, kinds = [], ["image"] + ["surface"] * (analysis == "asymmetry")
    for path in entry.paths:
        header = headers[path]
        if isinstance(header, str):
            problems.append(header)
        elif header is None or header.kind not in kinds:
            wanted = " or ".join(kinds).replace("surface", "a mesh")
            problems.append(f"{path} is of the wrong kind. Give an {wanted}.")
    if len(set(entry.compared)) < len(entry.compared):
        problems.append(f"{entry.id} names one file twice. Correct one of the two.")
    return problems


class Digests:
    """Digests of inputs. A file is read again only if its size or time has changed."""

    def __init__(self, known: dict[str, list[str]]) -> None:
        self._earlier, self.known = known, dict[str, list[str]]()

    def of(self, path: str) -> str:
        if (record := Path(path) / store.RECORD).is_file():
            content = read_json(record)  # a study's grows, but not its reference
            return key_of(*(content.get(key) for key in _OF_A_RESULT))
        stats = [file.stat() for file in io.files_of(path)]
        mark = key_of([(s.st_size, s.st_mtime_ns, s.st_ctime_ns) for s in stats])
        earlier = self.known.get(path) or self._earlier.get(path)
        digest = earlier[1] if earlier and earlier[0] == mark else io.digest(path)
        self.known[path] = [mark, digest]
        return digest

    def keyed(self, cohort: Cohort, shared: str, run: Run) -> Cohort:
        """Keys follow content, so that a moved or copied study still resumes."""
        paths = dict.fromkeys(path for entry in cohort.entries for path in entry.paths)
        run.each(*(partial(self.of, path) for path in paths))
        entries = [
            replace(
                e, key=key_of(shared, list(e.files), e.values, [*map(self.of, e.paths)])
            )
            for e in cohort.entries
        ]
        return replace(cohort, entries=entries)
