"""The index from variant ids and rsIDs to the places at which they may be found.

It only ever gives hints, which a query checks against what is stored there. So an entry that a
removal, a replacement or a new version of a source has outdated is harmless.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from msgspec.structs import replace

from genarray.catalog.drafts import Drafts, OutdatedError, drafting
from genarray.catalog.genome import Genome
from genarray.catalog.rows import rows_at
from genarray.catalog.spellings import RecordReader, by_partition, whole_parts
from genarray.core.arrow import as_arrow_strings, as_ragged, in_one_piece
from genarray.core.batch import ID, Batch
from genarray.core.errors import StoreError
from genarray.core.fields import Field
from genarray.core.intervals import Int64s, Intervals, distinct
from genarray.fs.locations import Location
from genarray.runtime.tuning import Tuning
from genarray.storage.log.catalog_entries import Annotation, Indexed, PageRef
from genarray.storage.log.catalog_state import CatalogState
from genarray.storage.log.commits import Log
from genarray.storage.log.entries import Entry
from genarray.storage.log.state import State
from genarray.storage.pages import page_content, pages_under, read_page

IN_RECORDS, IN_SOURCES = 2**60, 2**61
"""Added to the hash of a name to make its key. A variant id is its own."""

_NAME_COLUMN = re.compile(
    r"(.*\.)?(id|(rs|snp)(_?ids?)?|(rs_)?dbsnp(_?[0-9]+|_?id|_rs)?|avsnp[0-9]+|existing_variation)",
    re.I,
)
_NUMBER_COLUMN = re.compile(r"rs|snp", re.I)
_HASHED_BYTES, _HASH_BITS, _MULTIPLIER = 64, 40, np.uint64(0x9E3779B97F4A7C15)
_BLUR = 2**24 - 1  # thousands of rsIDs share what is left of a hash
_HELD_PAGES = 32  # that are sorted in memory
_FAN_IN = 8  # runs of about one size, from which they are merged


def hashes_of(names: pa.Array) -> Int64s:
    text = as_ragged(names)
    starts, lengths = text.offsets[:-1], text.lengths
    sums, rows = lengths.astype(np.uint64) * _MULTIPLIER, np.arange(len(names))
    for place in range(min(lengths.max(initial=0), _HASHED_BYTES)):
        rows = rows[lengths[rows] > place]
        sums[rows] = (sums[rows] + text.values[starts[rows] + place]) * _MULTIPLIER
    return (sums >> np.uint64(64 - _HASH_BITS)).astype(np.int64)


def _split(texts: pa.Array) -> tuple[Int64s, pa.Array]:
    """Each of their names, in lower case, and the row that has it."""
    # Some tools separate names with commas, and VEP with `&`.
    texts = pc.replace_substring(pc.replace_substring(texts, ",", ";"), "&", ";")
    lists = pc.split_pattern(pc.ascii_lower(texts), ";")
    rows, names = pc.list_parent_indices(lists).to_numpy(), pc.ascii_trim(lists.flatten(), " ")
    kept = ~np.asarray(pc.is_in(names, pa.array(["", "."], names.type)))
    return rows[kept], names.filter(kept).cast(pa.string())


def names_of_records(records: Batch) -> tuple[Int64s, pa.Array]:
    """Each name in their ID column, and its record."""
    texts = as_arrow_strings(records.column_or_blank(ID, np.uint8))
    rows = np.flatnonzero(pc.binary_length(texts).to_numpy())
    places, names = _split(texts.take(rows))
    return rows[places], names


def name_columns(source: Annotation) -> list[Field]:
    """Those that are named as columns of rsIDs are. Another may well have a neighbour's."""
    return [] if source.features else [c for c in source.columns if _NAME_COLUMN.fullmatch(c.key)]


def names_of_rows(source: Annotation, rows: pa.Table) -> Iterator[tuple[Int64s, pa.Array]]:
    """For each such column of a source's page: each name, and its row."""
    for field in name_columns(source):
        values, owners = in_one_piece(rows[f".{field.key}"]), np.arange(len(rows))
        if field.is_list:
            values, owners = values.flatten(), pc.list_parent_indices(values).to_numpy()
        if pa.types.is_floating(values.type):
            values = values.cast(pa.int64(), safe=False)
        places, names = _split(values.cast(pa.string()))
        if _NUMBER_COLUMN.search(field.key):  # ClinVar's RS has only the number
            names = pc.replace_substring_regex(names, "^([0-9]+)$", r"rs\1")
        yield owners[places], names


def hinted(home: Location, catalog: CatalogState, keys: Int64s) -> Int64s:
    """The columns that the index has for any of the keys."""
    found = (rows["at"].to_numpy() for run in catalog.index for rows in rows_at(home, run, keys))
    return distinct(np.concatenate([keys[:0], *found]))


def unindexed_pages(catalog: CatalogState, source: str | None) -> list[PageRef]:
    """Of the variants, or of a source. The log has the range of ids that a new page gave out."""
    if source is not None and not name_columns(catalog.annotations[source]):
        return []
    done = {*catalog.indexed_pages}
    return [p for p in catalog.pages_of(source) if not (p.first_new_id or p.path in done)]


class IndexWriter:
    """Commits a sorted run whenever it holds enough, and the last with what they all cover."""

    def __init__(self, log: Log, drafts: Drafts, tuning: Tuning) -> None:
        self._drafts, self._most = drafts, _HELD_PAGES * tuning.page_rows
        self._begun_in, self._held = log.state.catalog.index_begun_in, list[pa.Table]()

    def add(self, keys: Int64s, columns: Int64s) -> None:
        self._held += [_in_order([pa.table({"column": keys, "at": columns})])] if len(keys) else []
        if sum(map(len, self._held)) >= self._most:
            self.commit()

    def add_records(self, records: Batch) -> None:
        if ID in records.columns:
            rows, names = names_of_records(records)
            self.add(IN_RECORDS + hashes_of(names), records.starts[rows])

    def commit(
        self,
        parts: Sequence[int] = (),
        pages: Sequence[PageRef] = (),
        before: Callable[[State], list[Entry]] = lambda state: [],
    ) -> None:
        run, self._held = _run_of(self._drafts, [_in_order(self._held)] if self._held else []), []

        def propose(state: State) -> list[Entry]:
            if state.catalog.index_begun_in != self._begun_in:
                raise OutdatedError
            return [*before(state), Indexed(run, [*parts], [page.path for page in pages])]

        self._drafts.commit(propose)


def _run_of(drafts: Drafts, steps: Iterable[pa.Table]) -> list[PageRef]:
    """The log keeps a page's bounds for good, so they must not tell a removed sample's names."""

    def blurred(key: int) -> tuple[int, int]:
        return (key & ~_BLUR, key | _BLUR) if key >= IN_RECORDS else (key, key)

    pages = drafts.write(steps)
    return [replace(p, start=blurred(p.start)[0], last=blurred(p.last)[1]) for p in pages]


def _in_order(parts: Iterable[pa.Table]) -> pa.Table:
    """Without repeats."""
    rows = pa.concat_tables(parts)
    keys, columns = rows["column"].to_numpy(), rows["at"].to_numpy()
    order = np.lexsort([columns, keys])
    is_new = np.diff(keys[order], prepend=-1) | np.diff(columns[order], prepend=-1)
    return rows.take(order[is_new != 0])


def renew_index(log: Log, takes: Callable[[int], bool], leads: bool, tuning: Tuning) -> int:
    """Adds what it lacks, or all if it is damaged. Returns the number of parts that were read."""
    if leads:
        try:
            for page in (page for run in log.state.catalog.index for page in run):
                page_content(log.workspace, page)
        except StoreError:
            log.commit(lambda state: [Indexed([], restarts=True)])
    count = _index_parts(log, takes, tuning)
    if leads:
        index_pages(log, tuning)
    return count


def _index_parts(log: Log, takes: Callable[[int], bool], tuning: Tuning) -> int:
    """Those that were catalogued without it, or before a prune."""
    count = 0
    while groups := by_partition(
        each
        for each in log.look(whole_parts)
        if each.part and log.state.catalog.covers(each.part)
        if takes(each.rank) and not each.part.is_indexed
    ):
        with suppress(OutdatedError), drafting(log, tuning.page_rows) as drafts:
            for group in groups:
                index = IndexWriter(log, drafts, tuning)
                for batch, _ in RecordReader(log, group, Genome({}, {})).batches(tuning.step_bytes):
                    index.add_records(batch)
                index.commit([each.part.commit for each in group if each.part])
                count += len(group)
    return count


def index_pages(log: Log, tuning: Tuning) -> None:
    """The ids in pages that were rewritten, and the names in those of annotations."""

    def lacking(state: State) -> list[tuple[Annotation | None, PageRef]]:
        sources = [(None, None), *state.catalog.annotations.items()]
        return [(each, p) for name, each in sources for p in unindexed_pages(state.catalog, name)]

    while pages := log.look(lacking):
        with suppress(OutdatedError), drafting(log, tuning.page_rows) as drafts:
            index = IndexWriter(log, drafts, tuning)
            for source, page in pages:
                columns = (rows := read_page(log.workspace, page))["column"].to_numpy()
                if source is None:
                    index.add(rows["variant_id"].to_numpy(), columns)
                for owners, names in names_of_rows(source, rows) if source else ():
                    index.add(IN_SOURCES + hashes_of(names), columns[owners])
            index.commit(pages=[page for _, page in pages])
    merge_runs(log, tuning)


def merge_runs(log: Log, tuning: Tuning, into_one: bool = False) -> None:
    """A lookup reads a page of each run, so they are kept few: under eight of any one size."""

    def to_merge(state: State) -> list[list[PageRef]]:
        tiers = defaultdict(list)
        for run in state.catalog.index:
            tiers[0 if into_one else len(run).bit_length() // 3].append(run)
        full = (runs for runs in tiers.values() if len(runs) >= (2 if into_one else _FAN_IN))
        return sorted(next(full, []), key=len)[:_HELD_PAGES]

    while runs := log.look(to_merge):
        with suppress(OutdatedError), drafting(log, tuning.page_rows) as drafts:
            _merge(log, drafts, runs)


def _merge(log: Log, drafts: Drafts, runs: list[list[PageRef]]) -> None:
    pages = [page for run in runs for page in run]
    cuts = sorted({page.start for page in pages})[:: len(runs)]

    def steps() -> Iterator[pa.Table]:
        for bounds in pairwise([*cuts, 2 * IN_SOURCES]):
            keys = Intervals.of([bounds])
            parts = (read_page(log.workspace, page) for page in pages_under(pages, keys))
            yield _in_order(rows.filter(keys.contain(rows["column"].to_numpy())) for rows in parts)

    merged = Indexed(_run_of(drafts, steps()), replaces=[run[0].path for run in runs])

    def propose(state: State) -> list[Entry]:
        if {*merged.replaces} - {run[0].path for run in state.catalog.index}:
            raise OutdatedError
        return [merged]

    drafts.commit(propose)
