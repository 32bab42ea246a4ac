"""Rows of the catalog: the keys by which Arrow matches them, and the pages that hold them."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from genarray.core.arrow import in_one_piece, number_keys
from genarray.core.intervals import Int64s, Intervals
from genarray.core.ragged import Array
from genarray.fs.locations import Location
from genarray.storage.log.catalog_entries import PageRef
from genarray.storage.pages import cut_into_pages, pages_under, read_page

_SEPARATOR = pa.scalar(b"\t", pa.binary())


def keys_of(numbers: Sequence[Array], *texts: pa.Array | pa.ChunkedArray) -> pa.Array:
    """Bytes for each row, that are equal for equal rows."""
    packed = np.column_stack(numbers).astype(np.int64, copy=False)
    offsets = np.arange(len(packed) + 1, dtype=np.int32) * np.int32(8 * len(numbers))
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(packed)]
    parts = [pa.Array.from_buffers(pa.binary(), len(packed), buffers)]
    parts += [in_one_piece(each).view(pa.binary()) for each in texts]
    return pc.binary_join_element_wise(*parts, _SEPARATOR)


def spelling_keys(rows: pa.Table) -> pa.Array:
    """The span is that of the variant, which also tells a symbolic allele's END."""
    spans = rows["stop"].to_numpy() - rows["column"].to_numpy()
    numbers = [spans, rows["svlen"].to_numpy(), rows["at_pos"].to_numpy()]
    return keys_of(numbers, rows["at_contig"], rows["at_ref"], rows["at_alt"])


def variant_keys(rows: pa.Table, with_svlen: bool = True) -> pa.Array:
    columns, stops, svlens = (rows[key].to_numpy() for key in ("column", "stop", "svlen"))
    return keys_of([columns, stops - columns, svlens * with_svlen], rows["ref"], rows["alt"])


def distinct_spellings(rows: pa.Table) -> pa.Table:
    return rows.take(number_keys(spelling_keys(rows))[1])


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
