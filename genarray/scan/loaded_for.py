"""The columns that each of a snapshot's samples was loaded for."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np

from genarray.core.contigs import EVERYWHERE, ContigMap
from genarray.core.errors import abridged
from genarray.core.intervals import Int64s, Intervals, distinct
from genarray.core.ragged import Array
from genarray.core.regions import Regions
from genarray.storage.log.extents import PartitionExtent, with_other_callsets
from genarray.storage.log.interval_sets import IntervalSets

_MOST_SHOWN = 3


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
        by_scope: dict[tuple[str, str, tuple[tuple[int, int], ...]], list[Int64s]] = {}
        for extent in with_other_callsets(extents):
            *_, form_of, forms = extent.load.sources.columns
            form_of = form_of[extent.load.callsets.source_of[extent.callsets]]
            stored, members = tuple(Intervals.of(ranges[id(extent.callsets)])), samples_of(extent)
            for scope in {(each.intervals, each.held) for each in forms}:
                is_of = np.array([(each.intervals, each.held) == scope for each in forms])
                by_scope.setdefault((*scope, stored), []).append(members[is_of[form_of]])

        group_of, columns = np.zeros(samples, np.int64), [Intervals.of([])]
        is_partial = np.zeros(samples, bool)
        for (name, held, stored), parts in by_scope.items():
            members, more = np.concatenate(parts), Intervals.of(stored)
            if name or held:
                is_partial[members], more = True, sets.own(name, held) & more
            earlier = distinct(group_of[members])
            group_of[members] = len(columns) + earlier.searchsorted(group_of[members])
            columns += [columns[each] | more for each in earlier.tolist()]
        # A sample without intervals is of group 0; request.py reports its missing partitions.
        numbers, groups = np.zeros(len(columns), np.int64), {EVERYWHERE.bounds().tobytes(): 0}
        kept = [EVERYWHERE]
        for group in distinct(group_of[is_partial]).tolist():
            numbers[group] = groups.setdefault(columns[group].bounds().tobytes(), len(groups))
            kept += [columns[group]] if numbers[group] == len(kept) else []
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
    def for_some(self) -> Intervals:
        """The columns that some sample has."""
        used = [self.columns[each] for each in distinct(self.group_of).tolist()] or [EVERYWHERE]
        starts, stops = zip(*((each.starts, each.stops) for each in used), strict=True)
        return Intervals.covering(np.concatenate(starts), np.concatenate(stops))

    def lacks(self, starts: Int64s, stops: Int64s | None = None) -> Array:
        """Those columns or ranges, by groups: whether the group lacks any of it."""
        stops, found = starts + 1 if stops is None else stops, []
        for columns in self.columns:
            places = columns.starts.searchsorted(starts, "right") - 1
            found.append((places < 0) | (columns.stops[places] < stops) if columns else starts >= 0)
        return np.column_stack(found)

    def edges(self, columns: Intervals) -> Int64s:
        """Where some sample's intervals begin or end, within those columns or just past them."""
        near = (each.clip(columns.start - 1, columns.stop + 1) for each in self.columns[1:])
        return np.concatenate([columns.starts[:0], *(each.bounds() for each in near)])

    def note(
        self, names: Sequence[str], columns: Intervals, contigs: ContigMap, is_asked: bool
    ) -> str | None:
        """What to tell a query of these samples.

        Unless it `is_asked` for a region, it wants only the columns that some sample has.
        """
        if not (self and (is_asked or len(distinct(self.group_of)) > 1)):
            return None
        columns = columns & Intervals.covering(contigs.offsets, contigs.stops)
        columns = columns if is_asked else self.for_some & columns
        if not columns:
            return None
        gaps = [columns - each.clip(columns.start, columns.stop) for each in self.columns]
        lacking = np.flatnonzero(np.array([*map(bool, gaps)])[self.group_of]).tolist()
        if not lacking:
            return None
        gap = gaps[self.group_of[lacking[0]]]
        alike = [names[n] for n in lacking if self.group_of[n] == self.group_of[lacking[0]]]
        others = [names[n] for n in lacking if self.group_of[n] != self.group_of[lacking[0]]]
        return (
            f"{abridged(alike)} {'was' if len(alike) == 1 else 'were'} not loaded for "
            f"{_places(gap, contigs)}"
            + (f", nor {abridged(others)} for all of the query" if others else "")
            + "; a sample has no calls outside its intervals, which genarray status shows"
        )

    def summaries(self, names: Sequence[str], contigs: ContigMap) -> list[dict[str, Any]]:
        """Of each group but the first, as plain values."""
        found = []
        for group, columns in enumerate(self.columns[1:], 1):
            regions = Regions.at(columns, contigs)
            found.append(
                {
                    "samples": [names[n] for n in np.flatnonzero(self.group_of == group).tolist()],
                    "count": len(regions),
                    "first": [*islice(regions, _MOST_SHOWN)],
                }
            )
        return found


def summary_text(summary: Mapping[str, Any]) -> str:
    regions = _listed(summary["first"], summary["count"])
    return f"{abridged(summary['samples'])}: loaded only for {regions}"


def _places(columns: Intervals, contigs: ContigMap) -> str:
    regions = Regions.at(columns, contigs)
    return _listed([*islice(regions, _MOST_SHOWN)], len(regions))


def _listed(first: list[str], count: int) -> str:
    more = f" and {count - len(first):,} more" if count > len(first) else ""
    return ", ".join(first) + more or "no region"
