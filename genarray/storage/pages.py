"""The pages of the catalog and of the sample table: files of Parquet that are written once."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import compress
from typing import NamedTuple

import deflate
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from genarray.core.errors import StoreError
from genarray.core.intervals import Int64s, Intervals
from genarray.fs.locations import Location, backend, whole_folder
from genarray.storage.log.catalog_entries import CountPage, PageRef
from genarray.storage.segment.folders import CATALOG, SAMPLE_TABLE, new_segment_name

WRONG_REF = "is_wrong_ref"
_FILE, _COUNTS_FILE = "rows.parquet", "counts"
_INDEX = np.dtype([(name, "<i8") for name in ("start", "stop", "offset", "bytes", "checksum")])
_MENDING = "; genarray catalog makes it again, and genarray vacuum --now then deletes this copy"


class Chunk(NamedTuple):
    """Some rows of counts, with the columns that they cover."""

    start: int
    stop: int
    rows: int
    content: bytes

    @classmethod
    def of(cls, rows: pa.Table) -> "Chunk":
        """The rows have `column` and `span`, and are sorted by the first."""
        columns, spans = rows["column"].to_numpy(), rows["span"].to_numpy()
        content = _parquet(rows, ["column"], store_schema=False, write_statistics=False)
        return cls(int(columns[0]), int((columns + spans.clip(1)).max()), len(rows), content)


def _parquet(rows: pa.Table, rising: list[str], **options: bool) -> bytes:
    sink, others = pa.BufferOutputStream(), [n for n in rows.column_names if n not in rising]
    encodings = dict.fromkeys(rising, "DELTA_BINARY_PACKED")
    pq.write_table(
        rows, sink, compression="zstd", use_dictionary=others, column_encoding=encodings, **options
    )
    return bytes(sink.getvalue())


def _written(
    workspace: Location, worker: str, file: str, content: bytes, home: str = CATALOG
) -> str:
    name = new_segment_name(home, worker)
    with whole_folder(workspace / name) as folder:
        (folder / file).write_bytes(content)
    return name


def write_page(workspace: Location, worker: str, rows: pa.Table) -> PageRef:
    """The rows are sorted by `column`. They may have `stop` and `variant_id`."""
    content = _parquet(rows, [field.name for field in rows.schema if field.type == pa.int64()])
    name = _written(workspace, worker, _FILE, content)
    columns, keys = rows["column"].to_numpy(), rows.column_names
    stops = rows["stop"].to_numpy() if "stop" in keys else columns[-1:] + 1
    last_id = int(rows["variant_id"].to_numpy().max()) if "variant_id" in keys else 0
    bounds = int(columns[0]), int(columns[-1]), int(stops.max())
    wrong = int(np.count_nonzero(rows[WRONG_REF])) if WRONG_REF in keys else 0
    sizes = len(rows), last_id, len(content)
    return PageRef(name, *bounds, *sizes, deflate.crc32(content), wrong_refs=wrong)


def write_table_page(workspace: Location, worker: str, rows: pa.Table) -> PageRef:
    content = _parquet(rows, [], write_statistics=False)
    name = _written(workspace, worker, _FILE, content, SAMPLE_TABLE)
    return PageRef(name, 0, 0, 0, len(rows), 0, len(content), deflate.crc32(content))


def read_table_page(workspace: Location, page: PageRef) -> pa.Table:
    return _rows_of(page_content(workspace, page))


def write_count_page(workspace: Location, worker: str, chunks: Sequence[Chunk]) -> CountPage:
    index = np.array(
        [(c.start, c.stop, 0, len(c.content), deflate.crc32(c.content)) for c in chunks], _INDEX
    )
    index["offset"] = index["bytes"].cumsum() - index["bytes"]
    content = b"".join([*(each.content for each in chunks), index.tobytes()])
    start, stop = int(index["start"].min()), int(index["stop"].max())
    return CountPage(
        _written(workspace, worker, _COUNTS_FILE, content),
        start,
        stop - 1,
        stop,
        sum(each.rows for each in chunks),
        0,
        len(content),
        deflate.crc32(content),
        index_bytes=index.nbytes,
        index_sum=deflate.crc32(index.tobytes()),
    )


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
    return _checked(workspace, page, None, page.checksum)


def _checked(
    workspace: Location, page: PageRef, bounds: tuple[int, int] | None, checksum: int
) -> bytes:
    owner = "catalog" if page.path.startswith(CATALOG) else "sample table"
    problem = f"the {owner}'s page {workspace / page.path} is damaged or missing"
    folder, file = workspace / page.path, _COUNTS_FILE if isinstance(page, CountPage) else _FILE
    try:
        if bounds:
            [content] = backend(folder).read_ranges(file, [bounds])
        else:
            content = (folder / file).read_bytes()
    except FileNotFoundError:
        advice = "if a vacuum has run since the store was opened, open it again"
        raise StoreError(f"{problem}; {advice}") from None
    if deflate.crc32(content) != checksum:
        advice = _MENDING * isinstance(page, CountPage)
        raise StoreError(f"{problem}: it is not as it was written{advice}")
    return content


def _rows_of(content: bytes) -> pa.Table:
    return pq.ParquetFile(pa.BufferReader(content)).read(use_threads=False)


class CountReader:
    """Keeps the chunks that it read last, since a scan's next step most often needs them again."""

    def __init__(self, kept: int) -> None:
        self._index, self._chunk = lru_cache(kept)(self._read_index), lru_cache(kept)(self._read)

    def rows_over(self, workspace: Location, page: CountPage, columns: Int64s) -> list[pa.Table]:
        """Of each chunk, those that cover any of these rising columns."""

        def cover(starts: Int64s, stops: Int64s) -> np.ndarray:
            return np.asarray(columns.searchsorted(starts) < columns.searchsorted(stops))

        if not cover(np.array(page.start), np.array(page.stop)):
            return []
        index, found = self._index(workspace, page), []
        for *_, offset, size, checksum in index[cover(index["start"], index["stop"])].tolist():
            rows = self._chunk(workspace, page, (offset, offset + size), checksum)
            rows = rows[: rows["column"].to_numpy().searchsorted(columns[-1], "right")]
            starts = rows["column"].to_numpy()
            found.append(rows.filter(cover(starts, starts + rows["span"].to_numpy().clip(1))))
        return found

    @staticmethod
    def _read_index(workspace: Location, page: CountPage) -> np.ndarray:
        bounds = page.bytes - page.index_bytes, page.bytes
        return np.frombuffer(_checked(workspace, page, bounds, page.index_sum), _INDEX)

    @staticmethod
    def _read(workspace: Location, page: CountPage, bounds: tuple[int, int], crc: int) -> pa.Table:
        return _rows_of(_checked(workspace, page, bounds, crc))


@lru_cache(maxsize=16)
def read_page(workspace: Location, page: PageRef) -> pa.Table:
    rows = _rows_of(page_content(workspace, page))
    if "at_ref" in rows.column_names and "svlen" not in rows.column_names:  # of the first edition
        place = rows.column_names.index("variant_id")
        rows = rows.add_column(place, WRONG_REF, [np.zeros(len(rows), bool)])
        rows = rows.add_column(place, "svlen", [np.zeros(len(rows), np.int64)])
    if not page.first_new_id:
        return rows
    ids = rows["variant_id"].to_numpy()
    ids = pa.array(np.where(ids < 0, page.first_new_id - 1 - ids, ids))
    return rows.set_column(rows.column_names.index("variant_id"), "variant_id", ids)
