"""The process that serves the routes."""

import errno
import logging
import socket
import warnings
from collections.abc import Callable

import uvicorn

from genarray.core.errors import GenarrayError, GenarrayWarning
from genarray.server.app import build_app
from genarray.server.guard import guarded
from genarray.server.settings import Settings
from genarray.server.streaming import NOTES

_MOST_CONNECTIONS = 128


def serve(settings: Settings, port: int, on_ready: Callable[[str], None]) -> None:
    with _listening(host := settings.host, port) as own:
        if settings.store is not None:
            settings.open_store()
        # A warning goes to the client whose request gave it.
        warnings.simplefilter("always", GenarrayWarning)
        warnings.showwarning = lambda message, *_: NOTES.get([]).append(str(message))
        logging.basicConfig(level=logging.INFO, format="genarray: %(message)s")
        # No access log, since a URL may name a person and a variant.
        config = uvicorn.Config(
            guarded(build_app(settings), settings),
            log_config=None,
            log_level="warning",
            access_log=False,
            limit_concurrency=_MOST_CONNECTIONS,
            timeout_graceful_shutdown=5,
            ws="none",
        )
        on_ready(f"http://{f'[{host}]' if ':' in host else host}:{own.getsockname()[1]}/")
        uvicorn.Server(config).run([own])


def _listening(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family)
    except OSError as error:
        if error.errno != errno.EADDRINUSE:
            raise
        raise GenarrayError(f"port {port} is in use; choose another with --port") from error
