"""Puts together again the files that a store was loaded from, whatever became of their loads."""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache, lru_cache
from itertools import accumulate, chain

import numpy as np

from genarray.core.callsets import Callsets, Source
from genarray.core.intervals import Int64s, Intervals
from genarray.core.ragged import Ragged
from genarray.ingest.duplicates import NO_RECORDS
from genarray.ingest.plan import digest
from genarray.scan.snapshot import Snapshot
from genarray.storage.log.entries import Load
from genarray.storage.log.extents import PartitionExtent


@dataclass(eq=False, slots=True)
class StoredCallset:
    """One sample of one file, which several loads may each have some columns of."""

    name: str
    index: int
    source: Source
    columns: Intervals  # that it was loaded for
    dropped: frozenset[str]  # by a vid
    places: tuple[tuple[Load, int], ...]  # its number in each load
    fingerprints: frozenset[str]  # several, if it was loaded in pieces

    def join(self, other: "StoredCallset") -> None:
        self.columns = _union(self.columns, other.columns)
        self.dropped |= other.dropped
        self.places += other.places
        self.fingerprints |= other.fingerprints


@dataclass(eq=False)
class StoredFile:
    """Those samples of one file that were loaded for the same columns."""

    fingerprint: str
    callsets: dict[int, StoredCallset] = field(default_factory=dict)  # by index

    @property
    def first(self) -> StoredCallset:
        return next(iter(self.callsets.values()))

    @property
    def source(self) -> Source:
        return self.first.source


def stored_files(snapshot: Snapshot, samples: list[str]) -> list[StoredFile]:
    """In the order of their first samples."""
    by_name: dict[str, tuple[StoredCallset, ...]] = dict.fromkeys(samples, ())
    sets = {k: v for log in snapshot.logs.values() for k, v in log.state.intervals.items()}
    # A piece that left out what the store held comes after the piece that has that.
    for piece in sorted(_pieces(snapshot, samples), key=lambda each: bool(each.source.held)):
        earlier = by_name[piece.name]
        held = sets[piece.source.held].columns if piece.source.held else None
        if earlier and (whole := _continued(piece, earlier, held)):
            whole.join(piece)
        else:
            by_name[piece.name] = *earlier, piece

    shared, bounds_of = _shared_fingerprints(snapshot), cache(lambda each: each.bounds().tobytes())
    files: dict[tuple[str, str, bytes], StoredFile] = {}
    for each in chain.from_iterable(by_name.values()):
        fingerprint = _fingerprint(each, is_shared := each.source.fingerprint in shared)
        place = each.source.path * is_shared, bounds_of(each.columns)
        # An earlier genarray could load one column of one file under two names.
        while (file := files.get((fingerprint, *place))) and each.index in file.callsets:
            fingerprint = digest(fingerprint)
        if not file:
            file = files[fingerprint, *place] = StoredFile(fingerprint)
        file.callsets[each.index] = each
    return list(files.values())


def _shared_fingerprints(snapshot: Snapshot) -> set[str]:
    """Of the files that a store has under two names, since they differ only in the middle."""
    loads = {extent.load.id: extent.load for extent in snapshot.committed}
    live = Callsets.concatenate([load.callsets for load in loads.values()]).live
    again = live.is_first("name", "index", "fingerprint") & ~live.is_first("fingerprint", "index")
    return {*live.where(again).source_texts("fingerprint")}


def _fingerprint(callset: StoredCallset, is_shared: bool) -> str:
    """The file's own, if this is that file and no other sample's could be taken for it."""
    source, others = callset.source, sorted([*callset.fingerprints, *callset.dropped])
    # A stream is known by its records alone, and two people's can be the same.
    if source.kind == "stream" and source.samples == 1:
        others.append(callset.name)
    elif is_shared and source.naming != NO_RECORDS:
        others.append(source.path)
    return source.fingerprint if len(others) == 1 else digest(others)


def _continued(
    piece: StoredCallset, earlier: Sequence[StoredCallset], held: Intervals | None
) -> StoredCallset | None:
    """A record that crosses from one piece into the next may be in only one of them."""
    alike = [
        each
        for each in earlier
        if (each.index, each.source.samples) == (piece.index, piece.source.samples)
    ]
    for each in alike:
        if piece.source.fingerprint in each.fingerprints:
            return each
    for each in alike:
        if held and each.columns & held:
            return each
        # Each rank had its own cut of one file, or of one stream.
        are_of_ranks = piece.places[0][0].is_per_rank and each.places[0][0].is_per_rank
        has_name = os.path.basename(each.source.path) == os.path.basename(piece.source.path)
        if are_of_ranks and has_name and not each.columns & piece.columns:
            return each
    return None


def _pieces(snapshot: Snapshot, samples: list[str]) -> Iterator[StoredCallset]:
    """For each callset of each load, once for all the partitions that have the same callsets."""
    shares: defaultdict[tuple[str, bytes], list[PartitionExtent]] = defaultdict(list)
    for extent in snapshot.committed:
        shares[extent.load.id, extent.callsets.tobytes()].append(extent)
    wanted = Ragged.from_texts(samples)
    loads = {each[0].load.id: each[0].load.callsets for each in shares.values()}
    is_wanted = Callsets.concatenate([*loads.values()]).names.find_in(wanted) >= 0
    bases = dict(zip(loads, accumulate(map(len, loads.values()), initial=0), strict=False))
    alone = cache(lambda fingerprint: frozenset([fingerprint]))
    for extents in shares.values():
        first = extents[0]
        sets = snapshot.logs[snapshot.homes[first]].state.intervals
        stored = Intervals.of((each.begin, each.stop) for each in extents)
        columns = {
            form.intervals: sets[form.intervals].columns & stored if form.intervals else stored
            for form in first.load.table.forms
        }
        dropped = frozenset(key for each in extents if each.part for key in each.part.dropped)
        numbers = first.callsets[is_wanted[bases[first.load.id] + first.callsets]]
        members = first.load.callsets.take(numbers).with_sources()
        for number, (each, source) in zip(numbers.tolist(), members, strict=True):
            found = dropped, ((first.load, number),), alone(source.fingerprint)
            own = columns[source.intervals]
            yield StoredCallset(each.name, each.index_in_file, source, own, *found)


@lru_cache(maxsize=16)
def _union(left: Intervals, right: Intervals) -> Intervals:
    """Samples that were loaded alike go on sharing one object."""
    return left | right


def numbers_by_load(callsets: list[StoredCallset]) -> dict[str, Int64s]:
    """For each load that has any of them: each of its callsets' place among them, or -1."""
    found: dict[str, Int64s] = {}
    for place, callset in enumerate(callsets):
        for load, number in callset.places:
            if load.id not in found:
                found[load.id] = np.full(len(load.table), -1, np.int64)
            found[load.id][number] = place
    return found
