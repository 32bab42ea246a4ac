import enum

from genarray.core.ragged import Array, Ragged

class Separator(enum.IntEnum):
    FIRST = ...
    SLASH = ...
    PIPE = ...

def count_alleles(column: Ragged, counts: Ragged) -> None:
    """Add to `counts`, which has an int64 for each allele of each site."""

def mark_phased(column: Ragged, are_phased: Array) -> None:
    """For each cell, which is one call without padding: whether it has a `|` and no `/`."""
