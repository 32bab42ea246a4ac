"""Decides which partition answers for a record that crosses from one into the next.

Such a record is stored on both sides, and is returned from the first partition in which it meets
the request. A rank that had sources of its own may never have been given the records that cross
into its range, so there the partition in which a record starts answers for all of it.
"""

from typing import NamedTuple

import numpy as np

from genarray.core.intervals import Int64s
from genarray.scan.snapshot import Snapshot
from genarray.storage.log.extents import PartitionExtent


class _Overhang(NamedTuple):
    """A segment of a per-rank load that reaches past its extent."""

    samples: Int64s
    extent_stop: int
    stop: int
    floor: int


class Crossings:
    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._reached = np.zeros(snapshot.key_count, np.int64)
        self._overhangs: list[_Overhang] = []

    def pass_through(self, extent: PartitionExtent, callsets: Int64s, read_to: int) -> Int64s:
        """For each callset, the column before which its records came from an earlier extent.

        Extents must come by their begin, and `callsets` in order.
        """
        roster, floor = self._snapshot.roster(extent.load), min(read_to, extent.stop)
        floors = self._reached[roster.keys[callsets]]
        self._reached[roster.keys[callsets]] = np.maximum(floors, floor)
        if not (extent.part and extent.load.is_per_rank):
            return floors
        # Each rank's source has another fingerprint, so only the sample links the two copies.
        samples = roster.samples[callsets]
        self._overhangs = [each for each in self._overhangs if each.stop > extent.begin]
        for each in self._overhangs:
            if each.extent_stop <= extent.begin:
                floors = np.maximum(floors, np.isin(samples, each.samples) * each.floor)
        for segment in extent.part.segments:
            if segment.stop > extent.stop:
                first, stop = callsets.searchsorted([segment.first_callset, segment.stop_callset])
                self._overhangs.append(
                    _Overhang(samples[first:stop], extent.stop, segment.stop, floor)
                )
        return floors
