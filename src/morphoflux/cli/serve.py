"""The ``serve`` command."""

import os
import signal
import sys
from contextlib import suppress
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
    import threading
    import webbrowser

    from ..web import Server

    require_positive("max-upload", max_upload)
    server = Server(folder, port, round(max_upload * 1e9))
    print(f"Serving {folder.resolve()}. Ctrl-C stops it. Open", file=sys.stderr)
    print(server.url, flush=True)
    if not no_browser and _has_screen():
        threading.Thread(target=webbrowser.open, args=[server.url], daemon=True).start()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that jobs end too
    with suppress(KeyboardInterrupt):
        server.run()
    return 0


def _has_screen() -> bool:
    """Without one, a text browser would take over the terminal."""
    return sys.platform != "linux" or bool(
        {"DISPLAY", "WAYLAND_DISPLAY"} & {*os.environ}
    )
