"""The ``serve`` command."""

import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path

from ..options import require_positive
from .common import app


@app.command(sort_key=9)
def serve(
    folder: Path = Path(),
    /,
    *,
    port: int | None = None,
    max_upload: float = 4.0,
    no_browser: bool = False,
) -> int:
    """Run analyses and explore their results in a browser.

    Parameters
    ----------
    folder
        Where the scans are and the results go. The app reads nothing outside it.
    port
        The port on 127.0.0.1; by default 8750, or any other if that is taken.
    max_upload
        The size of the largest file that may be dropped on the page, in GB.
    no_browser
        Only print the address.
    """
    from ..web import Server

    require_positive("max-upload", max_upload)
    server = Server(folder, port, round(max_upload * 1e9))
    print(f"Serving {folder.resolve()}. Ctrl-C stops it. Open", file=sys.stderr)
    print(server.url, flush=True)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that jobs end too
    shown = not no_browser and _has_screen()
    with suppress(KeyboardInterrupt), _browsing(server.url) if shown else nullcontext():
        server.run()
    return 0


@contextmanager
def _browsing(url: str) -> Iterator[None]:
    """Go by a private file, since every user can see a browser's arguments."""
    import tempfile
    import threading
    import webbrowser

    with tempfile.TemporaryDirectory(prefix="morphoflux-") as home:
        page = Path(home, "open.html")
        page.touch(0o600)
        page.write_text(f'<meta http-equiv="refresh" content="0;url={url}">', "utf-8")
        address = page.as_uri()
        threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
        yield


def _has_screen() -> bool:
    """Without one, a text browser would take over the terminal."""
    return sys.platform != "linux" or bool(
        {"DISPLAY", "WAYLAND_DISPLAY"} & {*os.environ}
    )
