"""Reads a partition's sources side by side, and writes what they give as segments."""

import heapq
import time
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from genarray.core.batch import CELL, SPAN, Batch, Blocks, Records
from genarray.core.fields import Field, merge_fields
from genarray.core.intervals import Int64s, Intervals
from genarray.formats.folder_reader import FolderReader, Reading
from genarray.formats.folders import Folder, FolderSource
from genarray.formats.reader import Chunk, progress_of, read_chunks
from genarray.formats.source import Scope
from genarray.formats.vcf.block_templates import ShapeTable
from genarray.ingest.plan import Plan
from genarray.runtime.tuning import Tuning
from genarray.storage.log.entries import Ranges, Stage
from genarray.storage.log.workers import Worker
from genarray.storage.segment.writer import Content, write_segment

Sources = Mapping[int, Iterator[Chunk]]
OnChunk = Callable[[int, Chunk], None]
_Heap = list[tuple[int, int]]  # each source, after the column that it has reached
_QUEUED = 2
_CONTIG_BYTES = 512  # that a source keeps for each contig that it has passed


@dataclass
class _Held:
    """What has been read and not yet written."""

    content: Content = field(default_factory=Content)
    _value_bytes: int = 0
    _cell_counts: dict[type, int] = field(default_factory=dict)
    _column_names: dict[type, set[str]] = field(default_factory=dict)

    def add(self, source: int, chunk: Chunk) -> None:
        self.content.spans.append(np.array([(source, *pair) for pair in chunk.spans], SPAN))
        self.extend(
            [chunk.records] if chunk.records else [], [chunk.blocks] if chunk.blocks else []
        )

    def extend(self, records: list[Records], blocks: list[Blocks]) -> None:
        self.content.records += records
        self.content.blocks += blocks
        for batch in (*records, *blocks):
            self._count(batch)

    @property
    def bytes(self) -> int:
        """Once merged, every cell has an offset in every column, whether it has values or not."""
        return self._value_bytes + sum(
            count * (CELL.itemsize + 8 * len(self._column_names[kind]))
            for kind, count in self._cell_counts.items()
        )

    def _count(self, batch: Batch) -> None:
        kind = type(batch)
        self._value_bytes += sum(column.values.nbytes for column in batch.columns.values())
        self._cell_counts[kind] = self._cell_counts.get(kind, 0) + len(batch)
        self._column_names.setdefault(kind, set()).update(batch.columns)


@dataclass
class _Advance:
    """How far the sources have come since the last segment."""

    taken: dict[int, int] = field(default_factory=dict)  # by source
    crossing: dict[int, int] = field(default_factory=dict)
    finished: list[int] = field(default_factory=list)
    fields: dict[Field, None] = field(default_factory=dict)
    dropped: set[str] = field(default_factory=set)
    began: float = field(default_factory=time.time)
    reading_seconds: float = 0.0

    def add(self, source: int, chunk: Chunk) -> None:
        self.taken[source] = chunk.taken
        if chunk.crossing:
            self.crossing[source] = chunk.crossing
        self.fields |= dict.fromkeys(chunk.fields)
        self.dropped.update(chunk.dropped)


def _read_here(
    sources: Sources, waiting: _Heap, wants_more: Callable[[], bool]
) -> Iterator[tuple[int, Chunk | None]]:
    while waiting and wants_more():
        _, source = heapq.heappop(waiting)
        yield source, next(sources[source], None)


def _read_apart(
    sources: Sources, waiting: _Heap, wants_more: Callable[[], bool], threads: int
) -> Iterator[tuple[int, Chunk | None]]:
    running: dict[Future[Chunk | None], int] = {}
    with ThreadPoolExecutor(threads) as pool:
        while running or (waiting and wants_more()):
            # With some waiting, so that no thread is idle until this one has its turn.
            while waiting and len(running) < threads + _QUEUED and wants_more():
                _, source = heapq.heappop(waiting)
                running[pool.submit(lambda chunks: next(chunks, None), sources[source])] = source
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                yield running.pop(future), future.result()


def as_ranges(callsets: Int64s) -> Ranges:
    return list(Intervals.points(callsets))


class Stager:
    def __init__(
        self, plan: Plan, worker: Worker, callsets: Int64s, tuning: Tuning, threads: int
    ) -> None:
        self._plan, self._worker, self._tuning, self._threads = plan, worker, tuning, threads
        self._ranges = as_ranges(callsets)
        self._shapes = ShapeTable()
        self._advance = _Advance()
        self.targets = plan.targets(callsets)

    def stages(
        self, scopes: Mapping[int, Scope], step: int, on_chunk: OnChunk, are_streams: bool = False
    ) -> Iterator[Stage]:
        """One for each segment that those sources fill, and at least one if `step` is 0."""
        contents = self._contents(scopes, on_chunk, are_streams)
        while True:
            segment = write_segment(
                self._worker, contents, self._shapes.shapes, self._tuning, self._threads
            )
            done, self._advance = self._advance, _Advance()
            if step and not (done.taken or done.finished):
                return
            yield Stage(
                load=self._plan.load.id,
                rank=self._worker.rank,
                step=step,
                callsets=self._ranges,
                segment=segment,
                taken=done.taken,
                crossing=done.crossing,
                finished=done.finished,
                fields=list(merge_fields(done.fields).values()),
                dropped=sorted(done.dropped),
                times=(done.began, done.began + done.reading_seconds, time.time()),
            )
            step += 1

    def _contents(
        self, scopes: Mapping[int, Scope], on_chunk: OnChunk, are_streams: bool
    ) -> Iterator[Content]:
        """Each is of one group of sources, so that a sample's read skips the other groups' tiles.

        Always reading the group and the source that are furthest left keeps a segment's range
        narrow. Nothing depends on that: a file whose contigs come in another order only widens it.
        """
        folders: dict[Folder, dict[int, Reading]] = {}
        for number in sorted(scopes):
            if isinstance(source := self._plan.sources[number], FolderSource):
                reading = Reading(source, self.targets[number], scopes[number])
                folders.setdefault(source.folder, {})[number] = reading
        for readings in folders.values():
            yield from self._of_folder(readings, on_chunk)
            scopes = {number: each for number, each in scopes.items() if number not in readings}
        numbers, threads = sorted(scopes), self._threads
        width, group = self._width(scopes), self._tuning.batch_sources
        if are_streams:  # which may share a producer or a file, so that none can wait
            width = group = max(len(numbers), 1)
            threads = 1
        for first in range(0, len(numbers), width):
            sources = {n: self._chunks(n, scopes[n]) for n in numbers[first : first + width]}
            heap = [(-1, source) for source in sources]
            groups = [heap[start : start + group] for start in range(0, len(heap), group)]
            while groups := [each for each in groups if each]:
                yield self._read(sources, min(groups), threads, on_chunk)

    def _of_folder(self, readings: dict[int, Reading], on_chunk: OnChunk) -> Iterator[Content]:
        """Its sources share tiles, so they are read together, in the groups that it chooses."""
        numbers, learner = np.array([*readings]), self._plan.learner_for(None)
        held, group, began = _Held(), list[int](), time.time()
        for joint in FolderReader([*readings.values()], learner).chunks(self._shapes, self._tuning):
            self._advance.reading_seconds += time.time() - began
            if joint.sources != group:
                yield held.content
                held, group = _Held(), joint.sources
            joint.spans["source"] = numbers[joint.spans["source"]]
            held.content.spans.append(joint.spans)
            held.extend(joint.records, joint.blocks)
            joint.records.clear()
            joint.blocks.clear()
            own = numbers[group].tolist()
            for number, chunk in zip(own, progress_of(joint, learner), strict=True):
                self._advance.add(number, chunk)
                on_chunk(number, chunk)
            self._advance.finished += own if joint.fraction == 1 else []
            # A further step would take it past the limit.
            if joint.fraction == 1 or held.bytes >= self._tuning.held_bytes * 3 // 4:
                yield held.content
                held = _Held()
            began = time.time()

    def _width(self, scopes: Mapping[int, Scope]) -> int:
        """How many sources are read side by side: whole groups, as far as memory allows."""
        tuning, offsets = self._tuning, self._plan.loader.vid.contigs.offsets
        each = 1
        for number, scope in scopes.items():
            contigs = offsets.searchsorted(scope.stop) - offsets.searchsorted(scope.begin)
            waiting = self._plan.sources[number].waiting_bytes + int(contigs) * _CONTIG_BYTES
            each = max(each, waiting)
        groups = max(tuning.open_bytes // each // tuning.batch_sources, 1)
        return min(groups * tuning.batch_sources, tuning.open_sources)

    def _read(self, sources: Sources, waiting: _Heap, threads: int, on_chunk: OnChunk) -> Content:
        held, began = _Held(), time.time()
        read = _read_here if threads == 1 else partial(_read_apart, threads=threads)
        for source, chunk in read(sources, waiting, lambda: held.bytes < self._tuning.held_bytes):
            if chunk:
                held.add(source, chunk)
                self._advance.add(source, chunk)
                on_chunk(source, chunk)
                heapq.heappush(waiting, (chunk.column, source))
            else:
                self._advance.finished.append(source)
        self._advance.reading_seconds += time.time() - began
        return held.content

    def _chunks(self, number: int, scope: Scope) -> Iterator[Chunk]:
        source, learner = self._plan.sources[number], self._plan.learner_for(number)
        targets = self.targets[number]
        return read_chunks(source, targets, learner, self._shapes, scope, self._tuning)
