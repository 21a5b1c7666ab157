"""The app of ``morphoflux serve``: the commands and their results, in a browser."""

from .server import Server

__all__ = ["Server"]
