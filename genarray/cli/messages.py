"""What commands write to standard error."""

import argparse
import sys

from genarray.runtime.launcher import stated_world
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


def shown_progress(options: argparse.Namespace, verb: str = "loading") -> Progress:
    if options.quiet:
        return Progress()
    world = stated_world()
    alone = world is None or world.size == 1
    return Progress(sys.stderr, _label(options), verb, as_bar=alone and sys.stderr.isatty())


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def size_text(size: int) -> str:
    scale, unit = (1e9, "GB") if size >= 1e9 else (1e6, "MB") if size >= 1e6 else (1e3, "kB")
    return f"{size / scale:,.1f} {unit}"
