"""Serve recipes, a store's read-only routes, htsget and a web page."""

import argparse
import os
from pathlib import Path

from genarray.cli import arguments
from genarray.cli.messages import say
from genarray.model.extras import require
from genarray.model.lines import read_lines

EXAMPLE = "genarray server cohort --data-root tables --port 8080"


def port(text: str) -> int:
    if arguments.whole_number(text) > 65535:
        raise argparse.ArgumentTypeError(f"expected 0 to 65535, not {text}")
    return int(text)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("store", metavar="STORE", nargs="?", help="a workspace, or a loader JSON")
    parser.add_argument(
        "--host", default="127.0.0.1", help="any but a loopback address needs a token"
    )
    parser.add_argument("-p", "--port", type=port, default=8080, help="0 takes any (default: 8080)")
    parser.add_argument(
        "--data-root", metavar="DIR", type=Path, default=".", help="that recipes read (default: .)"
    )
    for flag, name, meaning in [
        ("--allow", "PREFIX", "a further folder, or a URL, under which recipes may read"),
        ("--allow-host", "NAME", "a further name of this server, as a proxy's Host header has it"),
    ]:
        parser.add_argument(flag, metavar=name, action="append", default=[], help=meaning)
    parser.add_argument("--token-file", metavar="FILE", help="default: $GENARRAY_TOKEN")
    parser.add_argument(
        "--max-result",
        metavar="BYTES",
        type=arguments.whole_number,
        default=2**30,
        help="of one response (default: 1 GiB)",
    )


def run(options: argparse.Namespace) -> None:
    for module in "starlette", "uvicorn":
        require(module, "server")
    from genarray.server.app import serve

    token, root = os.environ.get("GENARRAY_TOKEN"), options.data_root.absolute()
    if options.token_file:
        token = "".join(read_lines(options.token_file)).strip()
    serve(
        options.store,
        (options.host, options.port),
        root,
        options.allow,
        options.allow_host,
        token,
        options.max_result,
        lambda url: say(options, f"serving {url} (recipes read under {root})"),
    )
