"""Make or update the catalog, which has each of a store's variants once, normalised."""

import argparse
import time
from typing import TYPE_CHECKING

import genarray
from genarray.cli import arguments
from genarray.cli.messages import counted, say
from genarray.core.errors import abridged

if TYPE_CHECKING:
    from genarray.catalog.report import CatalogReport

EXAMPLE = "mpirun -n 8 genarray catalog cohort --reference GRCh38.fa"

_SECONDS_BETWEEN_LINES = 10


def add_arguments(parser: argparse.ArgumentParser) -> None:
    arguments.add_upkeep_store(parser)
    parser.add_argument(
        "-f",
        "--reference",
        metavar="REF",
        help="the genome as FASTA, plain or bgzipped; needed the first time",
    )
    parser.add_argument(
        "--aliases",
        metavar="FILE",
        help="other names for the reference's contigs: a line of names for each",
    )
    ends = parser.add_mutually_exclusive_group()
    ends.add_argument(
        "--prune", action="store_true", help="forget the variants that only removed samples had"
    )
    ends.add_argument(
        "--drop", action="store_true", help="delete the catalog, its ids and its annotations"
    )
    arguments.add_quiet(parser)


def run(options: argparse.Namespace) -> None:
    if options.drop:
        if options.reference or options.aliases:
            options.parser.error("--drop takes no reference; make the new catalog afterwards")
        genarray.drop_catalog(options.store, rank=options.rank)
        return say(options, "the store now has no catalog")
    told = time.monotonic()

    def tell(rank: int, fraction: float) -> None:
        nonlocal told
        if not options.quiet and time.monotonic() > told + _SECONDS_BETWEEN_LINES:
            told = time.monotonic()
            say(options, f"partition {rank}: {fraction:.0%}")

    report = genarray.build_catalog(
        options.store,
        options.reference,
        aliases=options.aliases,
        prune=options.prune,
        rank=options.rank,
        _on_step=tell,
    )
    if not options.quiet:
        _summarise(options, report)


def _summarise(options: argparse.Namespace, report: "CatalogReport") -> None:
    from genarray.catalog.outcomes import RECORDS, SKIPPED, skipped_unit

    if report.parts:
        records = counted(report.total(RECORDS), "variant record")
        say(options, f"catalogued {records}: {counted(report.new_variants, 'new variant')}")
    elif not options.prune:
        say(options, "nothing to do: the catalog is up to date")
    outcomes = {each for _, each in report.counts} - {RECORDS}
    for outcome in sorted(outcomes, key=lambda each: (each in SKIPPED, each)):
        contigs = abridged((contig for contig, each in report.counts if each == outcome), 4)
        total = report.total(outcome)
        if outcome in SKIPPED:
            what = f"{counted(total, skipped_unit(outcome))} skipped, as {outcome}"
        else:
            what = f"{total:,} {outcome}"
        say(options, f"  {what} ({contigs})")
    if options.prune:
        say(options, "pruned; genarray vacuum --now deletes the old pages")
