"""The log that Bruker's SkyScan software leaves beside reconstructed slices."""

import re
from dataclasses import dataclass
from pathlib import Path

_MOST_BYTES = 2**20


@dataclass(frozen=True)
class Log:
    path: Path
    entries: dict[tuple[str, str], str]  # by section and key, in lower case

    def number(self, key: str) -> float:
        """A figure of the reconstruction; 0 if there is none."""
        text = self.entries.get(("reconstruction", key), "").replace(",", ".")
        return float(text) if re.fullmatch(r"\d{1,9}(\.\d*)?", text) else 0.0

    @property
    def microns(self) -> float:
        """The voxel's size. Other keys that end alike are the detector's."""
        return self.number("pixel size (um)")

    @property
    def step(self) -> int:
        return int(self.number("section to section step")) or 1

    @property
    def size(self) -> tuple[int, ...]:
        keys = (f"result image {side} (pixels)" for side in ("width", "height"))
        return tuple(int(self.number(key)) for key in keys)

    def named(self, files: list[Path], section: str) -> list[Path]:
        """The files that are a section's prefix and a number."""
        prefix = self.entries.get((section, "filename prefix"))
        if not prefix:
            return []
        name = re.compile(rf"{re.escape(prefix)}\d+", re.IGNORECASE)
        return [file for file in files if name.fullmatch(file.stem)]


def read_log(path: Path) -> Log:
    with path.open(encoding="latin-1") as file:  # Windows' bytes; we use only ASCII
        lines = file.read(_MOST_BYTES).split("\n")
    entries, section = {}, ""
    for line in lines:
        key, is_entry, value = map(str.strip, line.partition("="))
        if is_entry:
            entries[section, key.lower()] = value
        elif key.endswith("]"):
            section = key[:-1].rpartition("[")[2].lower()
    return Log(path, entries)
