"""The routes, and the process that serves them."""

import json
import logging
import socket
import warnings
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import anyio
import uvicorn
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import FileResponse, PlainTextResponse, Response
from starlette.routing import Route

from genarray.model.errors import GenarrayWarning, QueryError, RecipeError
from genarray.recipes.context import Access
from genarray.recipes.plan import plan
from genarray.recipes.request import decode_request
from genarray.server import cohort, examples, htsget
from genarray.server.cohort import Asked
from genarray.server.guard import PUBLIC, Guard
from genarray.server.settings import MAX_BODY, MAX_TABLE, Settings, checked_token, is_loopback
from genarray.server.streaming import NOTES, Answer, Streamed

_PAGE = Path(__file__).with_name("page")
_WORKERS, _MOST_CONNECTIONS = 4, 128
_EXAMPLE_WIDTH = 2000


def build_app(settings: Settings) -> Guard:
    workers = anyio.CapacityLimiter(_WORKERS)

    def route(path: str, answer: Callable[..., Answer]) -> Route:
        async def endpoint(request: Request) -> Response:
            def begin(check: Callable[[], None]) -> Answer:
                return answer(Asked(settings, request.query_params, check), **request.path_params)

            return Streamed(begin, settings.max_result, workers)

        return Route(path, endpoint)

    async def query(request: Request) -> Response:
        body = bytearray()
        async for piece in request.stream():
            body += piece
            if len(body) > MAX_BODY:
                raise HTTPException(413, f"a request may have at most {MAX_BODY:,} bytes")
        return Streamed(partial(_run, settings, bytes(body)), settings.max_result, workers)

    async def page(request: Request) -> Response:
        name = request.url.path.removeprefix("/")
        return FileResponse(_PAGE / (name if name.startswith("page.") else "page.html"))

    routes = [
        *(Route(path, page) for path in PUBLIC),
        Route("/lunaris/query", query, methods=["POST"]),
        route("/lunaris/requests/{name}.json", _example),
        route("/api/info", cohort.info),
        route("/api/samples", cohort.samples),
        route("/api/variants", cohort.variants),
        route("/api/carriers", cohort.carriers),
        route("/api/genotypes", cohort.genotypes),
        Route("/variants/service-info", htsget.service_info),
        Route("/variants/{id:path}", partial(htsget.ticket, settings)),
    ]
    return Guard(Starlette(routes=routes, exception_handlers={HTTPException: _refusal}), settings)


def _refusal(request: Request, error: Any) -> Response:
    return PlainTextResponse(f"ERROR: {error.detail}\n", error.status_code, error.headers)


def _run(settings: Settings, body: bytes, check: Callable[[], None]) -> Answer:
    access = Access(settings.locate, settings.open_store, MAX_TABLE, check, settings.sizes)
    writer, *others = plan(decode_request(body), access)[0]
    if others:
        raise RecipeError("a request to the server must have exactly one writer")
    return Answer(writer.media_type, writer.texts())


def _example(asked: Asked, name: str) -> Answer:
    asked.allow("chr", "begin", "end", "trait")
    recipes = examples.file_recipes(asked.text("trait") or "LDL")
    chromosome, begin, end = examples.FILE_REGION
    if name in examples.STORE_RECIPES:
        recipes, place = examples.STORE_RECIPES, cohort.first_position(asked.settings.open_store())
        chromosome, begin = place or (chromosome, begin)
        end = begin + _EXAMPLE_WIDTH
    if name not in recipes:
        raise QueryError(f"the examples are {', '.join([*recipes, *examples.STORE_RECIPES])}")
    given = {key: asked.number(key) for key in ("begin", "end") if asked.text(key)}
    regions = {asked.text("chr") or chromosome: [{"begin": begin, "end": end} | given]}
    steps = (f"    {json.dumps(key)}: {json.dumps(step)}" for key, step in recipes[name].items())
    lines = [f'  "id": "{name}"', f'  "regions": {json.dumps(regions)}', '  "recipe": {']
    text = "{\n" + ",\n".join(lines) + "\n" + ",\n".join(steps) + "\n  }\n}\n"
    return Answer("application/json", iter([text.encode()]))


def serve(
    store: str | None,
    address: tuple[str, int],
    root: Path,
    allowed: Sequence[str],
    hosts: Sequence[str],
    token: str | None,
    max_result: int,
    on_ready: Callable[[str], None],
) -> None:
    host, token = address[0], checked_token(token, address[0])
    if not root.is_dir():
        raise QueryError(f"the data root {root} is not a folder")
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    with examples.example_folder() as folder, socket.create_server(address, family=family) as own:
        names = [name.lower() for name in hosts]
        settings = Settings(
            store, root, folder, allowed, names, token, is_loopback(host), max_result
        )
        if store is not None:
            settings.open_store()
        # A warning goes to the client whose request gave it.
        warnings.simplefilter("always", GenarrayWarning)
        warnings.showwarning = lambda message, *_: NOTES.get([]).append(str(message))
        logging.basicConfig(level=logging.INFO, format="genarray: %(message)s")
        # No access log, since a URL may name a person and a variant.
        config = uvicorn.Config(
            build_app(settings),
            log_config=None,
            log_level="warning",
            access_log=False,
            limit_concurrency=_MOST_CONNECTIONS,
            timeout_graceful_shutdown=5,
            ws="none",
        )
        on_ready(f"http://{f'[{host}]' if ':' in host else host}:{own.getsockname()[1]}/")
        uvicorn.Server(config).run([own])
