"""An array that takes one sorted batch after another, and keeps an index of them."""

from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from genarray.core.batch import CELL, Batch, Blocks, default_cells
from genarray.core.intervals import Int64s, distinct
from genarray.core.ragged import Array, Ragged, narrowest_type
from genarray.fs.locations import backend
from genarray.runtime.tuning import Tuning
from genarray.storage.segment.arrays import BATCH_TYPE, ArrayWriter
from genarray.storage.segment.checksums import sum_file
from genarray.storage.segment.manifest import (
    BATCH,
    MARK,
    ZONE,
    ArrayIndex,
    ArrayInfo,
    Attribute,
    Section,
    column_of,
)
from genarray.storage.segment.packing import pack
from genarray.storage.segment.recoding import changed_by, recode, rules_for
from genarray.storage.segment.sorting import sorted_classes

Types = dict[str, np.dtype[Any]]

# Wider than most batches need: an array that is outgrown costs another's worth of files.
_OF_RUNS: Types = {"span": np.dtype("i4"), "callset": np.dtype("i4")}
_OF_RECORDS: Types = {
    **_OF_RUNS,
    **dict.fromkeys(("overhang", "cut", "size", "ordinal"), np.dtype("i2")),
    **{name: CELL[name] for name in ("qual", "shift", "is_block")},
}
_TILE_BYTES = 2**19
# Each attribute's tile costs several system calls, so more attributes call for larger tiles.
_ATTRIBUTE_TILE_BYTES = 2**18
# With bands, a few attributes hold nearly all the bytes.
_BANDED_TILE_BYTES = 2**21
_SUBMIT_BYTES = 2**23
# A look-up decodes the places of a whole tile's cells, but TileDB sets zstd up for each tile.
_TILE_CELLS = 2**12
# Cells share an array if their tiles come within this factor of the right size.
_TILE_LEEWAY = 4


class SortedCells:
    """In batches by length, so that a long cell makes few tiles reach far."""

    def __init__(self, chunks: Sequence[Batch], tuning: Tuning) -> None:
        """The chunks are used up."""
        self.kind = "blocks" if isinstance(chunks[0], Blocks) else "calls"
        limit = tuning.short_span + 4 * tuning.window * (self.kind == "blocks")
        self.batches = sorted_classes(chunks, limit)
        self.totals = [*map(_running_bytes, self.batches)]
        """Of each batch, cell by cell: its bytes in memory, which are what a scan's steps bound."""
        self.used = {"callset"}
        self.scalars = dict(_OF_RUNS if self.kind == "blocks" else _OF_RECORDS)
        self.ragged: Types = {}
        for batch in self.batches:
            self._pack(batch, tuning.packed_band)
        self.count = sum(map(len, self.batches))
        self.size = sum(int(each[-1]) for each in self.totals)
        calls = sum(int(batch.cells["size"].sum()) for batch in self.batches)
        tile_bytes = _BANDED_TILE_BYTES if calls > 16 * self.count else _TILE_BYTES
        tile_bytes = min(max(tile_bytes, len(self.ragged) * _ATTRIBUTE_TILE_BYTES), _SUBMIT_BYTES)
        self.capacity = min(max(self.count * tile_bytes // self.size, 1), _TILE_CELLS)

    def _pack(self, batch: Batch, least_band: int) -> None:
        """In place, noting the types that it needs."""
        default = default_cells(1)
        for name, dtype in self.scalars.items():
            values, bits = np.ascontiguousarray(batch.cells[name]), f"u{CELL[name].itemsize}"
            if (values.view(bits) != default[name].view(bits)).any():
                self.used.add(name)
                if dtype.kind == "i":
                    needed = narrowest_type(int(values.min()), int(values.max()))
                    self.scalars[name] = np.result_type(dtype, needed)
        filled = {name for name, column in batch.columns.items() if len(column.values)}
        pack(batch, least_band)
        # A field has both its attributes, so that any cell of it fits the array.
        types = {name: c.dtype for name, c in batch.columns.items() if column_of(name) in filled}
        self.ragged = _widened(self.ragged, types)
        self.used.update(name for name in types if len(batch.columns[name].values))


class OpenArray:
    def __init__(
        self,
        folder: Path,
        first: SortedCells,
        outgrown: "OpenArray | None",
        tuning: Tuning,
        threads: int,
    ) -> None:
        """It has room for the `first` cells, and for all that the `outgrown` array had room for."""
        self.kind, self._folder, self._capacity = first.kind, folder, first.capacity
        self._mark_bytes = tuning.mark_bytes
        self._window = tuning.window if self.kind == "blocks" else 1
        self._scalars: Types = _widened(outgrown._scalars if outgrown else {}, first.scalars)
        self._ragged: Types = _widened(outgrown._ragged if outgrown else {}, first.ragged)
        self._attributes = {
            name: Attribute(number, dtype.str, name in self._ragged)
            for number, (name, dtype) in enumerate((self._scalars | self._ragged).items())
        }
        self._writer = ArrayWriter(folder, self._attributes, self._capacity, threads)
        self._used: set[str] = set()
        self._recoded: list[str] | None = None
        self._callsets: list[tuple[int, int]] = []
        self._zones: list[Array] = []
        self._marks: list[Array] = []
        self._cells = self._raw_bytes = self._largest_band = 0
        self._index: ArrayIndex | None = None

    @property
    def callsets(self) -> Array:
        """A BATCH for each."""
        return np.array(self._callsets, BATCH)

    @property
    def _changed(self) -> set[str]:
        return {name for rule in self._recoded or () for name in changed_by(rule)}

    def suits(self, cells: SortedCells) -> bool:
        """Whether they belong here, or in a wider array that takes this one's place."""
        if self._index or cells.kind != self.kind:
            return False
        if any(self._ragged.get(name, t).kind != t.kind for name, t in cells.ragged.items()):
            return False
        # Recoding would turn the zeros of a field that these blocks lack into noise.
        if self.kind == "blocks" and not cells.ragged.keys() >= self._changed:
            return False
        are_large = min(self._capacity, cells.count) > _TILE_LEEWAY * cells.capacity
        are_small = min(cells.capacity, cells.count) > _TILE_LEEWAY * self._capacity
        return not (are_large or are_small)

    def has_room_for(self, cells: SortedCells) -> bool:
        types = self._scalars | self._ragged
        return _widened(types, cells.scalars | cells.ragged) == types

    def append(self, cells: SortedCells) -> None:
        """The cells are used up."""
        self._used |= cells.used
        while cells.batches:
            batch, totals = cells.batches.pop(0), cells.totals.pop(0)
            self._note(batch, totals)
            # Recoding wraps in the attribute's type, so the values must have that first.
            batch = self._conformed(batch)
            if self._recoded is None:
                self._recoded = rules_for(batch)
                self._used |= self._changed  # even one that was all zeros
            recode(batch, self._recoded)
            cuts = totals.searchsorted(np.arange(_SUBMIT_BYTES, totals[-1], _SUBMIT_BYTES))
            for first, stop in pairwise(distinct(np.r_[0, cuts, len(batch)]).tolist()):
                self._submit(batch, first, stop)

    def close(self) -> ArrayIndex:
        if not self._index:
            self._writer.close()
            pages = {
                path: sum_file(self._folder / path, _holds_tiles(path)).tobytes()
                for path in sorted(backend(self._folder).sizes())
            }
            zones, marks = (b"".join(map(bytes, each)) for each in (self._zones, self._marks))
            self._index = ArrayIndex(self.callsets.tobytes(), zones, marks, pages)
        return self._index

    def info(self, index: Section) -> ArrayInfo:
        zones = np.concatenate(self._zones)
        return ArrayInfo(
            name=self._folder.name,
            fragment=next(filter(_holds_tiles, self.close().pages)).rpartition("/")[0],
            start=int(zones["start"].min()),
            stop=int(zones["stop"].max()),
            cells=self._cells,
            raw_bytes=self._raw_bytes,
            largest_band=self._largest_band,
            attributes={
                name: each for name, each in self._attributes.items() if name in self._used
            },
            recoded=self._recoded or [],
            index=index,
        )

    def _note(self, batch: Batch, totals: Int64s) -> None:
        cells, starts, number = batch.cells, batch.starts, len(self._callsets)
        stops = cells["callset"] + cells["size"]
        self._callsets.append((int(cells["callset"].min()), int(stops.max())))

        firsts = np.arange(-(self._cells % self._capacity), len(batch), self._capacity).clip(0)
        zones = np.empty(len(firsts), ZONE)
        zones["tile"], zones["batch"] = (self._cells + firsts) // self._capacity, number
        zones["start"], zones["stop"] = starts[firsts], np.maximum.reduceat(batch.stops, firsts)
        self._zones.append(zones)

        columns = starts[totals.searchsorted(np.arange(0, totals[-1], self._mark_bytes))]
        marks = np.empty(len(columns), MARK)
        # A step that began inside a window would decode that window's runs a second time.
        marks["column"], marks["batch"] = columns - columns % self._window, number
        self._marks.append(marks)

        self._cells, self._raw_bytes = self._cells + len(batch), self._raw_bytes + int(totals[-1])
        self._largest_band = max(self._largest_band, int(cells["size"].max()))

    def _conformed(self, batch: Batch) -> Batch:
        columns = {}
        for name, dtype in self._ragged.items():
            column = batch.column_or_blank(name, dtype)
            columns[name] = Ragged(column.offsets, column.values.astype(dtype, copy=False))
        return Batch(batch.cells, columns)

    def _submit(self, batch: Batch, first: int, stop: int) -> None:
        cells = batch.cells[first:stop]
        types = {"column": CELL["column"], "row": CELL["row"], **self._scalars}
        scalars = {name: np.ascontiguousarray(cells[name], dtype) for name, dtype in types.items()}
        scalars["batch"] = np.full(len(cells), len(self._callsets) - 1, BATCH_TYPE)
        ragged = {name: column.between(first, stop) for name, column in batch.columns.items()}
        self._writer.append(scalars, ragged)


def _widened(types: Types, others: Types) -> Types:
    return types | {name: np.result_type(types.get(name, t), t) for name, t in others.items()}


def _running_bytes(batch: Batch) -> Int64s:
    totals = np.arange(1, len(batch) + 1) * (batch.cells.itemsize + 8 * len(batch.columns))
    for column in batch.columns.values():
        totals += column.offsets[1:] * column.values.itemsize
    return totals


def _holds_tiles(path: str) -> bool:
    return path.endswith(".tdb") and not path.endswith("/__fragment_metadata.tdb")
