import enum

from genarray.core.intervals import Int64s
from genarray.core.ragged import Array

READ_COST: int

class Kind(enum.IntEnum):
    LIKELIHOODS = ...
    DEPTHS = ...
    QUALITIES = ...
    LAST_LIKELIHOODS = ...

def pair_alleles(sizes: Int64s, offsets: Int64s, codes: Array) -> None:
    """Swap bits 4 to 7 of each call's first code with bits 0 to 3 of its second."""

def shift_calls(
    sizes: Int64s,
    offsets: Int64s,
    values: Array,
    base_offsets: Int64s,
    bases: Array,
    kind: Kind,
    restores: bool,
) -> None:
    """Subtract from AD, PL or GQ what its base predicts, or add it again."""

def shift_steps(offsets: Int64s, values: Array, restores: bool) -> None:
    """Subtract from each value the one before it in its cell, or add that again."""

def pair_steps(lengths: Array, steps: Array, restores: bool) -> None:
    """Add 8 to each step, and swap its bits 0 to 3 with bits 4 to 7 of the length; or undo that."""
