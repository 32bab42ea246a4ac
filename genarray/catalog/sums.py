"""Counts variants by adding up the parts' stored counts, and reads only the calls that it must."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from genarray.catalog.count_rows import Kind, of_kind, ranges_of, totals_at
from genarray.catalog.edges import Ranges
from genarray.catalog.genotyper import Genotyper
from genarray.catalog.listing import Variants
from genarray.catalog.reader import Catalog
from genarray.catalog.zygosity import SUMMED
from genarray.core.intervals import Int64s, Intervals, distinct
from genarray.core.ragged import Array, expand
from genarray.scan.snapshot import Snapshot
from genarray.storage.log.catalog_entries import Counts
from genarray.storage.log.extents import PartitionExtent
from genarray.storage.pages import CountReader

_MOST_KEPT_CHUNKS = 128
_CHUNKS_AT_ONCE = 8
_REPEATS = SUMMED.index("repeats")


@dataclass(eq=False)
class _CountedPart:
    """An extent that is all of its part's columns, and so has its counts."""

    extent: PartitionExtent
    counts: Counts
    samples: Int64s  # for each of the extent's callsets

    @cached_property
    def occupied(self) -> Intervals:
        return Intervals.of(self.counts.occupied)

    @cached_property
    def callsets(self) -> Int64s:
        """All that were counted, though some may be hidden now."""
        return Intervals.of(self.counts.callsets).each()


class Sums:
    """The totals of some samples' calls, without minimums."""

    def __init__(self, catalog: Catalog, samples: list[str]) -> None:
        self._catalog, snapshot = catalog, catalog.snapshot
        self._all = Genotyper(catalog, samples)
        is_wanted = np.zeros(len(snapshot.names), bool)
        is_wanted[[snapshot.numbers[name] for name in samples]] = True
        is_read, counted = np.zeros_like(is_wanted), []
        for extent in snapshot.committed:
            members = snapshot.roster(extent.load).samples[extent.callsets]
            if counts := catalog.counts_of(extent):
                counted.append(_CountedPart(extent, counts, members))
            else:
                is_read[members] = True
        self._plan = _Plan(catalog, counted, is_wanted, is_read)
        self._pages = CountReader(min(2 * len(self._plan.summed), _MOST_KEPT_CHUNKS))
        # Where two parts have calls of one sample, only the resolver can say which of them speaks.
        shared = _shared(counted, len(is_wanted))
        self._shared = Intervals.covering(shared.starts, shared.stops)
        is_read = is_read.copy()
        is_read[shared.samples] = True
        self._shared_plan = _Plan(catalog, counted if self._shared else [], is_wanted, is_read)
        # The counts take no note of what a sample was loaded for, so outside that it is read.
        self._loaded_for = snapshot.loaded_for.among(np.flatnonzero(is_wanted))
        is_read = is_read | (snapshot.loaded_for.group_of > 0)
        self._outer_plan = _Plan(catalog, counted if self._loaded_for else [], is_wanted, is_read)
        bounds = [bound for each in snapshot.committed for bound in (each.begin, each.stop)]
        self._bounds = distinct(np.array(bounds, np.int64))

    def of(self, steps: Iterable[Variants]) -> Iterator[tuple[Variants, Int64s]]:
        """Some variants at a time, with their SUMMED."""
        if not self._plan.summed:
            yield from ((c.variants, c.totals()) for c in self._all.warning_of_repeats(steps))
            return
        for variants in filter(len, steps):
            totals = np.zeros((len(variants), len(SUMMED)), np.int64)
            is_read = self._straddle(variants)
            if gaps := self._all.gaps:
                is_read |= gaps.contain(self._catalog.in_store(variants.columns)).any(axis=0)
            kinds = self._shared.contain(variants.columns).astype(np.int8)
            if self._loaded_for:
                kinds[self._all.lacks(variants, self._loaded_for).any(axis=1)] = 2
            for kind, plan in enumerate([self._plan, self._shared_plan, self._outer_plan]):
                if (chosen := (kinds == kind) & ~is_read).any():
                    totals[chosen], is_read[chosen] = self._summed(plan, variants.where(chosen))
            if not self._all.has_warned:  # only the calls have the names for the warning
                is_read[np.flatnonzero(totals[:, _REPEATS])[:1]] = True
            if is_read.any():
                found = self._all.warning_of_repeats([variants.where(is_read)])
                totals[is_read] = np.concatenate([calls.totals() for calls in found])
            yield variants, totals

    def _summed(self, plan: "_Plan", variants: Variants) -> tuple[Int64s, Array]:
        """The totals, and where they cannot be relied on."""
        catalog, columns = self._catalog, variants.columns
        totals, is_unsummed = _totals(plan.reader, variants), np.zeros(len(variants), bool)
        for rows in self._rows(plan, columns):
            totals += totals_at(rows, variants.rows)
            starts, stops = ranges_of(of_kind(rows, Kind.UNLISTED))
            are_wrong = catalog.have_wrong_refs(starts)
            is_unsummed |= Intervals.covering(starts[are_wrong], stops[are_wrong]).contain(columns)
            is_unsummed |= Intervals.covering(*ranges_of(of_kind(rows, Kind.UNSUMMED))).contain(
                columns
            )
        for part in plan.unwanted:
            if (inside := part.occupied.contain(columns)).any():
                totals[inside] -= _totals(plan.subtracter(part), variants.where(inside))
        return totals, is_unsummed

    def _rows(self, plan: "_Plan", columns: Int64s) -> Iterator[pa.Table]:
        """Of several parts at once, since each table is matched with all the variants."""
        held: list[pa.Table] = []
        size, catalog = 0, self._catalog
        for part in plan.summed:
            home = catalog.snapshot.homes[part.extent]
            for page in part.counts.pages:
                found = self._pages.rows_over(home, page, columns)
                held, size = held + found, size + sum(map(len, found))
                if size > _CHUNKS_AT_ONCE * catalog.tuning.page_rows:
                    yield pa.concat_tables(held)
                    held, size = [], 0
        if held:
            yield pa.concat_tables(held)

    def _straddle(self, variants: Variants) -> Array:
        """By variant: whether a spelling of its column lies in another partition, or in none."""
        spellings, catalog = variants.spellings, self._catalog
        offsets, lengths = catalog.spelled_contigs(spellings)
        columns = spellings["column"].to_numpy()
        positions = np.stack([spellings["at_pos"].to_numpy(), catalog.genome.locate(columns)[1]])
        written, normalised = self._bounds.searchsorted(offsets + positions - 1, "right")
        straddles = (written != normalised) | (positions > lengths).any(axis=0)
        return Intervals.points(columns[straddles & (lengths > 0)]).contain(variants.columns)


class _Plan:
    """Which parts' counts are added, which of their callsets taken off, and which samples read."""

    def __init__(
        self, catalog: Catalog, counted: list[_CountedPart], is_wanted: Array, is_read: Array
    ) -> None:
        self._catalog, is_read = catalog, is_read.copy()
        self.summed, before = counted, -1
        while len(self.summed) != before:
            before, kept = len(self.summed), []
            for part in self.summed:
                # Reading a part's wanted samples may be less work than taking the others off.
                if 2 * (is_wanted[part.samples] & ~is_read[part.samples]).sum() > len(
                    part.callsets
                ):
                    kept.append(part)
                else:
                    is_read[part.samples] = True
            self.summed = kept
        self.unwanted: dict[_CountedPart, Int64s] = {}
        for part in self.summed:
            wanted = part.extent.callsets[is_wanted[part.samples] & ~is_read[part.samples]]
            if len(wanted) < len(part.callsets):
                self.unwanted[part] = np.setdiff1d(part.callsets, wanted, assume_unique=True)
        names = [catalog.snapshot.names[n] for n in np.flatnonzero(is_wanted & is_read)]
        self.reader = Genotyper(catalog, names) if names else None
        self._subtracters: dict[_CountedPart, Genotyper] = {}

    def subtracter(self, part: _CountedPart) -> Genotyper:
        if part not in self._subtracters:
            whole = self._catalog.snapshot
            alone = Snapshot.of_callsets(
                whole.logs, whole.homes[part.extent], part.extent, self.unwanted[part]
            )
            self._subtracters[part] = Genotyper(Catalog(alone, self._catalog.tuning), alone.names)
        return self._subtracters[part]


def _totals(genotyper: Genotyper | None, variants: Variants) -> Int64s:
    if not genotyper:
        return np.zeros((len(variants), len(SUMMED)), np.int64)
    return np.concatenate([calls.totals() for calls in genotyper.calls([variants])])


def _shared(counted: list[_CountedPart], sample_count: int) -> Ranges:
    """The columns that two parts occupy for one sample."""
    counted = sorted((each for each in counted if each.occupied), key=lambda e: e.occupied.start)
    reached, is_suspect = np.zeros(sample_count, np.int64), np.zeros(sample_count, bool)
    for part in counted:
        is_suspect[part.samples[reached[part.samples] > part.occupied.start]] = True
        reached[part.samples] = np.maximum(reached[part.samples], part.occupied.stop)
    ranges = []
    for part in counted if is_suspect.any() else ():
        suspects, occupied = distinct(part.samples[is_suspect[part.samples]]), part.occupied
        owner, place = expand(np.full(len(suspects), len(occupied)))
        ranges.append(Ranges(suspects[owner], occupied.starts[place], occupied.stops[place]))
    return Ranges.joined(ranges).overlaps()
