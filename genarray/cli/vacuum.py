"""Delete the files that no kept snapshot and no running load needs."""

import argparse
import re
from datetime import timedelta

from genarray.cli import arguments
from genarray.cli.messages import counted, say, size_text
from genarray.core.errors import abridged

EXAMPLE = "genarray vacuum cohort --keep 30d"

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 7 * 86400}
_LONGEST = timedelta(days=36500)


def period(text: str) -> timedelta:
    match = re.fullmatch(r"0|([0-9]{1,9}(?:\.[0-9]+)?) ?([smhdw])", text.lower())
    if not match:
        raise argparse.ArgumentTypeError(f"expected a time such as 90m, 12h or 30d, not {text!r}")
    seconds = float(match[1]) * _SECONDS[match[2]] if match[1] else 0
    return timedelta(seconds=min(seconds, _LONGEST.total_seconds()))


def add_arguments(parser: argparse.ArgumentParser) -> None:
    arguments.add_upkeep_store(parser)
    keep = parser.add_mutually_exclusive_group()
    keep.add_argument(
        "--keep",
        metavar="TIME",
        type=period,
        help="keep the snapshots and crashed loads' work of the last TIME (default: 7d)",
    )
    keep.add_argument(
        "--now",
        dest="keep",
        action="store_const",
        const=timedelta(0),
        help="keep only the latest snapshot; a query that began on an earlier one may fail",
    )
    parser.add_argument("-n", "--dry-run", action="store_true", help="only say what would go")


def run(options: argparse.Namespace) -> None:
    from genarray.maintenance.vacuum import DEFAULT_KEEP, vacuum

    keep = DEFAULT_KEEP if options.keep is None else options.keep
    report = vacuum(options.store, keep=keep, dry_run=options.dry_run, rank=options.rank)
    verb = "would delete" if options.dry_run else "deleted"
    say(options, f"{verb} {counted(report.segments, 'segment')} ({size_text(report.bytes)})")
    if report.kept_bytes:
        say(
            options,
            f"earlier snapshots keep {size_text(report.kept_bytes)}, with any samples that they "
            "had; --now deletes that too",
        )
    if report.uncompacted:
        say(
            options,
            f"warning: the calls of {abridged(report.uncompacted)} are still on the disk; "
            "run genarray compact, and then this again",
        )
