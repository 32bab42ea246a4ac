"""`genarray server` on loopback, and a proxy that serves it under a path."""

import json
import os
import re
import subprocess
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, replace
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from urllib.parse import urlencode

from support.servers import HOST, web_server
from support.stores import GENARRAY, wait_until

TOKEN = "0123456789abcdef"
PREFIX = "/lab/cohort"


@dataclass
class Server:
    port: int
    log: Path
    token: str | None = None  # sent with every request

    @property
    def url(self):
        return f"http://{HOST}:{self.port}"

    def ask(self, path, body=None, headers=(), **parameters):
        with closing(HTTPConnection(HOST, self.port, timeout=60)) as connection:
            target = f"{path}?{urlencode(parameters, doseq=True)}"
            own = {"Authorization": f"Bearer {self.token}"} if self.token else {}
            connection.request("GET" if body is None else "POST", target, body, own | dict(headers))
            response = connection.getresponse()
            return response.status, response.read(), response.headers

    def json(self, path, **parameters):
        status, body, _ = self.ask(path, **parameters)
        assert status == 200, body
        return json.loads(body)


@contextmanager
def serving(folder, *options, env=()):
    log = folder.parent / f"{folder.name}.log{len(options)}"
    command = [GENARRAY, "server", "--port", "0", *options]
    with (
        log.open("w") as file,
        subprocess.Popen(command, cwd=folder, stderr=file, env=os.environ | dict(env)) as process,
    ):
        try:
            ready = wait_until(lambda: process.poll() or re.search(r":(\d+)/", log.read_text()))
            yield Server(int(ready[1]), log)
        finally:
            process.terminate()


@contextmanager
def served(store, *options):
    """With a token, which `ask` sends."""
    with serving(store, store, *options, env={"GENARRAY_TOKEN": TOKEN}) as server:
        yield replace(server, token=TOKEN)


class PrefixProxy(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.targets.append(self.path)
        if not self.path.startswith(f"{PREFIX}/"):
            return self.send_error(404)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        headers = dict(self.headers) | {"X-Forwarded-Prefix": PREFIX}
        with closing(HTTPConnection(HOST, self.server.behind)) as connection:
            connection.request(self.command, self.path.removeprefix(PREFIX), body, headers)
            response = connection.getresponse()
            content = response.read()
        self.send_response(response.status)
        for name, value in response.getheaders():
            if name != "transfer-encoding":
                self.send_header(name, value)
        self.end_headers()
        with suppress(ConnectionError):  # the page drops requests that it no longer needs
            self.wfile.write(content)

    do_POST = do_GET

    def log_message(self, *_):
        """The proxy's `targets` are its log."""


@contextmanager
def proxying(server):
    with web_server(None, PrefixProxy) as proxy:
        proxy.behind, proxy.targets = server.port, []
        yield proxy
