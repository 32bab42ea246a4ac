"""Reads some callsets of a store as they are stored, under the rows and numbers of a new load."""

from collections.abc import Callable, Mapping
from itertools import pairwise

import numpy as np

from genarray.core.batch import BLOCK_LENGTH, Blocks, BlockShape, Records
from genarray.core.contigs import COLUMN_LIMIT
from genarray.core.intervals import Int64s, Intervals
from genarray.formats.folders import FolderSource
from genarray.formats.scoping import block_bounds, chosen_blocks
from genarray.merging.files import numbers_by_load
from genarray.merging.joint_records import Cut, with_cuts
from genarray.merging.members import StoredSource
from genarray.runtime.tuning import Tuning
from genarray.scan.blocks import StoredRuns
from genarray.scan.reader import Scan
from genarray.scan.request import Request
from genarray.scan.snapshot import Snapshot
from genarray.storage.segment.bands import rebanded
from genarray.storage.segment.rewriting import as_blocks, as_records


class Copier:
    def __init__(
        self, snapshot: Snapshot, targets: Mapping[FolderSource, Int64s], columns: Intervals
    ) -> None:
        callsets, places = [], [(-1, -1)]  # each one's new row and number, after those of none
        self._cuts: list[tuple[Cut, Intervals]] = []  # each with the new numbers of its callsets
        for source, table in targets.items():
            assert isinstance(source, StoredSource)
            for index, row, number in table.tolist():
                if callset := source.callsets.get(index):
                    callsets.append(callset)
                    places.append((row, number))
            if source.cut:
                self._cuts.append((source.cut, Intervals.points(table[:, 2])))
        by_load = numbers_by_load(callsets)
        request = Request(columns, [*dict.fromkeys(each.name for each in callsets)], {})
        self._scan = scan = Scan(snapshot, request, only={k: v >= 0 for k, v in by_load.items()})
        found = np.concatenate([np.empty(0, np.int64), *(by_load[each.id] for each in scan.loads)])
        self._rows, self._callsets = np.array(places)[(found + 1) * (scan.sample_of >= 0)].T

    def steps(self, tuning: Tuning) -> list[Intervals]:
        """Each is about a batch. A cut inside a window would part every sample's run of blocks."""
        columns, window = self._scan.columns, 1 if self._scan.has_bands else tuning.window
        cuts = (each.start - each.start % window for each in self._scan.steps(tuning.held_bytes))
        bounds = pairwise([*dict.fromkeys(cuts), COLUMN_LIMIT])
        return [*filter(None, (columns.clip(*each) for each in bounds))]

    def records(self, step: Intervals) -> list[Records]:
        return [each for kept in self._scan.stored(step, False, self._records) for each in kept]

    def blocks(self, step: Intervals, number: Callable[[BlockShape], int]) -> list[Blocks]:
        found = self._scan.stored(step, True, lambda each: self._blocks(each, number))
        return [*filter(None, found)]

    def _records(self, found: StoredRuns) -> list[Records]:
        own = as_records(found.batch).take(np.flatnonzero(found.batch.starts >= found.floor))
        batches = rebanded(own, self._rows, self._callsets)
        parts = (part for each in batches for part in with_cuts(each, self._cuts))
        return [as_records(part) for part in parts if part]

    def _blocks(self, found: StoredRuns, number: Callable[[BlockShape], int]) -> Blocks:
        """Those that start in the step. Few runs have any others, so most are not looked into."""
        runs = as_blocks(found.batch, found.shapes, number)
        floor, stop = found.floor, found.columns.stop
        lengths = runs.columns[BLOCK_LENGTH]
        lasts = runs.stops - lengths.values[lengths.offsets[1:] - 1]
        if ((runs.starts < floor) & (lasts >= floor)).any() or lasts.max() >= stop:
            starts = block_bounds(runs)[0]
            runs = chosen_blocks(runs, (floor <= starts) & (starts < stop))
        elif lasts.min() < floor:
            runs = runs.take(np.flatnonzero(lasts >= floor))
        old = runs.cells["callset"]
        runs.cells["row"], runs.cells["callset"] = self._rows[old], self._callsets[old]
        return runs
