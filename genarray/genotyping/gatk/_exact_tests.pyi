from genarray.core.ragged import Array

def fisher(tables: Array) -> Array:
    """The two-sided p of each row, which is a table of two by two."""

def excess_heterozygosity(counts: Array) -> Array:
    """For each row of hom-refs, hets and hom-alts, the chance of so many hets or more."""
