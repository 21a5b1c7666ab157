"""Corresponding points on both sides of every case, and their Procrustes ANOVA."""

import re
from dataclasses import asdict
from pathlib import Path

import numpy as np

from ..api.reference import Marks
from ..api.result import Parts
from ..cohort.anova import sides_by_individuals
from ..cohort.surface_template import laid_on, spread_out
from ..geometry import Surface, moved
from .rows import columns

_POINTS, _FEWEST_POINTS = 150, 10
_SIDES = "left", "right"
_ANOVA = "trait", "effect", "df", "sum_of_squares", "mean_square", "f", "p_value"


def point_parts(
    template: Surface, seen: np.ndarray, marks: Marks, readings: dict[str, list[Path]]
) -> Parts:
    """The points are the landmarks, then an even spread, of what all scans have."""
    known = np.flatnonzero(seen)
    if len(known) < _FEWEST_POINTS:
        return {}
    placed = [at for mark in marks.landmarks if (at := mark["vertex"]) is not None]
    first = np.searchsorted(known, [at for at in placed if seen[at]]).tolist()
    chosen = known[spread_out(template.vertices[known], first, _POINTS)]
    target = template.vertices[chosen]

    def laid(path: Path) -> np.ndarray:
        with np.load(path) as file:
            sides = file["sides"][:, chosen].astype(float)
        even = np.ones(len(chosen))
        return np.array([moved(laid_on(at, target, even, "rigid"), at) for at in sides])

    cases = {id: np.array(list(map(laid, paths))) for id, paths in readings.items()}
    names = [
        (id, replicate, side)
        for id, case in cases.items()
        for replicate in range(1, len(case) + 1)
        for side in _SIDES
    ]
    shapes = np.vstack(list(cases.values())).reshape(len(names), -1, 3).round(5)
    listed = np.repeat(np.array(names, object), len(chosen), axis=0).T
    table = dict(zip(("id", "replicate", "side"), listed, strict=True))
    table["point"] = np.tile(np.arange(1, len(chosen) + 1), len(names))
    table |= dict(zip("xyz", shapes.reshape(-1, 3).T, strict=True))
    parts: Parts = {
        "points.csv": table,
        "points.tps": "".join(map(_tps, names, shapes)),
    }
    if len(cases) > 1:
        parts["anova.csv"] = columns(_anova(list(cases.values())), _ANOVA)
    return parts


def _tps(name: tuple[str, int, str], points: np.ndarray) -> str:
    lines = "".join(f"{x:.5f} {y:.5f} {z:.5f}\n" for x, y, z in points.tolist())
    id = re.sub(r"\s", "_", name[0])
    return f"LM3={len(points)}\n{lines}ID={id}_{name[2][0].upper()}_{name[1]}\n"


def _anova(cases: list[np.ndarray]) -> list[dict]:
    """Each case is (replicates, sides, points, 3), already turned onto the template."""
    centred = [case - case.mean(axis=2, keepdims=True) for case in cases]
    flat = [case.reshape(*case.shape[:2], -1) for case in centred]
    sizes = [np.linalg.norm(case, axis=2, keepdims=True) for case in flat]
    count = cases[0].shape[2]
    traits = {
        "shape": [case / size for case, size in zip(flat, sizes, strict=True)],
        "size": [size / np.sqrt(count) for size in sizes],
    }
    return [
        {"trait": trait, **asdict(effect)}
        for trait, values in traits.items()
        for effect in sides_by_individuals(values)
    ]
