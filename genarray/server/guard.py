"""Turns away requests from the wrong host, from other sites, or without the token."""

import hmac
from collections.abc import Mapping
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from genarray.server import htsget
from genarray.server.page_files import PUBLIC
from genarray.server.settings import Settings, is_loopback

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; img-src data:; base-uri 'none'; form-action 'none'; "
        "frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
}


def refusal(status: int, message: str, headers: Mapping[str, str] | None = None) -> Response:
    return PlainTextResponse(f"ERROR: {message}\n", status, headers)


def guarded(app: ASGIApp, settings: Settings) -> ASGIApp:
    async def guard(scope: Scope, receive: Receive, send: Send) -> None:
        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        refused = _refusal(scope, settings) if scope["type"] == "http" else None
        await (refused or app)(scope, receive, with_headers)

    return guard


def _refusal(scope: Scope, settings: Settings) -> Response | None:
    headers = Headers(scope=scope)
    refuse = htsget.denial if scope["path"].startswith("/variants/") else refusal
    host = headers.get("host", "")
    try:
        name = urlsplit(f"//{host}").hostname or ""
    except ValueError:
        name = ""
    # Or else a web page could point a name of its own at 127.0.0.1, and read the answers.
    is_checked = is_loopback(settings.host) or settings.hosts
    if is_checked and ("@" in host or not (is_loopback(name) or name in settings.hosts)):
        return refuse(403, "the Host header does not name this server; see --allow-host")
    if "origin" in headers and headers["origin"].partition("://")[2] != host:
        return refuse(403, "pages of other sites may not use this server; a proxy must keep Host")
    if scope["http_version"] == "1.0":
        return refusal(505, "HTTP/1.0 cannot show that a response was cut short; use HTTP/1.1")
    given = headers.get("authorization", "").partition(" ")
    if settings.token and scope["path"] not in PUBLIC:
        is_right = hmac.compare_digest(given[2].encode(), settings.token.encode())
        if not (given[0].lower() == "bearer" and is_right):
            message = "this needs the header Authorization: Bearer TOKEN"
            return refuse(401, message, {"WWW-Authenticate": "Bearer"})
    return None
