from genarray.core.intervals import Int64s
from genarray.core.ragged import Array

def to_planes(bed: Array, planes: Array) -> None:
    """From sites by words of PLINK's codes, with REF as A1, to samples by planes by words."""

def count_pairs(planes: Array, counts: Int64s, level: int = 2) -> None:
    """Add to `counts[i, j]`, for each j after i: the sites at which both are called, both het,
    and opposite homozygotes; and among the first, those at which i is het, and j.

    A `level` of 1 does without vectors, and one of 0 without the processor's own popcount.
    """
