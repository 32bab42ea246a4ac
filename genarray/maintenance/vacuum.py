"""`vacuum`: deletes the segments that no kept snapshot and no running load needs."""

import time
from bisect import bisect_right
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from pathlib import Path

from genarray.core.intervals import Intervals
from genarray.fs.drafts import DRAFT_NAME
from genarray.fs.locations import LocationLike, backend
from genarray.maintenance.liveness import (
    Retention,
    dead_callsets,
    live_callsets_by_part,
    live_segments,
    segments_of,
)
from genarray.storage.log import workers
from genarray.storage.log.commits import Log
from genarray.storage.log.entries import Entry, Vacuum
from genarray.storage.log.files import CHECKPOINT
from genarray.storage.log.state import State
from genarray.storage.segment.writer import CATALOG, SEGMENT_NAME
from genarray.storage.targets import find_targets

DEFAULT_KEEP = timedelta(days=7)

_DRAFT_FILE_SECONDS = 3600


@dataclass
class VacuumReport:
    segments: int = 0  # deleted
    bytes: int = 0
    kept_bytes: int = 0  # for earlier snapshots alone
    uncompacted: list[str] = field(default_factory=list)
    """Removed samples whose calls share segments with others', until `compact` has run."""


def vacuum(
    store: LocationLike,
    *,
    keep: timedelta = DEFAULT_KEEP,
    dry_run: bool = False,
    rank: int | None = None,
) -> VacuumReport:
    """Delete what neither a snapshot nor a crashed load of the last `keep` needs."""
    if keep < timedelta(0):
        raise ValueError(f"keep cannot be negative: {keep}")
    report = VacuumReport()
    for target in find_targets(store, rank):
        _Vacuum(target.log, keep).run(report, dry_run)
    return report


class _Vacuum:
    def __init__(self, log: Log, keep: timedelta) -> None:
        self._log, self._keep = log, keep
        beating = (each.array for each in workers.heartbeats(log.workspace))
        arrays = {CATALOG, *log.state.arrays, *beating}
        # In this order: a worker beats from before its first segment until after its last commit.
        self._owners = {
            f"{array}/{name}": match["worker"]
            for array in arrays
            for name in backend(log.workspace / array).names()
            if (match := SEGMENT_NAME.fullmatch(name))
        }
        self._heartbeats = workers.heartbeats(log.workspace)
        self._living = [each for each in self._heartbeats if each.why_dead() is None]
        self._expired = (
            self._last_commit_before(datetime.now(UTC) - keep) if keep else log.state.commit
        )
        self._oldest = max(self._expired, log.look(lambda state: state.oldest))
        self._retention = Retention(log, self._oldest)
        self._kept_so_far = Retention(log, log.state.oldest).sizes(log.state).keys()

    def run(self, report: VacuumReport, dry_run: bool) -> None:
        log = self._log
        (log.look if dry_run else log.commit)(self._propose)
        for path in self._garbage:
            report.bytes += sum(backend(log.workspace / path).sizes().values())
            if not dry_run:
                backend(log.workspace / path).remove_tree()
        report.segments += len(self._garbage)
        report.kept_bytes += self._kept_bytes
        report.uncompacted += [n for n in _uncompacted(log.state) if n not in report.uncompacted]
        if not dry_run:
            self._tidy_log()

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
        }
        old = needed.keys() - live_segments(state).keys() - state.catalog.all_pages().keys()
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
            for callset in (each for start, stop in dead for each in load.callsets[start:stop]):
                if callset.gone and callset.row in removed:
                    names[removed[callset.row]] = None
    return list(names)
