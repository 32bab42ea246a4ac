"""Reads a partition's sources side by side, and writes what they give as segments."""

import heapq
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from genarray.core.batch import CELL, Batch, Blocks, Records
from genarray.core.fields import merge_fields
from genarray.core.intervals import Intervals
from genarray.formats.reader import Chunk, Target, read_chunks
from genarray.formats.source import Scope
from genarray.formats.vcf.block_templates import ShapeTable
from genarray.ingest.plan import Plan
from genarray.runtime.tuning import Tuning
from genarray.storage.log.entries import Ranges, Stage
from genarray.storage.log.workers import Worker
from genarray.storage.segment.writer import write_segment

Sources = Mapping[int, Iterator[Chunk]]
_Heap = list[tuple[int, int]]  # each source, after the column that it has reached


@dataclass
class SegmentBuffer:
    """What has been read since the last segment."""

    records: list[Records] = field(default_factory=list)
    blocks: list[Blocks] = field(default_factory=list)
    latest: dict[int, Chunk] = field(default_factory=dict)  # by source
    spans: dict[int, list[tuple[int, int]]] = field(default_factory=dict)
    finished: list[int] = field(default_factory=list)
    _value_bytes: int = 0
    _cell_counts: dict[type, int] = field(default_factory=dict)
    _column_names: dict[type, set[str]] = field(default_factory=dict)

    def add(self, source: int, chunk: Chunk) -> None:
        self.latest[source] = chunk
        self.spans.setdefault(source, []).extend(chunk.spans)
        if chunk.records:
            self.records.append(chunk.records)
            self._count(chunk.records)
        if chunk.blocks:
            self.blocks.append(chunk.blocks)
            self._count(chunk.blocks)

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


def _read_here(sources: Sources, waiting: _Heap) -> Iterator[tuple[int, Chunk | None]]:
    while waiting:
        _, source = heapq.heappop(waiting)
        yield source, next(sources[source], None)


def _read_apart(
    sources: Sources, waiting: _Heap, threads: int
) -> Iterator[tuple[int, Chunk | None]]:
    running: dict[Future[Chunk | None], int] = {}
    with ThreadPoolExecutor(threads) as pool:
        while waiting or running:
            while waiting and len(running) < threads:
                _, source = heapq.heappop(waiting)
                running[pool.submit(lambda chunks: next(chunks, None), sources[source])] = source
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                yield running.pop(future), future.result()


def as_ranges(callsets: Sequence[int]) -> Ranges:
    return list(Intervals.points(np.array(callsets, np.int64)))


class Stager:
    def __init__(
        self, plan: Plan, worker: Worker, callsets: Sequence[int], tuning: Tuning, threads: int
    ) -> None:
        self._plan, self._worker, self._tuning, self._threads = plan, worker, tuning, threads
        self._ranges = as_ranges(callsets)
        self._shapes = ShapeTable()
        self._reading_since = time.time()
        self.targets: defaultdict[int, list[Target]] = defaultdict(list)  # by source
        for number in callsets:
            callset = plan.load.callsets[number]
            self.targets[callset.source].append(Target(callset.index_in_file, callset.row, number))

    def read(
        self, scopes: Mapping[int, Scope], threads: int, on_chunk: Callable[[int, Chunk], None]
    ) -> Iterator[SegmentBuffer]:
        """Those sources, which share the next segments.

        Always reading the source that is furthest left keeps each buffer to a narrow range.
        Nothing depends on that: a file whose contigs come in another order only makes it wider.
        """
        self._shapes, buffer = ShapeTable(), SegmentBuffer()
        sources = {source: self._chunks(source, scope) for source, scope in scopes.items()}
        waiting = [(-1, source) for source in sorted(sources)]
        read = _read_here if threads == 1 else partial(_read_apart, threads=threads)
        for source, chunk in read(sources, waiting):
            if chunk:
                buffer.add(source, chunk)
                on_chunk(source, chunk)
                heapq.heappush(waiting, (chunk.column, source))
            else:
                buffer.finished.append(source)
            if buffer.bytes >= self._tuning.segment_bytes:
                yield buffer
                buffer = SegmentBuffer()
        if buffer.latest or buffer.finished:
            yield buffer

    def write(self, buffer: SegmentBuffer, step: int) -> Stage:
        began, segment = (self._reading_since, time.time()), None
        if buffer.records or buffer.blocks:
            content = buffer.records, buffer.blocks, self._shapes.shapes(), buffer.spans
            segment = write_segment(self._worker, *content, self._tuning, self._threads)
        chunks, self._reading_since = buffer.latest.values(), time.time()
        return Stage(
            load=self._plan.load.id,
            rank=self._worker.rank,
            step=step,
            callsets=self._ranges,
            segment=segment,
            taken={source: c.taken for source, c in buffer.latest.items()},
            crossing={source: c.crossing for source, c in buffer.latest.items() if c.crossing},
            finished=buffer.finished,
            fields=list(merge_fields(field for chunk in chunks for field in chunk.fields).values()),
            dropped=sorted({key for chunk in chunks for key in chunk.dropped}),
            times=(*began, self._reading_since),
        )

    def _chunks(self, number: int, scope: Scope) -> Iterator[Chunk]:
        source, learner = self._plan.sources[number], self._plan.learner_for(number)
        targets = self.targets[number]
        return read_chunks(source, targets, learner, self._shapes, scope, self._tuning)
