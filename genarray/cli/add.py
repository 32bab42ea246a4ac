"""Load VCFs into a store, new or not: init and load in one step."""

import argparse

import genarray
from genarray.cli import arguments
from genarray.cli.messages import inform, shown_progress, summarise

EXAMPLE = "genarray add cohort A.g.vcf.gz B.g.vcf.gz"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    arguments.add_inputs(parser)
    parser.add_argument(
        "--replace",
        action="store_true",
        help="replace all that the store has of the files' samples",
    )
    parser.add_argument(
        "--force",
        action="store_true",
        help="with --replace: load even files that have not changed, as a repair",
    )
    parser.add_argument(
        "--resume",
        action="store_true",
        help="take no FILE, but finish the adds that were interrupted",
    )
    arguments.add_load_limits(parser)


def run(options: argparse.Namespace) -> None:
    if options.resume:
        if options.files or options.file_list or options.partitions or options.replace:
            options.parser.error("--resume takes its files and options from the store")
        limits = {"threads": options.threads, "memory": options.memory}
        reports = genarray.resume_adds(options.store, _progress=shown_progress(options), **limits)
        for each in reports:
            summarise(options, each)
        if not reports:
            inform(options, "nothing to do: no add is unfinished")
        return
    if options.force and not options.replace:
        options.parser.error("--force only goes with --replace")
    report = genarray.add_files(
        options.store,
        arguments.input_files(options),
        replace=options.replace,
        force=options.force,
        partitions=options.partitions,
        threads=options.threads,
        memory=options.memory,
        _progress=shown_progress(options),
    )
    summarise(options, report)
