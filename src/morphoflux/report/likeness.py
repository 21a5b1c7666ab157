"""A case beside those most like it: Rolfe's figures 3 and 4."""

from collections.abc import Callable
from typing import Any

import numpy as np
from markupsafe import Markup

from ..asymmetry.sides import SideNames
from ..geometry import Surface
from . import svg
from .asymmetry import direction_scale, side_title, signed_scale
from .charts import shortened
from .colours import Scale, rising
from .maps import peak
from .packing import packed
from .surfaces import View, surface_scene, thinned

Matches = list[tuple[str, float]]

NEAREST = 3
_COLUMNS = {
    "magnitude": "magnitude",
    "direction": "normal_cosine",
    "signed": "signed_distance",
}
_MOST_VERTICES, _MOST_VALUES = 25_000, 2_200_000  # of a case, and of all in one page


class Gallery:
    """The cases' maps on the template, of which ``carried`` reads one."""

    def __init__(
        self,
        summary: dict[str, Any],
        template: Surface,
        carried: Callable[[str], Surface],
        count: int = 1,
    ) -> None:
        most = min(_MOST_VERTICES, _MOST_VALUES // count)
        self._template, self._carried = template, carried
        self._surface, self._kept = thinned(template, most)
        self._names = SideNames(summary["sides"]["named_by"])
        self._peaks = {row["id"]: row["u_max_mm"] for row in summary["cases"]}
        self._ids = [row["id"] for row in summary["cases"] if row["carried"]]

    def scene(self) -> dict[str, Any]:
        scene = surface_scene(self._surface, [], side_title(self._names))
        return scene | {"ids": self._ids}

    def case(self, id: str) -> dict[str, Any]:
        """A case's maps for the viewer, and their scales when it is the query."""
        values = self._carried(id).values
        maps = {
            name: packed(values[column][self._kept], np.uint8)
            for name, column in _COLUMNS.items()
        }
        return {"id": id, "maps": maps, "scales": self._scales(id, values)}

    def _scales(self, id: str, values: dict[str, np.ndarray]) -> dict[str, Scale]:
        return {
            "magnitude": rising("Magnitude, mm", self._peaks[id]),
            "direction": direction_scale(self._names),
            "signed": signed_scale(self._names, peak(values["signed_distance"])),
        }

    def figure(self, query: str, matches: dict[str, Matches]) -> Markup:
        """A row for each kind of likeness, on the face where the query differs more."""
        rows = {by: [(query, None), *found] for by, found in matches.items()}
        columns = [
            self._carried(id).values[_COLUMNS[by]] for by in rows for id, _ in rows[by]
        ]
        width = svg.WIDTH / (1 + NEAREST)
        view = max(
            (View(self._template, columns, width, back) for back in (False, True)),
            key=lambda view: view.mean_square(0),
        )
        parts, step, column = [], view.height + 132, 0
        scales = self._scales(query, self._carried(query).values)
        for number, (by, row) in enumerate(rows.items()):
            top, scale = number * step, scales[by]
            parts.append(svg.heading(8, top + 18, "AB"[number], f"Most alike by {by}"))
            parts.append(svg.colour_bar(scale, svg.WIDTH / 2, top + view.height + 62))
            for place, (id, distance) in enumerate(row):
                role = f"distance {svg.figures(distance, 2)}" if place else "query"
                name = svg.el("tspan", shortened(id, 18), font_weight="bold")
                words = svg.el("text", name, f", {role}", x=8, y=-4)
                bar = None if place else view.scale_bar()
                picture = view.picture(column, scale)
                parts.append(svg.at(place * width, top + 48, picture, words, bar))
                column += 1
        side = svg.text(
            svg.WIDTH - 8, 18, side_title(self._names), "end", fill=svg.FAINT
        )
        return svg.document("The nearest matches", len(rows) * step - 10, parts, side)


def nearest(distances: dict[str, Any]) -> dict[str, Matches]:
    """Each case's matches, from a table of the ids and then a column for each."""
    ids, *columns = distances.values()
    return {
        id: [
            (ids[other], float(column[other]))
            for other in np.argsort(column, kind="stable")[: NEAREST + 1]
            if ids[other] != id
        ][:NEAREST]
        for id, column in zip(ids, columns, strict=True)
    }
