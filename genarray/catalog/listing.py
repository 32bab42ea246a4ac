"""Reads the catalog's variants, of one workspace or several, with their annotations."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from msgspec.structs import replace

from genarray.catalog.genome import Genome
from genarray.catalog.overlaps import overlapping_values
from genarray.catalog.rows import rows_at, spelling_keys, variant_keys, with_columns
from genarray.core.arrow import number_keys
from genarray.core.contigs import COLUMN_LIMIT
from genarray.core.errors import StoreError
from genarray.core.fields import Field, FieldType
from genarray.core.intervals import Int64s, Intervals
from genarray.fs.locations import Location
from genarray.storage.log.catalog_entries import PageRef
from genarray.storage.log.catalog_state import CatalogState
from genarray.storage.pages import pages_under, read_page

WORKSPACE_IDS = 2**40
"""The ids of a workspace start above its first rank times this."""

ITEM_TYPES = {
    FieldType.FLAG: pa.bool_(),
    FieldType.INTEGER64: pa.int64(),
    FieldType.FLOAT: pa.float64(),  # a p-value can be too small for single precision
    FieldType.STRING: pa.string(),
}

_MARKS = 8  # of a page, by which steps are planned
_SPELLED = ["at_contig", "at_pos", "at_ref", "at_alt"]
_SPELLING = ["column", "stop", "svlen", *_SPELLED]
_NO_SPELLINGS = pa.schema(
    dict.fromkeys(["column", "stop", "svlen", "at_pos", "variant_id", "seen"], pa.int64())
    | dict.fromkeys(["ref", "alt", "at_contig", "at_ref", "at_alt"], pa.string())
).empty_table()


@dataclass(frozen=True)
class Variants:
    """Distinct variants in order, and the ways in which records spell them."""

    rows: pa.Table  # column, stop, ref, alt, svlen, variant_id, seen and the annotations
    # Also those of variants that were left out, if they start where one of these does.
    spellings: pa.Table  # column, stop, svlen, at_contig, at_pos, at_ref and at_alt
    spelled: Int64s  # the row of each spelling, or -1

    def __len__(self) -> int:
        return len(self.rows)

    @cached_property
    def columns(self) -> Int64s:
        columns: Int64s = self.rows["column"].to_numpy()
        return columns

    @property
    def spans(self) -> Int64s:
        spans: Int64s = self.rows["stop"].to_numpy() - self.columns
        return spans

    def between(self, first: int, stop: int) -> "Variants":
        if stop - first == len(self):
            return self
        bounds = self.columns[first], self.columns[stop - 1] + 1
        start, end = self.spellings["column"].to_numpy().searchsorted(bounds).tolist()
        spelled = self.spelled[start:end]
        spelled = np.where((first <= spelled) & (spelled < stop), spelled - first, -1)
        return Variants(self.rows[first:stop], self.spellings[start:end], spelled)

    def where(self, marks: np.ndarray) -> "Variants":
        if marks.all():
            return self
        kept = np.isin(self.spellings["column"].to_numpy(), self.columns[marks])
        places = np.append(np.where(marks, marks.cumsum() - 1, -1), -1)
        return Variants(
            self.rows.filter(marks), self.spellings.filter(kept), places[self.spelled[kept]]
        )


class Listing:
    def __init__(self, catalogs: Mapping[Location, CatalogState], page_rows: int) -> None:
        self.catalogs, self._page_rows = catalogs, page_rows
        first, *others = catalogs.values()
        if any(list(each.lengths.items()) != list(first.lengths.items()) for each in others):
            raise StoreError("the workspaces' catalogs were made with different references")
        if len({each.next_id // WORKSPACE_IDS for each in catalogs.values()}) < len(catalogs):
            raise StoreError(
                "the workspaces' variant ids clash; they must be of one loader, which gives each "
                "a path of its own"
            )
        self.genome = Genome(first.lengths, first.aliases)
        self.fields: dict[str, Field] = {}
        """The annotations' columns, by `source.column`."""
        self.gene_columns: list[str] = []
        """Those of them that list the names of a variant's genes."""
        self.gene_ids: dict[str, str] = {}
        """For those of these that come from a GTF's or a GFF3's genes: the column of their ids."""
        for name, annotation in (pair for c in catalogs.values() for pair in c.annotations.items()):
            for field in annotation.columns:
                key = f"{name}.{field.key}"
                if self.fields.setdefault(key, replace(field, key=key)).type != field.type:
                    raise StoreError(f"the workspaces disagree on the type of {key}")
                if annotation.features and field.key == "name" and key not in self.gene_columns:
                    self.gene_columns.append(key)
            if annotation.has_genes:
                self.gene_ids[f"{name}.name"] = f"{name}.id"

    def steps(self, columns: Intervals, from_id: int = 0) -> Iterator[Variants]:
        """Those that overlap the columns, in bounded steps. A column is never cut."""

        def are_wanted(rows: pa.Table) -> np.ndarray:
            starts, stops, ids = (rows[key].to_numpy() for key in ("column", "stop", "variant_id"))
            return np.asarray(columns.overlap(starts, stops) & (ids >= from_id))

        pages = {
            home: [p for p in c.pages if p.last_id >= from_id and columns.clip(p.start, p.stop)]
            for home, c in self.catalogs.items()
        }
        cuts = _cuts([page for found in pages.values() for page in found], self._page_rows)
        for start, stop in pairwise([0, *cuts.tolist(), COLUMN_LIMIT]):
            step, chosen = Intervals.of([(start, stop)]), [np.empty(0, np.int64)]
            for home, found in pages.items():
                for rows in (read_page(home, page) for page in pages_under(found, step)):
                    starts = rows["column"].to_numpy()
                    chosen.append(starts[(start <= starts) & (starts < stop) & are_wanted(rows)])
            if len(starts := np.concatenate(chosen)):
                parts = (
                    self._annotated(home, rows)
                    for home, catalog in self.catalogs.items()
                    for rows in rows_at(home, catalog.pages, starts)
                )
                variants = distinct_variants(pa.concat_tables(parts))
                yield variants.where(are_wanted(variants.rows))

    def spellings_in(self, columns: Intervals) -> pa.Table:
        """The pages' rows that start there, without annotations."""
        found = [_NO_SPELLINGS]
        for home, catalog in self.catalogs.items():
            for rows in (read_page(home, page) for page in pages_under(catalog.pages, columns)):
                rows = rows.select(_NO_SPELLINGS.column_names)
                found.append(rows.filter(columns.contain(rows["column"].to_numpy())))
        return pa.concat_tables(found)

    def cuts(self, pages: int) -> Int64s:
        """Rising columns, between which are about so many pages' spellings."""
        every = [page for each in self.catalogs.values() for page in each.pages]
        return _cuts(every, pages * self._page_rows)

    def is_annotated(self, name: str, ids: Int64s) -> bool:
        """Whether all these variants have been looked up in that source."""
        ranges = ((watermark_of(each, name), each.next_id) for each in self.catalogs.values())
        return not Intervals.of(ranges).contain(ids).any()

    def _annotated(self, home: Location, rows: pa.Table) -> pa.Table:
        if not self.fields:
            return rows
        columns = {key: pa.nulls(len(rows), annotation_type(f)) for key, f in self.fields.items()}
        for name, annotation in self.catalogs[home].annotations.items():
            if annotation.features:
                values = overlapping_values(home, annotation, rows)
                columns |= {f"{name}.{key}": each for key, each in values.items()}
            elif parts := rows_at(home, annotation.pages, rows["column"].to_numpy()):
                found = pa.concat_tables(parts)
                found = found.take(pc.index_in(rows["variant_id"], found["variant_id"]))
                columns |= {f"{name}.{f.key}": found[f".{f.key}"] for f in annotation.columns}
        return with_columns(rows, columns)


def _cuts(pages: list[PageRef], rows: int) -> Int64s:
    if sum(page.rows for page in pages) <= rows:
        return np.empty(0, np.int64)
    bounds = np.array([(p.start, p.last, p.rows) for p in pages], np.int64).reshape(-1, 3)
    steps = np.arange(_MARKS) * ((bounds[:, 1:2] - bounds[:, :1]) // _MARKS)
    marks, weights = (bounds[:, :1] + steps).ravel(), np.repeat(bounds[:, 2] / _MARKS, _MARKS)
    order = marks.argsort()
    numbers = (weights[order].cumsum() - weights[order]) // rows
    return np.unique(marks[order][np.flatnonzero(np.diff(numbers, prepend=0))])


def annotation_type(field: Field) -> pa.DataType:
    return pa.list_(ITEM_TYPES[field.type]) if field.is_list else ITEM_TYPES[field.type]


def first_id_of(catalog: CatalogState) -> int:
    return catalog.next_id // WORKSPACE_IDS * WORKSPACE_IDS + 1


def watermark_of(catalog: CatalogState, name: str | None, version: str | None = None) -> int:
    found = catalog.annotations.get(name or "")
    is_begun = found and version in (None, found.version)
    return catalog.watermark_of(found) if found and is_begun else first_id_of(catalog)


def distinct_variants(rows: pa.Table) -> Variants:
    """Two workspaces may each have given a variant an id. The earlier one stands."""
    if len(rows) == 1:
        spelling = rows.select(_SPELLING)
        return Variants(rows.drop_columns(_SPELLED), spelling, np.zeros(1, np.int64))
    order = ("column", "ref", "alt", "stop", "svlen", "seen", "variant_id")
    rows = rows.sort_by([(key, "ascending") for key in order]).combine_chunks()
    spelled, firsts = number_keys(variant_keys(rows))
    spellings = number_keys(spelling_keys(rows))[1]
    return Variants(
        rows.drop_columns(_SPELLED).take(firsts),
        rows.select(_SPELLING).take(spellings),
        spelled[spellings],
    )
