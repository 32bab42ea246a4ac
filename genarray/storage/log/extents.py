"""What a workspace holds, and what is still pending, once what is hidden is counted out."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, pairwise
from operator import itemgetter

import numpy as np

from genarray.core.callsets import SAME_DATA, Callsets, Key, Mask
from genarray.core.contigs import COLUMN_LIMIT, Contig, ContigMap
from genarray.core.intervals import Int64s, Intervals
from genarray.storage.log.entries import Load, LoadPartition
from genarray.storage.log.parts import Part
from genarray.storage.log.state import State
from genarray.storage.log.tables import joined


@dataclass(frozen=True, eq=False)
class PartitionExtent:
    """A range of one partition of a load: committed in `part`, or pending if that is None."""

    load: Load
    rank: int
    begin: int
    stop: int
    part: Part | None
    rows: Intervals | None = None  # if not all

    @classmethod
    def whole(cls, load: Load, rank: int, part: Part | None) -> "PartitionExtent":
        partition = load.partitions[rank]
        return cls(load, rank, partition.begin, partition.stop, part).on_rows(partition.rows)

    def on_rows(self, rows: tuple[int, int] | None) -> "PartitionExtent":
        return self if rows is None else replace(self, rows=self.all_rows().clip(*rows))

    def all_rows(self) -> Intervals:
        return Intervals.of([(0, COLUMN_LIMIT)]) if self.rows is None else self.rows

    @cached_property
    def callsets(self) -> Int64s:
        """Those that it holds or awaits, as numbered by its load."""
        table = self.load.table
        numbers = table.live_numbers
        if self.part and not self.has_all_callsets:
            numbers = numbers[Intervals.of(self.part.callsets).contain(numbers)]
        if self.rows is not None:
            numbers = numbers[self.rows.contain(table.callsets.rows[numbers])]
        return numbers

    @property
    def has_all_callsets(self) -> bool:
        """Of those that its load still has."""
        is_uncut = self.part is None or self.part.callsets == [(0, self.load.table.count)]
        return is_uncut and self.rows is None

    def members(self) -> Callsets:
        all_, numbers = self.load.callsets, self.callsets
        return all_ if len(numbers) == len(all_) else all_.take(numbers)

    @property
    def is_void(self) -> bool:
        return not (self.load.table.live_count if self.rows is None else len(self.callsets))

    @property
    def array(self) -> str:
        return self.load.partitions[self.rank].array

    @property
    def here(self) -> bool:
        return self.load.partitions[self.rank].here

    @property
    def own(self) -> bool:
        """Whether this very load fills it, in this workspace."""
        return self.here and self.load.partitions[self.rank].own


def all_extents(state: State, doubted: Collection[str] = ()) -> list[PartitionExtent]:
    """In the order in which they were made. The `doubted` loads erase nothing."""
    events: list[tuple[int, Load, int, Part | None]] = [
        (part.commit, state.loads[part.load], part.rank, part)
        for part in state.parts
        if part.load not in state.aborted
    ]
    for load in state.loads.values():
        published = state.published.get(load.id, ())
        if load.id not in state.aborted and len(published) < len(load.partitions):
            pending = (rank for rank in range(len(load.partitions)) if rank not in published)
            events += [(state.began[load.id], load, rank, None) for rank in pending]

    found: list[PartitionExtent] = []
    erasures: defaultdict[str, list[tuple[str, LoadPartition]]] = defaultdict(list)  # by array
    for _, load, rank, part in sorted(events, key=itemgetter(0), reverse=True):
        partition = load.partitions[rank]
        extent = PartitionExtent.whole(load, rank, part)
        if partition.array in erasures:
            later = [erased for eraser, erased in erasures[partition.array] if eraser != load.id]
            found += reversed(_less(extent, later))
        elif not extent.is_void:
            found.append(extent)
        if part and load.erases and load.id not in doubted:
            erasures[partition.array].append((load.id, partition))
    return found[::-1]


def visible_extents(state: State, viewer: str = "") -> list[PartitionExtent]:
    """A load that replaces samples is seen only by itself, until it is whole."""
    hidden = {*state.replacing} - {viewer}
    return [extent for extent in all_extents(state) if extent.load.id not in hidden]


def committed_extents(state: State) -> list[PartitionExtent]:
    """The visible ones that have been published."""
    return [extent for extent in visible_extents(state) if extent.part]


class Holdings:
    """What some extents have of the wanted callsets, which are known by `keys`."""

    def __init__(self, wanted: Callsets, extents: Sequence[PartitionExtent], *keys: Key) -> None:
        self._count = len(wanted)
        self.shares: list[tuple[PartitionExtent, Int64s]] = []
        """Each extent that has any, by its begin, and the first of the wanted with each key."""
        loads = {extent.load.id: extent.load.table for extent in extents}
        found = joined(loads.values()).find_in(wanted, *keys)
        if found.max(initial=-1) < 0:
            return
        self._firsts = wanted.find_in(wanted, *keys)
        bases = dict(zip(loads, accumulate(map(len, loads.values()), initial=0), strict=False))
        shared = {}
        for extent in with_other_callsets(extents):
            numbers = found[bases[extent.load.id] + extent.callsets]
            shared[id(extent.callsets)] = numbers[numbers >= 0]
        for extent in sorted(extents, key=lambda extent: extent.begin):
            if len(numbers := shared[id(extent.callsets)]):
                self.shares.append((extent, numbers))

    def lack(self, array: str, begin: int, stop: int) -> Mask:
        """For each of the wanted, whether the extents leave a gap in those columns."""
        reached = np.full(self._count, begin, np.int64)
        near = (
            (extent, numbers)
            for extent, numbers in self.shares
            if extent.array == array and extent.begin < stop and begin < extent.stop
        )
        for numbers, start, end in _runs(near):
            met = numbers[reached[numbers] >= start]
            reached[met] = np.maximum(reached[met], end)
        return (reached[self._firsts] if self.shares else reached) < stop


def _runs(shares: Iterable[tuple[PartitionExtent, Int64s]]) -> list[tuple[Int64s, int, int]]:
    """Adjacent extents that have the very same callsets are joined."""
    runs: list[tuple[Int64s, int, int]] = []
    latest: dict[int, int] = {}
    for extent, numbers in shares:
        if (at := latest.get(id(numbers))) is not None and runs[at][2] == extent.begin:
            runs[at] = numbers, runs[at][1], extent.stop
        else:
            latest[id(numbers)] = len(runs)
            runs.append((numbers, extent.begin, extent.stop))
    return runs


def pending_extents(state: State) -> dict[PartitionExtent, Callsets]:
    """This workspace's uncommitted extents, with the callsets that no other load makes up for."""
    found = all_extents(state)
    seen = [extent for extent in found if extent.part and extent.load.id not in state.replacing]
    holdings: dict[tuple[str, bool], Holdings] = {}
    lacking = {}
    for extent in (extent for extent in found if extent.here and not extent.part):
        load, numbers = extent.load, extent.callsets
        if not (extent.own and (load.erases or load.replaces)):
            if (kind := (load.id, extent.own)) not in holdings:
                # Another rank may have been given another source for the same sample.
                keys = SAME_DATA if extent.own else SAME_DATA[:1]
                holdings[kind] = Holdings(load.callsets, seen, *keys)
            numbers = numbers[holdings[kind].lack(extent.array, extent.begin, extent.stop)[numbers]]
        if len(numbers):
            is_all = len(numbers) == len(load.callsets)
            lacking[extent] = load.callsets if is_all else load.callsets.take(numbers)
    return lacking


def unsettled_loads(state: State) -> set[str]:
    """Those that may yet be abandoned, which would hide their data and undo their erasing."""
    return {extent.load.id for extent in pending_extents(state) if extent.own}


def last_abandoned(state: State) -> Load | None:
    """The latest load of files, if bad data ended it."""
    latest = next((load for load in reversed(state.loads.values()) if load.command), None)
    return latest if latest and latest.id in state.aborted else None


def surviving(found: Iterable[PartitionExtent], load: Load) -> list[PartitionExtent]:
    """The extents that `load` will not have erased when all of it is published."""
    if not load.erases:
        return list(found)
    by_array = defaultdict(list)
    for partition in load.partitions:
        by_array[partition.array].append(partition)
    return [
        left
        for extent in found
        for left in _less(extent, by_array[extent.array] if extent.load.id != load.id else [])
    ]


def _less(extent: PartitionExtent, erased: Sequence[LoadPartition]) -> list[PartitionExtent]:
    """A column partition erases its columns of every row, and a row partition the reverse."""
    if rows := [partition.rows for partition in erased if partition.rows]:
        extent = replace(extent, rows=extent.all_rows() - Intervals.of(rows))
    if extent.is_void:
        return []
    if columns := [(partition.begin, partition.stop) for partition in erased if not partition.rows]:
        left = Intervals.of([(extent.begin, extent.stop)]) - Intervals.of(columns)
        return [replace(extent, begin=begin, stop=stop) for begin, stop in left]
    return [extent]


def loads_of(found: Iterable[PartitionExtent]) -> list[Load]:
    """The loads that have something committed or pending in this workspace."""
    return list({extent.load.id: extent.load for extent in found if extent.own}.values())


def with_other_callsets(found: Iterable[PartitionExtent]) -> list[PartitionExtent]:
    """One stands for all those that have the whole of its load."""
    return list({id(extent.callsets): extent for extent in found}.values())


def live_callsets(found: Iterable[PartitionExtent]) -> Callsets:
    """Of those loads, as one table."""
    return joined(load.table for load in loads_of(found)).live


def contig_clash(known: Iterable[Contig], others: Iterable[Contig]) -> tuple[Contig, Contig] | None:
    """A pair that cannot both hold: one name in two places, or two names in one."""
    by_name = {contig.name: contig for contig in known}
    for contig in others:
        if by_name.setdefault(contig.name, contig) != contig:
            return by_name[contig.name], contig
    pairs = pairwise(ContigMap(by_name.values()))
    return next(((left, right) for left, right in pairs if right.offset < left.stop), None)
