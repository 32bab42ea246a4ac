"""Loads record streams into one partition.

A stream cannot be read twice, so there is nothing to resume: its segments are written first, and
one commit then announces, stages and publishes them all.
"""

import time
from collections.abc import Callable
from contextlib import ExitStack

import msgspec

from genarray.core.errors import StoreError
from genarray.formats.reader import Chunk
from genarray.formats.source import Scope
from genarray.ingest import conflicts as rules
from genarray.ingest.diagnostics import absence_notes, surprise_notes, warn_of
from genarray.ingest.plan import Plan
from genarray.ingest.run import AfterLoad, LoadReport
from genarray.ingest.staging import SegmentBuffer, Stager, as_ranges
from genarray.runtime.tuning import Tuning
from genarray.storage.log.commits import Log
from genarray.storage.log.entries import Entry, Publish, Stage
from genarray.storage.log.extents import PartitionExtent, visible_extents
from genarray.storage.log.state import Part, State
from genarray.storage.log.workers import Worker, forget_dead
from genarray.storage.segment.writer import discard


class StreamLoader:
    """`make_plan` is asked again at the end, when the streams' fingerprints are known."""

    def __init__(
        self, make_plan: Callable[[], Plan], rank: int, tuning: Tuning, threads: int
    ) -> None:
        self._make_plan, self._rank, self._tuning, self._threads = make_plan, rank, tuning, threads
        self._plan = make_plan()
        self._log = Log(self._plan.loader.partitions[rank].workspace)
        self._callsets = PartitionExtent.whole(self._plan.load, rank, None).callsets.tolist()
        self._worker = Worker(
            self._log.workspace, "stream", rank, self._plan.load.partitions[rank].array
        )
        self._stages: list[Stage] = []
        self._miscounted: set[str] = set()
        self._published: Part | None = None

    def run(self, after: AfterLoad) -> LoadReport:
        started = time.monotonic()
        # What the store would refuse in the end is refused before any record is pulled.
        self._log.look(self._begin)
        warn_of(self._plan.notes)
        self._worker.tells_why = False  # the caller is told, and nothing is left to resume
        with self._worker:
            report = self._load(started)
        forget_dead(self._log.workspace, ("stream", self._rank))
        after(self._log, [self._rank], self._tuning)
        return report

    def _load(self, started: float) -> LoadReport:
        with ExitStack() as on_failure:
            on_failure.callback(self._discard)
            self._write_segments()
            self._plan = self._make_plan()
            self._log.look(self._propose)
            # Warnings may be set to raise, and must then leave nothing committed.
            parts = [self._published] if self._published else []
            warn_of(surprise_notes(self._plan, parts, self._miscounted))
            warn_of(absence_notes(self._plan, self._log.state))
            on_failure.pop_all()
        try:
            self._log.commit(self._propose)
        finally:
            if self._published is None:  # or else the commit may stand, whatever was raised
                self._discard()
        segments = self._published.segments if self._published else []
        counts = {source: n for stage in self._stages for source, n in stage.started.items()}
        return LoadReport(
            partitions=len(self._plan.loader.partitions),
            samples=len(self._callsets),
            loaded=[self._rank] if self._published else [],
            skipped=[] if self._published else [self._rank],
            records=sum(counts.values()),
            stored_bytes=sum(segment.bytes for segment in segments),
            seconds=time.monotonic() - started,
        )

    def _write_segments(self) -> None:
        loader = self._plan.loader
        partition = loader.partitions[self._rank]
        describe = loader.vid.contigs.describe
        refusal = (
            f"the record is outside rank {self._rank}'s partition, which is the contigs of "
            f"{loader.vid.origin} from {describe(partition.begin)} to "
            f"{describe(partition.stop - 1)}; iterate over the importer's partition only, "
            "or set ignore_cells_not_in_partition"
        )
        scope = Scope(
            partition.begin,
            partition.stop,
            in_column_order=True,
            refusal=None if loader.ignore_cells_not_in_partition else refusal,
        )
        stager = Stager(self._plan, self._worker, self._callsets, self._tuning, self._threads)
        # All side by side and in this thread, since iterators may share a producer or a file.
        for buffer in stager.read(dict.fromkeys(stager.targets, scope), 1, self._on_chunk):
            self._stages.append(stager.write(buffer, len(self._stages)))
        if not self._stages:
            self._stages.append(stager.write(SegmentBuffer(), 0))

    def _on_chunk(self, source: int, chunk: Chunk) -> None:
        self._miscounted |= chunk.miscounted

    def _begin(self, state: State) -> list[Entry]:
        return rules.begin(self._plan, self._log.workspace, [self._rank], state)

    def _propose(self, state: State) -> list[Entry]:
        plan, rank, found = self._plan.as_of(state), self._rank, visible_extents(state)
        self._published = None
        entries = self._begin(state)
        if not rules.has_work(plan, rank, found):
            return []
        if self._worker.id in self._log.given_up:
            raise StoreError(
                "this import was silent so long that a vacuum deleted its segments; run it again"
            )
        # Samples that the store has from the very same records are left out of the extent.
        callsets = as_ranges(rules.missing_callsets(plan, rank, found))
        draft = Part(plan.load.id, rank, callsets)
        for stage in self._stages:
            entries.append(msgspec.structs.replace(stage, load=plan.load.id, callsets=callsets))
            draft.add(stage)
        rules.check_no_overlap(plan, self._log.workspace, draft, found)
        self._published = draft
        return [*entries, Publish(plan.load.id, rank)]

    def _discard(self) -> None:
        for stage in self._stages:
            if stage.segment:
                discard(self._log.workspace, stage.segment)
