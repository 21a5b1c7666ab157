"""The times of visits, as people write them."""

import re
from collections.abc import Sequence
from datetime import date
from itertools import pairwise

from .errors import InputError

_DAYS_PER_YEAR = 365.25
_YEARS = {"d": 1 / _DAYS_PER_YEAR, "w": 7 / _DAYS_PER_YEAR, "mo": 1 / 12, "y": 1.0}
_UNITS = {
    "d": "d|days?",
    "w": "w|wks?|weeks?",
    "mo": "mos?|months?",
    "y": "y|yrs?|years?",
}


def years_since_first(
    times: str | Sequence[object], unit: str | None, visits: int
) -> list[float]:
    """Read dates (2024-03-31), or numbers with a unit (6mo), one for each visit."""
    parts = times.split(",") if isinstance(times, str) else times
    words = [str(part).strip().lower() for part in parts]
    if len(words) != visits:
        raise InputError(
            f"--times has {len(words)} entries for {visits} scans. Give one for each, "
            "with commas between them and points in decimals, such as 0y,6mo,1.5y."
        )
    if all(re.match(r"\d{4}-\d\d-\d\d", word) for word in words):
        years = [_date(word).toordinal() / _DAYS_PER_YEAR for word in words]
    else:
        years = [_duration(word, unit) for word in words]
    if any(later <= earlier for earlier, later in pairwise(years)):
        raise InputError(
            f"--times must rise, but it is {', '.join(words)}. Give the scans and "
            "their times in order, the earliest first."
        )
    return [time - years[0] for time in years]


def _date(word: str) -> date:
    try:
        return date.fromisoformat(word[:10])
    except ValueError as error:
        raise InputError(f"--times: {word} is no year-month-day ({error}).") from None


def _duration(word: str, unit: str | None) -> float:
    if found := re.fullmatch(r"(-?\d*\.?\d+)\s*([a-z]*)", word):
        number, written = float(found[1]), found[2] or unit or ""
        for short, spellings in _UNITS.items():
            if re.fullmatch(spellings, written):
                return number * _YEARS[short]
        if number == 0 and not written:
            return 0.0
    raise InputError(
        f"--times: cannot read {word!r}. Give every time as a date such as 2024-03-31, "
        "or as a number with d, w, mo or y after it or in --time-unit."
    )
