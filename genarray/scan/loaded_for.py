"""The columns that each of a snapshot's samples was loaded for."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from genarray.core.contigs import EVERYWHERE
from genarray.core.intervals import Int64s, Intervals, distinct
from genarray.core.ragged import Array
from genarray.storage.log.extents import PartitionExtent, with_other_callsets
from genarray.storage.log.interval_sets import IntervalSets


@dataclass(frozen=True, eq=False)
class LoadedFor:
    """Samples that were loaded for the same columns are of one group. Group 0 has them all."""

    group_of: Int64s  # by sample
    columns: list[Intervals]  # by group

    @classmethod
    def everywhere(cls, samples: int) -> "LoadedFor":
        return cls(np.zeros(samples, np.int64), [EVERYWHERE])

    @classmethod
    def of(
        cls,
        extents: Sequence[PartitionExtent],
        samples_of: Callable[[PartitionExtent], Int64s],
        sets: IntervalSets,
        samples: int,
    ) -> "LoadedFor":
        """A sample has the union of its sources' intervals, as far as their extents are left."""
        ranges: dict[int, list[tuple[int, int]]] = {}
        for extent in extents:
            ranges.setdefault(id(extent.callsets), []).append((extent.begin, extent.stop))
        shares: dict[tuple[str, str, tuple[tuple[int, int], ...]], list[Int64s]] = {}
        for extent in with_other_callsets(extents):
            *_, form_of, forms = extent.load.sources.columns
            form_of = form_of[extent.load.callsets.source_of[extent.callsets]]
            stored, members = tuple(Intervals.of(ranges[id(extent.callsets)])), samples_of(extent)
            for scope in {(each.intervals, each.held) for each in forms}:
                is_of = np.array([(each.intervals, each.held) == scope for each in forms])
                shares.setdefault((*scope, stored), []).append(members[is_of[form_of]])

        group_of, columns = np.zeros(samples, np.int64), [Intervals.of([])]
        is_partial = np.zeros(samples, bool)
        for (name, held, stored), parts in shares.items():
            members, more = np.concatenate(parts), Intervals.of(stored)
            if name or held:
                is_partial[members], more = True, sets.own(name, held) & more
            earlier = distinct(group_of[members])
            group_of[members] = len(columns) + earlier.searchsorted(group_of[members])
            columns += [columns[each] | more for each in earlier.tolist()]
        # What no partition has of a sample that was never given intervals is told elsewhere.
        numbers, groups = np.zeros(len(columns), np.int64), {EVERYWHERE.bounds().tobytes(): 0}
        kept = [EVERYWHERE]
        for group in distinct(group_of[is_partial]).tolist():
            numbers[group] = groups.setdefault(columns[group].bounds().tobytes(), len(groups))
            kept += [columns[group]] * (numbers[group] == len(kept))
        return cls(numbers[group_of] * is_partial, kept)

    def __bool__(self) -> bool:
        """Whether any sample lacks any column."""
        return len(self.columns) > 1

    def among(self, samples: Int64s) -> "LoadedFor":
        """With only those, in that order."""
        used = distinct(np.append(0, self.group_of[samples]))
        groups = [self.columns[each] for each in used.tolist()]
        return LoadedFor(used.searchsorted(self.group_of[samples]), groups)

    @cached_property
    def for_all(self) -> Intervals:
        """The columns that every sample has."""
        found = EVERYWHERE
        for columns in self.columns[1:]:
            found = columns & found
        return found

    @cached_property
    def for_some(self) -> Intervals:
        used = [self.columns[each] for each in distinct(self.group_of).tolist()] or [EVERYWHERE]
        starts, stops = zip(*((each.starts, each.stops) for each in used), strict=True)
        return Intervals.covering(np.concatenate(starts), np.concatenate(stops))

    def lacks(self, columns: Int64s) -> Array:
        """Groups by those columns."""
        return ~np.array([each.contain(columns) for each in self.columns])
