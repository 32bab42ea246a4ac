"""Writes and reads one sparse TileDB array as flat buffers.

The public TileDB API makes a Python object of every variable-length cell, so this module alone uses
`libtiledb.Query` and `main.PyQuery`. pyproject.toml bounds the version for that reason.
"""

from collections.abc import Iterable, Mapping
from functools import cache
from typing import Any

import numpy as np
import tiledb
from tiledb import libtiledb
from tiledb.main import PyQuery

from genarray.model.batch import CELL, Batch, default_cells
from genarray.model.contigs import COLUMN_LIMIT
from genarray.model.intervals import Intervals
from genarray.model.ragged import Array, Ragged, narrowed
from genarray.storage.checksums import DamageError

DIMENSIONS = ("column", "row")
CELL_FIELDS: tuple[str, ...] = CELL.names or ()

_TILE_BYTES = 2**19
# Each attribute's tile costs a write. With bands, a few attributes hold nearly all the bytes.
_BANDED_TILE_BYTES = 2**21
_SUBMIT_BYTES = 2**23
# Just under the size from which numpy asks for huge pages, which are slow to clear.
_READ_BUFFER_BYTES = 2**22 - 8
_MAX_READ_BUFFER_BYTES = 2**31


@cache
def _context(threads: int, read_buffer_bytes: int = _READ_BUFFER_BYTES) -> Any:
    # TileDB's defaults are every core and 10 GB, for each rank.
    settings = {
        "sm.compute_concurrency_level": threads,
        "sm.io_concurrency_level": threads,
        "sm.mem.total_budget": max(2**30, 16 * read_buffer_bytes),
        # Or else each read hands its memory back, and the next one faults it in again.
        "sm.mem.malloc_trim": "false",
        "sm.check_coord_dups": "false",
        "py.init_buffer_bytes": read_buffer_bytes,
    }
    return tiledb.Ctx(tiledb.Config(settings))


def write_array(uri: str, batch: Batch, threads: int) -> tuple[list[str], int]:
    """Write cells that are sorted by column and row. Returns the attributes, and a tile's cells."""
    context, default = _context(threads), default_cells(1)
    scalars = {name: np.ascontiguousarray(batch.cells[name]) for name in DIMENSIONS}
    for name in CELL_FIELDS[len(DIMENSIONS) :]:
        values = np.ascontiguousarray(batch.cells[name])
        bits = f"u{values.itemsize}"
        if name == "callset" or (values.view(bits) != default[name].view(bits)).any():
            scalars[name] = narrowed(values) if values.dtype.kind == "i" else values
    ragged = {name: column for name, column in batch.columns.items() if len(column.values)}
    size = sum(column.values.nbytes + column.offsets.nbytes for column in ragged.values())
    tile_bytes = _BANDED_TILE_BYTES if batch.cells["size"].mean() > 16 else _TILE_BYTES
    capacity = min(max(len(batch) * tile_bytes // (size + batch.cells.nbytes), 1), len(batch))
    step = capacity * (_SUBMIT_BYTES // tile_bytes)
    try:
        tiledb.Array.create(uri, _schema(scalars, ragged, capacity, context), ctx=context)
        with tiledb.open(uri, "w", ctx=context) as array:
            query = libtiledb.Query(context, array.array, libtiledb.QueryType.WRITE)
            query.layout = libtiledb.LayoutType.GLOBAL_ORDER
            # A few tiles at a time, because TileDB makes two copies of all that it is given.
            for first in range(0, len(batch), step):
                _submit(query, scalars, ragged, first, first + step)
            query.finalize()
    except tiledb.TileDBError as error:
        raise OSError(f"cannot write {uri}: {error}") from error
    return [name for name in (*scalars, *ragged) if name not in DIMENSIONS], capacity


def _submit(
    query: Any, scalars: Mapping[str, Array], ragged: Mapping[str, Ragged], first: int, stop: int
) -> None:
    for name, values in scalars.items():
        query.set_data_buffer(name, values[first:stop], len(values[first:stop]))
    starts = {}  # TileDB keeps only pointers, so these must live until the submit
    for name, column in ragged.items():
        offsets = column.offsets[first : stop + 1]
        starts[name] = ((offsets[:-1] - offsets[0]) * column.values.itemsize).view(np.uint64)
        query.set_data_buffer(name, column.values[offsets[0] :], offsets[-1] - offsets[0])
        query.set_offsets_buffer(name, starts[name], len(starts[name]))
    query._submit()


def _schema(
    scalars: Mapping[str, Array], ragged: Mapping[str, Ragged], capacity: int, context: Any
) -> Any:
    def filters(*first: Any) -> Any:
        chain = [*(make(ctx=context) for make in first), tiledb.ZstdFilter(level=1, ctx=context)]
        return tiledb.FilterList(chain, chunksize=2 * _TILE_BYTES, ctx=context)

    plain, shuffled = filters(), filters(tiledb.ByteShuffleFilter)
    rising = filters(tiledb.PositiveDeltaFilter, tiledb.ByteShuffleFilter)
    dimensions = [
        tiledb.Dim(
            name, (0, COLUMN_LIMIT - 1), COLUMN_LIMIT, dtype=np.int64, filters=f, ctx=context
        )
        for name, f in zip(DIMENSIONS, (rising, shuffled), strict=True)
    ]
    attributes = [
        tiledb.Attr(
            name,
            values.dtype,
            var=name in ragged,
            filters=plain if values.itemsize == 1 else shuffled,
            ctx=context,
        )
        for name, values in ({**scalars} | {name: c.values for name, c in ragged.items()}).items()
        if name not in DIMENSIONS
    ]
    return tiledb.ArraySchema(
        tiledb.Domain(*dimensions, ctx=context),
        attributes,
        sparse=True,
        allows_duplicates=True,
        capacity=capacity,
        offsets_filters=rising,
        ctx=context,
    )


class ArrayReader:
    def __init__(self, uri: str) -> None:
        self._uri = uri
        self._arrays: dict[Any, Any] = {}  # by context

    def read(
        self, columns: Intervals, rows: tuple[int, int], attributes: Iterable[str], threads: int
    ) -> Batch:
        """The cells whose column is in `columns` and whose row is in the half-open `rows`."""
        names, buffer_bytes = tuple(attributes), _READ_BUFFER_BYTES
        try:
            while buffer_bytes < _MAX_READ_BUFFER_BYTES:
                context = _context(threads, buffer_bytes)
                parts = _read_parts(self._opened(context), columns, rows, names, context)
                if parts is not None:
                    return Batch.merge(parts)
                buffer_bytes *= 4
            raise DamageError("a cell is too large to read")
        except tiledb.TileDBError as error:
            raise DamageError(str(error)) from error

    def _opened(self, context: Any) -> Any:
        if context not in self._arrays:
            array = tiledb.open(self._uri, "r", ctx=context)
            if array.nonempty_domain() is None:
                raise DamageError("its cells are gone")
            self._arrays[context] = array
        return self._arrays[context]


def _read_parts(
    array: Any, columns: Intervals, rows: tuple[int, int], names: tuple[str, ...], context: Any
) -> list[Batch] | None:
    """None if a cell is larger than the context's buffers."""
    subarray = tiledb.Subarray(array, context)
    for start, stop in columns:
        subarray.add_dim_range(0, (start, stop - 1))
    subarray.add_dim_range(1, (rows[0], rows[1] - 1))
    query = PyQuery(context, array, names, DIMENSIONS, libtiledb.LayoutType.UNORDERED, False)
    query.set_subarray(subarray)
    # PyQuery's own way of going on after an incomplete read can reuse buffers that hold results.
    query._return_incomplete = True
    parts = []
    while True:
        query.submit()
        results = query.results()
        cells = default_cells(len(results["column"][0]) // 8)
        ragged = {}
        for name, (data, offsets, _) in results.items():
            values = data.view(query.buffer_dtype(name))
            if name in CELL_FIELDS:
                cells[name] = values
            else:
                starts = offsets.view(np.int64) // values.itemsize
                ragged[name] = Ragged(np.append(starts, len(values)), values)
        parts.append(Batch(cells, ragged))
        if not query.is_incomplete:
            return parts
        if not len(cells):
            return None
