"""Landmarks in plain text: MNI tag, Landmark Editor pts, and tps."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from ..errors import InputError
from ..geometry import Frame, Landmarks
from .files import damaged
from .points import UNPLACED, landmarks_from
from .stated import Stated, are_lengths

_NOT_PLACED = (["na"] * 3, ["nan"] * 3, ["?"] * 3)
_PTS_NOT_PLACED, _TPS_NOT_PLACED = (9999.0,) * 3, (-1.0,) * 3
SPECIMEN = re.compile(r"(.+\.tps)#(.+)", re.IGNORECASE)


@dataclass
class _Specimen:
    count: int
    names: list[str]
    rows: list[list[str]] = field(default_factory=list)
    scale: float | None = None
    is_closed: bool = False  # curves and outlines follow the landmarks


def read(path: Path, stated: Stated) -> Landmarks:
    wanted = None
    if not path.exists() and (found := SPECIMEN.fullmatch(path.name)):
        path, wanted = path.with_name(found[1]), found[2]
    text = path.read_text(encoding="utf-8-sig")
    if path.suffix.lower() == ".tag":
        return _tag(text, stated)
    lines = [line.strip() for line in text.split("\n") if line.strip()]
    if path.suffix.lower() == ".pts":
        return _pts(lines, stated)
    return _tps(_chosen(_specimens(lines), wanted, path.name), stated)


def _point(words: list[str], missing: tuple[float, ...] = ()) -> tuple[float, ...]:
    if len(words) != 3:
        raise InputError(
            f"the point {' '.join(words)!r} has {len(words)} coordinates. Give 3-D "
            "landmarks."
        )
    if [word.lower() for word in words] in _NOT_PLACED:
        return UNPLACED
    point = tuple(float(word.replace(",", ".")) for word in words)
    return UNPLACED if point == missing else point


def _tag(text: str, stated: Stated) -> Landmarks:
    # Quoted labels, comments, the closing semicolon, line ends, and all else.
    words = re.findall(r'"[^"\n]*"|[%#].*|[;=\n]|[^\s;="]+', text)
    words = [word for word in words if word[0] not in "%#"]
    if words[:4] != ["MNI", "Tag", "Point", "File"] or "Points" not in words:
        raise damaged("it has no MNI tag header")
    if words[words.index("Volumes") + 2] != "1":
        raise InputError(
            "it pairs the points of two volumes. Save one volume's points."
        )
    start = words.index("Points") + 2
    if ";" not in words[start:]:
        raise EOFError
    rows: list[list[str]] = [[]]
    for word in words[start : words.index(";", start)]:
        if word == "\n":
            rows.append([])
        else:
            rows[-1].append(word)
    rows = [row for row in rows if row]
    if any(len(row) not in (3, 4, 6, 7) for row in rows):
        raise damaged("a line is not one point")
    names = [row[-1].strip('"') if len(row) in (4, 7) else "" for row in rows]
    if len(set(names)) == 1 and len(names) > 1:  # a filler, such as LANDMARK
        names = [""] * len(names)
    frame = Frame("RAS", stated.scale or 1.0)
    return landmarks_from([_point(row[:3]) for row in rows], names, frame)


def _pts(lines: list[str], stated: Stated) -> Landmarks:
    if len(lines) < 2 or not lines[0].lower().startswith("version"):
        raise damaged("it lacks Landmark Editor's first line, 'Version 1.0'")
    rows = [line.split() for line in lines[2:]]
    if int(lines[1]) != len(rows):
        raise damaged(f"it announces {lines[1]} points and holds {len(rows)}")
    points = [_point(row[1:], _PTS_NOT_PLACED) for row in rows]
    return landmarks_from(points, [row[0] for row in rows], Frame(None, stated.scale))


def _specimens(lines: list[str]) -> list[_Specimen]:
    found: list[_Specimen] = []
    for line in lines:
        key, is_setting, value = map(str.strip, line.partition("="))
        key = key.lower()
        if is_setting and key in ("lm", "lm3"):
            count, *name = value.split(maxsplit=1)
            found.append(_Specimen(int(count), name))
        elif not found:
            continue
        elif not is_setting:
            if not found[-1].is_closed:
                found[-1].rows.append(line.split())
        elif key in ("id", "image"):
            found[-1].names.insert(0 if key == "id" else 1, value)
        elif key == "scale":
            found[-1].scale = float(value.replace(",", "."))
        elif key != "comment":
            found[-1].is_closed = True
    if not found:
        raise damaged("it has no line that begins with LM= or LM3=")
    return found


def _chosen(specimens: list[_Specimen], wanted: str | None, file: str) -> _Specimen:
    first = specimens[0]
    for row in first.rows[:1]:
        _point(row)
    if wanted is None and len(specimens) == 1:
        return first
    named = [
        each
        for place, each in enumerate(specimens, 1)
        if wanted in (each.names or [str(place)])
    ]
    if len(named) != 1:
        among = "" if wanted is None else f", and {len(named)} are named {wanted!r}"
        raise InputError(
            f"it holds {len(specimens)} specimens of {first.count} points{among}. "
            f"Choose one by its ID, as in {file}#{(first.names or ['1'])[0]}"
        )
    return named[0]


def _tps(specimen: _Specimen, stated: Stated) -> Landmarks:
    if len(specimen.rows) != specimen.count:
        raise damaged(
            f"it announces {specimen.count} points and holds {len(specimen.rows)}"
        )
    if specimen.scale is not None and not are_lengths(specimen.scale):
        raise damaged(f"its scale is {specimen.scale}")
    points = [_point(row, _TPS_NOT_PLACED) for row in specimen.rows]
    frame = Frame(None, stated.scale or specimen.scale)
    return landmarks_from(points, [""] * len(points), frame)
