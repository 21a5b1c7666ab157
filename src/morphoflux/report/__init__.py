"""Draws a result as one HTML page that opens offline, and as figures for print."""

from typing import NamedTuple


class Report(NamedTuple):
    page: str
    figures: dict[str, str]
    """SVG documents, by the name of their file."""

    def files(self, name: str) -> dict[str, str]:
        return {name: self.page, **self.figures}
