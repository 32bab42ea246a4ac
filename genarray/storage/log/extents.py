"""What a workspace holds, and what is still pending, once what is hidden is counted out."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import pairwise

import numpy as np

from genarray.core.contigs import COLUMN_LIMIT, Contig, ContigMap
from genarray.core.intervals import Int64s, Intervals
from genarray.storage.log.entries import Load, LoadCallset, LoadPartition, Source
from genarray.storage.log.state import Part, State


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
        ranges = self.part.callsets if self.part else [(0, len(self.load.callsets))]
        callsets = self.load.callsets
        numbers = np.array(
            [n for pair in ranges for n in range(*pair) if not callsets[n].gone], np.int64
        )
        if self.rows is None:
            return numbers
        rows = np.array([callsets[number].row for number in numbers.tolist()], np.int64)
        return numbers[self.rows.contain(rows)]

    def members(self) -> list[LoadCallset]:
        return [self.load.callsets[number] for number in self.callsets.tolist()]

    @property
    def is_void(self) -> bool:
        if self.rows is None:
            return all(callset.gone for callset in self.load.callsets)
        return not len(self.callsets)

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
    for _, load, rank, part in sorted(events, key=lambda event: event[0], reverse=True):
        partition = load.partitions[rank]
        later = [erased for eraser, erased in erasures[partition.array] if eraser != load.id]
        found += reversed(_less(PartitionExtent.whole(load, rank, part), later))
        if part and load.erases and load.id not in doubted:
            erasures[partition.array].append((load.id, partition))
    return found[::-1]


def visible_extents(state: State, viewer: str = "") -> list[PartitionExtent]:
    """A load that replaces samples is seen only by itself, until it is whole."""
    hidden = {*state.replacing} - {viewer}
    return [extent for extent in all_extents(state) if extent.load.id not in hidden]


def pending_extents(state: State) -> dict[PartitionExtent, list[str]]:
    """This workspace's uncommitted extents, with the samples that no other load has made up for."""
    found = all_extents(state)
    pending = [extent for extent in found if extent.here and not extent.part]
    loads = {extent.load.id: extent.load for extent in pending}
    names = {callset.name for load in loads.values() for callset in load.callsets}
    held: defaultdict[object, list[tuple[int, int]]] = defaultdict(list)
    for extent in found if pending else ():
        is_seen = extent.part and extent.load.id not in state.replacing
        for number in extent.callsets.tolist() if is_seen else ():
            if (name := extent.load.callsets[number].name) in names:
                for key in (name, extent.load.key(number)):
                    held[extent.array, key].append((extent.begin, extent.stop))

    def lacks(extent: PartitionExtent, number: int) -> bool:
        if extent.own and (extent.load.erases or extent.load.replaces):
            return True
        # Another rank may have been given another source for the same sample.
        key = extent.load.key(number) if extent.own else extent.load.callsets[number].name
        return leave_a_gap(tuple(held[extent.array, key]), extent.begin, extent.stop)

    lacking = {
        extent: [extent.load.callsets[n].name for n in extent.callsets.tolist() if lacks(extent, n)]
        for extent in pending
    }
    return {extent: list(dict.fromkeys(names)) for extent, names in lacking.items() if names}


@lru_cache(maxsize=1024)
def leave_a_gap(pairs: tuple[tuple[int, int], ...], begin: int, stop: int) -> bool:
    return bool(Intervals.of([(begin, stop)]) - Intervals.of(pairs))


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


def live_callsets(found: Iterable[PartitionExtent]) -> Iterator[tuple[LoadCallset, Source]]:
    return (pair for load in loads_of(found) for pair in load.live_callsets())


def contig_clash(known: Iterable[Contig], others: Iterable[Contig]) -> tuple[Contig, Contig] | None:
    """A pair that cannot both hold: one name in two places, or two names in one."""
    by_name = {contig.name: contig for contig in known}
    for contig in others:
        if by_name.setdefault(contig.name, contig) != contig:
            return by_name[contig.name], contig
    pairs = pairwise(ContigMap(by_name.values()))
    return next(((left, right) for left, right in pairs if right.offset < left.stop), None)
