"""Load the files that a loader JSON names."""

import argparse

import genarray
from genarray.cli import arguments
from genarray.cli.messages import shown_progress, summarise

EXAMPLE = "mpirun -n 8 genarray load cohort/loader.json"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    number = arguments.whole_number
    arguments.add_loader(parser)
    arguments.add_rank(parser, f"load only partition R (default: {arguments.SHARED_OUT})", "-r")
    parser.add_argument(
        "--claim",
        action="store_true",
        help="take whichever partitions no live worker has, until all are loaded",
    )
    arguments.add_patience(parser)
    parser.add_argument(
        "--lb-row-idx", metavar="A", type=number, help="the first sample to load, by its row_idx"
    )
    parser.add_argument(
        "--ub-row-idx", metavar="B", type=number, help="the last sample to load, by its row_idx"
    )
    arguments.add_load_limits(parser)


def run(options: argparse.Namespace) -> None:
    report = genarray.load_files(
        options.loader,
        rank=options.rank,
        lb_row_idx=options.lb_row_idx,
        ub_row_idx=options.ub_row_idx,
        claim=options.claim,
        patience=options.patience,
        threads=options.threads,
        memory=options.memory,
        _progress=shown_progress(options),
    )
    summarise(options, report)
