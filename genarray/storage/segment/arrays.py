"""Writes one sparse TileDB array from flat buffers.

The public TileDB API makes a Python object of every variable-length cell, so this module alone uses
`libtiledb.Query`. pyproject.toml bounds the version for that reason.
"""

import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import tiledb
from tiledb import libtiledb

from genarray.core.contigs import COLUMN_LIMIT
from genarray.core.ragged import Array, Ragged
from genarray.storage.segment.manifest import Attribute, DamageError

BATCH_TYPE = np.dtype(np.int32)


def _context(threads: int) -> Any:
    """A forked process needs its own: it has none of its parent's threads."""
    return _process_context(os.getpid(), threads)


@cache
def _process_context(process: int, threads: int) -> Any:
    # TileDB's default is every core, for each rank.
    settings = {
        "sm.compute_concurrency_level": threads,
        "sm.io_concurrency_level": threads,
        # Or else each write hands its memory back, and the next one faults it in again.
        "sm.mem.malloc_trim": "false",
        "sm.check_coord_dups": "false",
        "sm.check_global_order": "false",  # the writer has just sorted the cells
        # Its handler crashes on Ctrl-C in a process that ignored it, as background jobs do.
        "sm.enable_signal_handlers": "false",
        # Variables meant for other programs, such as TILEDB_SM_VAR_OFFSETS_BITSIZE, garble buffers.
        "config.env_var_prefix": "GENARRAY_TILEDB_",
        # The umask decides, so that a group that shares a store can vacuum it.
        "vfs.file.posix_file_permissions": "666",
        "vfs.file.posix_directory_permissions": "777",
    }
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


class ArrayWriter:
    """Appends cells to one fragment. They come sorted by batch, column and row."""

    def __init__(
        self, folder: Path, attributes: Mapping[str, Attribute], capacity: int, threads: int
    ) -> None:
        self._folder, context = folder, _context(threads)
        with self._naming_failures():
            tiledb.Array.create(str(folder), _schema(attributes, capacity, context), ctx=context)
            self._array = tiledb.open(str(folder), "w", ctx=context)
            self._query = libtiledb.Query(context, self._array.array, libtiledb.QueryType.WRITE)
            self._query.layout = libtiledb.LayoutType.GLOBAL_ORDER

    def append(self, scalars: Mapping[str, Array], ragged: Mapping[str, Ragged]) -> None:
        """TileDB makes two copies of all that it is given."""
        starts = {  # TileDB keeps only pointers, so these must live until the submit
            name: (column.offsets[:-1] * column.values.itemsize).view(np.uint64)
            for name, column in ragged.items()
        }
        with self._naming_failures():
            for name, values in scalars.items():
                self._query.set_data_buffer(name, values, len(values))
            for name, column in ragged.items():
                self._query.set_data_buffer(name, column.values, len(column.values))
                self._query.set_offsets_buffer(name, starts[name], len(column))
            self._query._submit()

    def close(self) -> None:
        with self._naming_failures():
            self._query.finalize()
            self._array.close()
        # TileDB does without its empty folders, each of which counts against a quota of files.
        for parent, folders, files in list(os.walk(self._folder)):
            if not (folders or files):
                os.rmdir(parent)

    @contextmanager
    def _naming_failures(self) -> Iterator[None]:
        try:
            yield
        except tiledb.TileDBError as error:
            raise OSError(f"cannot write {self._folder}: {error}") from error


def _schema(attributes: Mapping[str, Attribute], capacity: int, context: Any) -> Any:
    """`_tiles.pyx` undoes these filters."""

    def filters(*first: Any) -> Any:
        chain = [*(make(ctx=context) for make in first), tiledb.ZstdFilter(level=1, ctx=context)]
        return tiledb.FilterList(chain, ctx=context)

    plain, shuffled = filters(), filters(tiledb.ByteShuffleFilter)
    rising = filters(tiledb.DeltaFilter, tiledb.ByteShuffleFilter)
    whole = (0, COLUMN_LIMIT - 1), COLUMN_LIMIT, np.int64
    # Only `batch` is cut into tiles, so it comes first in TileDB's global order.
    axes = {
        "column": (*whole, rising),
        "row": (*whole, shuffled),
        "batch": ((0, np.iinfo(BATCH_TYPE).max - 1), 1, BATCH_TYPE, plain),
    }
    dimensions = (
        tiledb.Dim(name, domain, extent, dtype=dtype, filters=chain, ctx=context)
        for name, (domain, extent, dtype, chain) in axes.items()
    )
    return tiledb.ArraySchema(
        tiledb.Domain(*dimensions, ctx=context),
        [
            tiledb.Attr(
                name,
                np.dtype(each.type),
                var=each.is_ragged,
                filters=plain if np.dtype(each.type).itemsize == 1 else shuffled,
                ctx=context,
            )
            for name, each in attributes.items()
        ],
        sparse=True,
        allows_duplicates=True,
        capacity=capacity,
        offsets_filters=shuffled,
        ctx=context,
    )


def attributes_of(folder: Path) -> dict[str, Attribute]:
    try:
        schema = tiledb.ArraySchema.load(str(folder), ctx=_context(1))
    except tiledb.TileDBError as error:
        raise DamageError(str(error)) from error
    return {
        each.name: Attribute(number, each.dtype.str, each.isvar)
        for number, each in enumerate(schema)
    }
