"""Check the log and every stored byte against their checksums."""

import argparse

import genarray
from genarray.cli import arguments
from genarray.cli.messages import counted, say, size_text
from genarray.core.errors import StoreError

EXAMPLE = "mpirun -n 8 genarray verify cohort"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    arguments.add_upkeep_store(parser)


def run(options: argparse.Namespace) -> None:
    report = genarray.verify(options.store, rank=options.rank)
    for problem in report.problems:
        say(options, problem)
    if report.problems:
        raise StoreError(f"{options.store} has {counted(len(report.problems), 'problem')}")
    checked = f"{counted(report.commits, 'commit')} and {counted(report.segments, 'segment')}"
    say(options, f"{checked} ({size_text(report.bytes)}) are intact")
