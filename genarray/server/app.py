"""Serves the routes, each with the function that answers it."""

import errno
import logging
import socket
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import anyio
import uvicorn
from starlette.applications import Starlette
from starlette.datastructures import QueryParams
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from genarray.core.errors import GenarrayError, GenarrayWarning
from genarray.server import (
    cohort,
    examples,
    genotype_map,
    htsget,
    page_files,
    recipes,
    samples,
    search,
    site_rows,
)
from genarray.server.guard import guarded, refusal
from genarray.server.params import Asked
from genarray.server.settings import MAX_BODY, Settings
from genarray.server.streaming import NOTES, Answer, Streamed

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

    def route(path: str, answer: Callable[..., Answer], *methods: str) -> Route:
        """A POST has further parameters as a form, since a URL cannot hold thousands of names."""

        async def endpoint(request: Request) -> Response:
            form = QueryParams(await _body(request) if request.method == "POST" else b"")
            given = QueryParams([*request.query_params.multi_items(), *form.multi_items()])
            return Streamed(partial(answer, **request.path_params), Asked(settings, given), workers)

        return Route(path, endpoint, methods=["GET", *methods])

    async def query(request: Request) -> Response:
        run = partial(recipes.run, await _body(request))
        return Streamed(run, Asked(settings, request.query_params), workers)

    return [
        Route("/", page_files.file),
        Route(page_files.LUNARIS_PATH, page_files.redirect),
        Route("/{name}.js", page_files.file),
        Route("/page.css", page_files.file),
        Route("/lunaris/query", query, methods=["POST"]),
        route("/lunaris/requests/{name}.json", examples.request),
        route("/api/info", cohort.info),
        route("/api/samples", samples.names),
        route("/api/groups", samples.groups),
        route("/api/sample_table", samples.table, "POST"),
        route("/api/variants", cohort.variants, "POST"),
        route("/api/carriers", cohort.carriers, "POST"),
        route("/api/stats", cohort.stats, "POST"),
        route("/api/genotypes", cohort.genotypes, "POST"),
        route("/api/search", search.search, "POST"),
        route("/api/map", genotype_map.rows, "POST"),
        route("/api/site_carriers", site_rows.carriers, "POST"),
        Route("/variants/service-info", htsget.service_info),
        Route("/variants/{id:path}", partial(htsget.ticket, settings)),
    ]


async def _body(request: Request) -> bytes:
    body = bytearray()
    async for piece in request.stream():
        body += piece
        if len(body) > MAX_BODY:
            raise HTTPException(413, f"a request may have at most {MAX_BODY:,} bytes")
    return bytes(body)


def _refuse(request: Request, error: Any) -> Response:
    return refusal(error.status_code, error.detail, error.headers)
