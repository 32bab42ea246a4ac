"""Where the samples' calls may change, and where they depend on more than the sample's own data.

All columns here are the store's.
"""

from typing import NamedTuple

import numpy as np

from genarray.core.batch import true_lengths
from genarray.core.fields import END, GT
from genarray.core.intervals import Int64s, Intervals, distinct
from genarray.core.ragged import Array, expand
from genarray.scan.blocks import BlockCursor
from genarray.scan.interleaving import differ
from genarray.scan.reader import Scan
from genarray.sites.alleles import SPANNING_DELETION
from genarray.sites.as_called import masked
from genarray.sites.resolve import StepRecords


class Ranges(NamedTuple):
    """Each belongs to a sample."""

    samples: Int64s
    starts: Int64s
    stops: Int64s

    @classmethod
    def joined(cls, parts: list["Ranges"]) -> "Ranges":
        none = cls(*np.empty((3, 0), np.int64))
        return cls(*map(np.concatenate, zip(none, *parts, strict=True)))

    def take(self, chosen: Array) -> "Ranges":
        return Ranges(*(each[chosen] for each in self))

    def overlaps(self, later: "Ranges | None" = None) -> "Ranges":
        """What one of these shares with another of its sample, or of `later`, that starts in it."""
        both = Ranges.joined([self, later] if later else [self])
        order = np.lexsort((both.starts, both.samples))
        samples, starts, stops = both.take(order)
        # Ranks take the place of columns, so that one number can hold a sample and a column.
        bounds = distinct(np.concatenate([[0], stops]))
        ranks = bounds.searchsorted(stops) * (order < len(self.starts))
        reached = np.maximum.accumulate(samples * len(bounds) + ranks)[:-1]
        reach = bounds[(reached - samples[1:] * len(bounds)).clip(0)]
        shared = Ranges(samples[1:], starts[1:], np.minimum(stops[1:], reach))
        return shared.take(shared.starts < shared.stops)


def block_ranges(scan: Scan, cursor: BlockCursor) -> Ranges:
    """A sample's blocks that follow one another, and have one genotype, are one range."""
    parts, kinds = [], []
    for blocks in filter(None, cursor.in_pieces(scan.columns)):
        rows, has_alt = blocks.rows, np.array([bool(each.alt) for each in blocks.shapes])
        ranges = Ranges(scan.sample_of[rows["callset"]], rows["column"], rows["stop"])
        kind = [has_alt[rows["shape"]], *masked(scan, blocks).planes(GT)]
        ranges, firsts = coalesced(ranges, kind)
        parts.append(ranges)
        kinds.append(np.stack([each[firsts] for each in kind]))
    ranges = Ranges.joined(parts)
    if not parts:
        return ranges
    order = np.lexsort((ranges.starts, ranges.samples))
    return coalesced(ranges.take(order), [*np.concatenate(kinds, axis=1)[:, order]])[0]


def coalesced(ranges: Ranges, kinds: list[Array]) -> tuple[Ranges, Int64s]:
    """Joins a sample's ranges that adjoin and agree in all `kinds`. Also gives each one's first."""
    is_new = np.ones(len(ranges.starts) + 1, bool)
    is_new[1:-1] = ranges.starts[1:] != ranges.stops[:-1]
    for each in ranges.samples, *kinds:
        is_new[1:-1] |= each[1:] != each[:-1]
    bounds = np.flatnonzero(is_new)
    firsts, lasts = bounds[:-1], bounds[1:] - 1
    return Ranges(ranges.samples[firsts], ranges.starts[firsts], ranges.stops[lasts]), firsts


def edges_of(step: StepRecords, blocks: Ranges) -> Int64s:
    """Between two of these, a sample with no record at a column has the same call at each."""
    chosen, starts, stops = step.long_cells
    cells, table = step.records.cells.take(chosen), step.alleles
    lists, origins = table.lists.take(table.of_cell[chosen]), starts + cells["shift"]
    ends = np.minimum(stops, origins + true_lengths(cells))
    cell, place = expand(lists["count"])
    alleles = table.alleles.take(lists["first"][cell] + place)
    deleted = (origins[cell] + alleles[bound] for bound in ("deleted_from", "deleted_to"))
    inner = [
        *(np.minimum(origins + distance, ends) for distance in (0, 1, lists["vouched"])),
        *(np.minimum(each, ends[cell]) for each in deleted),
    ]
    return distinct(np.concatenate([blocks.starts, blocks.stops, starts, ends, *inner]))


def contested(step: StepRecords, blocks: Ranges) -> Intervals:
    """Where other samples, the order of the loads or the seams between blocks may decide a call."""
    records, scan = step.records, step.scan
    cells, origins = records.cells, scan.origins[records.cells["callset"]]
    # Such a record is a block unless one of the samples that are read calls it.
    is_contested = step.alleles.cells_with(lambda each: each.alts == (SPANNING_DELETION,))
    is_contested &= (origins["samples"] > 1) & (records.columns[END].lengths > 0)
    is_contested |= cells["shift"] != 0  # it shares its column with another position
    if scan.has_split_samples:
        sources = origins["source"]
        cell, sample = _calls(step, np.flatnonzero(differ([records.starts], sources)))
        is_contested[cell[differ([sample, records.starts[cell]], sources[cell])]] = True
    found = Intervals.covering(records.starts[is_contested], records.stops[is_contested])
    if not len(blocks.starts):
        return found
    long = step.long_cells[0]
    # A sample has both runs and a band only from different files.
    cell, sample = _calls(step, long if scan.has_split_samples else long[cells["size"][long] == 1])
    shared = blocks.overlaps(Ranges(sample, records.starts[cell], records.stops[cell]))
    return found | Intervals.covering(shared.starts, shared.stops)


def _calls(step: StepRecords, chosen: Int64s) -> tuple[Int64s, Int64s]:
    """The cell and the sample of each."""
    cells = step.records.cells
    owner, slot = expand(cells["size"][chosen])
    sample = step.scan.sample_of[cells["callset"][chosen][owner] + slot]
    return chosen[owner[sample >= 0]], sample[sample >= 0].astype(np.int64)
