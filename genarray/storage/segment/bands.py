"""Cuts bands down to the samples that are read, so that a wide band makes no query slower."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from genarray.core.batch import Records
from genarray.core.fields import is_per_call
from genarray.core.intervals import Int64s, Intervals, distinct
from genarray.core.ragged import Array, Ragged, expand, offsets_of

_TAB = ord("\t")
_LEAST_GAP = 128  # samples; a band is not cut in two to leave out fewer


@dataclass(frozen=True)
class BandParts:
    """Runs of neighbouring samples, each of which is to be a cell."""

    cells: Array
    origins: Int64s  # the cell that each is part of
    slots: Int64s  # where it begins there
    whole_sizes: Int64s  # of those cells

    @classmethod
    def of(cls, cells: Array, callsets: Intervals) -> "BandParts | None":
        """None if the bands are to stay as they are.

        A part begins and ends with one of the callsets, and those outside its band have no say. So
        a file's records at one position keep the same bands, whichever segments they are in.
        """
        if cells["size"].max(initial=1) == 1:
            return None
        firsts, sizes = cells["callset"].astype(np.int64), cells["size"].astype(np.int64)
        start, stop = firsts.min(), (firsts + sizes).max()
        if callsets.clip(start, stop).size == stop - start:
            return None
        padded = Intervals.covering(callsets.starts, callsets.stops + _LEAST_GAP)
        runs = Intervals(padded.starts, padded.stops - _LEAST_GAP)
        low = runs.stops.searchsorted(firsts, side="right")
        origins, nth = expand(runs.starts.searchsorted(firsts + sizes) - low)
        run = low[origins] + nth
        starts = np.maximum(runs.starts[run], firsts[origins])
        stops = np.minimum(runs.stops[run], (firsts + sizes)[origins])
        kept = callsets.overlap(starts, stops)
        origins, starts, stops = origins[kept], starts[kept], stops[kept]
        starts = np.maximum(starts, callsets.starts[callsets.stops.searchsorted(starts, "right")])
        stops = np.minimum(stops, callsets.stops[callsets.starts.searchsorted(stops) - 1])
        if len(origins) == len(cells) and (stops - starts == sizes[origins]).all():
            return None
        parts, slots = cells.take(origins), starts - firsts[origins]
        parts["callset"], parts["size"] = starts, stops - starts
        parts["row"] += slots
        return cls(parts, origins, slots, sizes[origins])

    def cut(self, name: str, column: Ragged) -> Ragged:
        if not (is_per_call(name) and column.offsets[-1]):
            return column.take(self.origins)
        if column.is_text:
            return self._cut_text(column)
        widths = column.lengths[self.origins] // self.whole_sizes
        part, element = expand(widths)
        firsts = column.offsets[self.origins] + self.slots
        starts = firsts[part] + element * self.whole_sizes[part]
        planes = _stretches(column.values, starts, starts + self.cells["size"][part])
        return planes.grouped(offsets_of(widths))

    def _cut_text(self, column: Ragged) -> Ragged:
        """A cell that is not empty has a tab after each sample but its last."""
        starts, stops = column.offsets[self.origins], column.offsets[self.origins + 1]
        tabs = np.append(np.flatnonzero(column.values == _TAB), len(column.values))
        passed = tabs.searchsorted(starts) + self.slots
        stops = tabs.take(passed + self.cells["size"] - 1, mode="clip").clip(starts, stops)
        starts = np.where(self.slots, tabs.take(passed - 1, mode="clip") + 1, starts)
        return _stretches(column.values, np.minimum(starts, stops), stops)


def rebanded(records: Records, rows: Int64s, callsets: Int64s) -> Iterator[Records]:
    """With each callset's new row and number. Those whose number is -1 leave no slot behind."""
    keys = records.cells["callset"].astype(np.int64) << 32 | records.cells["size"]
    is_intact = records.cells["size"] == 1
    for key in distinct(keys[~is_intact]).tolist():
        first, size = divmod(key, 2**32)
        slots = np.flatnonzero(callsets[first : first + size] >= 0)
        steps = np.diff(callsets[first + slots]), np.diff(rows[first + slots])
        breaks = np.flatnonzero((steps[0] != 1) | (steps[1] != 1)) + 1
        if len(slots) == size and not len(breaks):
            is_intact |= keys == key
            continue
        band = records.take(np.flatnonzero(keys == key))
        for start, stop in pairwise([0, *breaks.tolist(), len(slots)]) if len(slots) else ():
            cells, own = band.cells.copy(), slots[start:stop]
            cells["row"], cells["callset"] = rows[first + own[0]], callsets[first + own[0]]
            cells["size"] = len(own)
            columns = {
                name: _of_slots(column, size, own) if is_per_call(name) else column
                for name, column in band.columns.items()
            }
            yield Records(cells, columns)
    if intact := records.take(
        np.flatnonzero(is_intact & (callsets[records.cells["callset"]] >= 0))
    ):
        old = intact.cells["callset"]
        intact.cells["row"], intact.cells["callset"] = rows[old], callsets[old]
        yield intact


def _of_slots(column: Ragged, size: int, slots: Int64s) -> Ragged:
    """Of a column whose bands all have that size."""
    if not column.is_text:
        values = column.values.reshape(-1, size).take(slots, axis=1).ravel()
        return Ragged(column.offsets // size * len(slots), values)
    is_filled = column.lengths > 0
    # With a tab after every sample, they can be taken as cells are.
    values = np.insert(column.values, column.offsets[1:][is_filled], _TAB)
    texts = Ragged(np.append(0, np.flatnonzero(values == _TAB) + 1), values)
    chosen = texts.take((np.arange(is_filled.sum())[:, None] * size + slots).ravel())
    stops, lengths = chosen.offsets[:: len(slots)], np.zeros(len(column), np.int64)
    lengths[is_filled] = np.diff(stops) - 1
    return Ragged.from_lengths(lengths, np.delete(chosen.values, stops[1:] - 1))


def _stretches(values: Array, starts: Int64s, stops: Int64s) -> Ragged:
    bounds = np.append(np.column_stack([starts, stops]), 0)
    return Ragged(bounds, values).take(2 * np.arange(len(starts)))
