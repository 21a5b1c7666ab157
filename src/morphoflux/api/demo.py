"""Both analyses on generated anatomy, against what was planted in it."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from .. import io, store
from ..phantoms import head_pair, jaw_pair
from ..runtime import Progress
from .asymmetry import measure_asymmetry
from .case import Item
from .change import measure_change


class Comparison(NamedTuple):
    what: str
    planted: str
    found: str


def run_demo(
    folder: Path,
    *,
    overwrite: bool = False,
    report: bool = True,
    threads: int | None = None,
    progress: Progress | None = None,
) -> list[Comparison]:
    """Leave the phantoms in ``folder``, and a result each in two folders inside it."""
    store.check_target(folder, overwrite)
    jaws, heads = jaw_pair(), head_pair()
    phantoms: dict[str, Item] = {
        "left.ply": jaws.left,
        "right.ply": jaws.right,
        "baseline.nii.gz": heads.baseline,
        "followup.nii.gz": heads.followup,
    }
    for name, phantom in phantoms.items():
        with store.new_file(folder / name, overwrite) as draft:
            io.write(draft, phantom)
    left, right, baseline, followup = (folder / name for name in phantoms)
    sides = measure_asymmetry(
        left=left, right=right, threads=threads, progress=progress
    )
    visits = measure_change(baseline, followup, threads=threads, progress=progress)
    for name, result in (("asymmetry", sides), ("change", visits)):
        result.save(
            folder / name, overwrite=overwrite, report=report, progress=progress
        )

    bump, ball = sides.summary["clusters"][0], heads.balls[0]
    findings = visits.summary["findings"]
    rows = [
        _compared(
            "Jaw: height of the bump, mm", jaws.peak_mm, sides.summary["max_mm"], 2
        ),
        _compared("Jaw: its place, mm", jaws.center_mm, bump["center_mm"], 1),
        _compared("Head: number of changes", len(heads.balls), len(findings), 0),
    ]
    for top in findings[:1]:
        rows += [
            _compared("Head: growth, mm³", ball.change_mm3, top["change_mm3"], 0),
            _compared("Head: its radius, mm", ball.radius, top["radius_mm"], 1),
            _compared("Head: its place, mm", ball.centre, top["center_mm"], 1),
        ]
    return rows


def _compared(what: str, planted: object, found: object, decimals: int) -> Comparison:
    def written(numbers: object) -> str:
        return ", ".join(f"{x:.{decimals}f}" for x in np.ravel(np.array(numbers)))

    return Comparison(what, written(planted), written(found))
