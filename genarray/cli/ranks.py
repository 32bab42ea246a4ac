"""Runs a command under a launcher: on rank 0 alone, unless it says that it shares its work."""

import argparse
import sys
import warnings
from contextlib import nullcontext, suppress
from typing import TYPE_CHECKING

from genarray.cli.arguments import StandardInput
from genarray.cli.messages import say
from genarray.core.errors import GenarrayError, GenarrayWarning
from genarray.runtime.launcher import NoShareError, alone, launched_rank, same_on_every_rank

if TYPE_CHECKING:
    from genarray.runtime.team import Team
    from genarray.scan.snapshot import Snapshot


def run_command(options: argparse.Namespace, is_same: bool) -> None:
    """`is_same` says that every rank of a launcher runs this very command."""
    is_same &= not options.alone and getattr(options, "rank", None) is None
    if is_same and not options.shares_work(options):
        return _run_once(options)
    _check_standard_input(options)
    setting = alone() if options.alone else same_on_every_rank() if is_same else nullcontext()
    with setting, suppress(NoShareError):
        options.run(options)


def _check_standard_input(options: argparse.Namespace) -> None:
    """An empty list would pass for a share with nothing to do."""
    is_read = any(isinstance(each, StandardInput) for each in vars(options).values())
    if is_read and launched_rank() and not sys.stdin.buffer.peek(1):  # type: ignore[union-attr]
        options.parser.error("only rank 0 got standard input; give a file")


def _run_once(options: argparse.Namespace) -> None:
    if options.reads_store and (own := _part_of_store(options)):
        from genarray.runtime.team import team_of, world_with_mpi

        try:
            world = world_with_mpi()
        except GenarrayError:  # rank 0 can still answer for its own host
            world = None
        if (team := team_of(world)).size > 1:
            return _run_across_hosts(options, own, team)
        if not launched_rank():
            note = "rank 0 reads only its own host's partitions, for want of a working mpi4py"
            warnings.warn(note, GenarrayWarning, stacklevel=2)
    _run_on_rank_0(options)


def _run_on_rank_0(options: argparse.Namespace) -> None:
    if launched_rank():
        return say(options, "left to rank 0; --alone makes each rank run its own command")
    with alone():
        options.run(options)


def _part_of_store(options: argparse.Namespace) -> "Snapshot | None":
    """The store as this host has it, if it has nothing of some partition."""
    from genarray.cli.selection import reader_of

    try:
        own = reader_of(options).snapshot
    except (GenarrayError, OSError):
        return None  # rank 0 will say so, if it cannot open the store either
    lacking = {extent.rank for extent in (*own.pending, *own.elsewhere)}
    return own if lacking - {extent.rank for extent in own.committed} else None


def _run_across_hosts(options: argparse.Namespace, own: "Snapshot", team: "Team") -> None:
    """The other ranks stay, to read their hosts' files for rank 0."""
    from genarray.scan.hosts import cohort_of

    ending: BaseException | None = None
    with team.together():
        options.joined = cohort_of(own, team).snapshot
        try:
            _run_on_rank_0(options)
        except (Exception, SystemExit) as error:  # such as a closed pipe: no other rank's failure
            ending = error
    if ending:
        raise ending
