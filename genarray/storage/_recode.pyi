from genarray.model.intervals import Int64s
from genarray.model.ragged import Array

def pair_alleles(sizes: Int64s, offsets: Int64s, codes: Array) -> None:
    """Swap bits 4 to 7 of each call's first code with bits 0 to 3 of its second."""

def shift_depths(
    sizes: Int64s, offsets: Int64s, values: Array, base_offsets: Int64s, bases: Array, sign: int
) -> None:
    """To each call's first value, add `sign` times its base less its other positive values."""

def shift_likelihoods(
    sizes: Int64s, offsets: Int64s, values: Array, base_offsets: Int64s, bases: Array, sign: int
) -> None:
    """Where a call's first value is 0, add `sign` times its base to its second."""
