"""Decides which partition answers for a record that crosses from one into the next.

Such a record is stored on both sides, and is returned from the first partition in which it meets
the request. A rank that had sources of its own may never have been given the records that cross
into its range, so there the partition in which a record starts answers for all of it.
"""

from typing import NamedTuple

import numpy as np

from genarray.model.contigs import COLUMN_LIMIT
from genarray.model.intervals import Int64s
from genarray.query.snapshot import Snapshot
from genarray.storage.holdings import Claim


def reach_of(claim: Claim) -> int:
    is_uncut = claim.stop == claim.load.partitions[claim.rank].stop
    return COLUMN_LIMIT if is_uncut and claim.load.is_per_rank else claim.stop


class _Overhang(NamedTuple):
    """A segment of a per-rank load that reaches past its claim."""

    samples: Int64s
    claim_stop: int
    stop: int
    floor: int


class Crossings:
    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._reached = np.zeros(snapshot.key_count, np.int64)
        self._overhangs: list[_Overhang] = []

    def pass_through(self, claim: Claim, callsets: Int64s, read_to: int) -> Int64s:
        """For each callset, the column before which its records came from an earlier claim.

        Claims must come by their begin, and `callsets` in order.
        """
        roster, floor = self._snapshot.roster(claim.load), min(read_to, claim.stop)
        floors = self._reached[roster.keys[callsets]]
        self._reached[roster.keys[callsets]] = np.maximum(floors, floor)
        if not (claim.part and claim.load.is_per_rank):
            return floors
        # Each rank's source has another fingerprint, so only the sample links the two copies.
        samples = roster.samples[callsets]
        self._overhangs = [each for each in self._overhangs if each.stop > claim.begin]
        for each in self._overhangs:
            if each.claim_stop <= claim.begin:
                floors = np.maximum(floors, np.isin(samples, each.samples) * each.floor)
        for segment in claim.part.segments:
            if segment.stop > claim.stop:
                first, stop = callsets.searchsorted([segment.first_callset, segment.stop_callset])
                self._overhangs.append(
                    _Overhang(samples[first:stop], claim.stop, segment.stop, floor)
                )
        return floors
