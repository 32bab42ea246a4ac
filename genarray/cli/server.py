"""Serve a store over HTTP, read-only: a web page, a JSON API, htsget and recipes."""

import argparse
import os
from pathlib import Path

from genarray.cli import arguments
from genarray.cli.messages import say
from genarray.core.extras import require
from genarray.core.lines import read_lines

EXAMPLE = "genarray server cohort --data-root tables --port 8080"


def port(text: str) -> int:
    if arguments.whole_number(text) > 65535:
        raise argparse.ArgumentTypeError(f"expected 0 to 65535, not {text}")
    return int(text)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "store",
        metavar="STORE",
        nargs="?",
        help=f"{arguments.STORE_HELP} (default: none, only recipes)",
    )
    parser.add_argument(
        "--host",
        default="127.0.0.1",
        help="the address to listen on (default: %(default)s); all but loopback need a token",
    )
    parser.add_argument(
        "-p",
        "--port",
        type=port,
        default=8080,
        help="the port, or 0 for any (default: %(default)s)",
    )
    parser.add_argument(
        "--data-root",
        metavar="DIR",
        type=Path,
        default=".",
        help="the folder whose files recipes may read (default: .)",
    )
    for flag, name, meaning in [
        ("--allow", "PREFIX", "a further folder, or a URL, under which recipes may read"),
        ("--allow-host", "NAME", "a further name of this server, as a proxy's Host header has it"),
    ]:
        parser.add_argument(flag, metavar=name, action="append", default=[], help=meaning)
    parser.add_argument(
        "--token-file",
        metavar="FILE",
        help="a file with the token that clients must send (default: $GENARRAY_TOKEN)",
    )
    parser.add_argument(
        "--max-result",
        metavar="BYTES",
        type=arguments.whole_number,
        default=2**30,
        help="the largest response (default: 1 GiB)",
    )


def run(options: argparse.Namespace) -> None:
    for module in "starlette", "uvicorn":
        require(module, "server")
    from genarray.server.process import serve

    token, root = os.environ.get("GENARRAY_TOKEN"), options.data_root.absolute()
    if options.token_file:
        token = "".join(read_lines(options.token_file)).strip()
    serve(
        options.store,
        (options.host, options.port),
        root=root,
        allowed=options.allow,
        hosts=options.allow_host,
        token=token,
        max_result=options.max_result,
        on_ready=lambda url: say(options, f"serving {url} (recipes read under {root})"),
    )
