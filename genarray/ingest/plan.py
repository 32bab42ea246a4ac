"""Turns a loader's settings and its sources' headers into a load that every rank names alike."""

import hashlib
import os
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import cache

import msgspec
import numpy as np

from genarray.core.callsets import Callset, Callsets, Source, SourceKind, Sources
from genarray.core.errors import abridged
from genarray.core.field_numbers import disputed
from genarray.core.fields import Field, merge_fields
from genarray.core.intervals import Int64s, Intervals
from genarray.core.regions import Regions, parse_regions
from genarray.core.version import PARSER_VERSION, VERSION
from genarray.formats.folders import MEMBER_MARK
from genarray.formats.schema_learner import SchemaLearner
from genarray.formats.source import RecordSource, Scope
from genarray.fs.locations import Location
from genarray.genomicsdb.config.own_files import LOADER
from genarray.genomicsdb.config.settings import Loader, Vid
from genarray.ingest.contigs import namesake_notes, other_lengths, stated_details, stated_sums
from genarray.ingest.duplicates import Copies
from genarray.ingest.headers import HeaderUnion, Lengths, Sums
from genarray.ingest.load_fields import LoadFields
from genarray.storage.log.entries import WORKSPACE, Load, LoadPartition, Schema
from genarray.storage.log.extents import PartitionExtent
from genarray.storage.log.headers import HeaderBook
from genarray.storage.log.interval_sets import IntervalSets
from genarray.storage.log.state import SampleHistory, State
from genarray.storage.log.tables import CallsetTable

Member = tuple[RecordSource | Source, SourceKind]
"""A source that only another rank reads is just its name."""


@dataclass(frozen=True, eq=False)
class Plan:
    loader: Loader
    sources: dict[int, RecordSource]  # by their place in the load's
    fields: dict[int, dict[str, Field]]  # by source: as its records are read
    schema: Schema
    load: Load
    dropped_fields: list[str]  # declared by a header, but not listed in the vid
    notes: list[str]  # for the user
    headers: HeaderBook
    lengths: dict[str, int | None]  # of the contigs, as the headers name and state them
    sums: Sums
    stated: Lengths  # the same lengths, each with a source that states it
    outline: str  # as the load's id, but the same for any copies of its files
    resumes_after: int = 0  # a draft as old as this commit may be of other versions of them
    published: Collection[int] = ()  # its ranks, as of some state
    copies: Copies = field(default_factory=dict)  # among its files and its workspaces'
    intervals: IntervalSets = field(default_factory=IntervalSets)  # that the load refers to

    @property
    def has_samples(self) -> bool:
        return bool(self.load.callsets.live_count)

    def callsets_in(self, rank: int) -> Int64s:
        return PartitionExtent.whole(self.load, rank, None).callsets

    def targets(self, callsets: Int64s) -> dict[int, Int64s]:
        """For those of the load's callsets, which are in order: by source."""
        all_ = self.load.callsets
        table = np.column_stack([all_.indexes[callsets], all_.rows[callsets], callsets])
        sources, starts = np.unique(all_.source_of[callsets], return_index=True)
        return dict(zip(sources.tolist(), np.split(table, starts[1:]), strict=False))

    def scope_of(self, source: int, rank: int, skip: int = 0) -> Scope:
        *_, form_of, forms = self.load.sources.columns
        partition, form = self.load.partitions[rank], forms[form_of[source]]
        own, held = self.intervals.own(form.intervals, form.held), self.intervals.get(form.held)
        wanted = own if form.intervals or form.held else None
        return Scope(partition.begin, partition.stop, skip, wanted=wanted, held=held)

    def learner_for(self, source: int | None) -> SchemaLearner:
        """Or for many, which are read together."""
        vid = self.loader.vid
        fields = merge_fields(self.schema.fields) if source is None else self.fields[source]
        return SchemaLearner(vid.contigs, fields, vid.keep_unlisted_fields, self.lengths)

    def load_in(self, workspace: Location) -> Load:
        """The load as that workspace's log records it."""
        partitions = [
            msgspec.structs.replace(recorded, here=each.workspace == workspace)
            for recorded, each in zip(self.load.partitions, self.loader.partitions, strict=True)
        ]
        own = {str(workspace): WORKSPACE, str(workspace / LOADER): f"{WORKSPACE}/{LOADER}"}
        command = [own.get(word, word) for word in self.load.command]
        return msgspec.structs.replace(self.load, partitions=partitions, command=command)

    def as_of(self, state: State) -> "Plan":
        """Under its samples' present names, and without those since removed or replaced."""
        load, callsets = self.load, self.load.callsets
        if known := state.loads.get(load.id):
            load = msgspec.structs.replace(load, table=known.table)
        elif numbers := np.flatnonzero(callsets.on_rows(state.histories)).tolist():
            now = {
                n: self._updated(callsets[n], state.histories[callsets.rows[n]]) for n in numbers
            }
            callsets = callsets.renamed({number: each.name for number, each in now.items()})
            load = load.edited(callsets.without([n for n, each in now.items() if each.gone]))
        return replace(self, load=load, published={*state.published.get(load.id, ())})

    def finished_by(self, words: Sequence[object]) -> "Plan":
        """`words` follow `genarray` in a command that makes this plan again."""
        command = list(map(str, words))
        load = msgspec.structs.replace(self.load, command=command, folder=os.getcwd())
        return replace(self, load=load)

    def _updated(self, callset: Callset, history: SampleHistory) -> Callset:
        if callset.name not in (history.name, *history.former_names):
            return callset
        if self.load.erases:
            return msgspec.structs.replace(callset, gone=history.is_removed)
        is_old = self.load.sources[callset.source].fingerprint in history.replaced
        gone = history.is_removed or (is_old and not self.load.replaces)
        return msgspec.structs.replace(callset, name=history.name, gone=gone)


def assemble_plan(
    loader: Loader,
    headers: HeaderUnion,
    members: list[Member],
    callsets: Callsets,
    replaces: int = 0,
) -> Plan:
    """The callsets come by source and then by row, and `source_of` numbers the members."""
    declared = LoadFields(headers, loader.vid)
    kept = declared.kept
    dropped = [key for key in headers.fields if key not in kept]
    sums = stated_sums(loader.vid.contigs, headers)
    md5s = {name: next(iter(stated)) for name, stated in sums.items()}
    schema = Schema(
        list(loader.vid.contigs),
        list(kept.values()),
        headers.labels,
        md5s,
        declared.made_text,
        declared.partly_numeric,
        stated_details(loader.vid.contigs, headers),
        bool(other_lengths(loader.vid.contigs, headers.lengths)),
    )
    sources = {n: each for n, (each, _) in enumerate(members) if not isinstance(each, Source)}
    origins = [each.path if isinstance(each, Source) else each.origin for each, _ in members]
    fields = {number: declared.read_as(origins[number]) for number in sources}
    numbers = disputed([declared.numbers(origin) for origin in origins], schema.fields)
    intervals = IntervalSets()
    asked = intervals.add(loader.intervals)

    @cache
    def loaded_for(regions: Regions | None) -> str:
        if regions is None:
            return asked
        contigs = loader.vid.contigs
        unknown = {name for name in regions.contigs if not contigs.get(name)}
        own = parse_regions(regions.without(unknown), contigs)
        return intervals.add(own if loader.intervals is None else own & loader.intervals)

    stored = [
        msgspec.structs.replace(each, numbers={}, intervals=asked)
        if isinstance(each, Source)
        else Source(
            each.origin,
            each.fingerprint,
            len(each.header.samples),
            kind,
            each.header.caller,
            each.naming,
            own,
            version=each.header.version,
            reference=each.header.reference,
            intervals=loaded_for(each.loaded_for),
        )
        for (each, kind), own in zip(members, numbers, strict=True)
    ]
    load = Load(
        id="",
        schema=digest(schema),
        partitions=[
            LoadPartition(
                p.array, p.begin, p.stop, True, loader.only_rank in (None, p.rank), p.rows
            )
            for p in loader.partitions
        ],
        erases=loader.delete_and_create,
        query_rules={
            "treat_deletions_as_intervals": loader.treat_deletions_as_intervals,
            "discard_missing_GTs": loader.discard_missing_gts,
            "no_mandatory_VCF_fields": loader.no_mandatory_vcf_fields,
        },
        replaces=replaces,
        parser=PARSER_VERSION,
        intervals=asked,
    )
    columns = callsets.names.offsets, callsets.rows, callsets.source_of, callsets.indexes
    integers = (column.astype("<i8") for column in columns)
    # An aborted id stays aborted, so it covers everything whose change could mend the load.
    samples = [hashlib.blake2b(e.tobytes()).digest() for e in (callsets.names.values, *integers)]
    marks = [(each.fingerprint, each.accessories) for each in sources.values()]
    rules = loader.vid.keep_unlisted_fields, loader.fail_if_updating, VERSION
    identity = load, samples, marks, *rules
    outlines = [each.outline or mark for each, mark in zip(sources.values(), marks, strict=True)]
    outline = digest((load, samples, outlines, *rules))
    table = CallsetTable(replace(callsets, sources=Sources.of(stored)))
    load = msgspec.structs.replace(load, id=digest(identity), table=table)
    notes = _notes(loader, headers, load, dropped)
    if asked and stored and not any(intervals[name] for name in {e.intervals for e in stored}):
        folders = {each.origin.rpartition(MEMBER_MARK)[0]: None for each in sources.values()}
        notes.append(
            f"nothing is loaded: the intervals lie outside all those of {abridged(folders, 3)}"
        )
    lengths = {name: length for name, (length, _) in headers.lengths.items()}
    stated = headers.book, lengths, sums, headers.lengths
    return Plan(
        loader, sources, fields, schema, load, dropped, notes, *stated, outline, intervals=intervals
    )


def _notes(loader: Loader, headers: HeaderUnion, load: Load, dropped: list[str]) -> list[str]:
    notes = [dropped_note(loader.vid, dropped)] if dropped else []
    if disputes := other_lengths(loader.vid.contigs, headers.lengths):
        notes.append(
            f"{loader.vid.origin} and the headers disagree on the length of "
            f"{abridged(map(str, disputes), 3)}; are they of one reference?"
        )
    notes += namesake_notes(loader.vid.contigs, headers)
    ranges = Intervals.of(partition.rows for partition in loader.partitions if partition.rows)
    if ranges and (left := load.callsets.where(~ranges.contain(load.callsets.rows))):
        names = abridged(left.distinct_names())
        notes.append(f"{loader.origin}: not loaded, being in no row partition: {names}")
    contigs = loader.vid.contigs
    covered = Intervals.of((p.begin, p.stop) for p in loader.partitions)
    if gaps := (loader.intervals or contigs.columns) - covered:
        places = (
            f"{contigs.describe(start)} to {contigs.describe(stop - 1)}" for start, stop in gaps
        )
        notes.append(f"{loader.origin}: not loaded, being in no partition: {abridged(places, 3)}")
    return notes


def dropped_note(vid: Vid, keys: list[str]) -> str:
    names = [key.replace("contig/", "the records on contig ", 1) for key in keys]
    return f"dropped, because {vid.origin} does not list them: {abridged(names, 100)}"


def digest(value: object) -> str:
    return hashlib.blake2b(msgspec.json.encode(value), digest_size=10).hexdigest()
