"""What a study is to compute, whether a table or a BIDS folder says so."""

import re
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote

from ..errors import InputError

DRAWN = "labels", "mask", "exclude"
_PROBLEMS_SHOWN = 10
_LONGEST_NAME = 200
_DEVICES = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?", re.IGNORECASE)


@dataclass(frozen=True)
class Entry:
    """One run of a single command. Paths are absolute."""

    id: str
    where: str
    """Its place in the table, for messages."""
    scans: list[str]
    """The command's positional inputs."""
    files: dict[str, str] = field(default_factory=dict)
    values: dict[str, Any] = field(default_factory=dict)
    """With ``files``, the options that are this case's own."""
    repeat: int = 0
    """0 for the case itself; else the number of the scans that it is repeated on."""
    drawn_on: str | None = None
    """The scan that its labels and masks lie on, if that is not its baseline."""
    key: str = ""
    """A digest of all that its result depends on."""

    @property
    def paths(self) -> list[str]:
        return [*self.scans, *self.files.values(), *filter(None, [self.drawn_on])]

    @property
    def compared(self) -> list[str]:
        """The scans or the sides, without what is drawn on them."""
        return [
            *self.scans,
            *(at for role, at in self.files.items() if role not in DRAWN),
        ]

    @property
    def name(self) -> str:
        """Its folder under ``carried``."""
        own = folder_name(self.id)
        return f"{own}/{self.repeat}" if self.repeat else own

    @property
    def folder(self) -> str:
        return f"{'rescans' if self.repeat else 'cases'}/{self.name}"


@dataclass(frozen=True)
class Cohort:
    entries: list[Entry]
    covariates: dict[str, dict[str, Any]]
    """For each column and id: a number, a text or None."""
    notes: list[str] = field(default_factory=list)

    @property
    def cases(self) -> list[Entry]:
        return [entry for entry in self.entries if not entry.repeat]

    def column(self, option: str, given: str | None, usual: str = "") -> str | None:
        """The covariate that an option names, or else the usual one if it is there."""
        if given is None:
            return usual if usual in self.covariates else None
        if given.strip().lower() not in self.covariates:
            raise InputError(
                f"--{option} {given}: there is no such column. The covariates are: "
                f"{', '.join(self.covariates) or 'none'}."
            )
        return given.strip().lower()


def folder_name(id: str) -> str:
    """The id, with what some file system forbids written as in a URL."""
    unsafe = r'[\x00-\x1f<>:"/\\|?*%]|^\.|[. ]$' + "|^." * bool(_DEVICES.fullmatch(id))
    return re.sub(unsafe, lambda found: f"%{ord(found[0]):02X}", id)


def id_problems(entries: list[Entry]) -> list[str]:
    problems, seen = [], dict[str, str]()
    for entry in entries:
        if len(quote(entry.name)) > _LONGEST_NAME:
            problems.append(f"{entry.where}: the id is too long to name a folder.")
        if (other := seen.setdefault(entry.id.casefold(), entry.id)) != entry.id:
            problems.append(
                f"{entry.where}: the ids {other} and {entry.id} differ only in case. "
                "Write them alike if they are one individual, or else rename one."
            )
    return problems


def refuse(problems: list[str]) -> None:
    """Name all that is wrong at once, so that it can be mended at once."""
    problems = list(dict.fromkeys(problems))
    if (more := len(problems) - _PROBLEMS_SHOWN) > 0:
        problems[_PROBLEMS_SHOWN:] = [f"There are {more} more such problems."]
    if problems:
        raise InputError("\n".join(problems))
