"""What the two sides are called. Left is never guessed."""

from dataclasses import dataclass


@dataclass(frozen=True)
class SideNames:
    """``source`` is what told left from right; with none, the sides are A and B."""

    source: str | None = "user"

    @property
    def labels(self) -> tuple[str, str]:
        return ("left", "right") if self.source else ("A", "B")

    @property
    def short(self) -> tuple[str, str]:
        return ("the left", "the right") if self.source else ("side A", "side B")

    @property
    def full(self) -> tuple[str, str]:
        return ("the left side", "the right side") if self.source else self.short


def opening(text: str) -> str:
    """The text as it begins a sentence."""
    return text[0].upper() + text[1:]
