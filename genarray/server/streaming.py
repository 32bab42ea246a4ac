"""A response whose work runs in threads, stops with its client, and cannot fail unnoticed."""

import json
import logging
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from functools import partial
from typing import NamedTuple

import anyio
from starlette.responses import PlainTextResponse, Response
from starlette.types import Receive, Scope, Send

from genarray.core.errors import GenarrayError, QueryError
from genarray.server.params import AbandonedError, Asked

NOTES: ContextVar[list[str]] = ContextVar("notes")
"""The warnings of the request in hand."""

_HELD_BYTES = 2**18  # before the status is sent, so that most failures can have their own
_MOST_NOTES = 5
_logger = logging.getLogger("genarray.server")


class Answer(NamedTuple):
    media_type: str
    texts: Iterator[bytes]


class Streamed(Response):
    def __init__(
        self, begin: Callable[[Asked], Answer], asked: Asked, workers: anyio.CapacityLimiter
    ) -> None:
        self._begin, self._asked, self._settings, self._size = begin, asked, asked.settings, 0
        self._in_thread = partial(anyio.to_thread.run_sync, limiter=workers)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def watch() -> None:
            while (await receive())["type"] != "http.disconnect":
                pass
            self._asked.is_abandoned.set()

        NOTES.set([])
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(watch)
            await self._respond(scope, receive, send)
            tasks.cancel_scope.cancel()

    async def _respond(self, scope: Scope, receive: Receive, send: Send) -> None:
        has_begun = is_last = False
        try:
            answer = await self._in_thread(self._begin, self._asked)
            while not is_last:
                text, is_last = await self._in_thread(self._more, answer.texts)
                if not has_begun:
                    await send(self._start(answer.media_type, len(text) if is_last else None))
                has_begun = True
                await send({"type": "http.response.body", "body": text, "more_body": not is_last})
        except AbandonedError:
            _logger.info("the client of %r left, and its work was stopped", scope["path"])
        except Exception as error:
            if isinstance(error, GenarrayError):
                status, message = 400, self._settings.without_folders(str(error))
            else:
                _logger.exception("%r failed", scope["path"])
                status, message = 500, "the server failed; its log tells why"
            text = f"ERROR: {message}\n".encode(errors="replace")
            if has_begun:
                # The last chunk is never sent, so the server drops the connection.
                await send({"type": "http.response.body", "body": b"\n" + text, "more_body": True})
            else:
                await PlainTextResponse(text, status)(scope, receive, send)

    def _more(self, texts: Iterator[bytes]) -> tuple[bytes, bool]:
        held, stop = [], self._size + _HELD_BYTES
        self._asked.check()
        for text in self._asked.checked(texts):
            held.append(text)
            self._size += len(text)
            if self._size > (most := self._settings.max_result):
                raise QueryError(f"the result is over {most:,} bytes; ask for less")
            if self._size >= stop:
                return b"".join(held), False
        return b"".join(held), True

    def _start(self, media_type: str, length: int | None) -> dict[str, object]:
        headers = {} if length is None else {"content-length": str(length)}
        if notes := [self._settings.without_folders(n)[:400] for n in dict.fromkeys(NOTES.get())]:
            headers["genarray-warnings"] = json.dumps(notes[:_MOST_NOTES]).replace("\x7f", "")
        self.media_type = media_type
        self.init_headers(headers)
        return {"type": "http.response.start", "status": 200, "headers": self.raw_headers}
