"""Reads the records that a request covers, a bounded step at a time."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from genarray.core.batch import ALLELES, BLOCK_REF, Batch, BlockShape, Records, default_cells
from genarray.core.fields import Field
from genarray.core.intervals import Int64s, Intervals, distinct
from genarray.core.ragged import Array, Ragged, offsets_of
from genarray.scan.blocks import block_records, is_needed
from genarray.scan.boundary_records import Crossings, reach_of
from genarray.scan.conform import blank_column, conformed
from genarray.scan.request import Request
from genarray.scan.snapshot import Snapshot
from genarray.storage.log.entries import Load
from genarray.storage.log.extents import PartitionExtent
from genarray.storage.segment.reader import Segment, cut_by_size


@dataclass(frozen=True)
class _Reading:
    """A segment, and how its cells are to be taken."""

    claim: PartitionExtent
    reach: int  # the column up to which the claim answers for its records
    segment: Segment
    rows: tuple[int, int]
    base: int  # where its load's callsets begin in `Scan.sample_of`
    floor: int  # records that start before this column were returned from an earlier claim


@dataclass(frozen=True)
class Runs:
    """Of the `chosen` cells, what lies in the columns and starts at `floor` or later is wanted."""

    batch: Batch
    chosen: Int64s
    shapes: list[BlockShape]
    columns: Intervals
    floor: int


class Scan:
    """In what it returns, sample `j` of a cell is the request's `sample_of[callset + j]`, or -1."""

    def __init__(
        self,
        snapshot: Snapshot,
        request: Request,
        fields: Iterable[Field],
        texts: Iterable[str],
        bases: bool = True,
    ) -> None:
        """`texts` are the fixed columns that are wanted besides the alleles.

        Without `bases`, the REF of a block from a run is N, which saves a quarter of the reading.
        """
        self._fields = {field.key: field for field in fields}
        self._contigs, self._floor = snapshot.contigs, request.floor
        self._texts = {ALLELES, *texts}
        self._keys = {*self._texts, *self._fields, *[BLOCK_REF] * bases}
        stored = Intervals.of((claim.begin, claim.stop) for claim in snapshot.committed)
        self.columns = request.columns & stored
        self._readings: list[_Reading] = []
        self.loads: list[Load] = []
        """Their callsets, end to end, are those that `sample_of` has."""
        extents = []

        places = np.full(len(snapshot.names), -1, np.int32)
        places[[snapshot.numbers[name] for name in request.samples]] = range(len(request.samples))
        lookups, size = [np.empty(0, np.int32)], 0
        offsets: dict[tuple[str, bytes], int] = {}
        crossings = Crossings(snapshot)
        for claim in snapshot.committed:
            reach = reach_of(claim)
            columns = self.columns.clip(claim.begin, reach)
            if not (columns and claim.part):
                continue
            roster, callsets = snapshot.roster(claim.load), claim.callsets
            callsets = callsets[places[roster.samples[callsets]] >= 0]
            floors = crossings.pass_through(claim, callsets, columns.stop)
            # The floors differ only if some of the callsets were also loaded by another load.
            for floor in distinct(floors).tolist():
                chosen = callsets[floors == floor]
                base = offsets.setdefault((claim.load.id, chosen.tobytes()), size)
                if base == size:
                    lookups.append(np.full(len(roster.rows), -1, np.int32))
                    lookups[-1][chosen] = places[roster.samples[chosen]]
                    size += len(roster.rows)
                    self.loads.append(claim.load)
                for each in claim.part.segments:
                    first, stop = chosen.searchsorted([each.first_callset, each.stop_callset])
                    if first < stop and columns.clip(each.start, each.stop):
                        rows = roster.rows[chosen[first:stop]]
                        bounds = int(rows.min()), int(rows.max()) + 1
                        segment = snapshot.segment(claim, each)
                        self._readings.append(_Reading(claim, reach, segment, bounds, base, floor))
                        extents.append((max(each.start, claim.begin), min(each.stop, reach)))
        self._extents = np.array(extents, np.int64).reshape(-1, 2)
        self.sample_of = np.concatenate(lookups)
        self._chosen_before = offsets_of(self.sample_of >= 0)

    def chosen_counts(self, cells: Array) -> Array:
        """How many of each cell's samples were asked for."""
        first = cells["callset"]
        counts: Array = self._chosen_before[first + cells["size"]] - self._chosen_before[first]
        return counts

    def shares(self) -> Int64s:
        """For each callset: its place among its source's samples, and their number."""
        return np.column_stack([self.origins[:, 1], self.origins[:, 2].clip(1)])

    @cached_property
    def origins(self) -> Int64s:
        """For each callset: a number for its source, its place there, and the source's samples."""
        numbers: dict[str, int] = {}
        rows = [
            (
                numbers.setdefault(load.sources[each.source].fingerprint, len(numbers)),
                each.index_in_file,
                load.sources[each.source].samples,
            )
            for load in self.loads
            for each in load.callsets
        ]
        return np.array(rows, np.int64).reshape(-1, 3)

    def steps(self, step_bytes: int) -> Iterator[Intervals]:
        """Cut the request's columns so that about `step_bytes` are stored under each piece."""
        if not self.columns:
            return
        segments = (reading.segment for reading in self._readings)
        for start, stop in cut_by_size(segments, self.columns.start, self.columns.stop, step_bytes):
            if step := self.columns.clip(start, stop):
                yield step

    def marks(self) -> Int64s:
        """Rising columns of the request, between which about as much data is stored."""
        marks = np.concatenate([self.columns.starts, *(r.segment.marks() for r in self._readings)])
        return np.sort(marks[self.columns.overlap(marks, marks + 1)])

    def records(self, step: Intervals, covering: bool = False) -> list[Records]:
        """What overlaps the step in the `calls` arrays, and was not in an earlier step.

        With `covering`, all that overlaps it. Only a variant that starts in the step is then sure
        to come just once.
        """
        again = step.start if covering else None
        return [
            self._taken(
                Records(each.batch.cells, each.batch.columns).take(each.chosen), each, again
            )
            for each in self._read(step, blocks=False)
        ]

    def blocks(self, step: Intervals, covering: bool = False) -> list[Records]:
        """The same for the `blocks` arrays."""
        return [self.expanded(runs, step.start if covering else None) for runs in self.runs(step)]

    def runs(self, step: Intervals) -> Iterator[Runs]:
        """The `blocks` arrays as they are stored."""
        return self._read(step, blocks=True)

    def expanded(self, runs: Runs, again_before: int | None = None) -> Records:
        parts = runs.batch, runs.chosen, runs.columns, runs.shapes
        return self._taken(block_records(*parts, self._keys, self._contigs), runs, again_before)

    def merge(self, parts: Iterable[Records]) -> Records:
        """One batch, with every wanted column."""
        blank = {key: blank_column(field) for key, field in self._fields.items()}
        blank |= {name: Ragged.empty(0, np.uint8) for name in self._texts}
        filled = [Records(part.cells, dict(part.columns)) for part in parts if len(part)]
        if len(filled) == 1:
            offsets = np.zeros(len(filled[0]) + 1, np.int64)
            lacking = {name: replace(column, offsets=offsets) for name, column in blank.items()}
            return Records(filled[0].cells, lacking | filled[0].columns)
        return Records.merge([Records(default_cells(0), blank), *filled])

    def _taken(self, records: Records, runs: Runs, again_before: int | None) -> Records:
        kept = records.cells["column"] >= runs.floor
        if again_before is not None and not kept.all():
            kept |= (records.starts < again_before) | (records.cells["is_block"] > 0)
        return conformed(
            records if kept.all() else records.take(np.flatnonzero(kept)), self._fields
        )

    def _read(self, step: Intervals, blocks: bool) -> Iterator[Runs]:
        keys = self._keys
        wanted = (lambda name: is_needed(name, keys)) if blocks else keys.__contains__
        for number in np.flatnonzero(step.overlap(self._extents[:, 0], self._extents[:, 1])):
            reading = self._readings[number]
            claim, segment = reading.claim, reading.segment
            columns = step.clip(claim.begin, reading.reach)
            passed = self.columns.clip(claim.begin, min(reading.reach, step.start))
            floor = max(self._floor, reading.floor, passed.stop if passed else 0)
            for info in segment.manifest.arrays:
                if info.holds_blocks != blocks:
                    continue
                batch = segment.read(info, columns, reading.rows, wanted)
                if not batch:
                    continue
                batch.cells["callset"] += reading.base
                kept = (self.chosen_counts(batch.cells) > 0) & columns.overlap(
                    batch.starts, batch.stops
                )
                yield Runs(batch, np.flatnonzero(kept), segment.manifest.shapes, columns, floor)
