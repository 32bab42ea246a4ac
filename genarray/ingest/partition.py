"""Loads partitions: each stages its segments one by one, then publishes them together."""

import threading
from collections import deque
from collections.abc import Iterator
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from dataclasses import dataclass, field
from functools import partial

from genarray.core.errors import ConflictError, GenarrayError, InputError
from genarray.core.intervals import Int64s
from genarray.formats.reader import Chunk
from genarray.ingest import conflicts
from genarray.ingest.overlaps import check_no_overlap
from genarray.ingest.plan import Plan
from genarray.ingest.staging import Stager, as_ranges
from genarray.runtime.progress import Progress
from genarray.runtime.tuning import DEFAULT_PATIENCE, Tuning
from genarray.storage.log import workers
from genarray.storage.log.commits import Log
from genarray.storage.log.entries import Abort, Entry, Lease, Publish, Stage
from genarray.storage.log.extents import unsettled_loads, visible_extents
from genarray.storage.log.parts import Part
from genarray.storage.log.state import State
from genarray.storage.segment.folders import discard
from genarray.storage.segment.reader import Segment

_LONGEST_PAUSE = 2.0


class CancelledError(Exception):
    """Another partition of this process failed, or the user interrupted."""


class BusyError(Exception):
    """A live worker is loading the partition, which therefore cannot be claimed."""


class _OvertakenError(Exception):
    """Another process has committed to the partition, or has changed its samples."""


@dataclass
class PartitionLoader:
    plan: Plan
    rank: int
    log: Log
    tuning: Tuning
    threads: int
    progress: Progress
    cancelled: threading.Event
    patience: float | None = None
    """If partitions are claimed: the seconds of silence after which a worker's may be taken."""
    miscounted: set[str] = field(default_factory=set)
    callsets: Int64s = field(init=False)  # those that the partition lacked, once it has run
    _seen_holder: str | None = field(default=None, init=False)

    def run(self) -> Part | None:
        """Returns what it published, or None if the partition already had it all."""
        workspace, task = self.log.workspace, (self.plan.load.id, self.rank)
        array = self.plan.load.partitions[self.rank].array
        while self.log.look(self._take_up):
            self._worker = workers.Worker(
                workspace, *task, array, self.patience or DEFAULT_PATIENCE
            )
            with self._worker:
                try:
                    published = self._attempt()
                except _OvertakenError:
                    # They may have to be read again.
                    self.progress.advance(self.rank, 0.0, -self.progress.records[self.rank])
                    continue
            workers.forget_dead(workspace, task)
            return published
        self.progress.advance(self.rank, 1.0, 0)
        return None

    def _attempt(self) -> Part:
        if self.patience is not None:
            self.log.commit(self._lease)
            self._seen_holder = self._worker.id
        stager = Stager(self.plan, self._worker, self.callsets, self.tuning, self.threads)
        sizes = {source: max(self.plan.sources[source].size, 1) for source in stager.targets}
        total = sum(sizes.values())
        self._weights = {source: size / total for source, size in sizes.items()}
        self._fractions = dict.fromkeys(self._finished, 1.0)
        self._crossing: dict[int, int] = {}
        self._fraction = sum(self._weights[source] for source in self._finished)

        scopes = {
            source: self.plan.scope_of(source, self.rank, self._taken.get(source, 0))
            for source in sizes.keys() - self._finished
        }
        unchecked = {*scopes}
        for stage in self._written(stager.stages(scopes, self._step, self._on_chunk)):
            self._commit(stage)
            # So that a sample loaded twice is refused now, not hours later.
            if not unchecked.isdisjoint(stage.taken) and len(stage.finished) < len(scopes):
                self._commit_if_sound([])
            unchecked.difference_update(stage.taken)
        return self._commit_if_sound([Publish(self.plan.load.id, self.rank)])

    def _take_up(self, state: State) -> bool:
        """Find what is left to do, and how far an earlier run got with it."""
        conflicts.check_not_aborted(self.plan, state)
        plan, found = self.plan.as_of(state), visible_extents(state, self.plan.load.id)
        if not conflicts.has_work(plan, self.rank, found):
            return False
        if plan.load.id not in state.loads:
            raise GenarrayError("another rank abandoned this load; run it again")
        self._seen_holder = self._holder(state)
        if self.patience is not None:
            beats = workers.heartbeats(self.log.workspace, (plan.load.id, self.rank))
            if any(heartbeat.why_dead(self.patience) is None for heartbeat in beats):
                raise BusyError
        self.callsets = conflicts.missing_callsets(plan, self.rank, found)
        draft = state.draft(plan.load.id, self.rank)
        self._seen_draft = draft.commit if draft else None
        self._seen_standing = self._standing(state)
        resumed = draft if draft and draft.callsets == as_ranges(self.callsets) else None
        if resumed and resumed.commit <= plan.resumes_after:
            resumed = None
        # On a full disk, vacuum deletes before it can commit.
        if resumed and not all(Segment(self.log.workspace, s).exists() for s in resumed.segments):
            resumed = None
        self._step = resumed.steps if resumed else 0
        self._taken = dict(resumed.taken) if resumed else {}
        self._finished = set(resumed.finished) if resumed else set()
        return True

    def _holder(self, state: State) -> str | None:
        return state.holders.get(self.plan.load.id, {}).get(self.rank)

    def _lease(self, state: State) -> list[Entry]:
        self._check_still_ours(state)
        return [Lease(self.plan.load.id, self.rank, self._worker.id)]

    def _standing(self, state: State) -> tuple[int | None, int]:
        """Changes when the partition is published, or a sample is removed or replaced."""
        load = state.loads[self.plan.load.id]
        published = state.published.get(load.id, {}).get(self.rank)
        return published, load.callsets.live_count

    def _on_chunk(self, source: int, chunk: Chunk) -> None:
        if self.cancelled.is_set():
            raise CancelledError("it was interrupted, or another partition of its process failed")
        self.miscounted |= chunk.miscounted
        self._fraction += self._weights[source] * (chunk.fraction - self._fractions.get(source, 0))
        self._fractions[source] = chunk.fraction
        fresh = chunk.taken - self._taken.get(source, 0)
        # A record that crosses in is counted by the partition in which it starts.
        crossed = chunk.crossing - self._crossing.get(source, 0)
        self._taken[source], self._crossing[source] = chunk.taken, chunk.crossing
        self._worker.advance(self._fraction)
        self.progress.advance(self.rank, self._fraction, max(fresh - crossed, 0))

    def _written(self, stages: Iterator[Stage]) -> Iterator[Stage]:
        try:
            yield from stages
        except OSError:
            self.log.look(self._check_still_ours)  # a vacuum may have deleted one half-written
            raise

    def _commit(self, stage: Stage) -> None:
        def propose(state: State) -> list[Entry]:
            try:
                self._check_still_ours(state)
            except (GenarrayError, _OvertakenError):
                if stage.segment:
                    discard(self.log.workspace, stage.segment)
                raise
            return [stage]

        self._seen_draft = self.log.commit(propose)

    def _check_still_ours(self, state: State) -> Part | None:
        conflicts.check_not_aborted(self.plan, state)
        if self.plan.load.id not in state.loads or self._worker.id in self.log.given_up:
            raise _OvertakenError
        draft = state.draft(self.plan.load.id, self.rank)
        moved = (draft.commit if draft else None) != self._seen_draft
        taken_over = self.patience is not None and self._holder(state) != self._seen_holder
        if moved or taken_over or self._standing(state) != self._seen_standing:
            raise _OvertakenError
        return draft

    def _commit_if_sound(self, entries: list[Entry]) -> Part:
        """A clash is committed as it is found, so that of two loads only one gives way."""
        outcome: list[Part | ConflictError] = []

        def propose(state: State) -> list[Entry]:
            draft, plan = self._check_still_ours(state), self.plan.as_of(state)
            found = visible_extents(state, plan.load.id)
            assert draft
            try:
                conflicts.check_may_update(plan, self.rank, found)
                check_no_overlap(plan, self.log.workspace, draft, found, state)
            except ConflictError as error:
                outcome[:] = [error]
                return [Abort(plan.load.id, str(error), clashed=True)]
            outcome[:] = [draft]
            return entries

        self.log.commit(propose)
        if isinstance(outcome[0], ConflictError):
            raise outcome[0]
        return outcome[0]


def run_loaders(
    loaders: list[PartitionLoader], at_once: int, cancelled: threading.Event
) -> list[Part]:
    """On this process's threads. The load is abandoned if one meets bad data."""
    waiting, lock = deque(loaders), threading.Lock()
    parts: list[Part] = []
    failures: list[tuple[PartitionLoader, BaseException]] = []

    def work() -> None:
        refusals, pause = 0, 0.05
        while not cancelled.is_set():
            with lock:
                if not waiting:
                    return
                loader = waiting.popleft()
            try:
                parts.extend(filter(None, [loader.run()]))
                refusals = 0
            except BusyError:
                # Its worker may yet die, so it is looked at again after the others.
                waiting.append(loader)
                refusals += 1
            except BaseException as error:
                failures.append((loader, error))
                raise
            if refusals and refusals >= len(waiting):
                cancelled.wait(pause)
                refusals, pause = 0, min(2 * pause, _LONGEST_PAUSE)

    with ThreadPoolExecutor(at_once) as pool:
        try:
            wait([pool.submit(work) for _ in range(at_once)], return_when=FIRST_EXCEPTION)
        finally:
            cancelled.set()
    for loader, error in sorted(failures, key=lambda failure: failure[0].rank):
        if isinstance(error, InputError | ConflictError):
            abort = Abort(loader.plan.load.id, str(error), isinstance(error, ConflictError))
            for log in {each.log for each in loaders}:
                log.commit(partial(_abort_if_live, abort))
        if not isinstance(error, CancelledError):
            raise error
    return parts


def _abort_if_live(abort: Abort, state: State) -> list[Abort]:
    if abort.load not in state.loads or abort.load in state.aborted:
        return []
    # Compact and vacuum take a finished load for good.
    is_old = 0 < max(state.published.get(abort.load, {}).values(), default=0) <= state.final
    return [] if is_old and abort.load not in unsettled_loads(state) else [abort]
