"""Which function answers each route."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import anyio
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import FileResponse, PlainTextResponse, Response
from starlette.routing import Route

from genarray.core.errors import RecipeError
from genarray.lunaris.context import Access
from genarray.lunaris.plan import plan
from genarray.lunaris.request import decode_request
from genarray.server import cohort, examples, htsget
from genarray.server.guard import PUBLIC, Guard
from genarray.server.params import Asked
from genarray.server.settings import MAX_BODY, MAX_TABLE, Settings
from genarray.server.streaming import Answer, Streamed

_PAGE = Path(__file__).with_name("page")
_WORKERS = 4


def build_app(settings: Settings) -> Guard:
    app = Starlette(routes=routes(settings), exception_handlers={HTTPException: _refusal})
    return Guard(app, settings)


def routes(settings: Settings) -> list[Route]:
    workers = anyio.CapacityLimiter(_WORKERS)

    def route(path: str, answer: Callable[..., Answer]) -> Route:
        async def endpoint(request: Request) -> Response:
            def begin(check: Callable[[], None]) -> Answer:
                return answer(Asked(settings, request.query_params, check), **request.path_params)

            return Streamed(begin, settings, workers)

        return Route(path, endpoint)

    async def query(request: Request) -> Response:
        body = bytearray()
        async for piece in request.stream():
            body += piece
            if len(body) > MAX_BODY:
                raise HTTPException(413, f"a request may have at most {MAX_BODY:,} bytes")
        return Streamed(partial(_run, settings, bytes(body)), settings, workers)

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


def _refusal(request: Request, error: Any) -> Response:
    return PlainTextResponse(f"ERROR: {error.detail}\n", error.status_code, error.headers)


def _run(settings: Settings, body: bytes, check: Callable[[], None]) -> Answer:
    access = Access(settings.locate, settings.open_store, MAX_TABLE, check)
    writer, *others = plan(decode_request(body), access)[0]
    if others:
        raise RecipeError("a request to the server must have exactly one writer")
    return Answer(writer.media_type, writer.texts())
