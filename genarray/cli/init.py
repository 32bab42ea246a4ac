"""Prepare a load: write loader.json, vid.json and callsets.json from the VCFs' headers."""

import argparse
import shlex

from genarray.cli import arguments
from genarray.cli.messages import counted, say

EXAMPLE = "genarray init cohort --file-list files.txt --partitions 8"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    arguments.add_inputs(parser)
    parser.add_argument(
        "--append", action="store_true", help="prepare further samples for a store that exists"
    )


def run(options: argparse.Namespace) -> None:
    from genarray.ingest.init import init_workspace

    files = arguments.input_files(options)
    loader = init_workspace(
        options.store, files, partitions=options.partitions, append=options.append
    )
    samples = len({callset.name for callset in loader.callsets if callset.row >= loader.lb_row})
    launcher = f"mpirun -n {len(loader.partitions)} " if len(loader.partitions) > 1 else ""
    advice = f"load them with: {launcher}genarray load {shlex.quote(loader.origin)}"
    say(
        options,
        f"{counted(samples, 'sample')} in {counted(len(loader.partitions), 'partition')}; "
        + (advice if samples else f"{loader.origin} is ready for an Importer"),
    )
