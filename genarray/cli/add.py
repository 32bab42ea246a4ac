"""Load VCFs into a store, new or not, inferring the configuration."""

import argparse

from genarray.cli import arguments
from genarray.cli.messages import shown_progress, summarise

EXAMPLE = "genarray add cohort A.g.vcf.gz B.g.vcf.gz"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    arguments.add_inputs(parser)
    arguments.add_load_limits(parser)


def run(options: argparse.Namespace) -> None:
    from genarray.load.add import add_files

    report = add_files(
        options.store,
        arguments.input_files(options),
        partitions=options.partitions,
        threads=options.threads,
        memory=options.memory,
        progress=shown_progress(options),
    )
    summarise(options, report)
