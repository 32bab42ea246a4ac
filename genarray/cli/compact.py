"""Merge small segments, and drop the calls of removed and replaced samples from them."""

import argparse

from genarray.cli import arguments
from genarray.cli.messages import counted, inform, size_text

EXAMPLE = "mpirun -n 8 genarray compact cohort"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    arguments.add_upkeep_store(parser)
    arguments.add_load_limits(parser)


def run(options: argparse.Namespace) -> None:
    from genarray.maintenance.compact import CompactReport, compact

    def tell(report: CompactReport) -> None:
        inform(
            options,
            f"{counted(report.old_segments, 'segment')} ({size_text(report.old_bytes)}) rewritten "
            f"as {report.new_segments:,} ({size_text(report.new_bytes)}) so far",
        )

    limits = {"threads": options.threads, "memory": options.memory}
    report = compact(options.store, rank=options.rank, _on_commit=tell, **limits)
    done = "done; genarray vacuum deletes the old segments"
    inform(options, done if report.old_segments else "nothing to do: the store is compact")
