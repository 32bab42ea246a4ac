"""Writes and reads one sparse TileDB array as flat buffers.

The public TileDB API makes a Python object of every variable-length cell, so this module alone uses
`libtiledb.Query`. pyproject.toml bounds the version for that reason.
"""

import os
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cache
from typing import Any

import numpy as np
import tiledb
from tiledb import libtiledb

from genarray.core.batch import CELL, Batch, default_cells
from genarray.core.contigs import COLUMN_LIMIT
from genarray.core.intervals import Int64s, Intervals
from genarray.core.ragged import Array, Ragged, narrowed
from genarray.storage.segment.manifest import ArrayInfo, DamageError

DIMENSIONS = ("column", "row")
CELL_FIELDS: tuple[str, ...] = CELL.names or ()

_TILE_BYTES = 2**19
# Each attribute's tile costs several system calls, so more attributes call for larger tiles.
_ATTRIBUTE_TILE_BYTES = 2**18
# With bands, a few attributes hold nearly all the bytes.
_BANDED_TILE_BYTES = 2**21
_SUBMIT_BYTES = 2**23
# A look-up decodes a whole tile for a few of its cells.
_TILE_CELLS = 2**11
# A reader's default is its own time, which hides what a host with a faster clock has just written.
_END_OF_TIME = 2**63 - 1


def _context(threads: int, for_reading: bool) -> Any:
    """A forked process needs its own: it has none of its parent's threads."""
    return _process_context(os.getpid(), threads, for_reading)


@cache
def _process_context(process: int, threads: int, for_reading: bool) -> Any:
    # TileDB's default is every core, for each rank.
    settings = {
        "sm.compute_concurrency_level": threads,
        "sm.io_concurrency_level": threads,
        # The caller bounds each read, and a read must finish in one go.
        "sm.mem.total_budget": 2**40,
        # Or else each read hands its memory back, and the next one faults it in again.
        "sm.mem.malloc_trim": "false",
        "sm.check_coord_dups": "false",
        "sm.check_global_order": "false",  # the writer has just sorted the cells
        # Variables meant for other programs, such as TILEDB_SM_VAR_OFFSETS_BITSIZE, garble buffers.
        "config.env_var_prefix": "GENARRAY_TILEDB_",
        # The umask decides, so that a group that shares a store can vacuum it.
        "vfs.file.posix_file_permissions": "666",
        "vfs.file.posix_directory_permissions": "777",
    }
    if for_reading:  # as Ragged has them
        settings |= {"sm.var_offsets.mode": "elements", "sm.var_offsets.extra_element": "true"}
    with _as_batch_work(threads == 1):
        return tiledb.Ctx(tiledb.Config(settings))


@contextmanager
def _as_batch_work(wanted: bool) -> Iterator[None]:
    """Threads started here never push their waker off its core.

    TileDB's caller does the tasks that no worker has taken, and spins while it waits for the rest.
    """
    is_batch = False
    with suppress(OSError):  # a sandbox may refuse, and this only saves time
        if wanted and sys.platform == "linux" and os.sched_getscheduler(0) == os.SCHED_OTHER:
            os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
            is_batch = True
    try:
        yield
    finally:
        if is_batch:
            os.sched_setscheduler(0, os.SCHED_OTHER, os.sched_param(0))


def write_array(uri: str, batch: Batch, threads: int) -> tuple[list[str], int]:
    """Write cells that are sorted by column and row. Returns the attributes, and a tile's cells."""
    context, default = _context(threads, for_reading=False), default_cells(1)
    scalars = {name: np.ascontiguousarray(batch.cells[name]) for name in DIMENSIONS}
    for name in CELL_FIELDS[len(DIMENSIONS) :]:
        values = np.ascontiguousarray(batch.cells[name])
        bits = f"u{values.itemsize}"
        if name == "callset" or (values.view(bits) != default[name].view(bits)).any():
            scalars[name] = narrowed(values) if values.dtype.kind == "i" else values
    ragged = {name: column for name, column in batch.columns.items() if len(column.values)}
    size = sum(column.values.nbytes + column.offsets.nbytes for column in ragged.values())
    tile_bytes = _BANDED_TILE_BYTES if batch.cells["size"].mean() > 16 else _TILE_BYTES
    tile_bytes = min(max(tile_bytes, len(ragged) * _ATTRIBUTE_TILE_BYTES), _SUBMIT_BYTES)
    capacity = min(max(len(batch) * tile_bytes // (size + batch.cells.nbytes), 1), len(batch))
    step = capacity * (_SUBMIT_BYTES // tile_bytes)
    capacity = min(capacity, _TILE_CELLS)
    step -= step % capacity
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
        return tiledb.FilterList(chain, ctx=context)

    plain, shuffled = filters(), filters(tiledb.ByteShuffleFilter)
    rising = filters(tiledb.DeltaFilter, tiledb.ByteShuffleFilter)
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
        offsets_filters=shuffled,
        ctx=context,
    )


class ArrayReader:
    def __init__(self, uri: str) -> None:
        self._uri = uri
        self._arrays: dict[Any, Any] = {}  # by context
        self._dtypes: dict[str, np.dtype[Any]] = dict.fromkeys(DIMENSIONS, np.dtype(np.int64))

    def read(
        self,
        info: ArrayInfo,
        columns: Intervals,
        rows: tuple[int, int],
        tiles: Int64s,
        attributes: Iterable[str],
    ) -> Batch:
        """The cells in `columns` and the half-open `rows`. `tiles` are those under the columns."""
        # Running several reads at once is faster than giving each more threads.
        context = _context(1, for_reading=True)
        try:
            array = self._opened(context)
            subarray = tiledb.Subarray(array, context)
            for start, stop in columns:
                subarray.add_dim_range(0, (start, stop - 1))
            subarray.add_dim_range(1, (rows[0], rows[1] - 1))
            query = libtiledb.Query(context, array.array, libtiledb.QueryType.READ)
            query.layout = libtiledb.LayoutType.UNORDERED
            query.set_subarray(subarray)
            names = [*DIMENSIONS, *attributes]
            for name in [name for name in names if name not in self._dtypes]:
                self._dtypes[name] = array.schema.attr(name).dtype
            return self._submit(query, info, names, tiles)
        except tiledb.TileDBError as error:
            raise DamageError(str(error)) from error

    def _submit(self, query: Any, info: ArrayInfo, names: list[str], tiles: Int64s) -> Batch:
        """With room for all of the tiles: TileDB would decompress them again to go on."""
        room, numbers = len(tiles) * info.tile_cells + 1, tiles.tolist()
        values, offsets = {}, {}
        for name in names:
            size = room
            if counts := info.tile_values.get(name):
                size = sum(counts[tile] for tile in numbers) + 1
                offsets[name] = np.zeros(room + 1, np.int64)
                query.set_offsets_buffer(name, offsets[name], room + 1)
            values[name] = np.empty(size, self._dtypes[name])
            query.set_data_buffer(name, values[name], size)
        # The binding does not say how many cells came, but no cell has this column.
        values["column"].fill(-1)
        if query._submit() != libtiledb.QueryStatus.COMPLETE:
            raise DamageError("it has more data than its manifest says")
        count = int(np.count_nonzero(values["column"] >= 0))
        cells = default_cells(count)
        for name in values.keys() - offsets.keys():
            cells[name] = values[name][:count]
        for name, bounds in offsets.items():  # a slice would keep all the room
            bounds.resize(count + 1, refcheck=False)
            values[name].resize(bounds[count], refcheck=False)
        return Batch(cells, {name: Ragged(offsets[name], values[name]) for name in offsets})

    def _opened(self, context: Any) -> Any:
        if context not in self._arrays:
            array = tiledb.open(self._uri, "r", timestamp=_END_OF_TIME, ctx=context)
            if array.nonempty_domain() is None:
                raise DamageError("its cells are gone")
            self._arrays.setdefault(context, array)
        return self._arrays[context]
