"""Reads a batch of files side by side, and cuts what they give into segments' worth."""

import heapq
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, field

from genarray.core.batch import CELL, Batch, Blocks, Records
from genarray.formats.reader import Chunk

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


def fill_buffers(
    sources: Sources,
    buffer_bytes: int,
    threads: int,
    on_chunk: Callable[[int, Chunk], None],
) -> Iterator[SegmentBuffer]:
    """Always reading the source that is furthest left keeps each buffer to a narrow range.

    Nothing depends on that: a file whose contigs come in another order only makes it wider.
    """
    waiting = [(-1, source) for source in sorted(sources)]
    buffer = SegmentBuffer()
    read = _read_here(sources, waiting) if threads == 1 else _read_apart(sources, waiting, threads)
    for source, chunk in read:
        if chunk:
            buffer.add(source, chunk)
            on_chunk(source, chunk)
            heapq.heappush(waiting, (chunk.column, source))
        else:
            buffer.finished.append(source)
        if buffer.bytes >= buffer_bytes:
            yield buffer
            buffer = SegmentBuffer()
    if buffer.latest or buffer.finished:
        yield buffer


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
