"""What the log records. Tags and field names are the stored format, which a test pins."""

from collections.abc import Collection, Iterable

import msgspec
from msgspec.structs import force_setattr, replace

from genarray.core.callsets import Callset, Callsets, Source, Sources
from genarray.core.contigs import Contig
from genarray.core.fields import Field
from genarray.genomicsdb.config.known_inputs import FolderChoice
from genarray.storage.log.catalog_entries import CatalogEntry, PageRef
from genarray.storage.log.tables import CallsetTable, Columns

FORMAT_VERSION = 2
WORKSPACE = "{workspace}"
"""Stands for it in a load's command, since a store may be copied or moved."""

Ranges = list[tuple[int, int]]
_NO_TABLE = CallsetTable(Callsets.of())


class Schema(msgspec.Struct, frozen=True, omit_defaults=True):
    """Kept apart from the loads, because most of them share one."""

    contigs: list[Contig]
    fields: list[Field]
    labels: dict[str, str]  # descriptions, by `FILTER/<id>` and `ALT/<id>`
    md5s: dict[str, str] = {}  # of the contigs' bases, where a header states them
    made_text: list[str] = []  # the fields that the vid, and no header, declares as text
    partly_numeric: list[str] = []  # those of its text fields that some source has as numbers
    contig_details: dict[str, str] = {}  # the contigs' attributes besides ID and length, as text
    has_other_lengths: bool = False  # a header states a length that is not the vid's


def partly_numeric(schemas: Collection[Schema], merged: Iterable[Field]) -> set[str]:
    """The keys of those of the `merged` fields that are text, but numbers in some source."""
    keys = {key for each in schemas for key in each.partly_numeric}
    keys |= {field.key for each in schemas for field in each.fields if not field.type.is_text}
    return keys & {field.key for field in merged if field.type.is_text}


class LoadPartition(msgspec.Struct, frozen=True, array_like=True):
    array: str
    begin: int
    stop: int
    here: bool  # false if it goes to another workspace
    own: bool  # false if another rank's own load fills it
    rows: tuple[int, int] | None = None  # half-open, for a row partition


class Load(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    id: str
    schema: str = msgspec.field(name="vocabulary")  # the id of its Define
    table: CallsetTable = _NO_TABLE
    partitions: list[LoadPartition]  # by rank
    erases: bool  # delete_and_create_tiledb_array
    query_rules: dict[str, bool]  # GenomicsDB's lossy options, which storing ignores
    replaces: int = 0  # if it replaces its samples: 1 + the last commit that replaced one of them
    parser: int = 0  # the version of the rules by which its sources were read
    command: list[str] = []  # the words after `genarray` that finish it; see WORKSPACE
    folder: str = ""  # in which that was run
    intervals: str = ""  # the id of those that it was asked for; each source has its own
    # Of a loader's files: what any copies of them have in common, and the id that these gave it.
    outline: tuple[str, str] | None = None
    # Format 1 has these in place of the table.
    listed_sources: list[Source] | None = msgspec.field(default=None, name="sources")
    listed_callsets: list[Callset] | None = msgspec.field(default=None, name="callsets")

    def __post_init__(self) -> None:
        if self.listed_callsets is not None:
            callsets = Callsets.of(self.listed_callsets, self.listed_sources or [])
            force_setattr(self, "table", CallsetTable(callsets))
            force_setattr(self, "listed_sources", None)
            force_setattr(self, "listed_callsets", None)

    @property
    def callsets(self) -> Callsets:
        """By source, then row."""
        return self.table.callsets

    @property
    def sources(self) -> Sources:
        return self.callsets.sources

    def edited(self, callsets: Callsets) -> "Load":
        """With its callsets under other names, or gone."""
        return replace(self, table=self.table.edited(callsets))

    @property
    def is_per_rank(self) -> bool:
        return not all(partition.own for partition in self.partitions)

    @property
    def own_ranks(self) -> list[int]:
        """Those that this very load fills, in this workspace."""
        return [rank for rank, each in enumerate(self.partitions) if each.here and each.own]


class SegmentRef(msgspec.Struct, frozen=True, array_like=True):
    path: str  # within the workspace
    start: int
    stop: int
    first_callset: int
    stop_callset: int
    bytes: int
    raw_bytes: int  # in memory
    manifest_sum: int
    large_integers: tuple[tuple[str, int], ...] | None = None  # see `Batch.large_integers`
    format: int = 1


class Define(msgspec.Struct, frozen=True, tag=True):
    id: str
    schema: Schema = msgspec.field(name="vocabulary")


class DefineIntervals(msgspec.Struct, frozen=True, tag=True):
    """A set of columns, which loads and sources refer to by its id."""

    id: str
    bounds: Columns


class Begin(msgspec.Struct, frozen=True, tag=True, omit_defaults=True):
    """Reserves the load's rows and contigs, and announces its partitions."""

    load: Load
    headers: bytes = b""  # a packed HeaderBook
    sample_map: list[tuple[str, str, str]] = []  # of an `add`: name, path and index
    folders: dict[str, FolderChoice] = {}  # what an add took of each store or workspace


class Reserve(msgspec.Struct, frozen=True, tag=True):
    """Gives rows to the samples of streams, whose load can begin only when it has ended."""

    rows: dict[str, int]


class Lease(msgspec.Struct, frozen=True, tag="Take"):
    """Of the workers that claim partitions, only this one may go on with that partition."""

    load: str
    rank: int
    worker: str


class Stage(msgspec.Struct, frozen=True, tag=True):
    """Notes work that a rerun need not repeat. Readers do not see it."""

    load: str
    rank: int
    step: int  # earlier stages of this draft; 0 starts the draft afresh
    callsets: Ranges
    segment: SegmentRef | None
    taken: dict[int, int]  # by source: its records in the partition so far
    crossing: dict[int, int]  # those of them that start left of it
    finished: list[int]
    fields: list[Field]
    dropped: list[str]
    times: tuple[float, float, float]  # at which reading began, writing began, and that ended

    @property
    def started(self) -> dict[int, int]:
        """By source: its records so far that start in the partition."""
        return {source: n - self.crossing.get(source, 0) for source, n in self.taken.items()}


class Publish(msgspec.Struct, frozen=True, tag=True):
    """Makes a draft visible, and if the load erases, hides what other loads had in its range."""

    load: str
    rank: int


class Abort(msgspec.Struct, frozen=True, tag=True):
    """Hides the load in every partition, and undoes its erasing."""

    load: str
    reason: str
    clashed: bool  # with another load's data, and so only until some data is hidden


class Remove(msgspec.Struct, frozen=True, tag=True):
    """Hides the samples in every load, and retires their rows."""

    samples: dict[str, int]  # their rows


class Rename(msgspec.Struct, frozen=True, tag=True):
    old: str
    new: str
    row: int


class SetSamples(msgspec.Struct, frozen=True, tag=True, omit_defaults=True):
    """The whole sample table anew. Its values are in the page, which vacuum can delete."""

    page: PageRef | None  # None if it has no columns
    edition: int  # of several workspaces' copies, the highest counts
    pars: dict[str, list[tuple[int, int]]] | None = None  # of X and Y, if they were given
    columns: list[str] = []  # that were set
    dropped: list[str] = []
    origin: str = ""  # the file or the store that they came from


class Rewrite(msgspec.Struct, frozen=True, tag=True):
    """Swaps some segments of a part, which is known by the commit that published it."""

    part: int
    old: list[str]
    new: list[SegmentRef]
    purged: Ranges  # the callsets of which the part now stores nothing


class Merge(msgspec.Struct, frozen=True, tag=True):
    """Swaps parts of several loads for one, under a load that has all their callsets."""

    parts: list[int]
    load: Load
    rank: int
    callsets: Ranges
    purged: Ranges
    segments: list[SegmentRef]


class Listing(msgspec.Struct, frozen=True, tag=True):
    """All the segments of a part that has many, so that checkpoints need only point here."""

    segments: list[SegmentRef]


class Forget(msgspec.Struct, frozen=True, tag=True):
    """Drops loads with nothing stored or pending, so that opening need not read them."""

    loads: list[str]


class Vacuum(msgspec.Struct, frozen=True, tag=True):
    """Comes before any file is deleted, unless the disk is full."""

    oldest: int  # the first snapshot that can still be opened
    drafts: list[tuple[str, int]]  # given up, by load and rank
    parts: list[int]  # that no kept snapshot reads
    workers: list[str]  # taken for dead: what they have written and not committed is lost


Entry = (
    Define
    | DefineIntervals
    | Begin
    | Reserve
    | Lease
    | Stage
    | Publish
    | Abort
    | Remove
    | Rename
    | SetSamples
    | Rewrite
    | Merge
    | Listing
    | Forget
    | Vacuum
    | CatalogEntry
)


class Commit(msgspec.Struct, frozen=True):
    id: str  # random, so that a writer knows its own
    time: str
    user: str
    version: str
    entries: list[Entry]
