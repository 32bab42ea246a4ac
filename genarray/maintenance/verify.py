"""`verify`: checks the log, and every byte of every segment that is still needed."""

from dataclasses import dataclass, field

import numpy as np

from genarray.core.errors import StoreError, abridged
from genarray.fs.locations import LocationLike
from genarray.maintenance.liveness import (
    Retention,
    live_segments,
    segments_of,
    trace,
    warn_of_unaccounted,
)
from genarray.storage.log import workers
from genarray.storage.log.commits import Log
from genarray.storage.log.files import CHECKPOINT, DamagedLogError
from genarray.storage.log.losses import stored_segments
from genarray.storage.log.state import State
from genarray.storage.pages import page_content
from genarray.storage.segment.reader import Segment
from genarray.storage.targets import Target, find_targets


@dataclass
class VerifyReport:
    """What `verify` found.

    Attributes:
        commits, segments, bytes: How much was checked.
        problems: A message for each problem. It is empty if all is well.

    Example:
        >>> report = genarray.verify("cohort")
        >>> report.segments > 0, report.problems
        (True, [])
    """

    commits: int = 0
    segments: int = 0
    bytes: int = 0
    problems: list[str] = field(default_factory=list)


def verify(store: LocationLike, *, rank: int | None = None) -> VerifyReport:
    """Check a store for damage. Returns a `VerifyReport`.

    It checks the log, and the segments of every kept snapshot and of every unfinished load.

    Args:
        store: The store's folder or URL, or its loader JSON.
        rank: Work only on this partition. By default, on all.

    Example:
        >>> genarray.verify("cohort").problems
        []
    """
    report = VerifyReport()
    try:
        targets = find_targets(store, rank)
    except DamagedLogError as error:
        return VerifyReport(problems=[str(error)])
    for target in targets:
        is_whole = _verify_log(target.log, report)
        try:
            _verify_segments(target, is_whole, report)
        except DamagedLogError as error:  # of a commit that lists segments
            report.problems += [str(error)] * (str(error) not in report.problems)
            continue
        if is_whole and target.leads:
            _look_for_strays(target.log)
    return report


def _look_for_strays(log: Log) -> None:
    """Not a problem: a backup that was made beside a load has such segments."""
    segments, unfinished = stored_segments(log.workspace), workers.unfinished(log.workspace)
    warn_of_unaccounted(log, log.look(lambda _: trace(log, segments, unfinished))[1])


def _verify_log(log: Log, report: VerifyReport) -> bool:
    checkpoints = set(log.files.checkpoints())
    state, is_whole = State(), True
    for number in range(1, log.state.commit + 1):
        report.commits += 1
        try:
            commit = log.files.commit(number)
            if is_whole:
                state.apply(commit)
        except DamagedLogError as error:
            report.problems.append(str(error))
            is_whole = False
        try:
            if number in checkpoints and log.files.read(number, State)[0] != state and is_whole:
                path = log.files.path(number, CHECKPOINT)
                raise DamagedLogError(f"the checkpoint {path} is not what the commits add up to")
        except DamagedLogError as error:
            report.problems.append(f"{error}; it may be deleted" if is_whole else str(error))
    return is_whole


def _verify_segments(target: Target, has_history: bool, report: VerifyReport) -> None:
    log, state = target.log, target.log.state
    current, staged = live_segments(state), segments_of(state, state.all_drafts())
    kept, pages = current, state.all_pages()
    if has_history:
        kept, pages = Retention(log, state.oldest).kept(state)
    for page in pages.values() if target.leads else ():
        report.segments += 1
        report.bytes += page.bytes
        try:
            page_content(log.workspace, page)
        except StoreError as error:
            report.problems.append(str(error))
    for path, (reference, load, rank) in (kept | staged).items():
        if not target.takes(rank):
            continue
        report.segments += 1
        report.bytes += reference.bytes
        try:
            Segment(log.workspace, reference).verify()
        except StoreError as error:
            callsets = load.callsets.take(
                np.arange(reference.first_callset, reference.stop_callset)
            )
            names = abridged(callsets.live.distinct_names())
            use = "an unfinished load" if path in staged else "earlier snapshots only"
            report.problems.append(
                f"{error} (it has calls of {names}{'' if path in current else f', for {use}'})"
            )
