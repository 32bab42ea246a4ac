"""Works out which record gives each sample's call at each site, and how its alleles renumber."""

import enum
from dataclasses import dataclass

import numpy as np

from genarray.model.batch import ANY_ALLELES, FILLER, Records
from genarray.model.fields import GT
from genarray.model.intervals import Int64s
from genarray.model.ragged import MISSING, Array, expand, offsets_of
from genarray.query import _cover
from genarray.query.alleles import SPANNING_DELETION, Alleles
from genarray.query.sites import AlleleTable, Sites, places_of

_ANY_ALLELE = -2  # in a forward map; its number depends on the site


class Evidence(enum.IntEnum):
    """What a sample's call at a site rests on."""

    NONE = 0
    REFERENCE = 1
    DELETION = 2
    RECORD = 3


@dataclass(frozen=True)
class Contributions:
    """A share is some neighbouring samples of one cell, at one site. Its columns are:

    the site; the cell; the first sample's place in the band; the number of samples; where the map
    from the record's alleles to the site's starts in `forward`; the record's number of alleles; its
    `<NON_REF>`, or -1; and the allele whose values `*` takes, or 0.
    """

    evidence: Array
    shares: Int64s
    forward: Int64s
    gains_star: Array  # by site


def find_contributions(
    records: Records, table: AlleleTable, sites: Sites, sample_of: Array, sample_count: int
) -> Contributions:
    evidence = np.zeros((len(sites.places), sample_count), np.uint8)
    _cover.mark_records(records.cells, sites.cells, sites.site_of_cell, sample_of, evidence)
    counts = table.counts
    any_index = np.array([each.any_index for each in table.distinct], np.int64)

    kind = table.of_cell[sites.cells]
    pairs = sites.layout_of_site[sites.site_of_cell] * len(table.distinct) + kind
    pairs, pair_of_cell = np.unique(pairs, return_inverse=True)
    maps = [
        _forward_map(table.distinct[pair % len(counts)], sites.layouts[pair // len(counts)])
        for pair in pairs.tolist()
    ]
    forward = np.array([number for each in maps for number in each], np.int64)
    map_starts = offsets_of(np.array([len(each) for each in maps], np.int64))[pair_of_cell]
    zeros, sizes = np.zeros_like(kind), records.cells["size"][sites.cells]
    shares = np.column_stack(
        (
            sites.site_of_cell,
            sites.cells,
            zeros,
            sizes,
            map_starts,
            counts[kind],
            any_index[kind],
            zeros,
        )
    )
    if evidence.all():
        return Contributions(evidence, shares, forward, np.zeros(len(evidence), bool))

    first_alleles, deleted = offsets_of(counts), table.deleted
    positions = (sites.places >> 2) + (sites.places & 3) - 1
    winners = np.empty((*evidence.shape, 3), np.int32)
    cover_positions(records, table, sites.places >> 2, positions, sample_of, evidence, winners)

    filled = np.flatnonzero((evidence == Evidence.REFERENCE) | (evidence == Evidence.DELETION))
    site = filled // max(sample_count, 1)
    cell, slot, carried = winners.reshape(-1, 3)[filled].T.astype(np.int64)
    kind = table.of_cell[cell]
    # `*` keeps its place if a record at the site has it, and otherwise follows the ALTs.
    star_of_layout = [
        (*each.alts, SPANNING_DELETION).index(SPANNING_DELETION) for each in sites.layouts
    ]
    star = np.array(star_of_layout, np.int64)[sites.layout_of_site] + 1
    alt_counts = np.array([len(each.alts) for each in sites.layouts], np.int64)
    gains_star = (evidence == Evidence.DELETION).any(axis=1) & (
        star > alt_counts[sites.layout_of_site]
    )

    # Blocks and other reference calls share their maps; only a deletion's depends on the site.
    _, allele = expand(counts)
    is_any = [alt in ANY_ALLELES for each in table.distinct for alt in ("", *each.alts)]
    plain = np.where(allele == 0, 0, np.where(is_any, _ANY_ALLELE, MISSING))
    map_starts = len(forward) + first_alleles[kind]
    cut = np.flatnonzero(carried)
    owner, allele = expand(counts[kind[cut]])
    cells = records.cells.take(cell[cut])
    distance = (positions[site[cut]] - cells["column"] - cells["shift"])[owner]
    start, stop = deleted[first_alleles[kind[cut]][owner] + allele].T
    is_deleted = (start <= distance) & (distance < stop)
    starred = np.where(allele == 0, 0, np.where(is_deleted, star[site[cut]][owner], MISSING))
    map_starts[cut] = len(forward) + len(plain) + offsets_of(counts[kind[cut]])[:-1]

    others = (
        site,
        cell,
        slot,
        np.ones_like(site),
        map_starts,
        counts[kind],
        any_index[kind],
        carried,
    )
    return Contributions(
        evidence,
        np.concatenate([shares, np.column_stack(others)]),
        np.concatenate([forward, plain, starred]),
        gains_star,
    )


def _forward_map(record: Alleles, site: Alleles) -> list[int]:
    if record.alts == site.alts and record.ref == site.ref:
        return list(range(len(site.alts) + 1))
    numbers = {alt: number for number, alt in reversed(list(enumerate(site.alts, 1)))}
    return [0, *(numbers.get(alt, _ANY_ALLELE) for alt in record.extended(site.ref))]


def cover_positions(
    records: Records,
    table: AlleleTable,
    columns: Int64s,
    positions: Int64s,
    sample_of: Array,
    evidence: Array,
    winners: Array,
) -> None:
    """Find the blocks and upstream records that speak for samples without a record of their own.

    The columns rise. A position differs from its column only at a telomere.
    """
    cells = records.cells
    first, stop = columns.searchsorted(records.starts), columns.searchsorted(records.stops)
    reaches = cells["is_block"].astype(bool) | (cells["span"] + cells["overhang"] > 1)
    cell = np.flatnonzero(reaches & (cells["is_block"] != FILLER) & (first < stop))
    cell = cell[np.lexsort((cells["ordinal"][cell], places_of(cells)[cell]))]
    kind, gt = table.of_cell[cell], records.columns[GT]
    alleles = offsets_of(table.counts)[kind], table.counts[kind]
    candidates = np.column_stack((cell, first[cell], stop[cell], *alleles))
    _cover.cover(cells, gt, candidates, table.deleted, positions, sample_of, evidence, winners)
