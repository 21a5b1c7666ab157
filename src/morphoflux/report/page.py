"""The frame that every report shares."""

from base64 import b64encode
from io import BytesIO
from pathlib import PurePath
from typing import TYPE_CHECKING, Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from .. import __version__

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_PAGES = Environment(
    loader=PackageLoader("morphoflux.report"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def figures(value: float | None, digits: int = 3, *, signed: bool = False) -> str:
    """A number to a few significant figures, with no exponent at everyday sizes."""
    if value is None:
        return "–"
    rounded = float(f"{value:.{digits}g}")
    return f"{rounded:{'+' if signed else ''},.10g}".replace("-", "−")


def picture(figure: "Figure") -> str:
    """A figure as the source of an ``<img>``."""
    stream = BytesIO()
    figure.savefig(stream, format="png", pil_kwargs={"compress_level": 3})
    return png_source(stream)


def png_source(stream: BytesIO) -> str:
    return "data:image/png;base64," + b64encode(stream.getvalue()).decode()


def render(template: str, summary: dict[str, Any], **content: Any) -> str:
    """Fill a template that extends ``page.html``."""
    page = _PAGES.get_template(template)
    return page.render(summary=summary, version=__version__, **content)


_PAGES.filters["figures"] = figures
_PAGES.filters["file_name"] = lambda path: PurePath(path).name if path else "in memory"
