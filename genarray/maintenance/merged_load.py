"""The one load that takes the place of several, when `compact` merges their parts."""

import uuid
from collections import ChainMap
from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from genarray.core.field_numbers import disputed
from genarray.core.fields import merge_fields
from genarray.core.intervals import Int64s, Intervals
from genarray.ingest.plan import digest
from genarray.maintenance.compact_plan import Member
from genarray.storage.log.commits import Log
from genarray.storage.log.entries import Entry, Merge, Schema, SegmentRef, partly_numeric
from genarray.storage.log.source_numbers import SourceNumbers
from genarray.storage.log.state import State


def live_mask(member: Member, state: State) -> NDArray[np.bool_]:
    return member.live.contain(np.arange(len(state.loads[member.load].callsets)))


class MergedLoad:
    """It has every callset of each source that has a live one, since a band holds them all."""

    def __init__(self, members: Sequence[Member], log: Log) -> None:
        self._members, state = members, log.state
        self.is_live: list[NDArray[np.bool_]] = []  # for each member, by callset
        self.renumbered: list[Int64s] = []
        self._kept: list[tuple[int, int]] = []  # each new callset's member, and its number there
        self._sources: dict[tuple[int, int], int] = {}
        source_of, seen = [], set()
        for at, member in enumerate(members):
            load, is_live = state.loads[member.load], live_mask(member, state)
            for number in np.flatnonzero(is_live).tolist():
                # Two loads that raced may both have stored the same file.
                is_live[number] = load.key(number) not in seen
                seen.add(load.key(number))
            sources = {load.callsets[number].source for number in np.flatnonzero(is_live)}
            renumbered = np.full(len(is_live), -1, np.int64)
            for number, callset in enumerate(load.callsets):
                if callset.source in sources:
                    renumbered[number] = len(self._kept)
                    self._kept.append((at, number))
                    source_of.append(
                        self._sources.setdefault((at, callset.source), len(self._sources))
                    )
            self.is_live.append(is_live)
            self.renumbered.append(renumbered)
        self.source_of = np.array(source_of, np.int64)
        names = dict.fromkeys(state.loads[member.load].schema for member in members)
        self.schema = _union([state.schemas[name] for name in names])
        finder, loads = SourceNumbers([log]), [state.loads[member.load] for member in members]
        numbers = [finder.of(load, state.schemas[load.schema]) for load in loads]
        self._numbers = disputed([numbers[at][n] for at, n in self._sources], self.schema.fields)

    def entries(self, state: State, segments: list[SegmentRef]) -> list[Entry]:
        """With the callsets as they now are, whatever was renamed or removed meanwhile."""
        loads = [state.loads[member.load] for member in self._members]
        load = replace(
            loads[0],
            id=uuid.uuid4().hex[:20],
            schema=digest(self.schema),
            sources=[
                replace(loads[at].sources[source], numbers=numbers)
                for (at, source), numbers in zip(self._sources, self._numbers, strict=True)
            ],
            callsets=[
                replace(loads[at].callsets[number], source=source)
                for (at, number), source in zip(self._kept, self.source_of.tolist(), strict=True)
            ],
            replaces=0,
            command=[],
        )
        numbers = np.flatnonzero([self.is_live[at][number] for at, number in self._kept])
        live = Intervals.points(numbers)
        purged = Intervals.of([(0, len(self._kept))]) - live
        parts, rank = [member.commit for member in self._members], self._members[0].rank
        merge = Merge(parts, load, rank, list(live), list(purged), segments)
        return [*state.define(load.schema, self.schema), merge]


def _union(schemas: list[Schema]) -> Schema:
    contigs = {contig.name: contig for each in schemas for contig in each.contigs}
    fields = merge_fields(field for each in schemas for field in each.fields)
    return Schema(
        sorted(contigs.values(), key=lambda contig: (contig.offset, contig.length)),
        list(fields.values()),
        {key: text for each in schemas for key, text in each.labels.items()},
        {name: md5 for each in schemas for name, md5 in each.md5s.items()},
        sorted({key for each in schemas for key in each.made_text}),
        sorted(partly_numeric(schemas, fields.values())),
        contig_details=dict(ChainMap(*(each.contig_details for each in schemas))),
        has_other_lengths=any(each.has_other_lengths for each in schemas),
    )
