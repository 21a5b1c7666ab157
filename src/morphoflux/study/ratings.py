"""The scores against someone's ratings, as in Rolfe's figures 1 and 2 and table I."""

from typing import Any

import numpy as np

from ..cohort.scores import against_ratings
from ..errors import InputError
from ..options import AsymmetryStudyOptions
from .entries import Cohort
from .rows import Row

_FEWEST_RATED = 3


def rated(
    cohort: Cohort, options: AsymmetryStudyOptions
) -> tuple[str | None, str | None]:
    """The columns of the ratings and of their two classes, if there are any."""
    ratings = cohort.column("ratings", options.ratings, "rating")
    classes = cohort.column("classes", options.classes)
    for name in filter(None, [ratings, classes]):
        levels = set(cohort.covariates[name].values()) - {None}
        is_text = any(isinstance(level, str) for level in levels)
        if (is_text or name == classes) and len(levels) > 2:
            raise InputError(
                f"The column {name} holds {len(levels)} kinds of value, such as "
                f"{max(map(str, levels))!r}. Give ratings as numbers, and classes as "
                "two words or two numbers."
            )
    return ratings or classes, classes


def agreement(
    cohort: Cohort, options: AsymmetryStudyOptions, rows: list[Row], from_worst: Any
) -> dict[str, Any] | None:
    """``from_worst(id)`` gives each case's distance from that one, by id."""
    column, classes = rated(cohort, options)
    names = list(filter(None, [column, classes]))
    rows = [
        row
        for row in rows
        if row["global"] is not None
        and all(row["covariates"][n] is not None for n in names)
    ]
    if column is None or len(rows) < _FEWEST_RATED:
        return None
    scores = np.array([row["global"] for row in rows])
    ratings = _numbers([row["covariates"][column] for row in rows], scores)
    parted = _numbers([row["covariates"][names[-1]] for row in rows], scores)
    cut = np.median(parted)
    high = parted > cut if cut < parted.max() else parted >= cut
    worst = next((row["id"] for row in rows if row["carried"]), None)
    gaps = from_worst(worst) if worst else {}
    measures = {
        "global": list(scores),
        "local": [row["local"] for row in rows],
        "distance": [gaps.get(row["id"]) for row in rows],
    }
    found = {}
    for name, values in measures.items():
        known = np.array([value is not None for value in values])
        if known.sum() >= _FEWEST_RATED:
            numbers = np.array(values)[known].astype(float)
            found[name] = against_ratings(numbers, ratings[known], high[known])
    cases = [
        {"id": row["id"], "rating": float(rating), "high": bool(is_high)}
        for row, rating, is_high in zip(rows, ratings, high, strict=True)
    ]
    return {"column": column, "distance_from": worst, "scores": found, "cases": cases}


def _numbers(values: list[Any], scores: np.ndarray) -> np.ndarray:
    """Of two words, the one whose cases score more is 1."""
    if not isinstance(values[0], str):
        return np.array(values, float)
    words = np.array(values)
    higher = max(sorted(set(values)), key=lambda word: scores[words == word].mean())
    return (words == higher).astype(float)
