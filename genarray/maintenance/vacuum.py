"""`vacuum`: deletes the segments that the log accounts for, and that nothing needs."""

import os
import time
import warnings
from bisect import bisect_right
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from pathlib import Path

from genarray.core.errors import GenarrayWarning
from genarray.core.intervals import Intervals
from genarray.fs.drafts import DRAFT_NAME
from genarray.fs.local import NO_ROOM
from genarray.fs.locations import LocationLike, backend
from genarray.maintenance.liveness import (
    Retention,
    dead_callsets,
    live_callsets_by_part,
    live_segments,
    segments_of,
    trace,
    warn_of_unaccounted,
)
from genarray.storage.log import workers
from genarray.storage.log.commits import Log
from genarray.storage.log.entries import Entry, Vacuum
from genarray.storage.log.files import CHECKPOINT
from genarray.storage.log.losses import stored_segments
from genarray.storage.log.state import State
from genarray.storage.segment.manifest import MANIFEST
from genarray.storage.targets import find_targets

DEFAULT_KEEP = timedelta(days=7)

_DRAFT_FILE_SECONDS = 3600


@dataclass
class VacuumReport:
    """What `vacuum` deleted and kept.

    Attributes:
        segments, bytes: The number of segments, and of bytes, that were deleted.
        kept_bytes: The size of what is kept only for earlier snapshots.
        uncompacted: Removed samples that are still stored beside others, in segments or in the
            sample table. `compact` drops them.

    Example:
        >>> _ = genarray.remove_samples("cohort", "east1")
        >>> genarray.vacuum("cohort").uncompacted
        ['east1']
    """

    segments: int = 0
    bytes: int = 0
    kept_bytes: int = 0
    uncompacted: list[str] = field(default_factory=list)


def vacuum(
    store: LocationLike,
    *,
    keep: timedelta = DEFAULT_KEEP,
    dry_run: bool = False,
    rank: int | None = None,
) -> VacuumReport:
    """Free disk space by deleting old snapshots' files. Returns a `VacuumReport`.

    Args:
        store: The store's folder or URL, or its loader JSON.
        keep: Keep the snapshots, and the work of crashed loads, from this last period.
        dry_run: Report what would be deleted, and delete nothing.
        rank: Work only on this partition's workspace. By default, on all.

    Example:
        >>> from datetime import timedelta
        >>> genarray.vacuum("cohort", keep=timedelta(days=30), dry_run=True).segments
        0
    """
    if keep < timedelta(0):
        raise ValueError(f"keep cannot be negative: {keep}")
    report = VacuumReport()
    for target in find_targets(store, rank, unit="workspace"):
        _Vacuum(target.log, keep).run(report, dry_run)
    return report


class _Vacuum:
    def __init__(self, log: Log, keep: timedelta) -> None:
        self._log, self._keep = log, keep
        # In this order: a worker beats from before its first segment until after its last commit.
        self._unfinished = workers.unfinished(log.workspace)
        self._owners = stored_segments(log.workspace)
        self._heartbeats = workers.heartbeats(log.workspace)
        self._living = [each for each in self._heartbeats if each.why_dead() is None]
        self._expired = (
            self._last_commit_before(datetime.now(UTC) - keep) if keep else log.state.commit
        )
        self._oldest = max(self._expired, log.look(lambda state: state.oldest))
        self._retention = Retention(log, self._oldest)
        self._kept_so_far = Retention(log, log.state.oldest).sizes(log.state).keys()
        known = self._kept_so_far | segments_of(log.state, log.state.all_drafts()).keys()
        self._uncommitted, self._unaccounted = trace(
            log,
            {path: worker for path, worker in self._owners.items() if path not in known},
            self._unfinished | {each.worker for each in self._heartbeats},
        )
        self._sizes: dict[str, int] = {}  # of what has been deleted

    def run(self, report: VacuumReport, dry_run: bool) -> None:
        log = self._log
        if dry_run:
            log.look(self._propose)
        else:
            self._commit()
        for path in self._garbage - self._sizes.keys():
            self._delete(path, dry_run)
        report.segments += len(self._sizes)
        report.bytes += sum(self._sizes.values())
        report.kept_bytes += self._kept_bytes
        report.uncompacted += [n for n in _uncompacted(log.state) if n not in report.uncompacted]
        if not dry_run:
            self._tidy_log()
        warn_of_unaccounted(log, self._unaccounted)

    def _commit(self) -> None:
        """On a full disk, as few segments as make room are deleted ahead of the commit."""
        log = self._log
        while True:
            try:
                log.commit(self._propose)
                return
            except OSError as error:
                if error.errno not in NO_ROOM:
                    raise
                log.look(self._propose)
                if not (left := self._garbage - self._sizes.keys()):
                    note = (
                        f"the log of {log.workspace} could not record this vacuum "
                        f"({os.strerror(error.errno)}); run it again once there is room"
                    )
                    warnings.warn(note, GenarrayWarning, stacklevel=4)
                    return
            # Last what a rerun may resume from, and what a worker that is only slow may commit.
            drafts = segments_of(log.state, log.state.all_drafts())
            parts = segments_of(log.state, log.state.parts)
            order = sorted(left, key=lambda p: (p in self._uncommitted, p in drafts, p in parts))
            for path in order[: len(self._sizes) + 1]:
                self._delete(path)

    def _delete(self, path: str, dry_run: bool = False) -> None:
        folder = self._log.workspace / path
        self._sizes[path] = sum(backend(folder).sizes().values())
        if not dry_run:
            backend(folder / MANIFEST).remove_file()
            backend(folder).remove_tree()

    def _last_commit_before(self, moment: datetime) -> int:
        def time_of(number: int) -> datetime:
            return datetime.fromisoformat(self._log.files.commit(number).time)

        return bisect_right(range(1, self._log.state.commit + 1), moment, key=time_of)

    def _propose(self, state: State) -> list[Entry]:
        attended = {(each.load, each.rank) for each in self._living}
        drafts = state.all_drafts()
        stale = [
            d for d in drafts if d.commit <= self._expired and (d.load, d.rank) not in attended
        ]
        staged = segments_of(state, drafts).keys() - segments_of(state, stale).keys()
        needed, living = self._retention.sizes(state), {each.worker for each in self._living}
        self._garbage = {
            path
            for path, worker in self._owners.items()
            if path not in needed and path not in staged and worker not in living
        } - self._unaccounted
        old = needed.keys() - live_segments(state).keys() - state.all_pages().keys()
        self._kept_bytes = sum(needed[path] for path in old)
        emptied = [p.commit for p in state.parts if any(s.path not in needed for s in p.segments)]
        if not (self._garbage or stale or self._kept_so_far - needed.keys()):
            return []
        given_up = sorted({self._owners[path] for path in self._garbage})
        oldest = max(self._oldest, state.oldest)
        return [Vacuum(oldest, [(draft.load, draft.rank) for draft in stale], emptied, given_up)]

    def _tidy_log(self) -> None:
        log, expiry = self._log, time.time() - self._keep.total_seconds()
        for heartbeat in self._heartbeats:
            # A crashed load's heartbeat is kept for `status` to explain.
            is_of_use = heartbeat.load in log.state.loads and heartbeat.time > expiry
            if heartbeat not in self._living and not is_of_use:
                workers.forget(log.workspace, heartbeat)
        for worker in self._unfinished - {each.worker for each in self._living}:
            workers.remove_tombstone(log.workspace, worker)
        for number in [n for n in log.files.checkpoints() if n <= log.state.oldest][1:]:
            backend(log.files.path(number, CHECKPOINT)).remove_file()
        if isinstance(log.files.folder, Path):
            for path in log.files.folder.glob("*/.*"):
                with suppress(FileNotFoundError):
                    is_old = time.time() - path.stat().st_mtime > _DRAFT_FILE_SECONDS
                    if is_old and DRAFT_NAME.fullmatch(path.name):
                        path.unlink()


def _uncompacted(state: State) -> list[str]:
    live, names = live_callsets_by_part(state), dict[str, None]()
    removed = state.removed
    for part in state.parts:
        if part.segments and part.commit in live:
            load = state.loads[part.load]
            stored = Intervals.of((s.first_callset, s.stop_callset) for s in part.segments)
            dead = dead_callsets(part, load, live[part.commit]) & stored
            rows = load.callsets.rows[dead.each()][load.callsets.gone[dead.each()]]
            names |= dict.fromkeys(removed[row] for row in rows.tolist() if row in removed)
    names |= {name: None for name, new in state.sample_table.moves.items() if not new}
    return list(names)
