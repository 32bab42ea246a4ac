from genarray.core.intervals import Int64s
from genarray.core.ragged import Array, Ragged

def mark_records(
    cells: Array, variants: Int64s, sites: Int64s, sample_of: Array, evidence: Array
) -> None:
    """Note in `evidence[site, sample]` the samples that have a record of their own at a site."""

def cover(
    cells: Array,
    genotypes: Ragged,
    kinds: Int64s,
    first_alleles: Int64s,
    deleted: Int64s,
    columns: Int64s,
    positions: Int64s,
    sample_of: Array,
    evidence: Array,
    winners: Array,
) -> None:
    """Fill in the other samples; among equals, the cell that starts last wins.

    A cell's kind says where its alleles start among the rows of `deleted`. A winner is a cell, a
    place in its band, and the deleted allele.
    """

def list_shares(
    evidence: Array,
    winners: Array,
    kinds: Int64s,
    first_alleles: Int64s,
    any_indexes: Int64s,
    first_map: int,
    shares: Int64s,
) -> None:
    """Write a share for each winner. The kinds' maps lie end to end, from `first_map` on."""
