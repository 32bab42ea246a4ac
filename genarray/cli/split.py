"""Cut a loader's inputs into a folder for each rank, for hosts that share no disk."""

import argparse

import genarray
from genarray.cli import arguments
from genarray.cli.messages import counted, inform

EXAMPLE = "genarray split cohort/loader.json -o parts"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    arguments.add_loader(parser)
    parser.add_argument(
        "-o",
        "--output",
        metavar="DIR",
        required=True,
        help="the folder in which to make partition_0, partition_1, ...",
    )
    arguments.add_rank(parser, f"make only folder R (default: {arguments.SHARED_OUT})", "-r")
    arguments.add_quiet(parser)


def run(options: argparse.Namespace) -> None:
    folders = genarray.split_files(options.loader, options.output, rank=options.rank)
    inform(
        options,
        f"made {counted(len(folders), 'folder')} in {options.output}; copy partition_R to rank "
        "R's host, and in it run: genarray load loader.json --rank R",
    )
