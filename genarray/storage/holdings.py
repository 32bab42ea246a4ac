"""What a workspace holds, and what it is still owed, once aborts and erasures are counted."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise

from genarray.model.contigs import Contig, ContigMap
from genarray.model.intervals import Intervals
from genarray.storage.entries import Load, Part, State


@dataclass(frozen=True, eq=False)
class Claim:
    """A stretch of one partition of a load: filled by `part`, or still owed if that is None."""

    load: Load
    rank: int
    begin: int
    stop: int
    part: Part | None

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


def claims(state: State) -> list[Claim]:
    """In the order in which they were made."""
    parts = [part for part in state.parts if part.load not in state.aborted]
    published = {(part.load, part.rank) for part in parts}
    events: list[tuple[int, Load, int, Part | None]] = [
        (part.commit, state.loads[part.load], part.rank, part) for part in parts
    ]
    for load in state.loads.values():
        if load.id not in state.aborted:
            owed = (
                rank for rank in range(len(load.partitions)) if (load.id, rank) not in published
            )
            events += [(state.began[load.id], load, rank, None) for rank in owed]

    found: list[Claim] = []
    erasures: defaultdict[str, defaultdict[str, list[tuple[int, int]]]]
    erasures = defaultdict(lambda: defaultdict(list))  # by array, then by load
    for _, load, rank, part in sorted(events, key=lambda event: event[0], reverse=True):
        partition = load.partitions[rank]
        extent = [(partition.begin, partition.stop)]
        later = erasures[partition.array]
        erased = [pair for eraser, pairs in later.items() if eraser != load.id for pair in pairs]
        left = list(Intervals.of(extent) - Intervals.of(erased)) if erased else extent
        found += [Claim(load, rank, begin, stop, part) for begin, stop in reversed(left)]
        if part and load.erases:
            later[load.id] += extent
    return found[::-1]


def surviving(found: Iterable[Claim], load: Load) -> list[Claim]:
    """The claims that will be left when all of `load` is published."""
    if not load.erases:
        return list(found)
    by_array = defaultdict(list)
    for partition in load.partitions:
        by_array[partition.array].append((partition.begin, partition.stop))
    erased = {array: Intervals.of(pairs) for array, pairs in by_array.items()}
    kept = []
    for claim in found:
        left = Intervals.of([(claim.begin, claim.stop)])
        if claim.load.id != load.id and claim.array in erased:
            left -= erased[claim.array]
        kept += [Claim(claim.load, claim.rank, begin, stop, claim.part) for begin, stop in left]
    return kept


def loads_of(found: Iterable[Claim]) -> list[Load]:
    """The loads that have, or are owed, something in this workspace."""
    return list({claim.load.id: claim.load for claim in found if claim.own}.values())


def contig_clash(known: Iterable[Contig], others: Iterable[Contig]) -> tuple[Contig, Contig] | None:
    """A pair that cannot both hold: one name in two places, or two names in one."""
    by_name = {contig.name: contig for contig in known}
    for contig in others:
        if by_name.setdefault(contig.name, contig) != contig:
            return by_name[contig.name], contig
    pairs = pairwise(ContigMap(by_name.values()))
    return next(((left, right) for left, right in pairs if right.offset < left.stop), None)
