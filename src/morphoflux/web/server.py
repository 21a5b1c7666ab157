"""The app on a port of this machine."""

import os
import secrets
import socket
from pathlib import Path

import uvicorn

from ..errors import InputError
from .guard import Folder, Guard
from .jobs import Jobs
from .routes import application

USUAL_PORT = 8750


class Server:
    """Listens from the start, so that its address can be shown before it runs."""

    def __init__(self, root: Path, port: int | None, most_bytes: int) -> None:
        if not root.is_dir():
            raise InputError(f"{root} is not a folder. Give the one with your scans.")
        self._socket, token = _listening(port), secrets.token_urlsafe(24)
        self.url = f"http://127.0.0.1:{self._socket.getsockname()[1]}/{token}/"
        folder = Folder(root)
        self._jobs = Jobs(folder.root)
        app = Guard(application(folder, self._jobs, token, most_bytes), token)
        quiet = uvicorn.Config(
            app, log_level="warning", lifespan="off", ws="none", proxy_headers=False
        )
        self._uvicorn = uvicorn.Server(quiet)

    def run(self) -> None:
        """Serve until Ctrl-C or ``stop``; jobs that are still open are cancelled."""
        try:
            self._uvicorn.run([self._socket])
        finally:
            self._jobs.close()

    def stop(self) -> None:
        self._uvicorn.should_exit = True


def _listening(port: int | None) -> socket.socket:
    try:
        return socket.create_server(("127.0.0.1", USUAL_PORT if port is None else port))
    except (OSError, OverflowError) as error:
        if port is None:
            return _listening(0)
        cause = os.strerror(error.errno or 0) if isinstance(error, OSError) else error
        raise InputError(
            f"--port {port} cannot be used ({cause}). Give another."
        ) from None
