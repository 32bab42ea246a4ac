from genarray.core.intervals import Int64s
from genarray.core.ragged import Array, Ragged

def claim(
    cells: Array, offers: Int64s, sample_of: Array, evidence: Array, winners: Array, repeats: Int64s
) -> None:
    """Give each sample the first record that is offered for a variant.

    An offer is a cell, a variant, and the variant's number among the record's alleles, or 0. A
    winner is a cell, a place in its band, and that number. `repeats` counts, by sample, the records
    of a variant that came too late.
    """

def classify(
    cells: Array, genotypes: Ragged, evidence: Array, winners: Array, codes: Array, totals: Int64s
) -> None:
    """A row of `totals` has the samples of each zygosity, then AC and AN."""
