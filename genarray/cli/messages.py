"""What commands write to standard error."""

import argparse
import sys
from typing import TYPE_CHECKING

from genarray.core.errors import abridged
from genarray.runtime.launcher import stated_world

if TYPE_CHECKING:
    from genarray.ingest.run import LoadReport
    from genarray.runtime.progress import Progress


def say(options: argparse.Namespace, message: str) -> None:
    # One write, so that the lines of several ranks do not mix.
    sys.stderr.write(f"{_label(options)}{message}\n")
    sys.stderr.flush()


def inform(options: argparse.Namespace, message: str) -> None:
    if not options.quiet:
        say(options, message)


def _label(options: argparse.Namespace) -> str:
    rank = getattr(options, "rank", None)
    if rank is None and (world := stated_world()):
        rank = world.rank
    return "genarray: " if rank is None else f"genarray: rank {rank}: "


def shown_progress(options: argparse.Namespace, verb: str = "loading") -> "Progress":
    from genarray.runtime.progress import Progress, ShownProgress

    if options.quiet:
        return Progress()
    world = stated_world()
    alone = world is None or world.size == 1
    return ShownProgress(sys.stderr, _label(options), verb, as_bar=alone and sys.stderr.isatty())


def summarise(options: argparse.Namespace, report: "LoadReport") -> None:
    if options.quiet:
        return
    if report.loaded:
        rate = report.records / report.seconds
        say(
            options,
            f"loaded {counted(report.records, 'record')} of {counted(report.samples, 'sample')} "
            f"into {_partitions(report.loaded)} in {report.seconds:.1f} s ({rate:,.0f} records/s); "
            f"{size_text(report.stored_bytes)} stored",
        )
    if report.skipped:
        say(options, f"nothing to do for {_partitions(report.skipped)}: already loaded")
    if not (report.loaded or report.skipped):
        say(options, f"nothing to do: the load has only {counted(report.partitions, 'partition')}")
    elif report.unfinished and getattr(options, "rank", None) is not None:
        say(options, f"still to be loaded: {_partitions(report.unfinished)}")
    elif report.loaded and not report.unfinished and len(report.loaded) < report.partitions:
        say(options, "every partition in this workspace is now loaded")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def size_text(size: int) -> str:
    scale, unit = (1e9, "GB") if size >= 1e9 else (1e6, "MB") if size >= 1e6 else (1e3, "kB")
    return f"{size / scale:,.1f} {unit}"


def _partitions(ranks: list[int]) -> str:
    return f"partition{'s' if len(ranks) > 1 else ''} {abridged(ranks)}"
