"""Moves cells from the columns of one list of contigs to those of another."""

import numpy as np

from genarray.core.batch import Blocks, Records, true_lengths
from genarray.core.contigs import ContigMap
from genarray.core.errors import InputError
from genarray.core.intervals import Int64s, Intervals
from genarray.core.ragged import expand
from genarray.formats.scoping import block_bounds, chosen_blocks


class Relocation:
    """A contig of `old` that `new` lacks must have no records."""

    def __init__(self, origin: str, old: ContigMap, new: ContigMap) -> None:
        self._origin, self._old, self._new = origin, old, new
        homes = [new.get(each.name, each.known_length) for each in old]
        # Of two contigs that only the old list keeps apart, the namesake has the place.
        self._has_home = np.array(
            [
                home is not None and (home.name == each.name or not old.has(home.name))
                for each, home in zip(old, homes, strict=True)
            ],
            bool,
        )
        pairs = [(home.offset, home.length) if home else (0, 0) for home in homes]
        self._offsets, self._lengths = np.array(pairs, np.int64).reshape(-1, 2).T
        self._shifts = self._offsets - old.offsets
        self._is_resized = self._lengths != old.stops - old.offsets
        placed = np.flatnonzero(self._has_home)
        self._by_home = placed[self._offsets[placed].argsort()]

    def origins(self, columns: Intervals) -> Intervals:
        """The old columns whose records may come to overlap those new ones."""
        offsets, lengths = self._offsets[self._by_home], self._lengths[self._by_home]
        firsts = (offsets + lengths).searchsorted(columns.starts, "right")
        owner, step = expand((offsets.searchsorted(columns.stops) - firsts).clip(0))
        contig = self._by_home[firsts[owner] + step]
        shifts, first, end = (
            self._shifts[contig],
            self._old.offsets[contig],
            self._old.stops[contig],
        )
        starts = (columns.starts[owner] - shifts).clip(first, end - 1)
        stops = columns.stops[owner] - shifts
        # What lies past the new end must be read, if only to be refused.
        stops = np.where(stops - first >= self._lengths[contig], end, np.minimum(stops, end))
        return Intervals.covering(starts, stops)

    def back(self, columns: Int64s) -> Int64s:
        """Numbers for new columns that rise as the old columns do."""
        homes = self._offsets[self._by_home].searchsorted(columns, "right") - 1
        contig = self._by_home[homes]
        return np.minimum(columns - self._shifts[contig], self._old.stops[contig] - 1)

    def records(self, records: Records) -> Records:
        """In place."""
        cells, contig = records.cells, self._contigs_of(records.starts)
        if self._is_resized[contig].any():
            places = cells["column"] - self._old.offsets[contig] + cells["shift"]
            room, lengths = self._lengths[contig], true_lengths(cells)
            self._check_room(contig, places, room + 1)  # a telomere is one past the end
            inside = places.clip(0, room - 1)
            cells["column"], cells["shift"] = inside + self._old.offsets[contig], places - inside
            cells["span"] = np.minimum(lengths + cells["shift"], room - inside).clip(1)
            cells["overhang"] = lengths - cells["span"]
        cells["column"] += self._shifts[contig]
        return records

    def blocks(self, blocks: Blocks) -> Blocks:
        """Perhaps in place. A run that goes on into another contig is cut there."""
        contig = self._contigs_of(blocks.starts)
        if (blocks.stops > self._old.stops[contig]).any():
            starts = block_bounds(blocks)[0]
            breaks = np.diff(self._old.locate(starts)[0], prepend=-1) != 0
            blocks = chosen_blocks(blocks, np.ones(len(starts), bool), breaks)
            contig = self._contigs_of(blocks.starts)
        self._check_room(
            contig, blocks.stops - 1 - self._old.offsets[contig], self._lengths[contig]
        )
        blocks.cells["column"] += self._shifts[contig]
        return blocks

    def _contigs_of(self, columns: Int64s) -> Int64s:
        contig = self._old.locate(columns)[0]
        if len(homeless := contig[~self._has_home[contig]]):
            raise InputError(
                f"{self._origin}: contig {self._old.names[homeless[0]]} is not in the vid; "
                "add it, or run genarray init again"
            )
        return contig

    def _check_room(self, contig: Int64s, places: Int64s, room: Int64s) -> None:
        if len(beyond := np.flatnonzero(places >= room)):
            name, length = self._old.names[contig[beyond[0]]], self._lengths[contig[beyond[0]]]
            raise InputError(
                f"{self._origin}: {name}:{places[beyond[0]] + 1} is past the end of the contig, "
                f"which has length {length} in the store; are they of one reference?"
            )
