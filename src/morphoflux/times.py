"""The times of visits, as people write them."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from itertools import pairwise

from .errors import InputError

_DAYS_PER_YEAR = 365.25
_YEARS = {
    "d|days?": 1 / _DAYS_PER_YEAR,
    "w|wks?|weeks?": 7 / _DAYS_PER_YEAR,
    "mos?|months?": 1 / 12,
    "y|yrs?|years?": 1.0,
}
_CLOCK = re.compile(
    r"[t ,]{1,3}\d\d?:\d\d(:\d\d(\.\d+)?)? ?([ap]m)? ?(z|utc|[+-][\d:]+)?$"
)
_PLAIN_DATES = ("%Y %m %d", "%d %b %Y", "%b %d %Y", "%Y %b %d", "%d %b %y", "%b %d %y")
# A whole set of dates is read in one of these orders, and has to tell which.
_ORDERS = (("%d %m %Y", "%d %m %y"), ("%m %d %Y", "%m %d %y"), ("%y %m %d",))


def years_since_first(
    times: str | Sequence[object], unit: str | None, visits: int
) -> list[float]:
    """Read dates (2024-03-31), or numbers with a unit (6mo), one for each visit."""
    parts = times.split(",") if isinstance(times, str) else times
    words = [str(part).strip() for part in parts]
    if len(words) != visits:
        raise InputError(
            f"--times has {len(words)} entries for {visits} scans. Give one for each, "
            "with commas between them and points in decimals, such as 0y,6mo,1.5y."
        )
    years = in_years(words, unit)
    if any(later <= earlier for earlier, later in pairwise(years)):
        raise InputError(
            f"--times must rise, but it is {', '.join(words)}. Give the scans and "
            "their times in order, the earliest first."
        )
    return [time - years[0] for time in years]


def in_years(
    words: Sequence[str], unit: str | None, places: Sequence[str] | None = None
) -> list[float]:
    """Read all as dates, or all as durations. ``places`` name them in messages."""
    places = places or ["--times"] * len(words)
    readings = [[_day(word, order) for order in _ORDERS] for word in words]
    if not any(map(any, readings)):
        return [_duration(*at, unit) for at in zip(words, places, strict=True)]
    orders = set(range(len(_ORDERS)))
    for word, place, days in zip(words, places, readings, strict=True):
        orders = {order for order in orders if days[order]}
        if not orders:
            raise InputError(
                f"{place}: cannot read {word!r}. It is no year-month-day, nor a date "
                "written like the others. Give every time as a date such as 2024-03-31."
            )
    for word, place, days in zip(words, places, readings, strict=True):
        if len({days[order] for order in orders}) > 1:
            raise InputError(
                f"{place}: the date {word!r} is ambiguous, since day, month and year "
                "can be read in more than one order. Give every time as a date such "
                "as 2024-03-31."
            )
    return [days[min(orders)] / _DAYS_PER_YEAR for days in readings]


def _day(word: str, order: tuple[str, ...]) -> int:
    """Count days from a fixed one; 0 for what is no date."""
    word = _CLOCK.sub("", word.lower().strip())
    word = re.sub(r"^((?:19|20)\d\d)(\d\d)(\d\d)$", r"\1-\2-\3", word)
    word = re.sub(
        r"(?<=\d)(st|nd|rd|th)\b|^(mon|tue|wed|thu|fri|sat|sun)[a-z]*", "", word
    )
    parts = re.findall(r"\d+|[^\W\d]+", word)
    if len(parts) == 3:
        spaced = " ".join(part if part.isdigit() else part[:3] for part in parts)
        for spelling in (*_PLAIN_DATES, *order):
            with suppress(ValueError):
                return datetime.strptime(spaced, spelling).toordinal()
    return 0


def _duration(word: str, place: str, unit: str | None) -> float:
    number = r"[+-]?(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:e[+-]?\d\d?)?"
    if found := re.fullmatch(rf"({number})\s*([a-z]*)", word.lower().replace("−", "-")):
        count, written = float(found[1].replace(",", ".")), found[2] or unit or ""
        for spellings, years in _YEARS.items():
            if re.fullmatch(spellings, written):
                return count * years
        if count == 0 and not written:
            return 0.0
    raise InputError(
        f"{place}: cannot read {word!r}. Give every time as a date such as "
        "2024-03-31, or as a number with d, w, mo or y after it or in --time-unit."
    )
