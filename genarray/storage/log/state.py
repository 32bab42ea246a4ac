"""The state that the log's entries add up to."""

from collections.abc import Collection, Iterable, Iterator, Sequence

import msgspec
import numpy as np

from genarray.core.fields import merge_fields
from genarray.core.intervals import Int64s, Intervals, distinct
from genarray.core.ragged import offsets_of
from genarray.storage.log import entries
from genarray.storage.log.catalog_entries import PageRef
from genarray.storage.log.catalog_state import CatalogState
from genarray.storage.log.entries import Abort, Load, Ranges, Schema, SegmentRef
from genarray.storage.log.interval_sets import IntervalsRef
from genarray.storage.log.parts import ListingRef, Part
from genarray.storage.log.tables import joined

MOST_INLINE_SEGMENTS = 8
"""A part with more has a `Listing`."""
_HIDING = Abort | entries.Remove | entries.Rewrite | entries.Merge | entries.Forget | entries.Vacuum


class SampleHistory(msgspec.Struct, omit_defaults=True):
    """What has been done to a row, by which configuration files that are older are read."""

    name: str
    former_names: list[str] = []
    replaced: dict[str, str] = {}  # paths, by fingerprint
    replaced_in: int = 0  # the latest commit that did so
    is_removed: bool = False


class TableState(msgspec.Struct, omit_defaults=True):
    """The sample table."""

    page: PageRef | None = None
    edition: int = 0
    pars: dict[str, list[tuple[int, int]]] | None = None
    # What has become of a name since the page was written: another, or empty if it was removed.
    moves: dict[str, str] = {}

    def move(self, new_names: dict[str, str]) -> None:
        if self.page:
            earlier = {first: new_names.get(name, name) for first, name in self.moves.items()}
            self.moves = new_names | earlier


class State(msgspec.Struct):
    commit: int = 0
    oldest: int = 1  # snapshot
    final: int = 0  # a load that was finished by this commit can no longer be abandoned
    free_row: int = 0
    arrays: list[str] = []  # every one that a load has named
    schemas: dict[str, Schema] = msgspec.field(default_factory=dict, name="vocabularies")
    loads: dict[str, Load] = {}
    began: dict[str, int] = {}
    aborted: dict[str, Abort] = {}
    # Loads that replace others, and are hidden until they are whole.
    replacing: list[str] = msgspec.field(default_factory=list, name="pending")
    holders: dict[str, dict[int, str]] = {}  # the worker that has each rank's lease
    drafts: dict[str, dict[int, Part]] = {}
    parts: list[Part] = []
    published: dict[str, dict[int, int]] = {}  # by load and rank, the commit that did so
    # By row.
    histories: dict[int, SampleHistory] = msgspec.field(default_factory=dict, name="pasts")
    catalog: CatalogState = msgspec.field(default_factory=CatalogState)
    reserved: dict[str, int] = {}  # rows, by the names that no load has had since
    intervals: dict[str, IntervalsRef] = {}  # by id
    sample_table: TableState = msgspec.field(default_factory=TableState)

    @property
    def removed(self) -> dict[int, str]:
        """The names of removed samples, by their rows, which are never used again."""
        return {row: each.name for row, each in self.histories.items() if each.is_removed}

    def all_pages(self) -> dict[str, PageRef]:
        """The catalog's and the sample table's, by path."""
        page = self.sample_table.page
        return self.catalog.all_pages() | ({page.path: page} if page else {})

    def all_drafts(self) -> list[Part]:
        return [draft for ranks in self.drafts.values() for draft in ranks.values()]

    def define(self, name: str, schema: Schema) -> list[entries.Entry]:
        """What must precede a load of that schema."""
        return [] if name in self.schemas else [entries.Define(name, schema)]

    def draft(self, load: str, rank: int) -> Part | None:
        return self.drafts.get(load, {}).get(rank)

    def part(self, commit: int) -> Part | None:
        return next((part for part in self.parts if part.commit == commit), None)

    def is_published(self, load: Load) -> bool:
        return self.published.get(load.id, {}).keys() >= {*load.own_ranks}

    def listing_for(self, proposed: Sequence[entries.Entry]) -> list[entries.Listing]:
        """What follows entries of which the last leaves a part with many segments."""
        segments: list[SegmentRef] = []
        match proposed[-1]:
            case entries.Publish(load, rank):
                draft = self.draft(load, rank)
                segments += draft.segments if draft else []
                for stage in (each for each in proposed if isinstance(each, entries.Stage)):
                    segments = [*segments * bool(stage.step), *filter(None, [stage.segment])]
            case entries.Rewrite() as entry if part := self.part(entry.part):
                segments = part.rewritten(entry)
            case entries.Merge() as entry:
                segments = entry.segments
        return [entries.Listing(segments)] if len(segments) > MOST_INLINE_SEGMENTS else []

    def apply(self, commit: entries.Commit) -> None:
        self.commit += 1
        renames = [entry for entry in commit.entries if isinstance(entry, entries.Rename)]
        for entry in commit.entries:
            match entry:
                case entries.Define():
                    self.schemas[entry.id] = entry.schema
                case entries.DefineIntervals():
                    self.intervals[entry.id] = IntervalsRef.of(entry, self.commit)
                case entries.Begin(load):
                    self._begin(load)
                case entries.Lease(load, rank, worker):
                    self.holders.setdefault(load, {})[rank] = worker
                case entries.Stage():
                    self._stage(entry)
                case entries.Publish(load, rank):
                    self._publish(self.loads[load], rank)
                case Abort():
                    self._abort(entry)
                case entries.Remove(samples):
                    self._hide(samples)
                    self.sample_table.move(dict.fromkeys(samples, ""))
                    for name, row in samples.items():
                        self._history_of(name, row).is_removed = True
                case entries.Rename():
                    self._rename(renames)
                    renames = []
                case entries.SetSamples(page, edition, pars):
                    self.sample_table = TableState(page, edition, pars)
                case entries.Reserve(rows):
                    self.reserved |= rows
                    self.free_row = max(self.free_row, max(rows.values()) + 1)
                case entries.Rewrite():
                    self._rewrite(entry)
                case entries.Merge():
                    self._merge(entry)
                case entries.Listing(segments):
                    self._list(segments)
                case entries.Forget(loads):
                    self._forget(loads)
                case entries.Vacuum():
                    self._vacuum(entry)
                case _:
                    self.catalog.apply(entry, self.commit, self.parts)
            if self.catalog.counts and isinstance(entry, _HIDING):
                self._drop_spent_counts()

    def still_stores(self, part: Part, callsets: Ranges) -> bool:
        """Whether the part is in use, and has the calls of all those, hidden or not."""
        if part.load in self.aborted or not self.loads[part.load].table.live_count:
            return False
        return part.callsets == callsets or not Intervals.of(callsets) - Intervals.of(part.callsets)

    def _drop_spent_counts(self) -> None:
        """A hidden sample is taken off its part's counts by reading its calls."""
        counts = self.catalog.counts
        self.catalog.counts = {
            part.commit: counts[part.commit]
            for part in self.parts
            if part.commit in counts and self.still_stores(part, counts[part.commit].callsets)
        }

    def _begin(self, load: Load) -> None:
        self.loads[load.id], self.began[load.id] = load, self.commit
        self.replacing += [load.id] if load.replaces else []
        self.free_row = max(self.free_row, load.table.stop_row)
        if self.reserved:
            for name in load.callsets.where(load.callsets.named(self.reserved)).distinct_names():
                del self.reserved[name]
        self.arrays = sorted({*self.arrays, *(each.array for each in load.partitions if each.here)})

    def _stage(self, stage: entries.Stage) -> None:
        drafts = self.drafts.setdefault(stage.load, {})
        if stage.step == 0:
            drafts[stage.rank] = Part(stage.load, stage.rank, stage.callsets)
        drafts[stage.rank].add(stage)
        drafts[stage.rank].commit = self.commit

    def _publish(self, load: Load, rank: int) -> None:
        part = self.drafts[load.id].pop(rank)
        part.commit, part.steps, part.taken, part.finished = self.commit, 0, {}, []
        self.parts.append(part)
        if load.erases and load.id not in self.published:
            for callset in load.callsets.where(load.callsets.on_rows(self.histories)).live:
                replaced_in = self.histories[callset.row].replaced_in
                self.histories[callset.row] = SampleHistory(callset.name, replaced_in=replaced_in)
        self.published.setdefault(load.id, {})[rank] = self.commit
        if self.is_published(load):
            self.holders.pop(load.id, None)
            if not self.drafts[load.id]:
                del self.drafts[load.id]
            if load.id in self.replacing:
                self._replace_with(load)
        if load.erases:
            self._forget_clashes()

    def _abort(self, abort: Abort) -> None:
        if not abort.clashed:
            self._forget_clashes()
        self.aborted[abort.load] = abort
        self.drafts.pop(abort.load, None)
        self.replacing = [load for load in self.replacing if load != abort.load]

    def _replace_with(self, newer: Load) -> None:
        self.replacing.remove(newer.id)
        current = newer.callsets.live
        histories = {each.name: self._history_of(each.name, each.row) for each in current}
        for load, numbers in self._hide(histories, spared=newer.id):
            for callset, source in load.callsets.take(numbers).with_sources():
                histories[callset.name].replaced[source.fingerprint] = source.path
        for callset, source in current.with_sources():
            histories[callset.name].replaced.pop(source.fingerprint, None)
            histories[callset.name].replaced_in = self.commit
        self._drop_spent_counts()

    def _hide(self, names: Iterable[str], spared: str = "") -> list[tuple[Load, Int64s]]:
        hidden = list(self._to_edit(names, spared))
        for load, numbers in hidden:
            self.loads[load.id] = load.edited(load.callsets.without(numbers))
            self.drafts.pop(load.id, None)  # or else the load would go on to publish their calls
        return hidden

    def _rename(self, renames: list[entries.Rename]) -> None:
        """A commit's all apply at once, so that two samples can swap their names."""
        new_names = {each.old: each.new for each in renames}
        for load, numbers in self._to_edit(new_names) if renames else ():
            names = map(new_names.__getitem__, load.callsets.names.take(numbers).texts())
            renamed = load.callsets.renamed(dict(zip(numbers.tolist(), names, strict=True)))
            self.loads[load.id] = load.edited(renamed)
        if renames:
            self.sample_table.move(new_names)
        for each in renames:
            history = self._history_of(each.new, each.row)
            former = dict.fromkeys([*history.former_names, each.old])
            history.former_names = [name for name in former if name != each.new]

    def _to_edit(self, names: Iterable[str], spared: str = "") -> Iterator[tuple[Load, Int64s]]:
        """The loads that have live callsets of those names, and their numbers."""
        self._forget_clashes()
        loads = [e for e in self.loads.values() if e.id != spared and e.id not in self.aborted]
        callsets = joined(load.table for load in loads)
        found = np.flatnonzero(callsets.named(names) & ~callsets.gone)
        bases = offsets_of(np.array([len(load.table) for load in loads], np.int64))
        owners = bases.searchsorted(found, "right") - 1
        for owner in distinct(owners).tolist():
            yield loads[owner], found[owners == owner] - bases[owner]

    def _history_of(self, name: str, row: int) -> SampleHistory:
        history = self.histories.setdefault(row, SampleHistory(name))
        history.name = name
        return history

    def _rewrite(self, entry: entries.Rewrite) -> None:
        part = self.part(entry.part)
        assert part
        part.inline, part.listing = part.rewritten(entry), None
        part.callsets = list(Intervals.of(part.callsets) - Intervals.of(entry.purged))
        part.purged, self.final = entry.purged, self.commit

    def _list(self, segments: list[SegmentRef]) -> None:
        for part in (part for part in self.parts if part.inline == segments):
            listing = ListingRef(self.commit, part.large_integers).read_by(lambda _: segments)
            part.inline, part.listing = [], listing

    def _vacuum(self, entry: entries.Vacuum) -> None:
        self.oldest, self.final, emptied = entry.oldest, self.commit, {*entry.parts}
        for load, rank in entry.drafts:
            del self.drafts[load][rank]
        for part in self.parts:
            if part.commit in emptied:  # it stays, because it may be what erases another
                part.callsets, part.inline, part.listing, part.records = [], [], None, 0

    def _merge(self, entry: entries.Merge) -> None:
        commits, load = {*entry.parts}, entry.load
        members = [part for part in self.parts if part.commit in commits]
        merged = Part(load.id, entry.rank, entry.callsets, self.commit, purged=entry.purged)
        merged.inline, merged.dropped = list(entry.segments), members[0].dropped
        merged.records = sum(part.records for part in members)
        merged.fields = list(merge_fields(f for part in members for f in part.fields).values())
        merged.is_indexed = all(part.is_indexed for part in members)
        if all(part.catalogued_in for part in members):
            merged.catalogued_in = sorted({n for part in members for n in part.catalogued_in})
        self.parts = [*(part for part in self.parts if part.commit not in commits), merged]
        self.loads[load.id], self.began[load.id], self.final = load, self.commit, self.commit
        self.published[load.id] = dict.fromkeys(load.own_ranks, self.commit)

    def _forget_clashes(self) -> None:
        """What those loads clashed with may be gone now, so they may try again."""
        self._forget([abort.load for abort in self.aborted.values() if abort.clashed])

    def _forget(self, loads: Collection[str]) -> None:
        tables = self.loads, self.began, self.aborted, self.holders, self.drafts, self.published
        for load in loads:
            for table in tables:
                table.pop(load, None)
        if loads:
            self.replacing = [load for load in self.replacing if load in self.loads]
            self.parts = [part for part in self.parts if part.load in self.loads]
