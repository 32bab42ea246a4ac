from genarray.core.packed import PackedGenotypes
from genarray.core.ragged import Array, Ragged

def spread_values(column: Ragged, out: Array, first: int = 0) -> None:
    """The values stay coded; a float's bits go into int32."""

def spread_genotypes(column: Ragged, out: Array, phased: Array) -> None:
    """A sample without a genotype gets -1 throughout."""

def spread_packed(column: PackedGenotypes, out: Array, phased: Array) -> None:
    """The same, into diploid int8. No cell is empty, and `phased` comes as zeros."""

def mark_alleles(column: Ragged, marks: Array) -> None:
    """In each call's mark, set bit 0 for a missing allele, and bits 1 to 3 for alleles 0 to 2."""
