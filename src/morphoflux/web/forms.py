"""The forms of the commands, made from the dataclasses that declare their options."""

import os
from dataclasses import MISSING, Field, asdict, dataclass, fields
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from docstring_parser import DocstringStyle, parse

from .. import options
from ..errors import InputError

_TERMINAL_ONLY = {"scheduler", "slurm", "queue", "walltime"}  # for other machines


@dataclass(frozen=True)
class Entry:
    """One box of a form."""

    name: str
    help: str
    kind: Literal["file", "files", "text", "choice", "switch"] = "file"
    default: Any = None
    choices: tuple[str, ...] = ()
    required: bool = False
    positional: bool = False


@dataclass(frozen=True)
class Form:
    title: str
    about: str
    command: tuple[str, ...]
    inputs: tuple[Entry, ...]
    options: type
    first: tuple[str, ...] = ()
    """The options that show without unfolding the rest."""

    @property
    def entries(self) -> list[Entry]:
        helps = {
            item.arg_name: " ".join((item.description or "").split())
            for kind in reversed(self.options.__mro__[:-1])
            for item in parse(kind.__doc__ or "", DocstringStyle.NUMPYDOC).params
        }
        own_first = sorted(
            fields(self.options), key=lambda item: hasattr(options.Options, item.name)
        )
        return [
            *self.inputs,
            *(
                _entry(item, helps[item.name])
                for item in own_first
                if item.name not in _TERMINAL_ONLY
            ),
        ]

    def described(self) -> dict[str, Any]:
        shown = {entry.name for entry in self.inputs} | set(self.first)
        return {
            "title": self.title,
            "about": self.about,
            "entries": [asdict(e) | {"first": e.name in shown} for e in self.entries],
        }

    def words(self, values: dict[str, Any], output: str) -> list[str]:
        """The command for what was filled in. No value can pass for an option."""
        entries, words = self.entries, list(self.command)
        if unknown := set(values) - {entry.name for entry in entries}:
            raise InputError(f"This form has no {', '.join(sorted(unknown))}.")
        for entry in entries:
            flag = "--" + entry.name.replace("_", "-")
            for value in _given(entry, values):
                if entry.kind == "switch":
                    words.append(flag)
                elif entry.positional:
                    words.append(_as_path(value))
                elif entry.kind == "file":
                    words += [flag, _as_path(value)]
                else:
                    words += [f"{flag}={value}"] if value[0] == "-" else [flag, value]
        return [*words, "-o", _as_path(output)]

    def files(self, values: dict[str, Any]) -> list[str]:
        entries = (entry for entry in self.entries if entry.kind.startswith("file"))
        return [name for entry in entries for name in _given(entry, values)]

    def require(self, values: dict[str, Any]) -> None:
        for entry in self.entries:
            if entry.required and not _given(entry, values):
                raise InputError(f"Fill in “{entry.name.capitalize()}” first.")


def _entry(item: Field[Any], words: str) -> Entry:
    types = (item.type, *get_args(item.type))
    choices = next((get_args(t) for t in types if get_origin(t) is Literal), ())
    default = None if item.default is MISSING else item.default
    kind: Any = "choice" if choices else "text"
    kind = "file" if Path in types else "switch" if bool in types else kind
    return Entry(item.name, words, kind, default, choices, item.default is MISSING)


def _given(entry: Entry, values: dict[str, Any]) -> list[str]:
    value = values.get(entry.name)
    listed = value if entry.kind == "files" and isinstance(value, list) else [value]
    texts = [str(v) for v in listed if v is not None and v is not False]
    texts = [text if entry.kind.startswith("file") else text.strip() for text in texts]
    if any("\0" in text for text in texts):
        raise InputError(f"“{entry.name}” holds a character that no command can take.")
    return [text for text in texts if text and text != str(entry.default)]


def _as_path(name: str) -> str:
    return f".{os.sep}{name}" if name.startswith(("-", "~")) else name


def _first(name: str, words: str) -> Entry:
    return Entry(name, words, required=True, positional=True)


_SIDE = "A mesh, a mask or a grey scan, in any pose."
_TABLE = "Paths start at the table, so drop it together with its scans."
_LABEL = "If the scan or the atlas has labels: the value of the {} bone."

FORMS = {
    "asymmetry": Form(
        "Two bones",
        "How a left bone differs from the mirror image of a right one.",
        ("asymmetry",),
        (Entry("left", _SIDE, required=True), Entry("right", _SIDE, required=True)),
        options.AsymmetryOptions,
    ),
    "scan": Form(
        "One scan",
        "The asymmetry of two loose bones in one scan, of a midline object, or of "
        "the bones that an atlas names.",
        ("asymmetry",),
        (
            _first("scan", "A grey scan, label map, mask or mesh with both sides."),
            Entry("left", _LABEL.format("left"), "text"),
            Entry("right", _LABEL.format("right"), "text"),
        ),
        options.AsymmetryOptions,
        ("atlas", "atlas_labels"),
    ),
    "change": Form(
        "Change",
        "Where the volume changed between scans of one individual, and by how much.",
        ("change",),
        (
            _first("baseline", "The earlier scan."),
            Entry("followup", "A later scan.", positional=True),
            Entry("later", "Any further visits, in order.", "files", positional=True),
        ),
        options.ChangeOptions,
        ("times",),
    ),
    "register": Form(
        "Register",
        "Align one scan to another, from any starting pose.",
        ("register",),
        (
            _first("fixed", "The scan that stays."),
            _first("moving", "The scan that is brought onto it."),
        ),
        options.RegisterOptions,
        ("transform",),
    ),
    "study_asymmetry": Form(
        "Study of asymmetry",
        "Rank many specimens, find those that are alike, and map the group. To resume "
        "a study or add to it, save in its folder again.",
        ("study", "asymmetry"),
        (_first("table", f"The columns id, left and right, or id and scan. {_TABLE}"),),
        options.AsymmetryStudyOptions,
    ),
    "study_change": Form(
        "Study of change",
        "Measure each individual's rate of change, and map that of the group. To "
        "resume a study or add to it, save in its folder again.",
        ("study", "change"),
        (
            _first(
                "table", f"A BIDS folder, or the columns id, scan and time. {_TABLE}"
            ),
        ),
        options.ChangeStudyOptions,
    ),
    "stats": Form(
        "Statistics",
        "Test where a study's asymmetry or change depends on a column of its table.",
        ("stats",),
        (_first("study", "The folder of a study."),),
        options.StatsOptions,
        ("model", "test", "of"),
    ),
}
