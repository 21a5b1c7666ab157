"""The colours and the report of an asymmetry."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from markupsafe import Markup

from ..asymmetry import Asymmetry, Shape
from ..asymmetry.sides import SideNames, opening
from ..geometry import Image, Surface
from ..runtime import Run
from . import Report
from .colours import BLUE, BLUE_ORANGE, ORANGE, Scale, diverging, rising
from .packing import packed
from .slices import Panel, Plane, greys, outlined, slice_figure
from .surfaces import (
    Layer,
    broad_view,
    mesh_scene,
    surface_figure,
    surface_scene,
    thinned,
)

_ROWS_SHOWN, _NUMBERS_SHOWN = 12, 5


def side_title(names: SideNames) -> str:
    return "Right side (R)" if names.source else "Side B"


def signed_scale(names: SideNames, top: float, label: str = "Signed distance") -> Scale:
    left = names.short[0]
    ends = f"{left} falls short", f"{left} stands out"
    return diverging(f"{label}, mm", top, BLUE_ORANGE, ends)


def direction_scale(names: SideNames) -> Scale:
    ends = f"{names.short[0]} lies straight in", f"{names.short[0]} stands straight out"
    return Scale("Cosine to the outward normal", -1, 1, BLUE_ORANGE, ends)


def _layers(summary: dict[str, Any], surface: Surface) -> list[Layer]:
    """The scales reach the threshold at least, so that noise stays pale."""
    names, values = SideNames(summary["sides"]["named_by"]), surface.values
    counted = values["cluster_magnitude"] > 0
    size, signed, cosine = (
        np.where(counted, values[name], np.nan)
        for name in ("magnitude", "signed_distance", "normal_cosine")
    )
    top, reach = (
        max(float(np.nanmax(np.abs(part))), summary["threshold_mm"])
        for part in (size, signed)
    )
    means = np.array([np.nan] + [row["magnitude_mm"] for row in summary["clusters"]])
    left = names.full[0]
    return [
        Layer(
            "Magnitude",
            size,
            rising(f"Distance to {left}, mirrored, mm", top),
            f"How far each place lies from the same place on {left}, mirrored.",
        ),
        Layer(
            "Signed distance",
            signed,
            signed_scale(names, reach),
            "The part of that distance across the surface. Positive means that "
            f"{left} stands out beyond {names.short[1]}.",
        ),
        Layer(
            "Direction",
            cosine,
            direction_scale(names),
            "The direction of the difference, whatever its size. At 0 it runs along "
            "the surface, or is too small to have one.",
        ),
        Layer(
            "Clusters",
            means[values["cluster_magnitude"].astype(int)],
            rising("Mean distance in the cluster, mm", top),
            "Patches of like magnitude, numbered from the most asymmetric.",
        ),
    ]


def signed_colours(found: Asymmetry) -> np.ndarray:
    """Colour a vertex orange where the left stands out, blue where it falls short."""
    signed = np.where(found.areas > 0, found.features.signed_distance, np.nan)
    scale = signed_scale(SideNames(), max(np.nanmax(abs(signed)), found.threshold_mm))
    return np.rint(scale.colours(signed)).astype(np.uint8)


def asymmetry_scene(
    summary: dict[str, Any], surface: Surface, mirrored_left: Surface
) -> dict[str, Any]:
    """What the viewer shows, from a result's record and its two meshes."""
    right, left = thinned(surface)[0], thinned(mirrored_left)[0]
    names = SideNames(summary["sides"]["named_by"])
    steps = np.column_stack([right.values[name] for name in ("dx", "dy", "dz")])
    return surface_scene(right, _layers(summary, right), side_title(names)) | {
        "steps": packed(steps * right.frame.to_world.diagonal()[:3]),
        "left": mesh_scene(left),
        "sides": [
            {"name": f"{opening(names.full[0])}, mirrored", "colour": ORANGE},
            {"name": opening(names.full[1]), "colour": BLUE},
        ],
        "clusterIds": packed(right.values["cluster_magnitude"].astype(int)),
        "clusters": _worst(summary),
        "landmarks": [mark for mark in summary["landmarks"] if mark["position_mm"]],
    }


def _worst(summary: dict[str, Any]) -> dict[str, Sequence[float]]:
    rows = summary["clusters"][:_NUMBERS_SHOWN]
    return {str(row["id"]): row["center_mm"] for row in rows if row["asymmetric"]}


def asymmetry_report(
    summary: dict[str, Any],
    parts: dict[str, Any],
    run: Run,
    scan: object = None,
    masks: Sequence[Shape] = (),
    kept: str = "",
) -> Report:
    """Draw a result's ``parts``, and the masks that were found in a grey ``scan``.

    Without the scan, the figure of the masks may be ``kept`` from an earlier report.
    """
    from .page import render  # every surface is coloured, but not all are reported

    surface, mirrored_left = parts["surface.ply"], parts["mirrored_left.ply"]
    names, right = SideNames(summary["sides"]["named_by"]), thinned(surface)[0]
    count = sum(row["asymmetric"] for row in summary["clusters"])
    heat_maps = surface_figure(
        right, _layers(summary, right)[:2], side_title(names), _worst(summary)
    )
    segmentation = Markup(kept)
    if isinstance(scan, Image):
        left = mirrored_left.moved(np.linalg.inv(summary["alignment"]))
        sides = dict(zip(names.full, (left, right), strict=True))
        segmentation = _segmentation(scan, masks, sides, run)
    return render(
        "asymmetry",
        summary,
        asymmetry_scene(summary, right, mirrored_left),
        {"heat_maps": heat_maps, "segmentation": segmentation},
        names=names,
        asymmetric=count,
        decimals=max(math.ceil(-math.log10(2 * summary["threshold_mm"])), 0),
        rows=summary["clusters"][: min(max(count, 5), _ROWS_SHOWN)],
    )


def _segmentation(
    scan: Image, masks: Sequence[Shape], sides: dict[str, Surface], run: Run
) -> Markup:
    """Slices across each side's long axis, with the outlines of the masks."""
    rows = []
    for name, surface in sides.items():
        centre = surface.vertices.mean(axis=0)
        axes = broad_view(surface)[::-1].T  # thin, wide, long
        along = (surface.vertices - centre) @ axes
        width = 1.5 * np.ptp(along[:, :2], axis=0).max()
        panels = []
        for depth in np.quantile(along[:, 2], [0.1, 0.37, 0.63, 0.9]):
            plane = Plane.through(centre + depth * axes[:, 2], axes[:, ::-1], width)
            pixels = greys(plane.cut(scan, run))
            for shape, colour in zip(masks, (ORANGE, BLUE), strict=False):
                pixels = outlined(pixels, plane.cut(shape.mask, run) > 0.5, colour)
            panels.append(Panel(plane, pixels, opening(name)))
        rows.append(panels)
    return slice_figure("Slices of the scan, with the outline of what was found", rows)
