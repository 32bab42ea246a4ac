from genarray.core.ragged import Array, Ragged

def spread_values(column: Ragged, out: Array, first: int = 0) -> None:
    """The values stay coded; a float's bits go into int32."""

def spread_genotypes(column: Ragged, out: Array, phased: Array) -> None:
    """A sample without a genotype gets -1 throughout."""

def count_alleles(column: Ragged, counts: Ragged) -> None:
    """Add to `counts`, which has an int64 for each allele of each site."""
