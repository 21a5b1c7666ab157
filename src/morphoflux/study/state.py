"""A study's folder while it grows: what is done, and what is frozen."""

import hashlib
import json
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import locket

from .. import store
from ..errors import InputError
from ..runtime import Run
from .entries import Cohort, Entry
from .workers import Failure, Workers

STATE = "state/state.json"
_MOST_MEMBERS = 24  # more would hardly move the mean


def key_of(*things: Any) -> str:
    text = json.dumps(things, sort_keys=True, default=str)
    return hashlib.sha256(text.encode()).hexdigest()[:24]


def read_json(path: Path) -> dict[str, Any]:
    """Empty if there is no such file."""
    try:
        return json.loads(path.read_bytes())
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except ValueError as error:
        raise InputError(
            f"{path} is damaged. Delete it, and run this again."
        ) from error


def write_json(path: Path, content: dict[str, Any], indent: int | None = None) -> None:
    with store.new_file(path, overwrite=True) as draft:
        draft.write_text(json.dumps(content, indent=indent) + "\n", encoding="utf-8")


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Hold the folder, and clear away what a killed run left half written."""
    (folder / "state").mkdir(parents=True, exist_ok=True)
    lock = locket.lock_file(str(folder / "state" / "lock"), timeout=0)
    try:
        lock.acquire()
    except locket.LockError:
        raise InputError(
            f"{folder} is being run already. Wait for it to end."
        ) from None
    try:
        for homes in ".", "state", "cases", "cases/*", "rescans/**", "carried/**":
            for draft in list(folder.glob(f"{homes}/.morphoflux-unfinished-*")):
                shutil.rmtree(draft, ignore_errors=True)
        yield
    finally:
        lock.release()


@dataclass(frozen=True)
class Job:
    """One step of one case, as a worker gets it."""

    entry: Entry
    study: Path
    options: dict[str, Any]
    """Those of the single command."""
    report: bool
    given: dict[str, Any]

    @property
    def case(self) -> Path:
        return self.study / self.entry.folder

    @property
    def carried(self) -> Path:
        return self.study / "carried" / self.entry.name


Step = Callable[[Job, Run], dict[str, Any]]


def _stamped(step: Step, name: str, key: str, job: Job, run: Run) -> dict[str, Any]:
    """A step is done once its note is there, so that goes first and comes last."""
    if not (job.study / STATE).exists():
        raise InputError(f"Its worker cannot see {job.study}. Use a shared disk.")
    earlier = read_json(job.carried / f"{name}.json")
    if earlier.get("key") == key and (job.case / store.RECORD).exists():
        return earlier  # its worker was lost before it could tell
    job.carried.mkdir(parents=True, exist_ok=True)
    for stale in job.carried.glob("*.json" if name == "case" else f"{name}.json"):
        stale.unlink()
    note = step(job, run) | {"key": key}
    write_json(job.carried / f"{name}.json", note)
    return note


@dataclass
class Study:
    folder: Path
    options: Any
    single: dict[str, Any]
    """The options that each case is fitted with."""
    cohort: Cohort
    state: dict[str, Any]
    digests: dict[str, str]
    """Of the files that options name, by option."""
    report: bool
    run: Run
    workers: Workers
    failures: dict[str, str] = field(default_factory=dict)
    """Why a case has no result, by `Entry.name`."""
    resolved: dict[str, Any] = field(default_factory=dict)
    """What the defaults of some options became."""

    @property
    def is_frozen(self) -> bool:
        return self.state.get("frozen", False)

    @property
    def as_paper(self) -> bool:
        return self.single["preset"] == "paper"

    def remember(self, **items: Any) -> None:
        self.state.update(items)
        write_json(self.folder / STATE, self.state)

    def job(self, entry: Entry, **given: Any) -> Job:
        return Job(entry, self.folder, self.single, self.report, given)

    def do(
        self, name: str, step: Step, entries: list[Entry], key: str, **given: Any
    ) -> dict[str, dict[str, Any]]:
        """Give each entry's note of a step, and take the step where that is stale.

        Entries at which it stops are left out, and go into ``failures``.
        """
        notes, waiting = {}, []
        keys = {entry.name: key_of(entry.key, key) for entry in entries}
        for job in (self.job(entry, **given) for entry in entries):
            note, own = read_json(job.carried / f"{name}.json"), job.entry.name
            if note.get("key") == keys[own] and (job.case / store.RECORD).exists():
                notes[own] = note
            elif own not in self.failures:
                waiting.append(job)
        tasks = [partial(_stamped, step, name, keys[j.entry.name], j) for j in waiting]
        for job, note in zip(waiting, self.workers.each(tasks), strict=True):
            if isinstance(note, Failure):
                self.failures[job.entry.name] = note.reason
            else:
                notes[job.entry.name] = note
        return notes

    def require_a_match(self, placed: dict[str, dict[str, Any]]) -> None:
        """If no case is like the template, it is the template that is wrong."""
        misfits = {name: note["misfit"] for name, note in placed.items()}
        if misfits and all(misfits.values()):
            name, reason = next(iter(misfits.items()))
            mend = "Add --rebuild." if self.is_frozen else "Check --template."
            raise InputError(f"No case fits the template. {name}: {reason} {mend}")

    def usable(self, notes: dict[str, dict[str, Any]]) -> list[Entry]:
        return [
            entry
            for entry in self.cohort.entries
            if entry.name in notes and notes[entry.name]["verdict"] != "failed"
        ]

    def template_key(self, members: list[Entry]) -> str:
        """A given template, too, is read and stored by options such as the scale."""
        is_given = self.digests.keys() & {"template", "reference"}
        made_of = [] if is_given else [member.key for member in members]
        return key_of(self.state["fitted_with"], made_of)

    def members(self, notes: dict[str, dict[str, Any]]) -> list[Entry]:
        """The cases that a template is made of; the table's order has no say."""
        cases = [entry for entry in self.usable(notes) if not entry.repeat]
        sound = [entry for entry in cases if notes[entry.name]["verdict"] == "ok"]
        # By a digest, since ids often run by group.
        chosen = sound if 2 * len(sound) > len(cases) else cases
        return sorted(chosen, key=lambda entry: key_of(entry.id))[:_MOST_MEMBERS]
