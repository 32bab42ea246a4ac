"""Loads one partition: stages its segments one by one, then publishes them together."""

import threading
from dataclasses import dataclass, field

from genarray.load import rules
from genarray.load.batches import Haul, read_hauls
from genarray.load.plan import Plan
from genarray.load.progress import Progress
from genarray.load.staging import Stager, as_ranges
from genarray.model.errors import GenarrayError
from genarray.model.sizes import Sizes
from genarray.sources.reader import Chunk
from genarray.sources.scope import Scope
from genarray.storage.entries import Entry, Part, Publish, State
from genarray.storage.holdings import claims
from genarray.storage.log import Log
from genarray.storage.segments import discard_segment


class CancelledError(Exception):
    """Another partition of this process failed, or the user interrupted."""


class _OvertakenError(Exception):
    """Another process is loading the same partition, and committed first."""


@dataclass
class PartitionLoader:
    plan: Plan
    rank: int
    log: Log
    sizes: Sizes
    threads: int
    progress: Progress
    cancelled: threading.Event
    miscounted: set[str] = field(default_factory=set)

    def run(self) -> Part | None:
        """Returns what it published, or None if the partition already had it all."""
        while True:
            try:
                return self._attempt()
            except _OvertakenError:
                continue

    def _attempt(self) -> Part | None:
        if not self.log.look(self._take_up):
            self.progress.advance(self.rank, 1.0, 0)
            return None
        partition = self.plan.load.partitions[self.rank]
        stager = Stager(self.plan, self.rank, self._callsets, self.sizes, self.threads)
        sizes = {source: max(self.plan.sources[source].size, 1) for source in stager.sources}
        total = sum(sizes.values())
        self._shares = {source: size / total for source, size in sizes.items()}
        self._fractions = dict.fromkeys(self._finished, 1.0)
        self._crossing: dict[int, int] = {}
        self._fraction = sum(self._shares[source] for source in self._finished)

        unfinished = sorted(sizes.keys() - self._finished)
        for first in range(0, len(unfinished), self.sizes.batch_sources):
            chunks = stager.open_batch(
                {
                    source: Scope(partition.begin, partition.stop, self._taken.get(source, 0))
                    for source in unfinished[first : first + self.sizes.batch_sources]
                }
            )
            hauls = read_hauls(chunks, self.sizes.segment_bytes, self.threads, self._on_chunk)
            for count, haul in enumerate(hauls):
                self._stage(stager, haul)
                if count == 0:  # so that a sample loaded twice is refused now, not hours later
                    self.log.look(self._check_draft)
        if self._step == 0:
            self._stage(stager, Haul())
        self.log.commit(self._publish)
        return self._published

    def _take_up(self, state: State) -> bool:
        """Find what is left to do, and how far an earlier run got with it."""
        rules.check_not_aborted(self.plan, state)
        found = claims(state)
        self._callsets = rules.missing_callsets(self.plan, self.rank, found)
        self._ranges = as_ranges(self._callsets)
        draft = state.draft(self.plan.load.id, self.rank)
        self._seen_steps = draft.steps if draft else 0
        self._seen_parts = self._count_published(state)
        resumed = draft if draft and draft.callsets == self._ranges else None
        self._step = resumed.steps if resumed else 0
        self._taken = dict(resumed.taken) if resumed else {}
        self._finished = set(resumed.finished) if resumed else set()
        begun = self.plan.load.id in state.loads
        return begun and rules.has_work(self.plan, self.rank, found)

    def _count_published(self, state: State) -> int:
        return sum((part.load, part.rank) == (self.plan.load.id, self.rank) for part in state.parts)

    def _on_chunk(self, source: int, chunk: Chunk) -> None:
        if self.cancelled.is_set():
            raise CancelledError
        self.miscounted |= chunk.miscounted
        self._fraction += self._shares[source] * (chunk.fraction - self._fractions.get(source, 0))
        self._fractions[source] = chunk.fraction
        # While a resumed source passes over its stored records, its count is still behind.
        fresh = max(chunk.taken - self._taken.get(source, 0), 0)
        self._taken[source] = self._taken.get(source, 0) + fresh
        # A record that crosses in is counted by the partition in which it starts.
        crossed = chunk.crossing - self._crossing.get(source, 0)
        self._crossing[source] = chunk.crossing
        self.progress.advance(self.rank, self._fraction, max(fresh - crossed, 0))

    def _stage(self, stager: Stager, haul: Haul) -> None:
        stage = stager.write(haul, self._step, self._taken)

        def propose(state: State) -> list[Entry]:
            try:
                self._check_still_ours(state)
            except (GenarrayError, _OvertakenError):
                if stage.segment:
                    discard_segment(self.log.workspace, stage.segment)
                raise
            return [stage]

        self.log.commit(propose)
        self._seen_steps = self._step = self._step + 1

    def _check_still_ours(self, state: State) -> Part | None:
        rules.check_not_aborted(self.plan, state)
        if self.plan.load.id not in state.loads:
            raise GenarrayError("another rank abandoned this load; run it again")
        draft = state.draft(self.plan.load.id, self.rank)
        moved = (draft.steps if draft else 0) != self._seen_steps
        replaced = draft and self._step and draft.callsets != self._ranges
        if moved or replaced or self._count_published(state) != self._seen_parts:
            raise _OvertakenError
        return draft

    def _check_draft(self, state: State) -> Part:
        draft, found = self._check_still_ours(state), claims(state)
        assert draft
        rules.check_may_update(self.plan, self.rank, found)
        rules.check_no_overlap(self.plan, self.log.workspace, draft, found)
        return draft

    def _publish(self, state: State) -> list[Entry]:
        self._published = self._check_draft(state)
        return [Publish(self.plan.load.id, self.rank)]
