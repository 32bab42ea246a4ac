"""Reads the records that a request covers, a bounded step at a time."""

from collections.abc import Callable, Container, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import chain, pairwise
from typing import TypeVar

import numpy as np

from genarray.core.batch import ALLELES, BLOCK_REF, Records, default_cells
from genarray.core.fields import END, GT, Field, FieldType, is_per_call
from genarray.core.intervals import Int64s, Intervals, distinct, quantiles
from genarray.core.ragged import Array, Ragged, offsets_of
from genarray.runtime.budget import keep_freed_memory
from genarray.runtime.launcher import ranks_on_node
from genarray.runtime.threads import map_ahead, usable_cores
from genarray.scan.blocks import BlockCursor, StoredRuns, read_runs
from genarray.scan.boundary_records import Crossings
from genarray.scan.conform import blank_column, conformed
from genarray.scan.interleaving import interleave
from genarray.scan.loaded_for import LoadedFor
from genarray.scan.request import Request
from genarray.scan.snapshot import ORIGIN, Snapshot
from genarray.storage.log.entries import Load
from genarray.storage.log.extents import PartitionExtent
from genarray.storage.segment.manifest import PACKED, ArrayInfo
from genarray.storage.segment.reader import Segment, cut_by_size

T = TypeVar("T")

# A step visits every tile under it, so past this many gVCFs it grows with their number.
# Otherwise ever narrower steps would decode the same tiles again and again.
_GVCFS_IN_STEP = 8192
# Past this many, one step fills the memory, so threads share its tiles and do not read ahead.
_WIDE = 2048
# A step that keeps only the blocks at its sites can be so many times as large.
_SPARSE_GAIN = 4
_MAX_THREADS = 4


def reading_threads() -> int:
    return min(usable_cores(ranks_on_node()), _MAX_THREADS)


@dataclass(frozen=True)
class _Reading:
    """A segment, and how its cells are to be taken."""

    begin: int
    reach: int  # the column up to which its extent answers for its records
    segment: Segment  # with only the callsets that are wanted
    base: int  # where its load's callsets begin in `Scan.sample_of`
    floor: int  # records that start before this column come from an earlier extent


class Scan:
    """In what it returns, sample `j` of a cell is the request's `sample_of[callset + j]`, or -1."""

    def __init__(
        self,
        snapshot: Snapshot,
        request: Request,
        fields: Iterable[Field] = (),
        texts: Iterable[str] = (),
        block_fields: Iterable[Field] = (),
        bases: bool = True,
        places: Array | None = None,
        unread: Container[PartitionExtent] = (),
        only: Mapping[str, Array] | None = None,
    ) -> None:
        """`texts` are the fixed columns that are wanted besides the alleles.

        `block_fields` are read only from arrays that may hold reference blocks. Without `bases`,
        the REF of a block from a run is N, which saves a quarter of the reading. `places` are
        those of an earlier scan of the same samples. `only` marks, by load, the callsets to read.
        """
        keep_freed_memory()
        self.snapshot, self.request = snapshot, request
        self._wanted = list(fields), list(texts), list(block_fields), bases
        self._numbers: dict[str, Array] = {}
        self._wanted[0].extend(snapshot.declared.ref_depths(self._wanted[0]))
        self._texts = {ALLELES, *self._wanted[1]}
        self._keys = {*self._texts, *(field.key for field in self._wanted[0])}
        self.fields = {field.key: field for field in (*self._wanted[2], *self._wanted[0])}
        self._block_keys = {*self._keys, *self.fields, *[BLOCK_REF] * bases}
        self.columns = request.columns & snapshot.stored
        self._readings: list[_Reading] = []
        self.loads: list[Load] = []
        """Their callsets, end to end, are those that `sample_of` has."""
        bounds = []

        if places is None:
            numbers = [snapshot.numbers[name] for name in request.samples]
            places = np.full(len(snapshot.names), -1, np.int32)
            places[numbers] = np.arange(len(numbers))
        self._places = places  # of the snapshot's samples in the request, or -1
        lookups, size = [np.empty(0, np.int32)], 0
        offsets: dict[tuple[str, bytes], int] = {}
        crossings = Crossings(snapshot)
        for extent, reach in snapshot.extents_reaching(self.columns):
            if extent in unread or not (only is None or extent.load.id in only):
                continue
            roster, callsets = snapshot.roster(extent.load), extent.callsets
            if not len(callsets := callsets[places[roster.samples[callsets]] >= 0]):
                continue
            columns = self.columns.clip(extent.begin, reach)
            callsets = callsets if only is None else callsets[only[extent.load.id][callsets]]
            floors = crossings.pass_through(extent, callsets, columns.stop)
            low, high = columns.start, columns.stop
            assert extent.part
            segments = [
                each for each in extent.part.segments if each.start < high and low < each.stop
            ]
            # The floors differ only if some of the callsets were also loaded by another load.
            for floor in distinct(floors).tolist():
                chosen = callsets[floors == floor]
                base = offsets.setdefault((extent.load.id, chosen.tobytes()), size)
                if base == size:
                    lookups.append(np.full(len(roster.rows), -1, np.int32))
                    lookups[-1][chosen] = places[roster.samples[chosen]]
                    size += len(roster.rows)
                    self.loads.append(extent.load)
                wanted = Intervals.points(chosen)
                for each in segments:
                    own = wanted.clip(each.first_callset, each.stop_callset)
                    if own and columns.clip(each.start, each.stop):
                        segment = snapshot.segment(extent, each).only(own)
                        self._readings.append(_Reading(extent.begin, reach, segment, base, floor))
                        bounds.append((max(each.start, extent.begin), min(each.stop, reach)))
        self._bounds = np.array(bounds, np.int64).reshape(-1, 2)
        self.sample_of = np.concatenate(lookups)
        self._chosen_before = offsets_of(self.sample_of >= 0)

    def within(self, columns: Intervals) -> "Scan":
        """One that gives all that overlaps those columns once, whatever earlier steps gave."""
        if not self.request.floor and columns.equals(self.columns):
            return self
        request = replace(self.request, columns=columns, floor=0)
        return Scan(self.snapshot, request, *self._wanted, self._places)

    def around(self, step: Intervals, columns: Intervals) -> "Scan":
        """The same for columns that a step needs besides its own, but for data beyond a seam."""
        request = replace(self.request, columns=columns, floor=0)
        unread = self.snapshot.seams.beyond(step.start)
        return Scan(self.snapshot, request, *self._wanted, self._places, unread)

    def chosen_counts(self, cells: Array) -> Array:
        """How many of each cell's samples were asked for."""
        first = cells["callset"]
        counts: Array = self._chosen_before[first + cells["size"]] - self._chosen_before[first]
        return counts

    @cached_property
    def origins(self) -> Array:
        """An ORIGIN for each callset."""
        return np.concatenate([np.empty(0, ORIGIN), *map(self.snapshot.origins, self.loads)])

    @cached_property
    def loaded_for(self) -> LoadedFor:
        """Of the request's samples."""
        if not self.snapshot.loaded_for:
            return self.snapshot.loaded_for
        chosen = np.flatnonzero(self._places >= 0)
        return self.snapshot.loaded_for.among(chosen[self._places[chosen].argsort()])

    @cached_property
    def has_split_samples(self) -> bool:
        return bool(np.bincount(self.sample_of[self.sample_of >= 0]).max(initial=0) > 1)

    def numbers(self, key: str) -> Array:
        """The field's Number for each callset."""
        if key not in self._numbers:
            self._numbers[key] = self.snapshot.declared.by_callset(self.loads, key)
        return self._numbers[key]

    @property
    def has_bands(self) -> bool:
        arrays = (info for each in self._readings for info in each.segment.manifest.arrays)
        return any(info.largest_band > 1 for info in arrays)

    @property
    def packed_band(self) -> int:
        """The band of the narrowest array, if all that is read of the calls is packed GT; or 0."""
        if [*filter(is_per_call, self._keys)] != [GT]:
            return 0
        arrays = (info for each in self._readings for info in each.segment.manifest.arrays)
        return min((i.largest_band * (PACKED + GT in i.attributes) for i in arrays), default=0)

    @property
    def occupied(self) -> Intervals:
        """The columns over which the samples' segments lie."""
        return Intervals.covering(self._bounds[:, 0], self._bounds[:, 1]) & self.columns

    @cached_property
    def gvcf_count(self) -> int:
        """Of the samples that have a file of their own; 0 if they are too few to matter."""
        if len(self.request.samples) <= _WIDE:
            return 0
        count = len(distinct(self.sample_of[self.origins["samples"] == 1]))
        return count if count > _WIDE else 0

    def steps(self, step_bytes: int, window: int = 1) -> Iterator[Intervals]:
        """Cut the request's columns so that about `step_bytes` are stored under each piece.

        A reader that keeps few blocks gives a `window`, at whose multiples the cuts then are.
        """
        if not self.columns:
            return
        grown = max(step_bytes, step_bytes * self.gvcf_count // _GVCFS_IN_STEP)
        segments = [reading.segment for reading in self._readings]
        ends = self.columns.start, self.columns.stop
        if window > 1 and any(info.holds_blocks for s in segments for info in s.manifest.arrays):
            of_records = 2 * grown if self.gvcf_count else step_bytes  # none is read ahead
            size = max(_SPARSE_GAIN * step_bytes, of_records)
            bounds = _cut_at_windows(segments, *ends, size, of_records, window)
        else:
            bounds = cut_by_size(segments, *ends, grown)
        seams = self.snapshot.seams.columns.tolist()
        for start, stop in bounds:
            cuts = [start, *(each for each in seams if start < each < stop), stop]
            yield from filter(None, (self.columns.clip(*each) for each in pairwise(cuts)))

    def floor_of(self, step: Intervals) -> int:
        """What starts before this column, and overlaps the step, belongs to an earlier one."""
        return self.request.floor_at(step.start)

    def marks(self) -> Int64s:
        """Rising columns of the request, between which about as much data is stored."""
        marks = np.concatenate([self.columns.starts, *(r.segment.marks() for r in self._readings)])
        return np.sort(marks[self.columns.contain(marks)])

    def records(self, step: Intervals | None = None) -> Records:
        """What the `calls` arrays have over the step, or over all, and no earlier step gave."""

        def own(found: StoredRuns) -> Records:
            batch = found.batch
            chosen = np.flatnonzero(batch.cells["column"] >= found.floor)
            records = Records(batch.cells, batch.columns).take(chosen)
            return conformed(records, self.fields, self._are_lists)

        records = self.merge(self._read(step, False, own))
        if self.has_split_samples:
            interleave(records, self.sample_of, self.origins)
        return records

    def blocks(self, step: Intervals | None = None, near: Intervals | None = None) -> BlockCursor:
        """The same for the `blocks` arrays. It may leave out those that overlap nothing `near`."""
        step = step if near is None or near else near
        runs = self._read(step, True, lambda each: each.thinned(near) if near else each)
        fields = {key: f for key, f in self.fields.items() if key != END or key in self._keys}
        return BlockCursor(runs, fields, self.snapshot.contigs)

    def all_records(self, step: Intervals) -> Records:
        """Both, with a cell for each block."""
        return self.merge([self.records(step), self.blocks(step).over(step).records()])

    def stored(self, step: Intervals, blocks: bool, keep: Callable[[StoredRuns], T]) -> Iterator[T]:
        """What is kept of the cells of either kind of array, as they are and with every field."""
        return self._read(step, blocks, keep, is_whole=True)

    def merge(self, parts: Iterable[Records]) -> Records:
        """One batch, with every wanted column."""
        blank = {key: blank_column(field) for key, field in self.fields.items()}
        blank |= {name: Ragged.empty(0, np.uint8) for name in self._texts}
        filled = [Records(part.cells, dict(part.columns)) for part in parts if len(part)]
        if len(filled) == 1:
            offsets = np.zeros(len(filled[0]) + 1, np.int64)
            lacking = {name: replace(column, offsets=offsets) for name, column in blank.items()}
            return Records(filled[0].cells, lacking | filled[0].columns)
        return Records.merge([Records(default_cells(0), blank), *filled])

    def _are_lists(self, field: Field, cells: Array) -> Array:
        """Whether commas part each cell's text."""
        if (
            field.is_list
            and field.type is FieldType.STRING
            and self.snapshot.declared.is_disputed(field.key)
        ):
            return np.asarray(self.numbers(field.key)[cells["callset"]] != "1")
        return np.full(len(cells), field.is_list)

    def _read(
        self,
        step: Intervals | None,
        blocks: bool,
        keep: Callable[[StoredRuns], T],
        is_whole: bool = False,
    ) -> Iterator[T]:
        """What is kept of each portion of each array."""
        wanted = self.columns if step is None else step
        numbers = np.flatnonzero(wanted.overlap(self._bounds[:, 0], self._bounds[:, 1])).tolist()
        readings = (self._readings[number] for number in numbers)
        reads = (read for each in readings for read in self._reads(each, wanted, blocks, is_whole))
        threads = reading_threads() if self.gvcf_count else 1
        kept = map_ahead(lambda read: [*map(keep, read())], reads, threads)
        return chain.from_iterable(kept)

    def _reads(
        self, reading: _Reading, step: Intervals, blocks: bool, is_whole: bool
    ) -> Iterator[Callable[[], Iterator[StoredRuns]]]:
        segment, columns = reading.segment, step.clip(reading.begin, reading.reach)
        passed = self.columns.clip(reading.begin, min(reading.reach, step.start))
        floor = max(self.request.floor, reading.floor, passed.stop if passed else 0)
        shapes = segment.manifest.shapes

        def found(info: ArrayInfo, portion: Int64s | None) -> Iterator[StoredRuns]:
            # Octopus's blocks are stored as variant records, with an END or of one sample.
            has_blocks = info.largest_band == 1 or {"is_block", END} & {*info.attributes}
            keys = self._block_keys if has_blocks else self._keys
            read = partial(segment.read, info, columns, portion=portion)
            if blocks and not is_whole:
                batch = read_runs(read, keys, self._keys, shapes)
            else:
                batch = read(bool if is_whole else keys.__contains__)
            if batch:
                batch.cells["callset"] += reading.base
                yield StoredRuns(batch, shapes, columns, floor)

        for info in segment.manifest.arrays:
            if info.holds_blocks == blocks:
                # Portions save no memory where all that is read is kept.
                is_kept = info.largest_band > 1 and not is_whole and segment.has_all_callsets
                portions = [None] if is_kept else segment.portions(info, columns)
                yield from (partial(found, info, each) for each in portions)


def _cut_at_windows(
    segments: list[Segment], start: int, stop: int, size: int, of_records: int, window: int
) -> Iterator[tuple[int, int]]:
    """Each cut inside a window has its runs decoded again, so only many records cause one."""
    cuts = np.array([each for each, _ in cut_by_size(segments, start, stop, size)])
    marks = np.sort(np.concatenate([cuts[:0], *(each.marks(False) for each in segments)]))
    weight = max((each.manifest.mark_bytes for each in segments), default=0)
    for first, last in pairwise([*distinct(cuts - cuts % window).tolist(), stop]):
        inside = marks[slice(*marks.searchsorted([first, last]))]
        yield from pairwise(
            [first, *quantiles(inside, len(inside) * weight // of_records + 1), last]
        )
