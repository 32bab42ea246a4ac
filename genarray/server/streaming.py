"""A response whose work runs in threads, stops with its client, and cannot fail unnoticed."""

import json
import logging
import threading
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from typing import NamedTuple

import anyio
from starlette.responses import PlainTextResponse, Response
from starlette.types import Receive, Scope, Send

from genarray.core.errors import GenarrayError, QueryError
from genarray.server.settings import Settings

NOTES: ContextVar[list[str]] = ContextVar("notes")
"""The warnings of the request in hand."""

_HELD_BYTES = 2**18  # before the status is sent, so that most failures can have their own
_MOST_NOTES = 5
_logger = logging.getLogger("genarray.server")


class Answer(NamedTuple):
    media_type: str
    texts: Iterator[bytes]


class _AbandonedError(Exception):
    """The client has gone."""


class Streamed(Response):
    """`begin` is given a function that raises once the client has gone."""

    def __init__(
        self,
        begin: Callable[[Callable[[], None]], Answer],
        settings: Settings,
        workers: anyio.CapacityLimiter,
    ) -> None:
        self._begin, self._settings, self._workers = begin, settings, workers
        self._is_abandoned, self._size = threading.Event(), 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def watch() -> None:
            while (await receive())["type"] != "http.disconnect":
                pass
            self._is_abandoned.set()

        NOTES.set([])
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(watch)
            await self._respond(scope, receive, send)
            tasks.cancel_scope.cancel()

    async def _respond(self, scope: Scope, receive: Receive, send: Send) -> None:
        has_begun = False
        try:
            answer = await anyio.to_thread.run_sync(self._begin, self._check, limiter=self._workers)
            while True:
                text, is_last = await anyio.to_thread.run_sync(
                    self._more, answer.texts, limiter=self._workers
                )
                if not has_begun:
                    await send(self._start(answer.media_type, len(text) if is_last else None))
                has_begun = True
                await send({"type": "http.response.body", "body": text, "more_body": not is_last})
                if is_last:
                    return
        except _AbandonedError:
            _logger.info("the client of %r left, and its work was stopped", scope["path"])
        except Exception as error:
            is_explained = isinstance(error, GenarrayError)
            if is_explained:
                message = self._settings.without_folders(str(error))
            else:
                _logger.exception("%r failed", scope["path"])
                message = "the server failed; its log tells why"
            text = f"ERROR: {message}\n".encode(errors="replace")
            if has_begun:
                # The last chunk is never sent, so the server drops the connection.
                await send({"type": "http.response.body", "body": b"\n" + text, "more_body": True})
            else:
                await PlainTextResponse(text, 400 if is_explained else 500)(scope, receive, send)

    def _check(self) -> None:
        if self._is_abandoned.is_set():
            raise _AbandonedError

    def _more(self, texts: Iterator[bytes]) -> tuple[bytes, bool]:
        held, stop = [], self._size + _HELD_BYTES
        self._check()
        for text in texts:
            self._check()
            held.append(text)
            self._size += len(text)
            if self._size > (most := self._settings.max_result):
                raise QueryError(f"the result is over {most:,} bytes; ask for less")
            if self._size >= stop:
                return b"".join(held), False
        return b"".join(held), True

    def _start(self, media_type: str, length: int | None) -> dict[str, object]:
        charset = "; charset=utf-8" * media_type.startswith("text/")
        headers = {"content-type": media_type + charset}
        headers |= {} if length is None else {"content-length": str(length)}
        if notes := [self._settings.without_folders(n)[:400] for n in dict.fromkeys(NOTES.get())]:
            headers["genarray-warnings"] = json.dumps(notes[:_MOST_NOTES]).replace("\x7f", "")
        pairs = [(name.encode(), value.encode()) for name, value in headers.items()]
        return {"type": "http.response.start", "status": 200, "headers": pairs}
