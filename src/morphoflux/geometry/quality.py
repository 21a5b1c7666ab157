"""The verdict that every result carries."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Quality:
    """Sentences that say why a result needs a look, or cannot be used."""

    doubts: tuple[str, ...] = ()
    failures: tuple[str, ...] = ()

    @property
    def verdict(self) -> Literal["ok", "check", "failed"]:
        return "failed" if self.failures else "check" if self.doubts else "ok"

    @property
    def reasons(self) -> list[str]:
        return [*self.failures, *self.doubts]

    def __add__(self, other: "Quality") -> "Quality":
        return Quality(self.doubts + other.doubts, self.failures + other.failures)
