"""The catalog's pages: small Parquet files, sorted by column, that are written once."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import compress

import deflate
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from genarray.core.errors import StoreError
from genarray.core.intervals import Intervals
from genarray.fs.locations import Location, whole_folder
from genarray.storage.log.catalog_entries import PageRef
from genarray.storage.segment.folders import CATALOG, new_segment_name

WRONG_REF = "is_wrong_ref"
_FILE = "rows.parquet"


def write_page(workspace: Location, worker: str, rows: pa.Table) -> PageRef:
    """The rows have `column`, `stop` and `variant_id`, and are sorted by the first."""
    sink, name = pa.BufferOutputStream(), new_segment_name(CATALOG, worker)
    rising = {
        field.name: "DELTA_BINARY_PACKED" for field in rows.schema if field.type == pa.int64()
    }
    others = [name for name in rows.column_names if name not in rising]
    pq.write_table(rows, sink, compression="zstd", use_dictionary=others, column_encoding=rising)
    content = sink.getvalue().to_pybytes()
    with whole_folder(workspace / name) as folder:
        (folder / _FILE).write_bytes(content)
    columns, stops, ids = (rows[key].to_numpy() for key in ("column", "stop", "variant_id"))
    bounds = int(columns[0]), int(columns[-1]), int(stops.max())
    wrong = int(np.count_nonzero(rows[WRONG_REF])) if WRONG_REF in rows.column_names else 0
    sizes = len(rows), int(ids.max()), len(content)
    return PageRef(name, *bounds, *sizes, deflate.crc32(content), wrong_refs=wrong)


def cut_into_pages(rows: pa.Table, page_rows: int) -> Iterator[pa.Table]:
    """Sorted, and so that the rows of one column share a page."""
    rows = rows.sort_by("column")
    columns, first = rows["column"].to_numpy(), 0
    while first < len(rows):
        stop = int(columns.searchsorted(columns[min(first + page_rows, len(rows)) - 1], "right"))
        yield rows.slice(first, stop - first)
        first = stop


def pages_under(pages: Sequence[PageRef], columns: Intervals) -> list[PageRef]:
    """Those in which a row may start there."""
    bounds = np.array([(page.start, page.last + 1) for page in pages], np.int64).reshape(-1, 2)
    return list(compress(pages, columns.overlap(bounds[:, 0], bounds[:, 1])))


def page_content(workspace: Location, page: PageRef) -> bytes:
    problem = f"the catalog's page {workspace / page.path} is damaged or missing"
    try:
        content = (workspace / page.path / _FILE).read_bytes()
    except FileNotFoundError:
        advice = "if a vacuum has run since the store was opened, open it again"
        raise StoreError(f"{problem}; {advice}") from None
    if deflate.crc32(content) != page.checksum:
        raise StoreError(f"{problem}: it is not as it was written")
    return content


@lru_cache(maxsize=16)
def read_page(workspace: Location, page: PageRef) -> pa.Table:
    rows = pq.ParquetFile(pa.BufferReader(page_content(workspace, page))).read(use_threads=False)
    if "at_ref" in rows.column_names and "svlen" not in rows.column_names:  # of the first edition
        place = rows.column_names.index("variant_id")
        rows = rows.add_column(place, WRONG_REF, [np.zeros(len(rows), bool)])
        rows = rows.add_column(place, "svlen", [np.zeros(len(rows), np.int64)])
    if not page.first_new_id:
        return rows
    ids = rows["variant_id"].to_numpy()
    ids = pa.array(np.where(ids < 0, page.first_new_id - 1 - ids, ids))
    return rows.set_column(rows.column_names.index("variant_id"), "variant_id", ids)
