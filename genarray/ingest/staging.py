"""Reads a partition's sources, and writes what they give as segments."""

import time
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from genarray.core.fields import merge_fields
from genarray.core.intervals import Intervals
from genarray.formats.reader import Chunk, Reader, Target
from genarray.formats.schema_learner import SchemaLearner
from genarray.formats.source import Scope
from genarray.formats.vcf.block_templates import ShapeTable
from genarray.ingest.batches import SegmentBuffer
from genarray.ingest.plan import Plan
from genarray.runtime.tuning import Tuning
from genarray.storage.log.entries import Ranges, Stage
from genarray.storage.segment.writer import write_segment


def as_ranges(callsets: Sequence[int]) -> Ranges:
    numbers = np.array(callsets, np.int64)
    return list(Intervals.covering(numbers, numbers + 1))


class Stager:
    def __init__(
        self,
        plan: Plan,
        rank: int,
        worker: str,
        callsets: Sequence[int],
        tuning: Tuning,
        threads: int,
    ) -> None:
        self._plan, self._rank, self._tuning, self._threads = plan, rank, tuning, threads
        self._worker, self._ranges = worker, as_ranges(callsets)
        self._fields = {field.key: field for field in plan.schema.fields}
        self._shapes = ShapeTable()
        self._reading_since = time.time()
        self._targets = defaultdict(list)
        for number in callsets:
            callset = plan.load.callsets[number]
            self._targets[callset.source].append(Target(callset.index_in_file, callset.row, number))

    @property
    def sources(self) -> list[int]:
        return list(self._targets)

    def open_batch(self, scopes: Mapping[int, Scope]) -> dict[int, Iterator[Chunk]]:
        """The sources that will share the next segments."""
        self._shapes = ShapeTable()
        return {source: self._chunks(source, scope) for source, scope in scopes.items()}

    def write(self, buffer: SegmentBuffer, step: int, taken: Mapping[int, int]) -> Stage:
        partition, segment = self._plan.loader.partitions[self._rank], None
        began = self._reading_since, time.time()
        if buffer.records or buffer.blocks:
            segment = write_segment(
                partition.workspace,
                partition.array,
                self._worker,
                buffer.records,
                buffer.blocks,
                self._shapes.shapes(),
                buffer.spans,
                self._tuning,
                self._threads,
            )
        chunks, self._reading_since = buffer.latest.values(), time.time()
        return Stage(
            load=self._plan.load.id,
            rank=self._rank,
            step=step,
            callsets=self._ranges,
            segment=segment,
            taken={source: taken[source] for source in buffer.latest},
            crossing={source: c.crossing for source, c in buffer.latest.items() if c.crossing},
            finished=buffer.finished,
            fields=list(merge_fields(field for chunk in chunks for field in chunk.fields).values()),
            dropped=sorted({key for chunk in chunks for key in chunk.dropped}),
            times=(*began, self._reading_since),
        )

    def _chunks(self, number: int, scope: Scope) -> Iterator[Chunk]:
        source, vid = self._plan.sources[number], self._plan.loader.vid
        learner = SchemaLearner(vid.contigs, self._fields, vid.keep_unlisted_fields)
        targets = self._targets[number]
        return Reader(source, targets, learner, self._shapes, scope, self._tuning).chunks()
