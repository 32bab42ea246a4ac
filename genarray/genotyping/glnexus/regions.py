"""How far around some columns the records must be read, to lay out the sites there."""

import numpy as np

from genarray.core.contigs import ContigMap
from genarray.core.intervals import Int64s, Intervals
from genarray.core.ragged import Array


def deciding_columns(
    columns: Intervals, starts: Int64s, stops: Int64s, is_fixed: Array, contigs: ContigMap
) -> Intervals:
    """The columns whose alleles have a say in the sites that overlap `columns`, as far as known.

    Alleles that overlap always have. Those that only touch may be one indel in two places, so
    they have no say in alleles that are all fixed.
    """
    order = starts.argsort(kind="stable")
    starts, stops, is_fixed = starts[order], stops[order], is_fixed[order]
    if not len(starts):
        return Intervals(starts, stops)
    contig = contigs.locate(starts)[0]
    reach = np.append(-1, np.maximum.accumulate(stops)[:-1])
    cluster = (starts >= reach).cumsum() - 1
    region = ((starts > reach) | (np.diff(contig, prepend=-1) > 0)).cumsum() - 1
    is_near = _in_any(cluster, columns.overlap(starts, stops))
    is_whole = _in_any(region, is_near & ~is_fixed)
    starts = np.maximum(starts - is_whole, contigs.offsets[contig])
    stops = np.minimum(stops + is_whole, contigs.stops[contig])
    return Intervals.covering(starts[is_near | is_whole], stops[is_near | is_whole])


def _in_any(groups: Int64s, marks: Array) -> Array:
    """For each item, whether its group has a marked one."""
    return np.asarray(np.bincount(groups, marks)[groups] > 0)


def widened(columns: Intervals, margin: int, contigs: ContigMap) -> Intervals:
    """On both sides, but not past the end of a contig."""
    first, last = contigs.locate(columns.starts)[0], contigs.locate(columns.stops - 1)[0]
    starts = np.maximum(columns.starts - margin, contigs.offsets[first])
    stops = np.minimum(columns.stops + margin, contigs.stops[last])
    return Intervals.covering(starts, stops) | columns
