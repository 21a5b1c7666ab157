"""The report of a study."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..asymmetry.sides import SideNames
from ..geometry import Image, Surface
from ..runtime import Run
from . import Report
from .asymmetry import side_title, signed_scale
from .colours import BLUE_ORANGE, RISING, Scale, rising
from .likeness import Gallery, nearest
from .maps import change_scale, peak, template_maps
from .page import render
from .ranking import group_column, ranking_figure, ratings_figure, report_link
from .surfaces import Layer, surface_figure, surface_scene, thinned

Row = dict[str, Any]


def study_report(
    summary: Row, parts: dict[str, Any], carried: Callable[[str], Surface], run: Run
) -> Report:
    """``parts`` are the study's files, and ``carried`` gives a case on the template."""
    scene: Row = {}
    drawn = {
        "ranking": ranking_figure(summary, summary["cases"]),
        "ratings": ratings_figure(summary),
    }
    if "template.ply" in parts:
        template = parts["template.ply"]
        shown = thinned(template)[0]
        scene["maps"] = group_scene(summary, shown)
        layers, title = _group_layers(summary, shown)[:3], scene["maps"]["title"]
        drawn["group_maps"] = surface_figure(shown, layers, title)
        matches = {
            by: nearest(parts[f"distances_{by}.csv"])
            for by in ("magnitude", "direction")
        }
        if (count := len(matches["magnitude"])) > 1:
            gallery = Gallery(summary, template, carried, count)
            scene["gallery"] = gallery.scene()
            ids = scene["gallery"]["ids"]
            scene["later"] = [
                gallery.case(id) | {"matches": {by: matches[by][id] for by in matches}}
                for id in ids
            ]
            drawn["query"] = gallery.figure(ids[0], scene["later"][0]["matches"])
    elif "mean_change.nii.gz" in parts:
        scene, drawn["group_maps"] = _group_change(summary, parts, run)
    return render(
        f"study_{summary['analysis']}",
        summary,
        scene,
        drawn,
        link=report_link,
        group=group_column(summary),
        anova=_rows(parts.get("anova.csv", {})),
        rates=_rows(parts.get("summary.csv", {})),
        reliability=_rows(parts.get("reliability.csv", {})),
    )


def _rows(table: dict[str, Any]) -> list[Row]:
    return [
        dict(zip(table, row, strict=True)) for row in zip(*table.values(), strict=True)
    ]


def group_scene(summary: Row, template: Surface) -> Row:
    shown, names = thinned(template)[0], SideNames(summary["sides"]["named_by"])
    scene = surface_scene(shown, _group_layers(summary, shown), side_title(names))
    return scene | {"landmarks": [m for m in summary["landmarks"] if m["position_mm"]]}


def _group_layers(summary: Row, template: Surface) -> list[Layer]:
    """Those of the group's maps that there are enough cases for."""
    names, values = SideNames(summary["sides"]["named_by"]), template.values
    left, error = names.full[0], summary["group"]["includes_error"]
    ends = "two modes, as in antisymmetry", "a few extreme cases"
    directional, fluctuating = values["directional"], values["fluctuating"]
    reach = max(peak(directional), peak(fluctuating))
    layers = [
        Layer(
            "Mean magnitude",
            values["mean_magnitude"],
            rising(
                f"Mean distance to {left}, mirrored, mm", peak(values["mean_magnitude"])
            ),
            "How far the sides lie apart, averaged over the cases.",
        ),
        Layer(
            "Directional",
            directional,
            signed_scale(names, reach, "Mean signed distance"),
            f"What the cases share. Positive means that {left} stands out.",
        ),
        Layer(
            "Fluctuating",
            fluctuating,
            rising("Standard deviation of the signed distance, mm", reach),
            "How the cases scatter around that mean."
            + " With no rescans, it includes the error of measurement." * error,
        ),
        p_layer("Directional p", values["directional_p"]),
        Layer(
            "Kurtosis",
            values["kurtosis"],
            Scale("Excess kurtosis of the signed distance", -2, 2, BLUE_ORANGE, ends),
            "Near −2, one side or the other stands out, but seldom neither.",
        ),
    ]
    return layers[:1] + [
        layer for layer in layers[1:] if np.isfinite(layer.values).any()
    ]


def p_layer(name: str, p_values: np.ndarray) -> Layer:
    """Only what is significant has colour."""
    logs = -np.log10(p_values)
    return Layer(
        name,
        np.where(p_values > 0.05, 0, logs),
        Scale("−log₁₀ of the corrected p", 0, 4, RISING),
        "Only places with p ≤ 0.05, or 1.3 on this scale, are coloured.",
    )


def _group_change(summary: Row, parts: dict[str, Any], run: Run) -> tuple[Row, Any]:
    mean, summed = parts["mean_change.nii.gz"], parts["cumulative_change.nii.gz"]
    unit = "% a year" if summary["per_year"] else "%"
    layers = [
        Layer(
            "Mean change",
            mean.data,
            change_scale(peak(mean.data), f"Mean volume change, {unit}"),
            "The mean over the cases. Colour outside critical regions may be noise.",
        )
    ]
    if summed.data.any():
        scale = change_scale(peak(summed.data), f"Cumulative volume change, {unit}")
        note = "The change within the critical regions, summed over all scales."
        layers.append(Layer("Cumulative", summed.data, scale, note))
    inside = Image(mean.data != 0, mean.grid)
    regions = parts["findings.nii.gz"], summary["findings"]
    template = parts["template.nii.gz"]
    return template_maps(template, inside, layers, unit, *regions, run)
