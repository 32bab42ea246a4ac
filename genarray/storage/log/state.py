"""The state that the log's entries add up to."""

from collections.abc import Callable, Collection, Container, Sequence

import msgspec
from msgspec.structs import replace

from genarray.core.fields import Field, merge_fields
from genarray.core.intervals import Intervals
from genarray.storage.log import catalog_entries, entries
from genarray.storage.log.catalog_entries import Annotation, PageRef
from genarray.storage.log.entries import Abort, Load, LoadCallset, Ranges, Schema, SegmentRef


class Part(msgspec.Struct, omit_defaults=True):
    """One load's data in one partition: a draft until it is published."""

    load: str
    rank: int
    callsets: Ranges
    commit: int = 0  # that published it, or for a draft its latest
    steps: int = 0
    records: int = 0
    segments: list[SegmentRef] = []
    fields: list[Field] = []
    dropped: list[str] = []
    taken: dict[int, int] = {}
    finished: list[int] = []
    purged: Ranges = []
    catalogued_in: list[int] = []  # commits; a merged part has those of its members

    def add(self, stage: entries.Stage) -> None:
        self.steps += 1
        self.records += sum(n - self.taken.get(source, 0) for source, n in stage.taken.items())
        self.segments += [stage.segment] if stage.segment else []
        self.fields = list(merge_fields([*self.fields, *stage.fields]).values())
        self.dropped = sorted({*self.dropped, *stage.dropped})
        self.taken |= stage.taken
        self.finished += stage.finished


class SampleHistory(msgspec.Struct, omit_defaults=True):
    """What has been done to a row, by which configuration files that are older are read."""

    name: str
    former_names: list[str] = []
    replaced: dict[str, str] = {}  # paths, by fingerprint
    replaced_in: int = 0  # the latest commit that did so
    is_removed: bool = False


class CatalogState(msgspec.Struct, omit_defaults=True):
    reference: str = ""  # empty if there is no catalog
    lengths: dict[str, int] = {}
    aliases: dict[str, str] = {}
    defined_in: int = 0  # the commit before which nothing counts as catalogued
    pruned_in: int = 0
    next_id: int = 0
    pages: list[PageRef] = []
    annotations: dict[str, Annotation] = {}
    checksums: dict[str, int] = {}
    stamp: str = ""

    @property
    def is_first_edition(self) -> bool:
        """Such a catalog skipped more alleles, took no note of SVLEN, and marked no wrong REF."""
        return bool(self.reference) and not self.checksums

    def covers(self, part: Part) -> bool:
        return min(part.catalogued_in, default=0) > self.defined_in

    def pages_of(self, annotation: str | None) -> list[PageRef]:
        if annotation is None:
            return self.pages
        return self.annotations[annotation].pages if annotation in self.annotations else []

    def all_pages(self) -> dict[str, PageRef]:
        names = [None, *self.annotations]
        return {page.path: page for name in names for page in self.pages_of(name)}

    def apply(
        self, entry: catalog_entries.CatalogEntry, commit: int, parts: Sequence[Part]
    ) -> None:
        match entry:
            case catalog_entries.SetReference(path, lengths, aliases, first_id):
                if entry.restarts or (lengths, aliases) != (self.lengths, self.aliases):
                    self.defined_in = commit
                self.reference, self.lengths, self.aliases = path, lengths, aliases
                self.checksums, self.stamp = entry.checksums, entry.stamp
                self.next_id = self.next_id or first_id
            case catalog_entries.AddVariants(page, new_ids):
                self.pages.append(page)
                self.next_id += new_ids
            case catalog_entries.Catalogued():
                done = {*entry.parts}
                for part in (part for part in parts if part.commit in done):
                    part.catalogued_in = [commit]
            case catalog_entries.SwapPages(old, new, annotation):
                pages, gone = self.pages_of(annotation), {*old}
                pages[:] = [*(page for page in pages if page.path not in gone), *new]
            case catalog_entries.Pruned():
                self.pruned_in, kept = commit, {*entry.parts}
                for part in (part for part in parts if part.commit not in kept):
                    part.catalogued_in = []
            case catalog_entries.Annotate(name, None):
                del self.annotations[name]
            case catalog_entries.Annotate(name, Annotation() as latest, keeps_pages):
                earlier = self.pages_of(name) if keeps_pages else []
                self.annotations[name] = replace(latest, pages=[*earlier, *latest.pages])
            case catalog_entries.DropCatalog():
                self.reference, self.lengths, self.aliases, self.checksums = "", {}, {}, {}
                self.pages, self.annotations, self.defined_in = [], {}, commit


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

    @property
    def removed(self) -> dict[int, str]:
        """The names of removed samples, by their rows, which are never used again."""
        return {row: each.name for row, each in self.histories.items() if each.is_removed}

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

    def apply(self, commit: entries.Commit) -> None:
        self.commit += 1
        for entry in commit.entries:
            match entry:
                case entries.Define():
                    self.schemas[entry.id] = entry.schema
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
                    self._hide(samples.keys())
                    for name, row in samples.items():
                        self._history_of(name, row).is_removed = True
                case entries.Rename(old, new, row):
                    self._rename(old, new, row)
                case entries.Rewrite():
                    self._rewrite(entry)
                case entries.Merge():
                    self._merge(entry)
                case entries.Forget(loads):
                    self._forget(loads)
                case entries.Vacuum():
                    self._vacuum(entry)
                case _:
                    self.catalog.apply(entry, self.commit, self.parts)

    def _begin(self, load: Load) -> None:
        self.loads[load.id], self.began[load.id] = load, self.commit
        self.replacing += [load.id] if load.replaces else []
        self.free_row = max([self.free_row, *(each.row + 1 for each in load.callsets)])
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
            for callset in load.callsets:
                if not callset.gone and (history := self.histories.get(callset.row)):
                    self.histories[callset.row] = SampleHistory(
                        callset.name, replaced_in=history.replaced_in
                    )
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
        current = [callset for callset in newer.callsets if not callset.gone]
        histories = {each.name: self._history_of(each.name, each.row) for each in current}
        for load, callset in self._hide(histories.keys(), spared=newer.id):
            source = load.sources[callset.source]
            histories[callset.name].replaced[source.fingerprint] = source.path
        for callset in current:
            histories[callset.name].replaced.pop(newer.sources[callset.source].fingerprint, None)
            histories[callset.name].replaced_in = self.commit

    def _hide(self, names: Container[str], spared: str = "") -> list[tuple[Load, LoadCallset]]:
        hidden = self._edit(names, lambda callset: replace(callset, gone=True), spared)
        for load in {load.id for load, _ in hidden}:
            self.drafts.pop(load, None)  # or else the load would go on to publish their calls
        return hidden

    def _rename(self, old: str, new: str, row: int) -> None:
        self._edit({old}, lambda callset: replace(callset, name=new))
        history = self._history_of(new, row)
        history.former_names = [
            name for name in dict.fromkeys([*history.former_names, old]) if name != new
        ]

    def _edit(
        self, names: Container[str], change: Callable[[LoadCallset], LoadCallset], spared: str = ""
    ) -> list[tuple[Load, LoadCallset]]:
        """Returns the callsets as they were."""
        self._forget_clashes()
        edited = []
        for load in list(self.loads.values()):
            numbers = [
                n for n, each in enumerate(load.callsets) if each.name in names and not each.gone
            ]
            if numbers and load.id != spared and load.id not in self.aborted:
                callsets = list(load.callsets)
                for number in numbers:
                    edited.append((load, callsets[number]))
                    callsets[number] = change(callsets[number])
                self.loads[load.id] = replace(load, callsets=callsets)
        return edited

    def _history_of(self, name: str, row: int) -> SampleHistory:
        history = self.histories.setdefault(row, SampleHistory(name))
        history.name = name
        return history

    def _rewrite(self, entry: entries.Rewrite) -> None:
        part, old = self.part(entry.part), {*entry.old}
        assert part
        part.segments = [each for each in part.segments if each.path not in old] + entry.new
        part.callsets = list(Intervals.of(part.callsets) - Intervals.of(entry.purged))
        part.purged, self.final = entry.purged, self.commit

    def _vacuum(self, entry: entries.Vacuum) -> None:
        self.oldest, self.final, emptied = entry.oldest, self.commit, {*entry.parts}
        for load, rank in entry.drafts:
            del self.drafts[load][rank]
        for part in self.parts:
            if part.commit in emptied:  # it stays, because it may be what erases another
                part.callsets, part.segments, part.records = [], [], 0

    def _merge(self, entry: entries.Merge) -> None:
        commits, load = {*entry.parts}, entry.load
        members = [part for part in self.parts if part.commit in commits]
        merged = Part(load.id, entry.rank, entry.callsets, self.commit, purged=entry.purged)
        merged.segments, merged.dropped = list(entry.segments), members[0].dropped
        merged.records = sum(part.records for part in members)
        merged.fields = list(merge_fields(f for part in members for f in part.fields).values())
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
