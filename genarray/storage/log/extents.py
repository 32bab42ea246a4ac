"""What a workspace holds, and what it is still owed, once what is hidden is counted out."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import pairwise

import numpy as np

from genarray.core.contigs import COLUMN_LIMIT, Contig, ContigMap
from genarray.core.intervals import Int64s, Intervals
from genarray.storage.log.entries import Load, LoadCallset, LoadPartition
from genarray.storage.log.state import Part, State


@dataclass(frozen=True, eq=False)
class PartitionExtent:
    """A stretch of one partition of a load: filled by `part`, or still owed if that is None."""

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
        """Those that it holds or is owed, as numbered by its load."""
        ranges = self.part.callsets if self.part else [(0, len(self.load.callsets))]
        callsets = self.load.callsets
        numbers = np.array(
            [n for pair in ranges for n in range(*pair) if not callsets[n].gone], np.int64
        )
        if self.rows is None:
            return numbers
        rows = np.array([callsets[number].row for number in numbers.tolist()], np.int64)
        return numbers[self.rows.overlap(rows, rows + 1)]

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


def claims(state: State, doubted: Collection[str] = ()) -> list[PartitionExtent]:
    """In the order in which they were made. The `doubted` loads erase nothing."""
    events: list[tuple[int, Load, int, Part | None]] = [
        (part.commit, state.loads[part.load], part.rank, part)
        for part in state.parts
        if part.load not in state.aborted
    ]
    for load in state.loads.values():
        published = state.published.get(load.id, ())
        if load.id not in state.aborted and len(published) < len(load.partitions):
            owed = (rank for rank in range(len(load.partitions)) if rank not in published)
            events += [(state.began[load.id], load, rank, None) for rank in owed]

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
    hidden = {*state.pending} - {viewer}
    return [claim for claim in claims(state) if claim.load.id not in hidden]


def still_owed(state: State) -> dict[PartitionExtent, list[str]]:
    """This workspace's unfilled claims, with the samples that no other load has made up for."""
    found = claims(state)
    owed = [claim for claim in found if claim.here and not claim.part]
    names = {
        callset.name
        for load in {c.load.id: c.load for c in owed}.values()
        for callset in load.callsets
    }
    held: defaultdict[object, list[tuple[int, int]]] = defaultdict(list)
    for claim in found if owed else ():
        is_seen = claim.part and claim.load.id not in state.pending
        for number in claim.callsets.tolist() if is_seen else ():
            if (name := claim.load.callsets[number].name) in names:
                for key in (name, claim.load.key(number)):
                    held[claim.array, key].append((claim.begin, claim.stop))

    def lacks(claim: PartitionExtent, number: int) -> bool:
        if claim.own and (claim.load.erases or claim.load.replaces):
            return True
        # Another rank may have been given another source for the same sample.
        key = claim.load.key(number) if claim.own else claim.load.callsets[number].name
        return leave_a_gap(tuple(held[claim.array, key]), claim.begin, claim.stop)

    lacking = {
        claim: [claim.load.callsets[n].name for n in claim.callsets.tolist() if lacks(claim, n)]
        for claim in owed
    }
    return {claim: list(dict.fromkeys(names)) for claim, names in lacking.items() if names}


@lru_cache(maxsize=1024)
def leave_a_gap(pairs: tuple[tuple[int, int], ...], begin: int, stop: int) -> bool:
    return bool(Intervals.of([(begin, stop)]) - Intervals.of(pairs))


def unsettled_loads(state: State) -> set[str]:
    """Those that may yet be abandoned, which would hide their data and undo their erasing."""
    return {claim.load.id for claim in still_owed(state) if claim.own}


def last_abandoned(state: State) -> Load | None:
    """The latest load of files, if bad data ended it."""
    latest = next((load for load in reversed(state.loads.values()) if load.command), None)
    return latest if latest and latest.id in state.aborted else None


def surviving(found: Iterable[PartitionExtent], load: Load) -> list[PartitionExtent]:
    """The claims that `load` will not have erased when all of it is published."""
    if not load.erases:
        return list(found)
    by_array = defaultdict(list)
    for partition in load.partitions:
        by_array[partition.array].append(partition)
    return [
        left
        for claim in found
        for left in _less(claim, by_array[claim.array] if claim.load.id != load.id else [])
    ]


def _less(claim: PartitionExtent, erased: Sequence[LoadPartition]) -> list[PartitionExtent]:
    """A column partition erases its columns of every row, and a row partition the reverse."""
    if rows := [partition.rows for partition in erased if partition.rows]:
        claim = replace(claim, rows=claim.all_rows() - Intervals.of(rows))
    if claim.is_void:
        return []
    if columns := [(partition.begin, partition.stop) for partition in erased if not partition.rows]:
        left = Intervals.of([(claim.begin, claim.stop)]) - Intervals.of(columns)
        return [replace(claim, begin=begin, stop=stop) for begin, stop in left]
    return [claim]


def loads_of(found: Iterable[PartitionExtent]) -> list[Load]:
    """The loads that have, or are owed, something in this workspace."""
    return list({claim.load.id: claim.load for claim in found if claim.own}.values())


def live_callsets(found: Iterable[PartitionExtent]) -> Iterator[tuple[Load, LoadCallset]]:
    return ((load, each) for load in loads_of(found) for each in load.callsets if not each.gone)


def contig_clash(known: Iterable[Contig], others: Iterable[Contig]) -> tuple[Contig, Contig] | None:
    """A pair that cannot both hold: one name in two places, or two names in one."""
    by_name = {contig.name: contig for contig in known}
    for contig in others:
        if by_name.setdefault(contig.name, contig) != contig:
            return by_name[contig.name], contig
    pairs = pairwise(ContigMap(by_name.values()))
    return next(((left, right) for left, right in pairs if right.offset < left.stop), None)
