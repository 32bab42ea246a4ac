"""Which function answers each route."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import anyio
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import FileResponse, Response
from starlette.routing import Route

from genarray.core.errors import RecipeError
from genarray.lunaris.plan import plan
from genarray.lunaris.request import decode_request
from genarray.lunaris.step import Access
from genarray.server import cohort, examples, htsget
from genarray.server.guard import PUBLIC, refusal
from genarray.server.params import Asked
from genarray.server.settings import MAX_BODY, MAX_TABLE, Settings
from genarray.server.streaming import Answer, Streamed

_PAGE = Path(__file__).with_name("page")
_WORKERS = 4


def build_app(settings: Settings) -> Starlette:
    def refuse(request: Request, error: Any) -> Response:
        return refusal(error.status_code, error.detail, error.headers)

    return Starlette(routes=routes(settings), exception_handlers={HTTPException: refuse})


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


def _run(body: bytes, asked: Asked) -> Answer:
    access = Access(asked.settings.locate, asked.settings.open_store, MAX_TABLE, asked.check)
    writer, *others = plan(decode_request(body), access)
    if others:
        raise RecipeError("a request to the server must have exactly one writer")
    return Answer(writer.media_type, writer.texts())
