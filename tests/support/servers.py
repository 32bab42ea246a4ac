"""Servers on loopback: S3, Azure, and a web server that answers ranges."""

import base64
import hmac
import json
import os
import re
import shutil
import socket
import subprocess
import threading
import time
from contextlib import ExitStack, contextmanager, suppress
from email.utils import formatdate
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import unquote

from support.stores import wait_until

HOST = "127.0.0.1"
# Azurite's development account, whose key is public.
AZURE_ACCOUNT = "devstoreaccount1"
AZURE_KEY = (
    "Eby8vdM02xNOcqFlqUwJPLlmEtlCDXJ1OUzFT50uSRZ6IFsuFq2UVErCz4I6tq/K1SZFPTOtr/KBHBeksoGMGw=="
)


def free_ports(count):
    with ExitStack() as stack:
        sockets = [stack.enter_context(socket.create_server((HOST, 0))) for _ in range(count)]
        return [each.getsockname()[1] for each in sockets]


def s3_environment(port):
    return {
        "AWS_ENDPOINT_URL": f"http://{HOST}:{port}",
        "AWS_ACCESS_KEY_ID": "dummy",
        "AWS_SECRET_ACCESS_KEY": "dummy",
        "AWS_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
    }


def azure_environment(port):
    """With a key, the client never looks for a managed identity."""
    return {
        "AZURE_STORAGE_ENDPOINT": f"http://{HOST}:{port}/{AZURE_ACCOUNT}",
        "AZURE_STORAGE_ACCOUNT_NAME": AZURE_ACCOUNT,
        "AZURE_STORAGE_ACCOUNT_KEY": AZURE_KEY,
        "AWS_EC2_METADATA_DISABLED": "true",
    }


def use_cloud(patch, settings):
    """Those settings, and none of the user's own."""
    for key in [key for key in os.environ if key.startswith(("AWS_", "AZURE_"))]:
        patch.delenv(key)
    for key, value in settings.items():
        patch.setenv(key, value)


def azure_creates(port, path):
    """A container, or an empty blob of any name, for neither of which obstore has a call."""
    is_blob, path = "/" in path, f"/{AZURE_ACCOUNT}/{path}"
    headers = {"x-ms-blob-type": "BlockBlob"} if is_blob else {}
    headers |= {"x-ms-date": formatdate(usegmt=True), "x-ms-version": "2023-11-03"}
    # Shared Key signs the verb, eleven standard headers, Azure's own, and the resource.
    lines = ["PUT", *[""] * 11, *(f"{key}:{value}" for key, value in headers.items())]
    lines += [f"/{AZURE_ACCOUNT}{path}", *([] if is_blob else ["restype:container"])]
    signature = hmac.digest(base64.b64decode(AZURE_KEY), "\n".join(lines).encode(), "sha256")
    headers["Authorization"] = f"SharedKey {AZURE_ACCOUNT}:{base64.b64encode(signature).decode()}"
    with suppress(OSError):
        connection = HTTPConnection(HOST, port, timeout=20)
        connection.request("PUT", path if is_blob else f"{path}?restype=container", b"", headers)
        return connection.getresponse().status == 201


@contextmanager
def azure_server(program, folder, container):
    """`program` is Azurite's `azurite-blob`. Gives the port."""
    [port] = free_ports(1)
    command = [program, "--blobHost", HOST, "--blobPort", str(port), "--disableTelemetry"]
    command += ["--inMemoryPersistence", "--silent"]

    with (
        (folder / "server.log").open("w") as log,
        subprocess.Popen(command, stdout=log, stderr=log, cwd=folder) as server,
    ):
        try:
            wait_until(lambda: azure_creates(port, container))
            yield port
        finally:
            server.kill()


@contextmanager
def s3_server(program, folder, bucket):
    """`program` is SeaweedFS's `weed` or moto's `moto_server`. Gives the port."""
    port, *others = free_ports(8)
    arguments = ["-H", HOST, "-p", str(port)]
    if program.name == "weed":
        parts = "master.port", "volume.port", "filer.port"
        names = [*parts, *(f"{part}.grpc" for part in (*parts, "s3.port"))]
        arguments = [
            "server",
            "-s3",
            f"-dir={folder}",
            f"-ip={HOST}",
            f"-ip.bind={HOST}",
            f"-s3.port={port}",
        ]
        arguments += [f"-{name}={other}" for name, other in zip(names, others, strict=True)]
        arguments += [
            "-s3.port.iceberg=0",
            "-master.telemetry=false",
            "-master.volumeSizeLimitMB=256",
            "-volume.max=64",
        ]
        # Unsigned requests make the bucket, for which the product has no call.
        keys = [{"accessKey": "dummy", "secretKey": "dummy"}]
        users = [{"name": "dummy", "credentials": keys}, {"name": "anonymous"}]
        identities = [user | {"actions": ["Admin", "Read", "Write", "List"]} for user in users]
        (folder / "s3.json").write_text(json.dumps({"identities": identities}))
        arguments.append(f"-s3.config={folder / 's3.json'}")
    environment = {key: value for key, value in os.environ.items() if not key.startswith("AWS_")}
    environment["AWS_EC2_METADATA_DISABLED"] = "true"

    def accepts(path):
        with suppress(OSError):
            connection = HTTPConnection(HOST, port, timeout=20)
            connection.request("PUT", path, b"x" if path.count("/") > 1 else b"")
            return connection.getresponse().status in (200, 409)

    with (
        (folder / "server.log").open("w") as log,
        subprocess.Popen(
            [program, *arguments], stdout=log, stderr=log, env=environment, cwd=folder
        ) as server,
    ):
        try:
            wait_until(lambda: accepts(f"/{bucket}") and accepts(f"/{bucket}/ready"))
            yield port
        finally:
            server.kill()
            for each in port, *others:
                for leftover in Path("/tmp").glob(f"seaweedfs-*-{each}.sock"):
                    leftover.unlink()


class RangeHandler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        path = self.server.folder / unquote(self.path).lstrip("/")
        if not path.is_file():
            self.send_error(self.server.missing)
            return b""
        data, status = path.read_bytes(), path.stat()
        asked = self.server.has_ranges and re.fullmatch(
            r"bytes=(\d+)-(\d+)", self.headers.get("Range", "")
        )
        self.send_response(206 if asked else 200)
        if asked:
            data = data[int(asked[1]) : int(asked[2]) + 1]
            self.send_header("Content-Range", f"bytes {asked[1]}-{asked[2]}/{status.st_size}")
        self.send_header("Content-Length", str(len(data)))
        self.send_header("Last-Modified", formatdate(status.st_mtime, usegmt=True))
        self.send_header("ETag", f'"{status.st_mtime_ns}"')
        self.end_headers()
        return data

    def do_GET(self):
        data = self.do_HEAD()
        self.server.bytes_sent += len(data)
        self.wfile.write(data)

    def log_message(self, *_):
        """The tests' output is no place for these."""


class MoodyBucket(RangeHandler):
    """S3's reads and writes of single objects. Each takes the next of the server's `moods`."""

    def do_GET(self):
        if self.server.moods[:1] == ["stalls"]:
            del self.server.moods[0]
            time.sleep(5)
        else:
            super().do_GET()

    def do_PUT(self):
        path = self.server.folder / unquote(self.path).lstrip("/")
        content = self.rfile.read(int(self.headers["Content-Length"]))
        mood = self.server.moods.pop(0) if self.server.moods else None
        status = 412 if path.exists() and mood != "overwrites" else 409 if mood == "busy" else 200
        if status == 200:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
        if mood == "writes, then stalls":
            time.sleep(5)
            return
        self.send_response(500 if mood == "writes, then fails" else status)
        self.send_header("ETag", '"1"')
        self.end_headers()

    def do_POST(self):
        self.send_error(403)


@contextmanager
def web_server(folder, handler=RangeHandler):
    with ThreadingHTTPServer((HOST, 0), handler) as server:
        server.folder, server.has_ranges, server.bytes_sent = folder, True, 0
        server.missing, server.moods = 404, []
        server.url = f"http://{HOST}:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


@contextmanager
def postgres_server(programs):
    """`programs` is the folder of `initdb`. Gives the words that run psql on it."""
    # PostgreSQL refuses to run as root.
    user = "nobody" if os.getuid() == 0 else None
    [port] = free_ports(1)
    with TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)
        options = {"user": user, "cwd": folder, "stdout": subprocess.DEVNULL}
        setup = [
            "-D",
            "data",
            "-U",
            "test",
            "-A",
            "trust",
            "-E",
            "UTF8",
            "--no-locale",
            "--no-sync",
        ]
        subprocess.run([programs / "initdb", *setup], check=True, **options)
        settings = ["-D", "data", "-h", HOST, "-p", str(port), "-k", "", "-F"]
        with subprocess.Popen([programs / "postgres", *settings], **options) as server:
            try:
                place = ["-h", HOST, "-p", str(port), "-U", "test", "-d", "postgres", "-q"]
                wait_until(lambda: not subprocess.call([programs / "pg_isready", *place]))
                yield [programs / "psql", "-X", *place]
            finally:
                server.terminate()
