from genarray.core.intervals import Int64s
from genarray.core.ragged import Array, Ragged

def pack(genotypes: Ragged, sites: Int64s, alleles: Int64s, samples: int, out: Array) -> None:
    """Each row of `out`, which starts as zeros, counts one allele of one site as A1."""
