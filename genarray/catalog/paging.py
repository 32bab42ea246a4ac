"""Rows of the catalog, gathered into pages and picked out of them."""

from collections.abc import Iterable, Iterator, Sequence

import pyarrow as pa

from genarray.core.intervals import Int64s, Intervals
from genarray.fs.locations import Location
from genarray.storage.log.catalog_entries import PageRef
from genarray.storage.pages import cut_into_pages, pages_under, read_page


def in_pages(steps: Iterable[pa.Table], page_rows: int) -> Iterator[pa.Table]:
    """Regroups rows that are nearly in order."""
    held: list[pa.Table] = []
    for rows in steps:
        held.append(rows)
        if sum(map(len, held)) > page_rows:
            *full, rest = cut_into_pages(pa.concat_tables(held), page_rows)
            yield from full
            held = [rest]
    if held:
        yield from cut_into_pages(pa.concat_tables(held), page_rows)


def rows_at(workspace: Location, pages: Sequence[PageRef], columns: Int64s) -> list[pa.Table]:
    """Of each page, the rows that start in one of the columns."""
    points = Intervals.points(columns)
    tables = (read_page(workspace, page) for page in pages_under(pages, points))
    return [rows.filter(points.contain(rows["column"].to_numpy())) for rows in tables]


def with_columns(rows: pa.Table, columns: dict[str, pa.Array]) -> pa.Table:
    return pa.table(dict(zip(rows.column_names, rows.columns, strict=True)) | columns)
