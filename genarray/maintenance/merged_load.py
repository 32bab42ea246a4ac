"""The one load that takes the place of several, when `compact` merges their parts."""

import dataclasses
import uuid
from collections import ChainMap
from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from genarray.core.callsets import SAME_DATA, Callsets, Sources
from genarray.core.field_numbers import disputed
from genarray.core.fields import merge_fields
from genarray.core.intervals import Int64s, Intervals, distinct
from genarray.ingest.plan import digest
from genarray.maintenance.compact_plan import Member
from genarray.storage.log.commits import Log
from genarray.storage.log.entries import Entry, Merge, Schema, SegmentRef, partly_numeric
from genarray.storage.log.source_numbers import SourceNumbers
from genarray.storage.log.state import State
from genarray.storage.log.tables import CallsetTable


def live_mask(member: Member, state: State) -> NDArray[np.bool_]:
    return member.live.contain(np.arange(len(state.loads[member.load].callsets)))


class MergedLoad:
    """It has every callset of each source that has a live one, since a band holds them all."""

    def __init__(self, members: Sequence[Member], log: Log) -> None:
        self._members, state = members, log.state
        loads = [state.loads[member.load] for member in members]
        all_ = Callsets.concatenate([load.callsets for load in loads])
        is_live = np.concatenate([live_mask(member, state) for member in members])
        # Two loads that raced may both have stored the same file.
        is_live[is_live] = all_.where(is_live).is_first(*SAME_DATA)
        self._sources = distinct(all_.source_of[is_live])  # among the members', end to end
        is_kept = np.isin(all_.source_of, self._sources)
        self._kept, self._live = np.flatnonzero(is_kept), np.flatnonzero(is_live[is_kept])
        self.source_of: Int64s = self._sources.searchsorted(all_.source_of[is_kept])
        cuts = np.cumsum([len(load.callsets) for load in loads])[:-1]
        self.is_live = np.split(is_live, cuts)  # for each member, by callset
        self.renumbered = np.split(np.where(is_kept, is_kept.cumsum() - 1, -1), cuts)
        names = dict.fromkeys(state.loads[member.load].schema for member in members)
        self.schema = _union([state.schemas[name] for name in names])
        finder = SourceNumbers([log])
        numbers = [own for load in loads for own in finder.of(load, state.schemas[load.schema])]
        self._numbers = disputed([numbers[n] for n in self._sources.tolist()], self.schema.fields)

    def entries(self, state: State, segments: list[SegmentRef]) -> list[Entry]:
        """With the callsets as they now are, whatever was renamed or removed meanwhile."""
        loads = [state.loads[member.load] for member in self._members]
        kept = Callsets.concatenate([load.callsets for load in loads]).take(self._kept)
        sources = [
            replace(kept.sources[source], numbers=numbers)
            for source, numbers in zip(self._sources.tolist(), self._numbers, strict=True)
        ]
        callsets = dataclasses.replace(kept, source_of=self.source_of, sources=Sources.of(sources))
        load = replace(
            loads[0],
            id=uuid.uuid4().hex[:20],
            schema=digest(self.schema),
            table=CallsetTable(callsets),
            replaces=0,
            command=[],
            outline=None,
            intervals="",
        )
        live = Intervals.points(self._live)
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
