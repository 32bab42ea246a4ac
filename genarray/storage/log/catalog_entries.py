"""What the log records of the variant catalog."""

from collections.abc import Sequence

import msgspec

from genarray.core.fields import Field


class PageRef(msgspec.Struct, frozen=True, array_like=True):
    """Its columns are those of the reference's contigs, not the store's."""

    path: str  # within the workspace
    start: int
    last: int  # the column at which its last row starts
    stop: int  # the furthest that a row reaches
    rows: int
    last_id: int
    bytes: int
    checksum: int
    first_new_id: int = 0  # for which the page has -1; the next is -2, and so on
    wrong_refs: int = 0  # spellings whose REF is not the reference's


class CountPage(PageRef, frozen=True):
    """A page of counts is large, so it is read in chunks, which an index at its end lists."""

    index_bytes: int = 0
    index_sum: int = 0


class Counts(msgspec.Struct, frozen=True):
    """What the samples of one part have at every variant, whenever that is first seen."""

    callsets: list[tuple[int, int]]  # that were counted, as ranges
    occupied: list[tuple[int, int]]  # outside these columns the part has no call
    pages: list[CountPage]


class Annotation(msgspec.Struct, frozen=True):
    """One version of one source of annotations."""

    version: str
    paths: list[str]
    fingerprints: list[str]
    columns: list[Field]  # keyed by their names in the file
    watermark: int  # the lowest id that has not been looked up
    pages: list[PageRef]
    # Genes or other intervals, which a query joins to the variants. Such a source has no `pages`.
    features: list[PageRef] = []
    has_genes: bool = False  # the features are those of a GTF or GFF3, whose ids tell them apart


class Tally(msgspec.Struct, frozen=True, array_like=True):
    """What became of one source's records in one partition."""

    fingerprint: str  # the source's `records_key`
    begin: int
    stop: int
    counts: dict[str, dict[str, int]]  # by contig, then outcome


class SetReference(msgspec.Struct, frozen=True, tag=True):
    """Starts the catalog, or gives it another reference. New contigs or aliases put it behind."""

    path: str
    lengths: dict[str, int]
    aliases: dict[str, str]
    first_id: int  # of this workspace, whose ids no other has
    checksums: dict[str, int] = {}  # by contig: the CRC-32 of its bases, in upper case
    stamp: str = ""  # of the file, which has those bases for as long as this stays the same
    restarts: bool = False  # every part must be catalogued again


class AddVariants(msgspec.Struct, frozen=True, tag=True):
    page: PageRef
    new_ids: int


class Catalogued(msgspec.Struct, frozen=True, tag=True):
    """The catalog has every spelling in these parts."""

    parts: list[int]
    tallies: list[Tally]
    rank: int
    began: float
    ended: float


class Counted(msgspec.Struct, frozen=True, tag=True):
    part: int
    counts: Counts | None  # None drops them


class SwapPages(msgspec.Struct, frozen=True, tag=True):
    old: list[str]
    new: list[PageRef]
    annotation: str | None = None  # whose pages they are, if not the variants'


class Pruned(msgspec.Struct, frozen=True, tag=True):
    """The catalog now has the spellings of these parts alone."""

    parts: list[int]


class Annotate(msgspec.Struct, frozen=True, tag=True):
    name: str
    annotation: Annotation | None  # None drops it
    keeps_pages: bool = False  # those that the source has already


class Indexed(msgspec.Struct, frozen=True, tag=True, omit_defaults=True):
    """Adds to the index of ids and rsIDs, whose pages have its keys for their columns."""

    run: list[PageRef]  # in the order of their keys
    parts: list[int] = []  # whose records' IDs it now has
    pages: list[str] = []  # of variants or annotations, whose ids or rsIDs it now has
    replaces: list[str] = []  # the first page of each run that was merged into this one
    restarts: bool = False  # all that it had is forgotten


class DropCatalog(msgspec.Struct, frozen=True, tag=True):
    pass


CatalogEntry = (
    SetReference
    | AddVariants
    | Catalogued
    | Counted
    | SwapPages
    | Pruned
    | Annotate
    | Indexed
    | DropCatalog
)


def pages_in(entry: object) -> Sequence[PageRef]:
    """Those that the entry adds."""
    match entry:
        case AddVariants(page):
            return [page]
        case SwapPages(_, pages) | Indexed(pages):
            return pages
        case Annotate(_, Annotation() as source):
            return [*source.pages, *source.features]
        case Counted(_, Counts() as counts):
            return counts.pages
    return []
