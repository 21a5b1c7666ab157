"""Listing, receiving and handing out the files of the served folder."""

import json
import os
import shutil
import tempfile
from collections import deque
from contextlib import suppress
from pathlib import Path
from typing import Any

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import FileResponse

from ..store import RECORD
from .guard import Folder

UPLOADS = "uploads"
_MOST_LISTED = 3000
_MOST_SEARCHED = 5000  # folders, the nearest first
# A page in the folder may be anyone's, so it runs with no access to the app.
_SANDBOX = (
    "sandbox allow-scripts allow-downloads; default-src 'none'; script-src "
    "'unsafe-inline'; style-src 'unsafe-inline'; img-src data: blob:"
)


def _children(folder: Folder, path: Path) -> list[os.DirEntry[str]]:
    with os.scandir(path) as entries:
        return [
            entry
            for entry in entries
            if not entry.name.startswith(".")
            and (not entry.is_symlink() or folder.holds(entry.path))
            and (entry.is_dir() or entry.is_file())
        ]


def listing(folder: Folder, name: str) -> dict[str, Any]:
    """Folders first, then files with their sizes."""
    entries = _children(folder, folder.path(name))
    entries.sort(key=lambda entry: (entry.is_file(), entry.name.lower()))
    rows = [
        {"name": entry.name, "bytes": entry.stat().st_size if entry.is_file() else None}
        for entry in entries[:_MOST_LISTED]
    ]
    return {"entries": rows, "more": len(entries) - len(rows)}


def results(folder: Folder) -> list[dict[str, Any]]:
    """Every result but the cases of studies, the newest first."""
    found, waiting = [], deque([folder.root])
    for _ in range(_MOST_SEARCHED):
        if not waiting:
            break
        path = waiting.popleft()
        with suppress(OSError, ValueError, KeyError, TypeError, HTTPException):
            if (path / RECORD).is_file():
                found.append(result(folder, folder.name(path)))
            else:
                inner = _children(folder, path)
                waiting += (
                    Path(at) for at in inner if at.is_dir(follow_symlinks=False)
                )
    return sorted(found, key=lambda row: -row["time"])


def result(folder: Folder, name: str) -> dict[str, Any]:
    path = folder.path(Path(name, RECORD))
    record = json.loads(path.read_bytes())
    return {
        "path": name,
        "time": path.stat().st_mtime,
        "verdict": str(record["quality"]["verdict"]),
        "analysis": record.get("analysis"),
        **{key: record[key] for key in ("kind", "headline", "files")},
    }


def download(folder: Folder, name: str) -> FileResponse:
    path = folder.path(name)
    if not path.is_file():
        raise HTTPException(404, f"{name} does not exist.")
    return FileResponse(
        path,
        headers={"Content-Security-Policy": _SANDBOX, "Referrer-Policy": "no-referrer"},
        filename=None if path.suffix == ".html" else path.name,
    )


def require_length(request: Request, most_bytes: int, refusal: str) -> int:
    """A body must state its length, past which the server then reads nothing."""
    headers = request.headers
    if "transfer-encoding" in headers or "content-length" not in headers:
        raise HTTPException(411)
    if (size := int(headers["content-length"])) > most_bytes:
        raise HTTPException(413, refusal)
    return size


async def upload(folder: Folder, request: Request, most_bytes: int) -> str:
    """Store a request's body under ``uploads``, whole or not at all."""
    home = folder.path(UPLOADS)
    path = Folder(home).path(request.path_params["name"])
    size = require_length(
        request,
        most_bytes,
        f"{path.name} is over the limit of {most_bytes / 1e9:g} GB for an upload. "
        "Copy it into the served folder, or raise --max-upload.",
    )
    if size > shutil.disk_usage(folder.root).free / 2:
        raise HTTPException(507, f"The disk has too little room for {path.name}.")
    home.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=home, prefix=".unfinished-") as draft:
        with Path(draft, "file").open("wb") as file:
            async for chunk in request.stream():
                file.write(chunk)
        if os.path.lexists(path):
            raise HTTPException(409, f"{path.name} is already there.")
        path.parent.mkdir(parents=True, exist_ok=True)
        Path(draft, "file").rename(path)
    return folder.name(path)
