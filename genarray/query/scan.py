"""Reads the records that a request covers, a bounded step at a time."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from genarray.model.batch import ALLELES, Records, default_cells
from genarray.model.contigs import COLUMN_LIMIT
from genarray.model.fields import Field
from genarray.model.intervals import Intervals
from genarray.model.ragged import Array, Ragged, offsets_of
from genarray.query.blocks import block_records, is_needed
from genarray.query.crossings import Crossings, reach_of
from genarray.query.request import Request
from genarray.query.snapshot import Snapshot
from genarray.query.values import blank_column, conformed
from genarray.storage.holdings import Claim
from genarray.storage.segments import Segment

_MAX_THREADS = 8


@dataclass(frozen=True)
class _Reading:
    """A segment, and how its cells are to be taken."""

    claim: Claim
    reach: int  # the column up to which the claim answers for its records
    segment: Segment
    rows: tuple[int, int]
    base: int  # where its load's callsets begin in `Scan.sample_of`
    floor: int  # records that start before this column were returned from an earlier claim


class Scan:
    """In what it returns, sample `j` of a cell is the request's `sample_of[callset + j]`, or -1."""

    def __init__(
        self, snapshot: Snapshot, request: Request, fields: Iterable[Field], texts: Iterable[str]
    ) -> None:
        """`texts` are the fixed columns that are wanted besides the alleles."""
        self._fields = {field.key: field for field in fields}
        self._contigs = snapshot.contigs
        self._texts = {ALLELES, *texts}
        cores = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else range(_MAX_THREADS)
        self._threads = min(len(cores), _MAX_THREADS)
        stored = Intervals.of((claim.begin, claim.stop) for claim in snapshot.filled)
        self.columns = request.columns & stored
        self._readings: list[_Reading] = []
        extents = []

        places = np.full(len(snapshot.names), -1, np.int32)
        places[[snapshot.numbers[name] for name in request.samples]] = range(len(request.samples))
        lookups, size = [np.empty(0, np.int32)], 0
        bases: dict[tuple[str, bytes], int] = {}
        crossings = Crossings(snapshot)
        for claim in snapshot.filled:
            reach = reach_of(claim)
            columns = self.columns.clip(claim.begin, reach)
            if not (columns and claim.part):
                continue
            roster, callsets = snapshot.roster(claim.load), claim.callsets
            callsets = callsets[places[roster.samples[callsets]] >= 0]
            floors = crossings.pass_through(claim, callsets, columns.stop)
            # The floors differ only if some of the callsets were also loaded by another load.
            for floor in np.unique(floors).tolist():
                chosen = callsets[floors == floor]
                base = bases.setdefault((claim.load.id, chosen.tobytes()), size)
                if base == size:
                    lookups.append(np.full(len(roster.rows), -1, np.int32))
                    lookups[-1][chosen] = places[roster.samples[chosen]]
                    size += len(roster.rows)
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

    def steps(self, step_bytes: int) -> Iterator[Intervals]:
        """Cut the request's columns so that about `step_bytes` are stored under each piece."""
        if not self.columns:
            return
        marks, weights = [np.empty(0, np.int64)], [np.empty(0, np.int64)]
        for reading in self._readings:
            found = reading.segment.marks()
            marks.append(found[(self.columns.start < found) & (found < self.columns.stop)])
            weights.append(np.full(len(marks[-1]), reading.segment.manifest.mark_bytes))
        columns = np.concatenate(marks)
        order = columns.argsort()
        step_numbers = np.concatenate(weights)[order].cumsum() // step_bytes
        cuts = np.unique(columns[order][np.flatnonzero(np.diff(step_numbers, prepend=0))])
        for start, stop in pairwise([0, *cuts.tolist(), COLUMN_LIMIT]):
            if step := self.columns.clip(start, stop):
                yield step

    def records(self, step: Intervals, covering: bool = False) -> list[Records]:
        """What overlaps the step in the `calls` arrays, and was not in an earlier step.

        With `covering`, all that overlaps it. Only a variant that starts in the step is then sure
        to come just once.
        """
        return list(self._read(step, covering, blocks=False))

    def blocks(self, step: Intervals, covering: bool = False) -> list[Records]:
        """The same for the `blocks` arrays."""
        return list(self._read(step, covering, blocks=True))

    def merge(self, parts: Iterable[Records]) -> Records:
        """One batch, with every wanted column."""
        blank = {key: blank_column(field) for key, field in self._fields.items()}
        blank |= {name: Ragged.empty(0, np.uint8) for name in self._texts}
        filled = [Records(part.cells, dict(part.columns)) for part in parts if len(part)]
        if len(filled) == 1 and filled[0].columns.keys() == blank.keys():
            return filled[0]
        return Records.merge([Records(default_cells(0), blank), *filled])

    def _read(self, step: Intervals, covering: bool, blocks: bool) -> Iterator[Records]:
        keys = {*self._texts, *self._fields}
        wanted = (lambda name: is_needed(name, keys)) if blocks else keys.__contains__
        for number in np.flatnonzero(step.overlap(self._extents[:, 0], self._extents[:, 1])):
            reading = self._readings[number]
            claim, segment = reading.claim, reading.segment
            columns = step.clip(claim.begin, reading.reach)
            passed = self.columns.clip(claim.begin, min(reading.reach, step.start))
            floor = max(reading.floor, passed.stop if passed else 0)
            for info in segment.manifest.arrays:
                if info.holds_blocks != blocks:
                    continue
                batch = segment.read(info, columns, reading.rows, wanted, self._threads)
                if not batch:
                    continue
                batch.cells["callset"] += reading.base
                kept = (self.chosen_counts(batch.cells) > 0) & columns.overlap(
                    batch.starts, batch.stops
                )
                if blocks:
                    shapes = segment.manifest.shapes
                    records = block_records(
                        batch, np.flatnonzero(kept), columns, shapes, keys, self._contigs
                    )
                    kept = np.ones(len(records), bool)
                else:
                    records = Records(batch.cells, batch.columns)
                starts = records.starts
                wanted_again = covering and (starts < step.start) | (records.cells["is_block"] > 0)
                kept &= (starts >= floor) | wanted_again
                yield conformed(records.take(np.flatnonzero(kept)), self._fields)
