from genarray.model.intervals import Int64s
from genarray.model.ragged import Array, Ragged

def mark_records(
    cells: Array, variants: Int64s, sites: Int64s, sample_of: Array, evidence: Array
) -> None:
    """Note in `evidence[site, sample]` the samples that have a record of their own at a site."""

def cover(
    cells: Array,
    genotypes: Ragged,
    candidates: Int64s,
    deleted: Int64s,
    positions: Int64s,
    sample_of: Array,
    evidence: Array,
    winners: Array,
) -> None:
    """Fill in the other samples; among equals, the last candidate wins.

    A candidate is a cell, its first and stop site, and the first row and number of rows that its
    alleles have in `deleted`. A winner is a cell, a place in its band, and the deleted allele.
    """
