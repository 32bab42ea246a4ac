"""Arguments that several commands take."""

import argparse
import os
import re

from genarray.core.errors import GenarrayError
from genarray.core.lines import read_lines
from genarray.runtime.budget import MIN_MEMORY
from genarray.runtime.tuning import DEFAULT_PATIENCE

STORE_HELP = "the store's folder or URL, or a loader JSON"
SHARED_OUT = "all, shared out among the ranks under mpirun"

_MAX_COUNT = 100_000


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


def add_inputs(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("store", metavar="STORE", help="the store's folder or URL")
    parser.add_argument(
        "files", metavar="FILE", nargs="*", help="a VCF (plain, gzipped or bgzipped) or a BCF"
    )
    parser.add_argument(
        "--file-list", metavar="F", help="a text file with an input's path on each line"
    )
    parser.add_argument(
        "--partitions",
        metavar="N",
        type=count,
        help="cut the genome into N ranges with equal data, which can be loaded side by side",
    )


def input_files(options: argparse.Namespace) -> list[str]:
    files: list[str] = list(options.files)
    if options.file_list:
        files += [line.strip() for line in read_lines(options.file_list)]
        if pair := next((each for each in files if "\t" in each and not os.path.exists(each)), ""):
            raise GenarrayError(
                f"{options.file_list}: expected a path on each line, not {pair!r}; "
                "samples are named by their headers, or in a callset file"
            )
    elif not files:
        options.parser.error("give at least one FILE, or --file-list")
    return files


def add_load_limits(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--threads",
        metavar="N",
        type=count,
        help="threads for this process (default: its share of the cores)",
    )
    parser.add_argument(
        "--memory",
        metavar="SIZE",
        type=memory_size,
        help="memory for this process, such as 2G (default: 512M for each partition in hand)",
    )
    add_quiet(parser)


def add_quiet(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-q", "--quiet", action="store_true", help="show only warnings and errors")


def add_json(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="show everything in full, as JSON")


def add_loader(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "loader",
        metavar="LOADER",
        help="a loader JSON, from genarray init or written for GenomicsDB",
    )


def add_store(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("store", metavar="STORE", help=STORE_HELP)
    parser.add_argument(
        "--array", metavar="NAME", help="keep to the partitions whose array has this name"
    )
    add_snapshot(parser)


def add_snapshot(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--snapshot",
        metavar="N",
        type=whole_number,
        help="read the store as it was then; genarray log lists the snapshots",
    )


def add_upkeep_store(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("store", metavar="STORE", help=STORE_HELP)
    add_rank(parser, f"keep to partition R (default: {SHARED_OUT})")


def add_rank(parser: argparse.ArgumentParser, meaning: str, *short: str) -> None:
    parser.add_argument(*short, "--rank", metavar="R", type=whole_number, help=meaning)


def add_patience(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--patience",
        metavar="SECONDS",
        type=count,
        default=DEFAULT_PATIENCE,
        help="a worker that is silent for so long counts as crashed (default: %(default)g)",
    )
