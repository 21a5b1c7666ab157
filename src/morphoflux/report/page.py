"""The frame that every report shares."""

import json
from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path, PurePath
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from .. import __version__
from . import Report
from .colours import Scale
from .svg import figures

STATIC = Path(__file__).parent / "static"

_PAGES = Environment(
    loader=PackageLoader("morphoflux.report"),
    autoescape=True,
    undefined=StrictUndefined,
    lstrip_blocks=True,
)


def render(
    kind: str,
    summary: dict[str, Any],
    scene: dict[str, Any],
    drawn: dict[str, Markup | None],
    **content: Any,
) -> Report:
    """Fill a kind's template. The ``scene`` is for its script; ``drawn`` for print."""
    shown = {name: figure for name, figure in drawn.items() if figure}
    page = _PAGES.get_template(f"{kind}.html").render(
        summary=summary,
        version=__version__,
        scene=Markup(as_json(scene).replace("<", "\\u003c")),
        drawn=shown,
        **content,
    )
    return Report(page, {f"figure_{name}.svg": str(shown[name]) for name in shown})


def as_json(scene: Any) -> str:
    def plain(value: Scale | np.ndarray) -> Any:
        if isinstance(value, Scale):
            return asdict(value) | {"ticks": value.ticks}
        return value.tolist()

    return json.dumps(scene, default=plain, allow_nan=False, separators=(",", ":"))


def _fixed(value: float | None, decimals: int, sign: str = "") -> str:
    return "–" if value is None else f"{value:{sign}z.{decimals}f}".replace("-", "−")


def _place(point: Iterable[float], decimals: int = 1) -> str:
    return ", ".join(_fixed(value, decimals) for value in point)


_PAGES.globals["inline"] = lambda name: Markup((STATIC / name).read_text("utf-8"))
_PAGES.filters |= {
    "figures": figures,
    "fixed": _fixed,
    "place": _place,
    "p_value": lambda p: "< 0.0001" if p is not None and p < 1e-4 else figures(p, 2),
    "file_name": lambda path: PurePath(path).name if path else "in memory",
}
