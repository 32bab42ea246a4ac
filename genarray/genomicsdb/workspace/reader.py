"""Reads the fragments that hold some samples side by side, each of their tiles once."""

import heapq
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import IO, NamedTuple

import numpy as np

from genarray.core.batch import ALLELES, Blocks, BlockShape, Records
from genarray.core.contigs import COLUMN_LIMIT, ContigMap
from genarray.core.errors import InputError
from genarray.core.fields import END, LEN
from genarray.core.intervals import Int64s, Intervals
from genarray.core.ragged import Array
from genarray.formats.bcf._bcf_records import BcfRecords
from genarray.formats.bcf._bcf_walker import BcfBlocks, BcfWalker
from genarray.formats.bcf.block_templates import learn_bcf_template
from genarray.formats.schema_learner import SchemaLearner
from genarray.formats.source import Scope
from genarray.formats.vcf.block_templates import learn_template
from genarray.formats.vcf.header import Dictionaries, Header
from genarray.genomicsdb.workspace._queues import Queues
from genarray.genomicsdb.workspace.arrays import Surveyed
from genarray.genomicsdb.workspace.attributes import Dictionary
from genarray.genomicsdb.workspace.fragment import FragmentReader, Tiles, new_spool
from genarray.genomicsdb.workspace.shares import Shares
from genarray.runtime.tuning import Tuning

_NO_FRONTIER = np.iinfo(np.int64).max
_LEAST_CELLS = 3000


class Context(NamedTuple):
    """What holds for the whole workspace."""

    path: str
    contigs: ContigMap
    header: Header
    dictionary: Dictionary
    joint_rows: Int64s  # rising: each such row, its file's number, and that file's samples


class Samples(NamedTuple):
    """Those that are read together, by rising row."""

    names: list[str]
    rows: Int64s  # in the workspace
    places: Int64s  # the row and the callset of each one's cells, and whether it has its own file


class Portion(NamedTuple):
    part: int
    records: Records
    blocks: Blocks
    fraction: float  # that is done, which is 1 only in each part's last


@dataclass(order=True)
class _Cursor:
    """A fragment, at the first column that has not been read."""

    column: int
    rank: int
    reader: FragmentReader | None = field(default=None, compare=False)
    strides: list[tuple[int, int]] = field(default_factory=list, compare=False)  # the last first


class SampleReader:
    def __init__(
        self,
        context: Context,
        fragments: Sequence[Surveyed],
        samples: Samples,
        number: Callable[[BlockShape], int],
        tuning: Tuning,
    ) -> None:
        """The fragments come by array, and within one, the newest first."""
        self._context, self._fragments, self._samples = context, fragments, samples
        self._tuning, header, names = tuning, context.header, context.dictionary.names
        learner = SchemaLearner(context.contigs, {f.key: f for f in header.fields}, keep_all=True)
        one = np.ones(1, np.int64)
        self._records = BcfRecords(names, learner.field_for, [""], one - 1, one)
        learn = partial(learn_template, learner.field_for, number, LEN in header.length_keys)
        self._blocks = BcfBlocks(partial(learn_bcf_template, names, learn), 0, 0, tuning.window)
        scope = Scope(0, COLUMN_LIMIT, late_lengths=bool(header.length_keys))
        parts = self._records, self._blocks, learner.place_of, scope
        arrays = {each.array: number for number, each in enumerate(fragments)}
        self._queues = Queues(
            BcfWalker(*parts, Dictionaries({}, names)),
            context.contigs,
            samples.rows,
            samples.places,
            np.array([arrays[each.array] for each in fragments], np.int64),
            context.dictionary.filter_keys,
        )
        self._hiding = _hiding(fragments)
        self._width = max(Counter(each.array for each in fragments).values(), default=1)

    def steps(self, sought: Intervals, parts: Sequence[Int64s]) -> Iterator[Portion]:
        """Each has one of the parts, which list places among the samples."""
        if sought and self._fragments:
            needed = self._needed(sought)
            with new_spool() as spool:
                for frontier, fraction in self._read(needed, spool):
                    for number, part in enumerate(parts):
                        yield Portion(number, *self._take(frontier, part), fraction)
        for number, part in enumerate(parts):
            yield Portion(number, *self._take(_NO_FRONTIER, part), 1.0)

    def _needed(self, sought: Intervals) -> Intervals:
        """Besides those, the columns of each record that reaches them, or that starts in one."""
        contigs, found = self._context.contigs, [sought]
        touched = Intervals.covering(*_contig_bounds(contigs, sought.starts, sought.stops - 1))
        if self._context.header.length_keys:  # of which GenomicsDB's END knows nothing
            return touched | sought
        rest = touched - sought
        for each in self._fragments:
            first, last = np.array(each.area[2:]).reshape(2, 1)
            stop = _contig_bounds(contigs, first, last)[1]
            if sought.overlap(first, stop)[0] and rest.overlap(first, stop)[0]:
                with new_spool() as spool:
                    found += self._reaching(each, self._open(each, spool), sought)
        starts, stops = zip(*((each.starts, each.stops) for each in found), strict=True)
        return Intervals.covering(np.concatenate(starts), np.concatenate(stops))

    def _reaching(
        self, surveyed: Surveyed, reader: FragmentReader, sought: Intervals
    ) -> Iterator[Intervals]:
        """Only END tells: a record's second copy moves left if a later record starts inside it."""
        meanings, bounds = surveyed.array.meanings, reader.columns(0, reader.tile_count)
        contig_stops = _contig_bounds(self._context.contigs, *bounds.T)[1]
        ref = meanings.readings[1].attribute
        assert ref
        for first, stop in self._strides(reader, sought.overlap(bounds[:, 0], contig_stops), 1):
            ends = reader.numbers(meanings.end, first, stop)
            firsts = np.arange(0, len(ends), surveyed.array.schema.capacity)
            starts, lasts = bounds[first:stop].T
            # END leaves out an MNV's REF, which can be no longer than the tile's have to spare.
            spare = reader.value_sizes(ref, first, stop) - np.diff(firsts, append=len(ends))
            reach = np.maximum(np.maximum.reduceat(ends, firsts), lasts + spare.clip(0))
            stops = np.minimum(reach, np.maximum(contig_stops[first:stop], lasts)) + 1
            meets = sought.overlap(starts, stops)
            yield Intervals.covering(starts[meets], stops[meets])

    def _open(self, surveyed: Surveyed, spool: IO[bytes]) -> FragmentReader:
        return FragmentReader(surveyed.fragment, spool, self._tuning.held_bytes // 4 // self._width)

    def _strides(self, reader: FragmentReader, is_read: Array, width: int) -> list[tuple[int, int]]:
        """Cuts the marked tiles into ranges, of which that many can be in memory."""
        size = self._tuning.held_bytes // 2
        least = min(size // reader.tile_bytes, _LEAST_CELLS // reader.fragment.schema.capacity)
        most = max(size // width // reader.tile_bytes, least, 1)
        runs = Intervals.points(np.flatnonzero(is_read))
        return [
            (at, min(at + most, stop)) for first, stop in runs for at in range(first, stop, most)
        ]

    def _read(self, needed: Intervals, spool: IO[bytes]) -> Iterator[tuple[int, float]]:
        """Always the fragment that is furthest left, so that all before that column is known.

        Whenever the queues are full, it yields that column and the fraction that is done.
        """
        areas = np.array([each.area for each in self._fragments])
        ranks = np.flatnonzero(needed.overlap(areas[:, 2], areas[:, 3] + 1)).tolist()
        waiting = sorted(_Cursor(self._fragments[rank].area.first_column, rank) for rank in ranks)
        chosen = [self._fragments[rank] for rank in ranks]
        marks = np.sort(np.concatenate([np.empty(0, np.int64), *(each.marks for each in chosen)]))
        marks = marks[needed.contain(marks)]
        while waiting:
            cursor = waiting[0]
            if self._queues.weight >= self._tuning.held_bytes:
                yield cursor.column, int(marks.searchsorted(cursor.column)) / (len(marks) + 1)
            if cursor.reader is None:
                cursor.reader = reader = self._open(self._fragments[cursor.rank], spool)
                bounds = reader.columns(0, reader.tile_count)
                is_needed = needed.overlap(bounds[:, 0], bounds[:, 1] + 1)
                cursor.strides = self._strides(reader, is_needed, self._width)[::-1]
            else:
                self._add(cursor.rank, cursor.reader, *cursor.strides.pop())
            if cursor.strides:
                tile = cursor.strides[-1][0]
                cursor.column = int(cursor.reader.columns(tile, tile + 1)[0, 0])
                heapq.heapreplace(waiting, cursor)
            else:
                heapq.heappop(waiting)

    def _add(self, rank: int, reader: FragmentReader, first: int, stop: int) -> None:
        array = self._fragments[rank].array
        plan = array.meanings.readings
        tiles = [reader.read(e.attribute, first, stop) if e.attribute else None for e in plan]
        if len(self._context.joint_rows):
            self._restore_totals(rank, reader, first, stop, tiles)
        coordinates = reader.read(array.schema.coordinates, first, stop).values
        ends = reader.read(array.meanings.end, first, stop).values
        bounds = reader.columns(first, stop)
        try:
            self._queues.add(plan, tiles, coordinates, ends, bounds, rank, rank in self._hiding)
        except InputError as error:
            raise self._located(str(reader.fragment.folder), error) from None

    def _restore_totals(
        self, rank: int, reader: FragmentReader, first: int, stop: int, tiles: list[Tiles | None]
    ) -> None:
        """A record's cells may go on in the tiles on either side."""
        array, (low, high) = self._fragments[rank].array, reader.sharing_columns(first, stop)
        rows, columns = reader.numbers(array.schema.coordinates, low, high).reshape(-1, 2).T
        known = self._context.joint_rows
        found, files, sizes = known[known[:, 0].searchsorted(rows).clip(max=len(known) - 1)].T
        is_share = (found == rows) & (reader.numbers(array.meanings.end, low, high) >= columns)
        shares = Shares(np.where(is_share, files, -1), sizes, columns, array.schema.capacity)
        for number, each in enumerate(array.meanings.readings):
            if each.share and each.attribute:
                whole = shares.added_up(each, reader.read(each.attribute, low, high))
                tiles[number] = Tiles(*(part[first - low : stop - low] for part in whole))

    def _take(self, frontier: int, slots: Int64s) -> tuple[Records, Blocks]:
        try:
            self._queues.release(frontier, slots)
        except (InputError, UnicodeDecodeError) as error:
            raise self._located(self._context.path, error) from None
        records = self._records.take()
        if records and len(self._context.joint_rows):
            self._mend_joint(records)
        if records and (keys := self._context.header.length_keys):
            from genarray.formats.vcf.lengths import settle_lengths  # few need it, or its Arrow

            settle_lengths(records, keys, False, self._context.contigs)
        return records, self._blocks.take()

    def _mend_joint(self, records: Records) -> None:
        """In a joint file, a line with neither ALT nor END is a site, not a block."""
        places, alleles = self._samples.places, records.columns[ALLELES]
        is_joint = np.isin(records.cells["callset"], places[places[:, 2] == 0, 1])
        has_alt = np.add.reduceat(alleles.values == ord(","), alleles.offsets[:-1]) > 0
        has_end = records.column_or_blank(END, np.int8).lengths > 0
        records.cells["is_block"][is_joint & ~has_alt & ~has_end] = 0

    def _located(self, origin: str, error: Exception) -> InputError:
        cause = str(error) if isinstance(error, InputError) else "the text is not UTF-8"
        place, slot = self._context.contigs.describe(self._queues.column), self._queues.slot
        sample = f" (sample {self._samples.names[slot]})" if slot >= 0 else ""
        return InputError(f"{origin}: at {place}: {cause.removeprefix('sample : ')}{sample}")


def _contig_bounds(contigs: ContigMap, firsts: Int64s, lasts: Int64s) -> tuple[Int64s, Int64s]:
    """Where the contig of each first column starts, and where the one after each last's does."""
    bounds = np.concatenate([[0], contigs.offsets, [COLUMN_LIMIT]])
    before, after = bounds.searchsorted(firsts, "right") - 1, bounds.searchsorted(lasts, "right")
    return bounds[before], bounds[after]


def _hiding(fragments: Sequence[Surveyed]) -> set[int]:
    """The ranks of those that may lie over an older one of their array."""
    hiding, older = set(), Intervals.of([])
    for rank in reversed(range(len(fragments))):
        each = fragments[rank]
        if rank + 1 < len(fragments) and fragments[rank + 1].array is not each.array:
            older = Intervals.of([])
        rows = Intervals.of([(each.area.first_row, each.area.last_row + 1)])
        if older.overlap(rows.starts, rows.stops)[0]:
            hiding.add(rank)
        older |= rows
    return hiding
