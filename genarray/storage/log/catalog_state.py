"""The state that the catalog's entries add up to."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import msgspec
from msgspec.structs import replace

from genarray.storage.log import catalog_entries as entries
from genarray.storage.log.catalog_entries import Annotation, PageRef

if TYPE_CHECKING:
    from genarray.storage.log.state import Part


class CatalogState(msgspec.Struct, omit_defaults=True):
    reference: str = ""  # empty if there is no catalog
    lengths: dict[str, int] = {}
    aliases: dict[str, str] = {}
    defined_in: int = 0  # the commit before which nothing counts as catalogued
    pruned_in: int = 0
    next_id: int = 0
    pages: list[PageRef] = []
    annotations: dict[str, Annotation] = {}

    def covers(self, part: "Part") -> bool:
        return min(part.catalogued_in, default=0) > self.defined_in

    def pages_of(self, annotation: str | None) -> list[PageRef]:
        if annotation is None:
            return self.pages
        return self.annotations[annotation].pages if annotation in self.annotations else []

    def all_pages(self) -> dict[str, PageRef]:
        names = [None, *self.annotations]
        return {page.path: page for name in names for page in self.pages_of(name)}

    def apply(self, entry: entries.CatalogEntry, commit: int, parts: Sequence["Part"]) -> None:
        match entry:
            case entries.SetReference(path, lengths, aliases, first_id):
                if (lengths, aliases) != (self.lengths, self.aliases):
                    self.defined_in = commit
                self.reference, self.lengths, self.aliases = path, lengths, aliases
                self.next_id = self.next_id or first_id
            case entries.AddVariants(page, new_ids):
                self.pages.append(page)
                self.next_id += new_ids
            case entries.Catalogued():
                done = {*entry.parts}
                for part in (part for part in parts if part.commit in done):
                    part.catalogued_in = [commit]
            case entries.SwapPages(old, new, annotation):
                pages, gone = self.pages_of(annotation), {*old}
                pages[:] = [*(page for page in pages if page.path not in gone), *new]
            case entries.Pruned():
                self.pruned_in, kept = commit, {*entry.parts}
                for part in (part for part in parts if part.commit not in kept):
                    part.catalogued_in = []
            case entries.Annotate(name, None):
                del self.annotations[name]
            case entries.Annotate(name, Annotation() as latest, keeps_pages):
                earlier = self.pages_of(name) if keeps_pages else []
                self.annotations[name] = replace(latest, pages=[*earlier, *latest.pages])
            case entries.DropCatalog():
                self.reference, self.lengths, self.aliases = "", {}, {}
                self.pages, self.annotations, self.defined_in = [], {}, commit
