"""Serves the routes, each with the function that answers it."""

import errno
import logging
import socket
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import anyio
import uvicorn
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import FileResponse, Response
from starlette.routing import Route

from genarray.core.errors import GenarrayError, GenarrayWarning, RecipeError
from genarray.lunaris.plan import plan
from genarray.lunaris.request import decode_request
from genarray.lunaris.step import Access
from genarray.server import cohort, examples, htsget
from genarray.server.guard import PUBLIC, guarded, refusal
from genarray.server.params import Asked
from genarray.server.settings import MAX_BODY, MAX_TABLE, Settings
from genarray.server.streaming import NOTES, Answer, Streamed

_PAGE = Path(__file__).with_name("page")
_WORKERS, _MOST_CONNECTIONS = 4, 128


def serve(settings: Settings, port: int, on_ready: Callable[[str], None]) -> None:
    app = Starlette(routes=routes(settings), exception_handlers={HTTPException: _refuse})
    with _listening(host := settings.host, port) as own:
        if settings.store is not None:
            settings.open_store()
        # A warning goes to the client whose request gave it.
        warnings.simplefilter("always", GenarrayWarning)
        warnings.showwarning = lambda message, *_: NOTES.get([]).append(str(message))
        logging.basicConfig(level=logging.INFO, format="genarray: %(message)s")
        # No access log, since a URL may name a person and a variant.
        config = uvicorn.Config(
            guarded(app, settings),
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


def routes(settings: Settings) -> list[Route]:
    workers = anyio.CapacityLimiter(_WORKERS)

    def route(path: str, answer: Callable[..., Answer]) -> Route:
        async def endpoint(request: Request) -> Response:
            asked = Asked(settings, request.query_params)
            return Streamed(partial(answer, **request.path_params), asked, workers)

        return Route(path, endpoint)

    async def query(request: Request) -> Response:
        body = bytearray()
        async for piece in request.stream():
            body += piece
            if len(body) > MAX_BODY:
                return refusal(413, f"a request may have at most {MAX_BODY:,} bytes")
        return Streamed(partial(_run, bytes(body)), Asked(settings, request.query_params), workers)

    async def page(request: Request) -> Response:
        name = request.url.path.removeprefix("/")
        return FileResponse(_PAGE / (name if name.startswith("page.") else "page.html"))

    return [
        *(Route(path, page) for path in PUBLIC),
        Route("/lunaris/query", query, methods=["POST"]),
        route("/lunaris/requests/{name}.json", examples.request),
        route("/api/info", cohort.info),
        route("/api/samples", cohort.samples),
        route("/api/variants", cohort.variants),
        route("/api/carriers", cohort.carriers),
        route("/api/genotypes", cohort.genotypes),
        Route("/variants/service-info", htsget.service_info),
        Route("/variants/{id:path}", partial(htsget.ticket, settings)),
    ]


def _refuse(request: Request, error: Any) -> Response:
    return refusal(error.status_code, error.detail, error.headers)


def _run(body: bytes, asked: Asked) -> Answer:
    access = Access(asked.settings.locate, asked.settings.open_store, MAX_TABLE, asked.check)
    writer, *others = plan(decode_request(body), access)
    if others:
        raise RecipeError("a request to the server must have exactly one writer")
    return Answer(writer.media_type, writer.texts())
