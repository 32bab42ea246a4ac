"""Merges the records of a scan into multi-sample sites."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

import numpy as np

from genarray.core.batch import Records
from genarray.core.fields import GT, GT_FIELD, LAA, Field, is_per_call
from genarray.core.intervals import Int64s, Intervals, distinct
from genarray.core.ragged import MISSING, Array, Ragged, expand
from genarray.runtime.launcher import ranks_on_node
from genarray.runtime.threads import map_ahead, usable_cores
from genarray.runtime.tuning import Tuning
from genarray.scan.reader import Scan
from genarray.scan.request import Request
from genarray.scan.snapshot import Snapshot
from genarray.sites._remap_values import Filler
from genarray.sites.alleles import SPANNING_DELETION, Alleles
from genarray.sites.grouping import AlleleTable, Sites, find_sites
from genarray.sites.resolve import Contributions, find_contributions

# A call in a band takes this many times less memory than one in a cell of its own.
_BAND_SAVING = 16
# Each holds a step's data.
_MAX_THREADS = 4


@dataclass(frozen=True)
class MergedSites:
    """Each column has a cell for each site, whose band is all the samples, coded as in Records."""

    contig: Int64s  # places in the store's contigs
    pos: Int64s
    alleles: Array  # of tuples
    evidence: Array
    columns: dict[str, Ragged]
    records: Records  # what the sites were made from
    sites: Sites
    contributions: Contributions
    scan: Scan


class _Slice(NamedTuple):
    """Some of the columns at which a step has sites."""

    records: Records  # the whole step's
    starts: Int64s
    stops: Int64s
    columns: Int64s


def merge_sites(
    snapshot: Snapshot,
    request: Request,
    tuning: Tuning,
    every_position: bool = False,
    texts: Iterable[str] = (),
    unmerged: Iterable[Field] = (),
    is_streamed: bool = True,
) -> Iterator[MergedSites]:
    """With `every_position`, each column of the request is a site, variant or not.

    A caller that keeps everything anyway gets fewer and larger slices.
    """
    fields = [field for field in request.fields.values() if field.key != GT]
    scan = Scan(snapshot, request, [GT_FIELD, *unmerged, *fields], texts, bases=every_position)
    sample_count = len(request.samples)

    def read(step: Intervals) -> list[_Slice]:
        records = scan.merge(scan.records(step, covering=True))
        variants = records.cells.take(_variants_in(records, step))
        if every_position:
            interval, distance = expand(step.stops - step.starts)
            columns = step.starts[interval] + distance
        else:
            columns = distinct(variants["column"])
        costs = np.full(len(columns), max(sample_count, 1))
        if not is_streamed:
            saved = (scan.chosen_counts(variants) - 1) * (1 - 1 / _BAND_SAVING)
            places = columns.searchsorted(variants["column"])
            costs = (costs - np.bincount(places, saved, len(columns))).clip(1).astype(np.int64)
        cuts = np.flatnonzero(np.diff((costs.cumsum() - 1) // tuning.slice_calls)) + 1
        starts, stops = records.starts, records.stops
        return [
            _Slice(records, starts, stops, part) for part in np.split(columns, cuts) if len(part)
        ]

    def merge(part: _Slice) -> MergedSites:
        points = Intervals.covering(part.columns, part.columns + 1)
        near = part.records.borrow(np.flatnonzero(points.overlap(part.starts, part.stops)))
        variants = _variants_in(near, points)
        near = scan.merge([near, *scan.blocks(points, covering=True)])
        table = AlleleTable.of(near)
        sites = find_sites(near, table, variants)
        if every_position:
            sites = _with_invariant_sites(sites, part.columns, near, table)
        return _fill(snapshot, near, table, sites, fields, scan, sample_count)

    threads = min(usable_cores(ranks_on_node()), _MAX_THREADS)
    steps = map_ahead(read, scan.steps(tuning.step_bytes), threads)
    return map_ahead(merge, chain.from_iterable(steps), threads)


def _variants_in(records: Records, columns: Intervals) -> Int64s:
    starts = records.starts
    return np.flatnonzero((records.cells["is_block"] == 0) & columns.overlap(starts, starts + 1))


def _with_invariant_sites(
    sites: Sites, columns: Int64s, records: Records, table: AlleleTable
) -> Sites:
    places = np.setdiff1d(columns * 4 + 1, sites.places)
    columns = places >> 2
    refs = Ragged.from_texts(each.ref for each in table.distinct)
    starts = records.starts + records.cells["shift"]
    first = columns.searchsorted(np.maximum(starts, records.starts))
    stop = columns.searchsorted(np.minimum(starts + refs.lengths[table.of_cell], records.stops))
    cell, step = expand(np.maximum(stop - first, 0))
    site = first[cell] + step
    found = refs.values[refs.offsets[table.of_cell[cell]] + columns[site] - starts[cell]]
    bases = np.full(len(columns), ord("N"))
    bases[site[found != ord("N")]] = found[found != ord("N")]
    letters, layout = np.unique(bases, return_inverse=True)

    places = np.concatenate([sites.places, places])
    order = places.argsort(kind="stable")
    return Sites(
        places[order],
        [*sites.layouts, *(Alleles(chr(base), ()) for base in letters)],
        np.concatenate([sites.layout_of_site, layout + len(sites.layouts)])[order],
        sites.cells,
        order.argsort()[sites.site_of_cell],
    )


def _fill(
    snapshot: Snapshot,
    records: Records,
    table: AlleleTable,
    sites: Sites,
    fields: list[Field],
    scan: Scan,
    sample_count: int,
) -> MergedSites:
    sample_of = scan.sample_of
    found = find_contributions(records, table, sites, sample_of, sample_count)
    filler = Filler(records.cells, found.shares, found.forward, sample_of, *found.evidence.shape)
    layouts = np.fromiter(((each.ref, *each.alts) for each in sites.layouts), object)
    alleles = layouts[sites.layout_of_site]
    counts = np.fromiter(map(len, layouts), np.int64)[sites.layout_of_site] + found.gains_star
    gt, callers = filler.genotypes(records.columns[GT], counts)
    counts += callers >= 0
    for site in np.flatnonzero(found.gains_star):
        alleles[site] += (SPANNING_DELETION,)
    for site in np.flatnonzero(callers >= 0):
        caller = table.distinct[table.of_cell[callers[site]]]
        alleles[site] += (caller.alts[caller.any_index - 1],)

    columns = {GT: gt}
    for field in fields:
        columns[field.key] = filler.field(
            records.columns[field.key],
            is_per_call(field.key),
            field.number,
            counts,
            records.columns[GT],
        )
        if field.key == LAA and field.type.is_integer:
            any_index = np.where(callers >= 0, counts - 1, MISSING)
            columns[LAA] = filler.renumber(columns[LAA], any_index)
    contig, pos = snapshot.contigs.locate(sites.places >> 2)
    pos += (sites.places & 3) - 1
    return MergedSites(contig, pos, alleles, found.evidence, columns, records, sites, found, scan)
