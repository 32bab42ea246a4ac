"""How a command declares its arguments, and those that several commands take."""

import argparse
import re
from collections.abc import Callable
from typing import Any, NamedTuple

from genarray.runtime.budget import MIN_MEMORY
from genarray.runtime.tuning import DEFAULT_PATIENCE

Argument = Callable[[argparse._ActionsContainer], object]
"""Adds itself to a parser, or to a group of its arguments."""

STORE_HELP = "the store's folder or URL, or its loader JSON"
SHARED_OUT = "all; under mpirun, the ranks divide them"

_MAX_COUNT = 100_000


class StandardInput(str):
    """The name of a list that is read from there."""


class Command(NamedTuple):
    run: Callable[[argparse.Namespace], None]  # its docstring is the command's help
    example: str
    arguments: tuple[Argument, ...]


def command(example: str, *arguments: Argument) -> Callable[[Callable[..., None]], Command]:
    return lambda run: Command(run, example, arguments)


def argument(names: str, help: str, **settings: Any) -> Argument:
    """As `add_argument`. `names` is a positional's name, or flags such as `-q --quiet`."""
    return lambda parser: parser.add_argument(*names.split(), help=help, **settings)


def flag(names: str, help: str) -> Argument:
    return argument(names, help, action="store_true")


def option(usage: str, help: str, **settings: Any) -> Argument:
    """`usage` is the flags and then the value's name, such as `-o --output FILE`."""
    names, metavar = usage.rsplit(maxsplit=1)
    return argument(names, help, metavar=metavar, **settings)


def list_option(usage: str, help: str) -> Argument:
    return option(usage, f"{help} (- reads standard input)", type=_list_path)


def _list_path(text: str) -> str:
    return StandardInput(text) if text.removeprefix("^") in ("-", "/dev/stdin") else text


def shares_work(unless: str = "") -> Argument:
    """Under a launcher every rank then runs the command, unless that option is given."""
    return lambda parser: parser.set_defaults(shares_work=lambda given: not vars(given).get(unless))


def reads_store(parser: argparse._ActionsContainer) -> None:
    """The command opens STORE by `selection.reader_of`, so it can read other hosts' partitions."""
    parser.set_defaults(reads_store=True)


def repeated(usage: str, help: str) -> Argument:
    return option(usage, f"{help}; may be repeated", action="append", default=[])


def shorthand(name: str, help: str, dest: str, value: object) -> Argument:
    """A flag that sets `dest` to that value."""
    return argument(name, help, dest=dest, action="store_const", const=value)


def together(*arguments: Argument) -> Argument:
    return lambda parser: add_all(parser, *arguments)


def one_of(*arguments: Argument) -> Argument:
    return lambda parser: add_all(parser.add_mutually_exclusive_group(), *arguments)


def section(title: str, *arguments: Argument, **settings: Any) -> Argument:
    return lambda parser: add_all(parser.add_argument_group(title, **settings), *arguments)


def add_all(parser: argparse._ActionsContainer, *arguments: Argument) -> None:
    for add in arguments:
        add(parser)


def named(options: argparse.Namespace, *names: str) -> dict[str, Any]:
    """Those options, for a function whose parameters have the same names."""
    return {name: getattr(options, name) for name in names}


def whole_number(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"expected a whole number, not {text!r}")
    return int(text)


def count(text: str) -> int:
    if not 1 <= whole_number(text) <= _MAX_COUNT:
        raise argparse.ArgumentTypeError(f"expected 1 to {_MAX_COUNT}, not {text}")
    return int(text)


def memory_size(text: str) -> int:
    match = re.fullmatch(r"(\d+(?:\.\d+)?) ?([KMGT]?)(?:I?B)?", text.upper())
    size = int(float(match[1]) * 1024 ** " KMGT".index(match[2] or " ")) if match else 0
    if size < MIN_MEMORY:
        raise argparse.ArgumentTypeError(
            f"expected {MIN_MEMORY >> 20}M or more, such as 2G, not {text!r}"
        )
    return size


QUIET = flag("-q --quiet", "show only warnings and errors")
JSON = flag("--json", "print every detail, as JSON")
SNAPSHOT = option(
    "--snapshot N",
    "read the store as it was at snapshot N; genarray log lists the snapshots",
    type=whole_number,
)
PATIENCE = option(
    "--patience SECONDS",
    "treat a worker as crashed after this long without a heartbeat (default: %(default)g)",
    type=count,
    default=DEFAULT_PATIENCE,
)
STORE = (
    argument("store", STORE_HELP, metavar="STORE"),
    option("--array NAME", "read only the partitions with this array name in the loader JSON"),
    SNAPSHOT,
    reads_store,
)
WRITE_INDEX = flag(
    "-W --write-index", "also index the output file, which must be bgzipped VCF or BCF"
)
VCF_TYPES = "v is plain VCF, z bgzipped VCF, b BCF and u uncompressed BCF"
VCF_OUTPUT = section(
    "output",
    option("-o --output FILE", "the file to write (default: standard output)"),
    argument(
        "-O --output-type",
        f"{VCF_TYPES} (default: from the output file's suffix, else v)",
        choices=["v", "z", "b", "u"],
    ),
    WRITE_INDEX,
)
UPKEEP_STORE = (
    argument("store", STORE_HELP, metavar="STORE"),
    option("--rank R", f"work only on partition R (default: {SHARED_OUT})", type=whole_number),
    shares_work(),
)
LOAD_LIMITS = (
    option("--threads N", "threads for this process (default: its share of the cores)", type=count),
    option(
        "--memory SIZE",
        "memory for this process, such as 2G (default: 512M for each partition that it works on)",
        type=memory_size,
    ),
    QUIET,
)
