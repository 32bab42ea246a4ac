"""What a reader sees: the extents of one or more workspaces, as of one moment."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import accumulate
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from msgspec import structs

from genarray.core.callsets import SAME_DATA, Callsets
from genarray.core.contigs import COLUMN_LIMIT, Contig, ContigMap
from genarray.core.errors import StoreError, abridged
from genarray.core.fields import Field
from genarray.core.intervals import Int64s, Intervals
from genarray.core.names import NameFinder
from genarray.core.ragged import Array, Ragged
from genarray.fs.locations import Location, LocationLike, store_location
from genarray.genomicsdb.config.own_files import LOADER
from genarray.samples.linkage import SexChromosomes
from genarray.samples.ploidy import Ploidies
from genarray.scan.loaded_for import LoadedFor
from genarray.scan.seams import Seams
from genarray.scan.stored_fields import StoredFields
from genarray.storage.genes import Genes
from genarray.storage.log.commits import EMPTY, Log
from genarray.storage.log.entries import Load, Schema, SegmentRef
from genarray.storage.log.extents import (
    PartitionExtent,
    contig_clash,
    visible_extents,
)
from genarray.storage.log.interval_sets import IntervalSets
from genarray.storage.log.tables import joined
from genarray.storage.segment.reader import Segment
from genarray.storage.targets import check_is_store, check_rows

if TYPE_CHECKING:
    from genarray.genomicsdb.config.settings import Partition
    from genarray.samples.table import SampleTable

_VCF_SUFFIX = re.compile(r"\.(g?vcf|bcf)(\.b?gz)?\Z", re.I)


ORIGIN = np.dtype([("source", np.int64), ("index", np.int64), ("samples", np.int64)])
"""A callset's file: a number for it, the callset's place among its samples, and their number."""


class Roster(NamedTuple):
    """A load's callsets, as arrays."""

    samples: Int64s  # places in `Snapshot.names`; meaningless for a callset that is gone
    keys: Int64s  # equal for the same data in any two loads
    rows: Int64s


class View(NamedTuple):
    """A workspace of some host, with the name and the loader's partitions that it has there."""

    log: Log
    named: Location
    layout: "Sequence[Partition] | None"


class Snapshot:
    _is_unbounded = False  # whether its records speak outside what they were loaded for

    def __init__(
        self, store: LocationLike, array: str | None, commit: int | Mapping[str, int] | None
    ) -> None:
        """`commit` may be given for each workspace."""
        self.path, self._array = store_location(store), array
        self.is_past = isinstance(commit, int)
        is_file = self.path.is_file()
        if is_file and _VCF_SUFFIX.search(str(self.path)):
            raise StoreError(
                f"{store} is not a store; load a VCF first: genarray add STORE {store}"
            )
        self.layout: Sequence[Partition] | None = None
        if is_file:
            from genarray.genomicsdb.config.loader import read_layout  # slow to import

            self.layout = read_layout(self.path)
        workspaces = [each.workspace for each in self.layout] if self.layout else [self.path]
        self.logs = {
            each: Log(each, commit[str(each)] if isinstance(commit, Mapping) else commit)
            for each in dict.fromkeys(workspaces)
        }
        for workspace in (each for each, log in self.logs.items() if not log.state.commit):
            check_is_store(workspace, bool(self.layout) or (workspace / LOADER).is_file(), store)
        check_rows(store, self.logs.values())

        homes: dict[PartitionExtent, Location] = {}
        for workspace, log in self.logs.items():
            homes |= dict.fromkeys(
                _within(visible_extents(log.state), workspace, self.layout), workspace
            )
        arrays = sorted({extent.array for extent in homes})
        if array is not None and array not in arrays:
            raise StoreError(f"{store} has no array {array!r}, only {abridged(arrays) or 'none'}")
        self._settle(homes)

    def joined(self, views: Iterable[View]) -> "Snapshot":
        """The same store, as the workspaces of several hosts make it up together."""
        whole, views = object.__new__(Snapshot), list(views)
        whole.path, whole._array, whole.layout = self.path, self._array, self.layout
        whole.is_past = self.is_past
        whole.logs = {view.log.workspace: view.log for view in views}
        check_rows(self.path, whole.logs.values())
        found = [
            ((extent.load.id, extent.rank), extent, log.workspace)
            for log, named, layout in views
            for extent in _within(visible_extents(log.state), named, layout)
        ]
        # Each host announces every partition of a load, and several may have loaded one.
        ranked = sorted(found, key=lambda each: (bool(each[1].part), each[1].here))
        best = {partition: home for partition, _, home in ranked}
        whole._settle({extent: home for key, extent, home in found if best[key] is home})
        # What went to another workspace is either among these, or missing.
        whole.pending, whole.elsewhere = [*whole.pending, *whole.elsewhere], []
        return whole

    @classmethod
    def of_callsets(
        cls, logs: dict[Location, Log], home: Location, extent: PartitionExtent, callsets: Int64s
    ) -> "Snapshot":
        """Only those of the extent's part, even if they are hidden. Each is named by its row."""
        assert extent.part
        all_ = extent.load.callsets
        names, gone = Ragged.from_texts(map(str, all_.rows.tolist())), np.ones(len(all_), bool)
        gone[callsets] = False
        load = extent.load.edited(replace(all_, names=names, gone=gone))
        alone = object.__new__(cls)
        alone.path, alone._array, alone.layout, alone.is_past = home, None, None, False
        alone.logs, alone._is_unbounded = logs, True
        alone._settle({replace(extent, load=load, rows=None): home})
        return alone

    def _settle(self, homes: Mapping[PartitionExtent, Location]) -> None:
        self.homes = {e: home for e, home in homes.items() if self._array in (None, e.array)}
        schemas = self._settle_contigs()

        self.committed = sorted((e for e in self.homes if e.part), key=lambda extent: extent.begin)
        self.pending = [e for e in self.homes if not e.part and (e.here or self.layout)]
        self.elsewhere = [e for e in self.homes if not (e.here or self.layout)]
        in_use = {extent.load.schema for extent in self.committed} or schemas.keys()
        self._schemas = {name: schema for name, schema in schemas.items() if name in in_use}
        learnt = [field for extent in self.committed if extent.part for field in extent.part.fields]
        self.labels = {field.key: "" for field in learnt if field.key.startswith("FILTER/")}
        for schema in self._schemas.values():
            self.labels |= {key: self._impersonal(text) for key, text in schema.labels.items()}
        self._loads = {extent.load.id: extent.load for extent in (*self.committed, *self.pending)}
        self._segments: dict[tuple[Location, str], Segment] = {}

    @cached_property
    def declared(self) -> StoredFields:
        return StoredFields(self.logs.values(), self._schemas, self.committed, self.segment)

    @cached_property
    def fields(self) -> dict[str, Field]:
        return {
            key: structs.replace(field, description=self._impersonal(field.description))
            for key, field in self.declared.fields.items()
        }

    @cached_property
    def genes(self) -> Genes:
        return Genes({home: log.state.catalog for home, log in self.logs.items()}, self.contigs)

    @cached_property
    def former_names(self) -> list[str]:
        """With those of removed samples."""
        histories = (each for log in self.logs.values() for each in log.state.histories.values())
        return [name for h in histories for name in (*h.former_names, *[h.name] * h.is_removed)]

    @cached_property
    def hidden(self) -> NameFinder:
        return NameFinder(self.former_names)

    @property
    def has_sample_table(self) -> bool:
        return any(log.state.sample_table.page for log in self.logs.values())

    @cached_property
    def sample_table(self) -> "SampleTable":
        from genarray.samples.table import SampleTable  # both are slow to import

        if not self.has_sample_table:
            return SampleTable.blank()
        from genarray.samples.stored import read_table

        return read_table(self.logs.values())

    @cached_property
    def sex_chromosomes(self) -> SexChromosomes:
        return SexChromosomes(self.contigs, [log.state for log in self.logs.values()])

    def ploidies(self, contigs: ContigMap, samples: Sequence[str]) -> Ploidies | None:
        """On its own contigs or the catalog's. None if no sex can change a count."""
        if not (self.has_sample_table and self.sex_chromosomes.names):
            return None
        return Ploidies(self.sex_chromosomes, contigs, lambda: self.sample_table.sexes(samples))

    def _impersonal(self, description: str) -> str:
        """Emptied here, so that no output can repeat a name that a sample has lost."""
        return "" if self.hidden.found_in(description) else description

    def __reduce__(self) -> tuple[object, ...]:
        """Another process reads the same commits, whatever has been added since."""
        commits = tuple((str(workspace), log.state.commit) for workspace, log in self.logs.items())
        return _reopened, (str(self.path), self._array, commits)

    def _settle_contigs(self) -> dict[str, Schema]:
        """Set `contigs`, and return the schemas that agree with them, oldest first.

        Loads disagree only while one with delete_and_create_tiledb_array is replacing the others.
        Once it has published anything, what it will erase is left out.
        """
        all_ = {
            extent.load.schema: self.logs[home].state.schemas[extent.load.schema]
            for extent, home in self.homes.items()
        }
        newest_first = list(self.homes)[::-1]
        by_precedence = sorted(newest_first, key=lambda extent: extent.part is None)
        contigs: dict[str, Contig] = {}
        agreeing = set()
        for name in dict.fromkeys(extent.load.schema for extent in by_precedence):
            if not (contigs and contig_clash(contigs.values(), all_[name].contigs)):
                contigs |= {contig.name: contig for contig in all_[name].contigs}
                agreeing.add(name)
            elif len(self.logs) > 1 and not any(extent.load.erases for extent in self.homes):
                raise StoreError(f"the workspaces of {self.path} disagree on the contigs' columns")
        self.contigs = ContigMap(contigs.values())
        self.homes = {e: home for e, home in self.homes.items() if e.load.schema in agreeing}
        return {name: schema for name, schema in all_.items() if name in agreeing}

    @cached_property
    def _callsets(self) -> Callsets:
        """Those of all the loads, end to end."""
        return joined(load.table for load in self._loads.values())

    @cached_property
    def _placed(self) -> Callsets:
        """The live ones, by row and name."""
        live = self._callsets.live
        if (live.rows[1:] > live.rows[:-1]).all():
            return live
        live = live.where(live.is_first("name", "row"))
        if live.is_first("row").all():
            return live.take(np.argsort(live.rows))
        places = list(zip(live.rows.tolist(), live.names.texts(), strict=True))
        return live.take(np.array(sorted(range(len(live)), key=places.__getitem__)))

    @cached_property
    def _names(self) -> Ragged:
        return self._placed.where(self._placed.is_first("name")).names

    @cached_property
    def names(self) -> list[str]:
        """Every sample that is loaded or announced, in row order."""
        return self._names.texts()

    @cached_property
    def rows(self) -> dict[str, int]:
        return dict(zip(self._placed.names.texts(), self._placed.rows.tolist(), strict=True))

    @cached_property
    def numbers(self) -> dict[str, int]:
        return {name: number for number, name in enumerate(self.names)}

    @property
    def key_count(self) -> int:
        """Every key of a roster is less."""
        return len(self._callsets)

    @cached_property
    def _samples(self) -> Int64s:
        """A roster's, for `_callsets`."""
        if self._callsets.names is self._names:  # every callset is a sample of its own
            return np.arange(len(self._names))
        return np.maximum(self._callsets.names.find_in(self._names), 0)

    @cached_property
    def _keys(self) -> Int64s:
        all_ = self._callsets
        return self._samples if all_.names is self._names else all_.find_in(all_, *SAME_DATA)

    def roster(self, load: Load) -> Roster:
        own = self._places[load.id]
        return Roster(self._samples[own], self._keys[own], self._callsets.rows[own])

    def origins(self, load: Load) -> Array:
        """An ORIGIN for each of its callsets."""
        return self._origins[self._places[load.id]]

    @cached_property
    def _origins(self) -> Array:
        all_ = self._callsets
        _, fingerprints, _, form_of, forms = all_.sources.columns
        origins = np.empty(len(all_), ORIGIN)
        origins["source"] = fingerprints.find_in(fingerprints)[all_.source_of]
        origins["index"] = all_.indexes
        origins["samples"] = np.array([each.samples for each in forms])[form_of][all_.source_of]
        return origins

    @cached_property
    def _places(self) -> dict[str, slice]:
        """Of each load, in `_callsets`."""
        bounds = [0, *accumulate(load.table.count for load in self._loads.values())]
        return dict(zip(self._loads, map(slice, bounds, bounds[1:]), strict=True))

    @cached_property
    def stored(self) -> Intervals:
        """The columns of the committed extents."""
        return Intervals.of((extent.begin, extent.stop) for extent in self.committed)

    @cached_property
    def loaded_for(self) -> LoadedFor:
        refs = {k: v for log in self.logs.values() for k, v in log.state.intervals.items()}
        if not refs or self._is_unbounded:
            return LoadedFor.everywhere(len(self._names))
        # A partition that is pending or elsewhere counts as loaded: request.py reports those.
        shown = {extent.load.id for extent in self.committed}
        extents = [e for e in self.homes if e.load.id in shown and e.load.partitions[e.rank].own]
        sets = IntervalSets(refs=refs)
        return LoadedFor.of(
            extents, lambda e: self.roster(e.load).samples[e.callsets], sets, len(self._names)
        )

    @cached_property
    def seams(self) -> Seams:
        loads = (load for log in self.logs.values() for load in log.state.loads.values())
        return Seams(
            [load for load in loads if load.erases and len(self._loads) > 1],
            [*self.committed, *self.pending],
            lambda extent: self.roster(extent.load).keys[extent.callsets],
        )

    def extents_reaching(self, columns: Intervals) -> Iterator[tuple[PartitionExtent, int]]:
        """The committed ones, each with the column up to which it answers for its records."""
        begins, reaches = self._reaches
        for number in np.flatnonzero(columns.overlap(begins, reaches)).tolist():
            yield self.committed[number], int(reaches[number])

    @cached_property
    def _reaches(self) -> Int64s:
        pairs = [(extent.begin, _reach_of(extent)) for extent in self.committed]
        return np.array(pairs, np.int64).reshape(-1, 2).T

    def share_a_source(self, samples: Sequence[str]) -> bool:
        """Whether some one file has all these samples, though several loads may have read it."""
        wanted = {*samples}
        live = joined({each.load.id: each.load.table for each in self.committed}.values()).live
        live = live.where(live.named(wanted))
        counts = np.bincount(live.source_of)
        if counts.max(initial=0) < len(wanted) and live.indexes.any():
            live = live.where(live.is_first("fingerprint", "index"))
            fingerprints = live.sources.texts("fingerprint")
            is_read = fingerprints.lengths[live.source_of] > 0
            counts = np.bincount(live.find_in(live, "fingerprint")[is_read])
        return bool(wanted) and int(counts.max(initial=0)) >= len(wanted)

    def held(self, among: Sequence[PartitionExtent]) -> tuple[np.ndarray, np.ndarray]:
        """For each sample, and for each key, whether one of the extents holds it."""
        samples, keys = np.zeros(len(self._names), bool), np.zeros(self.key_count, bool)
        whole = {extent.load.id for extent in among if extent.has_all_callsets}
        counts = [load.table.count for load in self._loads.values()]
        is_held = np.array([name in whole for name in self._loads], bool).repeat(counts)
        for extent in (extent for extent in among if extent.load.id not in whole):
            is_held[self._places[extent.load.id]][extent.callsets] = True
        is_held &= ~self._callsets.gone
        samples[self._samples[is_held]] = keys[self._keys[is_held]] = True
        return samples, keys

    @cached_property
    def loaded(self) -> tuple[np.ndarray, np.ndarray]:
        return self.held(self.committed)

    @property
    def loaded_names(self) -> list[str]:
        """In row order."""
        return self._names.take_unless_all(np.flatnonzero(self.loaded[0])).texts()

    def segment(self, extent: PartitionExtent, reference: SegmentRef) -> Segment:
        key = self.homes[extent], reference.path
        return self._segments.get(key) or self._segments.setdefault(key, Segment(key[0], reference))


def _reach_of(extent: PartitionExtent) -> int:
    """A rank with sources of its own may never have been given the records that cross into it."""
    is_uncut = extent.stop == extent.load.partitions[extent.rank].stop
    return COLUMN_LIMIT if is_uncut and extent.load.is_per_rank else extent.stop


def _reopened(path: str, array: str | None, commits: tuple[tuple[str, int], ...]) -> Snapshot:
    return Snapshot(path, array, {workspace: commit or EMPTY for workspace, commit in commits})


def _within(
    found: list[PartitionExtent], workspace: Location, layout: "Sequence[Partition] | None"
) -> Iterator[PartitionExtent]:
    """Cut the extents down to the partitions that a loader names."""
    if layout is None:
        yield from found
        return
    layout = sorted(layout, key=lambda partition: partition.begin)
    begins, stops = (np.array([getattr(p, bound) for p in layout]) for bound in ("begin", "stop"))
    for extent in found:
        first = stops.searchsorted(extent.begin, "right")
        for each in layout[first : begins.searchsorted(extent.stop)]:
            if each.array == extent.array and (each.workspace == workspace) == extent.here:
                begin, stop = max(extent.begin, each.begin), min(extent.stop, each.stop)
                inside = replace(extent, begin=begin, stop=stop).on_rows(each.rows)
                if not inside.is_void:
                    yield inside
