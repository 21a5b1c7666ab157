"""The report of a test at every place of a template."""

from dataclasses import replace
from typing import Any

import numpy as np

from ..asymmetry.sides import SideNames
from ..geometry import Image
from ..runtime import Run
from . import Report
from .asymmetry import side_title, signed_scale
from .colours import BLUE_ORANGE, BLUE_RED, diverging, rising
from .maps import change_scale, peak, template_maps
from .page import render
from .study import p_layer
from .surfaces import Layer, surface_figure, surface_scene, thinned

_NUMBERS_SHOWN = 8


def stats_report(summary: dict[str, Any], parts: dict[str, Any], run: Run) -> Report:
    clusters = summary["clusters"]
    if summary["analysis"] == "asymmetry":
        surface, names = (
            thinned(parts["maps.ply"])[0],
            SideNames(summary["sides"]["named_by"]),
        )
        ends = f"{names.short[0]} stands out less", f"{names.short[0]} stands out more"
        if summary["test"] == "1":
            ends = signed_scale(names, 1).ends
        layers = _layers(summary, surface.values, BLUE_ORANGE, ends)
        places = {str(row["id"]): row["center_mm"] for row in clusters}
        scene = surface_scene(surface, layers, side_title(names)) | {"clusters": places}
        figure = surface_figure(
            surface,
            layers[:2],
            side_title(names),
            dict(list(places.items())[:_NUMBERS_SHOWN]),
        )
    else:
        values = {name: parts[f"{name}.nii.gz"].data for name in ("effect", "p_value")}
        ids, ends = parts["clusters.nii.gz"], ("more loss", "more growth")
        if summary["test"] == "1":
            ends = change_scale(1).ends
        layers = _layers(summary, values, BLUE_RED, ends)
        inside = Image(values["effect"] != 0, ids.grid)
        scene, figure = template_maps(
            parts["template.nii.gz"],
            inside,
            layers[:-1],
            summary["unit"],
            ids,
            clusters,
            run,
        )
    return render("stats", summary, scene, {"effect": figure})


def _layers(
    summary: dict[str, Any],
    values: dict[str, np.ndarray],
    palette: tuple[str, ...],
    ends: tuple[str, str],
) -> list[Layer]:
    effect, p_values = values["effect"], values["p_value"]
    if summary["of"] == "spread":
        ends = "less scatter", "more scatter"
    label = f"Effect: {summary['contrast']}, {summary['unit']}"
    scale = diverging(label, peak(effect), palette, ends)
    if summary["contrast"].startswith("the range"):  # of three or more groups
        scale = rising(label, peak(effect))
    whole = Layer(
        "Effect",
        np.where(effect == 0, np.nan, effect),
        scale,
        "The effect at every tested place, significant or not.",
    )
    sure = replace(
        whole,
        name="Significant effect",
        values=whole.values * (p_values <= 0.05),
        note="The effect where the corrected p is 0.05 or less.",
    )
    p = p_layer("Corrected p", np.where(effect == 0, np.nan, p_values))
    return [sure, whole, p] if summary["clusters"] else [whole, p]
