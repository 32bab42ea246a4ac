"""The state that the catalog's entries add up to."""

from collections.abc import Sequence

import msgspec
from msgspec.structs import replace

from genarray.storage.log import catalog_entries
from genarray.storage.log.catalog_entries import Annotation, Counts, PageRef
from genarray.storage.log.parts import Part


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
    counts: dict[int, Counts] = {}  # by the commit of the part
    index: list[list[PageRef]] = []  # sorted runs
    indexed_pages: list[str] = []
    index_begun_in: int = 0

    @property
    def is_first_edition(self) -> bool:
        """Such a catalog skipped more alleles, took no note of SVLEN, and marked no wrong REF."""
        return bool(self.reference) and not self.checksums

    @property
    def edition(self) -> tuple[int, int]:
        """While this stays the same, no spelling is forgotten."""
        return self.defined_in, self.pruned_in

    def covers(self, part: Part) -> bool:
        return min(part.catalogued_in, default=0) > self.defined_in

    def pages_of(self, annotation: str | None) -> list[PageRef]:
        if annotation is None:
            return self.pages
        return self.annotations[annotation].pages if annotation in self.annotations else []

    def watermark_of(self, source: Annotation) -> int:
        """Features attach to a variant as soon as it is there."""
        return self.next_id if source.features else source.watermark

    def all_pages(self) -> dict[str, PageRef]:
        names = [None, *self.annotations]
        pages = {page.path: page for name in names for page in self.pages_of(name)}
        pages |= {page.path: page for run in self.index for page in run}
        pages |= {page.path: page for each in self.annotations.values() for page in each.features}
        return pages | {page.path: page for each in self.counts.values() for page in each.pages}

    def apply(
        self, entry: catalog_entries.CatalogEntry, commit: int, parts: Sequence[Part]
    ) -> None:
        match entry:
            case catalog_entries.SetReference(path, lengths, aliases, first_id):
                if entry.restarts or (lengths, aliases) != (self.lengths, self.aliases):
                    self.defined_in, self.counts = commit, {}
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
            case catalog_entries.Counted(number, None):
                del self.counts[number]
            case catalog_entries.Counted(number, Counts() as counts):
                self.counts[number] = counts
            case catalog_entries.SwapPages(old, new, annotation):
                pages, gone = self.pages_of(annotation), {*old}
                pages[:] = [*(page for page in pages if page.path not in gone), *new]
            case catalog_entries.Pruned():
                self.pruned_in, kept = commit, {*entry.parts}
                for part in (part for part in parts if part.commit not in kept):
                    part.catalogued_in = []
                self._restart_index(commit, parts)
            case catalog_entries.Indexed(restarts=True):
                self._restart_index(commit, parts)
            case catalog_entries.Indexed():
                self._add_to_index(entry, parts)
            case catalog_entries.Annotate(name, None):
                del self.annotations[name]
            case catalog_entries.Annotate(name, Annotation() as latest, keeps_pages):
                earlier = self.pages_of(name) if keeps_pages else []
                self.annotations[name] = replace(latest, pages=[*earlier, *latest.pages])
            case catalog_entries.DropCatalog():
                self.reference, self.lengths, self.aliases, self.checksums = "", {}, {}, {}
                self.pages, self.annotations, self.counts, self.defined_in = [], {}, {}, commit
                self._restart_index(commit, parts)

    def _restart_index(self, commit: int, parts: Sequence[Part]) -> None:
        self.index, self.indexed_pages, self.index_begun_in = [], [], commit
        for part in parts:
            part.is_indexed = False

    def _add_to_index(self, entry: catalog_entries.Indexed, parts: Sequence[Part]) -> None:
        kept = [run for run in self.index if run[0].path not in entry.replaces]
        self.index, done = [*kept, entry.run] if entry.run else kept, {*entry.parts}
        for part in (part for part in parts if part.commit in done):
            part.is_indexed = True
        if entry.pages:
            self.indexed_pages = sorted(
                self.all_pages().keys() & {*self.indexed_pages, *entry.pages}
            )
