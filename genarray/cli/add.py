"""Load VCFs into a store, new or not, inferring the configuration."""

import argparse

from genarray.cli import arguments
from genarray.cli.messages import shown_progress, summarise

EXAMPLE = "genarray add cohort A.g.vcf.gz B.g.vcf.gz"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    arguments.add_inputs(parser)
    parser.add_argument(
        "--replace", action="store_true", help="in place of all that the store has of these samples"
    )
    parser.add_argument(
        "--force", action="store_true", help="with --replace: even from the same files, as a repair"
    )
    arguments.add_load_limits(parser)


def run(options: argparse.Namespace) -> None:
    from genarray.load.add import add_files

    if options.force and not options.replace:
        options.parser.error("--force only goes with --replace")
    report = add_files(
        options.store,
        arguments.input_files(options),
        replace=options.replace,
        force=options.force,
        listed_in=[*options.files, f"--file-list={options.file_list}"] if options.file_list else (),
        partitions=options.partitions,
        threads=options.threads,
        memory=options.memory,
        progress=shown_progress(options),
    )
    summarise(options, report)
