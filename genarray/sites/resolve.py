"""Works out which record gives each sample's call at each site, and how its alleles renumber."""

import enum
from dataclasses import dataclass

import numpy as np

from genarray.core.batch import ANY_ALLELES, Records
from genarray.core.fields import GT
from genarray.core.intervals import Int64s
from genarray.core.ragged import MISSING, Array, expand, offsets_of
from genarray.sites import _resolve as _cover
from genarray.sites.alleles import SPANNING_DELETION, Alleles
from genarray.sites.grouping import AlleleTable, Sites

_ANY_ALLELE = -2  # in a forward map; its number depends on the site
_FORWARD, _CARRIED = 4, 7  # columns of a table of shares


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
    if np.count_nonzero(evidence) == evidence.size:
        return Contributions(evidence, shares, forward, np.zeros(len(evidence), bool))

    first_alleles, deleted = offsets_of(counts), table.deleted
    positions = (sites.places >> 2) + (sites.places & 3) - 1
    winners = np.empty((*evidence.shape, 3), np.int32)
    cover_positions(records, table, sites.places >> 2, positions, sample_of, evidence, winners)

    own, shares = shares, np.empty((len(shares) + _count_inferred(evidence), 8), np.int64)
    shares[: len(own)], inferred = own, shares[len(own) :]
    _cover.list_shares(
        evidence, winners, table.of_cell, first_alleles, any_index, len(forward), inferred
    )
    # `*` keeps its place if a record at the site has it, and otherwise follows the ALTs.
    star_of_layout = [
        (*each.alts, SPANNING_DELETION).index(SPANNING_DELETION) for each in sites.layouts
    ]
    star = np.array(star_of_layout, np.int64)[sites.layout_of_site] + 1
    alt_counts = np.array([len(each.alts) for each in sites.layouts], np.int64)
    gains_star = (evidence == Evidence.DELETION.value).any(axis=1) & (
        star > alt_counts[sites.layout_of_site]
    )

    # Blocks and other reference calls share their maps; only a deletion's depends on the site.
    _, allele = expand(counts)
    is_any = [alt in ANY_ALLELES for each in table.distinct for alt in ("", *each.alts)]
    plain = np.where(allele == 0, 0, np.where(is_any, _ANY_ALLELE, MISSING))
    cut = np.flatnonzero(inferred[:, _CARRIED])
    site, cell = inferred[cut, :2].T
    kind = table.of_cell[cell]
    owner, allele = expand(counts[kind])
    cells = records.cells.take(cell)
    distance = (positions[site] - cells["column"] - cells["shift"])[owner]
    start, stop = deleted[first_alleles[kind][owner] + allele].T
    is_deleted = (start <= distance) & (distance < stop)
    starred = np.where(allele == 0, 0, np.where(is_deleted, star[site][owner], MISSING))
    inferred[cut, _FORWARD] = len(forward) + len(plain) + offsets_of(counts[kind])[:-1]
    return Contributions(evidence, shares, np.concatenate([forward, plain, starred]), gains_star)


def _count_inferred(evidence: Array) -> int:
    return int(np.count_nonzero(evidence) - np.count_nonzero(evidence == Evidence.RECORD.value))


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
    _cover.cover(
        records.cells,
        records.columns[GT],
        table.of_cell,
        offsets_of(table.counts),
        table.deleted,
        columns,
        positions,
        sample_of,
        evidence,
        winners,
    )
