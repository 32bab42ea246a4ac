"""The commands that run recipes: once, or for the clients of a server."""

import argparse
import os
from pathlib import Path

import genarray
from genarray.cli.arguments import (
    STORE_HELP,
    argument,
    command,
    flag,
    one_of,
    option,
    repeated,
    whole_number,
)
from genarray.cli.messages import say
from genarray.core.extras import require
from genarray.core.lines import read_lines


@command(
    "genarray batch -r request.json",
    option("-r --request-file FILE", "the request, as JSON", required=True),
)
def batch(options: argparse.Namespace) -> None:
    """Join and filter tabix files and a store, as the recipe in a Lunaris request says."""
    genarray.run_recipe(options.request_file)


def port(text: str) -> int:
    if whole_number(text) > 65535:
        raise argparse.ArgumentTypeError(f"expected 0 to 65535, not {text}")
    return int(text)


@command(
    "genarray server cohort --data-root tables --port 8080",
    argument("store", f"{STORE_HELP} (default: none, only recipes)", metavar="STORE", nargs="?"),
    argument("--host", "the address to listen on (default: %(default)s)", default="127.0.0.1"),
    argument("-p --port", "the port, or 0 for any (default: %(default)s)", type=port, default=8080),
    option("--data-root DIR", "the folder whose files recipes may read (default: none)", type=Path),
    repeated("--allow PREFIX", "a further folder, or a URL, under which recipes may read"),
    repeated("--allow-host NAME", "a further name of this server, as a proxy's Host header has it"),
    one_of(
        option(
            "--token-file FILE",
            "a file with the token that clients must send (default: $GENARRAY_TOKEN, or a new one)",
        ),
        flag("--no-token", "let every user of this machine read; on loopback only"),
    ),
    option(
        "--max-result BYTES",
        "the largest response (default: 1 GiB)",
        type=whole_number,
        default=2**30,
    ),
)
def server(options: argparse.Namespace) -> None:
    """Serve a store over HTTP, read-only: a web page, a JSON API, htsget and recipes."""
    for module in "starlette", "uvicorn":
        require(module, "server")
    import secrets

    from genarray.server.app import serve
    from genarray.server.examples import example_folder
    from genarray.server.settings import Settings

    token, link = None if options.no_token else os.environ.get("GENARRAY_TOKEN"), ""
    if options.token_file:
        token = "".join(read_lines(options.token_file)).strip()
    elif token is None and not options.no_token:
        token = secrets.token_hex(24)
        link = f"?token={token}"
    root, hosts = Path(options.data_root or ".").absolute(), [*map(str.lower, options.allow_host)]
    allowed = [str(root)] * bool(options.data_root) + options.allow
    note = f"recipes read under {', '.join(allowed)}" if allowed else "recipes read no files"
    with example_folder() as examples:
        settings = Settings(
            options.store, root, examples, allowed, hosts, token, options.host, options.max_result
        )
        serve(settings, options.port, lambda url: say(options, f"serving {url}{link} ({note})"))
