"""Adds up the INFO fields that GenomicsDB divides among the samples of a joint file."""

from itertools import pairwise

import numpy as np

from genarray.core.intervals import Int64s
from genarray.core.ragged import Array, Ragged, expand, first_appearances, offsets_of
from genarray.genomicsdb.workspace.attributes import Reading
from genarray.genomicsdb.workspace.fragment import Tiles

_ABSENT_FLOAT = 0x7F7FFFFF


class Shares:
    """The cells of some tiles, grouped by the record of a joint file that they came from."""

    def __init__(self, files: Int64s, sizes: Int64s, columns: Int64s, capacity: int) -> None:
        """For each cell: its joint file or -1, that file's number of samples, and its column."""
        self._count, self._capacity = len(files), capacity
        self._cells = np.flatnonzero(files >= 0)
        self._groups, self._firsts, _ = first_appearances(
            [files[self._cells], columns[self._cells]]
        )
        self._sizes = sizes[self._cells][self._firsts]

    def added_up(self, reading: Reading, tiles: Tiles) -> Tiles:
        """Each share becomes the total. A field is left out where some shares are elsewhere."""
        assert reading.attribute and reading.dtype is not None
        column = self._joined(reading, tiles)
        if column is None or not len(self._cells):
            return tiles
        lengths = column.lengths[self._cells]
        is_alike = lengths == lengths[self._firsts][self._groups]
        is_whole = (np.bincount(self._groups, is_alike) == self._sizes)[self._groups] & is_alike
        if reading.share == "sum":
            self._add(reading, column, np.flatnonzero(is_whole & (lengths > 0)))
        is_kept = np.ones(self._count, bool)
        is_kept[self._cells[~is_whole]] = False
        if count := reading.attribute.count:
            absent = _ABSENT_FLOAT if reading.dtype.kind == "f" else np.iinfo(column.dtype).max
            column.values.reshape(-1, count)[~is_kept] = absent
        else:
            column = column.where(is_kept)
        bounds = pairwise([*range(0, self._count, self._capacity), self._count])
        parts = [column.between(*each) for each in bounds]
        offsets = [(each.offsets[:-1] * column.dtype.itemsize).tobytes() for each in parts]
        return Tiles([] if count else offsets, [each.values.tobytes() for each in parts])

    def _joined(self, reading: Reading, tiles: Tiles) -> Ragged | None:
        """As integers of the values' width. None if damaged, which the kernel then reports."""
        assert reading.attribute and reading.dtype is not None
        width, content = reading.dtype.itemsize, bytearray().join(tiles.values)
        lengths = np.full(self._count, reading.attribute.count * width)
        for number, (offsets, values) in enumerate(zip(*tiles, strict=False)):
            if values:
                starts = np.frombuffer(offsets, "<i8")
                own = np.diff(starts - starts[0], append=len(values))
                lengths[number * self._capacity :][: len(own)] = own
        if not 0 <= lengths.min() <= lengths.max() <= len(content) or (lengths % width).any():
            return None
        return Ragged(offsets_of(lengths // width), np.frombuffer(content, f"i{width}"))

    def _add(self, reading: Reading, column: Ragged, members: Int64s) -> None:
        assert reading.dtype is not None
        cells, groups = self._cells[members], self._groups[members]
        starts, counts = column.offsets[cells], column.lengths[cells]
        if reading.is_nested:  # its values follow their size, which has 8 bytes
            width = column.dtype.itemsize
            sizes = np.zeros(len(self._firsts), np.int64)
            sizes[groups] = column.values[starts] // width
            starts, counts = (
                starts + 8 // width,
                sizes[groups].clip(0, (counts - 8 // width).clip(0)),
            )
        owner, element = expand(counts)
        widths = np.zeros(len(self._firsts), np.int64)
        widths[groups] = counts
        places, sums = starts[owner] + element, offsets_of(widths)[groups[owner]] + element
        column.values[places] = _totals(column.values[places], reading.dtype, sums)[sums]


def _totals(bits: Array, dtype: np.dtype, sums: Int64s) -> Array:
    """A missing value was kept, or else was divided like any other, and then adds up again."""
    count = int(sums.max(initial=-1)) + 1
    if dtype.kind == "f":
        is_missing = np.isnan(bits.view(dtype)) | (bits == _ABSENT_FLOAT)
        with np.errstate(all="ignore"):
            totals = np.bincount(sums, bits.view(dtype), count).astype(dtype).view(bits.dtype)
    else:
        is_missing = (bits <= np.iinfo(dtype).min + 1) | (bits == np.iinfo(dtype).max)
        totals = np.zeros(count, dtype)
        np.add.at(totals, sums, bits)
    totals[sums[is_missing]] = bits[is_missing]
    return totals
