"""Who may ask, and what they may reach."""

import secrets
from collections.abc import Container, Iterable
from itertools import count
from pathlib import Path
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_LOOPBACK = {"127.0.0.1", "localhost"}
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data: blob:; "
    "frame-ancestors 'none'; form-action 'none'; base-uri 'none'",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}


class Guard:
    """Lets in requests whose path begins with the token, from the app's own pages.

    The token is no cookie, since a browser sends those to every port of a host.
    """

    def __init__(self, app: ASGIApp, token: str) -> None:
        self._app, self._token = app, token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                for name, value in _HEADERS.items():
                    MutableHeaders(scope=message).setdefault(name, value)
            await send(message)

        refusal = self._refusal(scope)
        app = PlainTextResponse(refusal, 403) if refusal else self._app
        await app(scope, receive, send_guarded)

    def _refusal(self, scope: Scope) -> str | None:
        headers = Headers(scope=scope)
        host = headers.get("host", "")
        if host.partition(":")[0] not in _LOOPBACK:  # any port, for a tunnel
            return "morphoflux answers only as 127.0.0.1 or localhost."
        if urlsplit(headers.get("origin", f"http://{host}")).netloc != host:
            return "morphoflux answers only its own pages."
        given = scope["path"].lstrip("/").partition("/")[0]
        if not secrets.compare_digest(given.encode(), self._token.encode()):
            return "Open the whole address that `morphoflux serve` printed."
        return None


class Folder:
    """The served folder. Links are followed, and must end inside it."""

    def __init__(self, root: Path) -> None:
        self.root = root.resolve()

    def holds(self, path: str | Path) -> bool:
        try:
            return (self.root / path).resolve().is_relative_to(self.root)
        except (OSError, RuntimeError, ValueError):  # a loop of links, or no path
            return False

    def path(self, name: str | Path) -> Path:
        if not self.holds(name):
            raise HTTPException(
                403,
                f"{name} lies outside the folder that is served. Copy it in, or start "
                "morphoflux serve on a folder that holds it.",
            )
        return self.root / name

    def require(self, paths: Iterable[str | Path]) -> None:
        for path in paths:
            self.path(path)

    def name(self, path: Path) -> str:
        return path.relative_to(self.root).as_posix()

    def unused(self, stem: str, taken: Container[str] = ()) -> str:
        """``stem`` with the first number that names nothing yet."""
        names = (f"{stem}-{number}" for number in count(1))
        return next(n for n in names if n not in taken and not self.path(n).exists())
