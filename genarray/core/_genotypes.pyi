import enum

from genarray.core.ragged import Ragged

class Separator(enum.IntEnum):
    FIRST = ...
    SLASH = ...
    PIPE = ...

def count_alleles(column: Ragged, counts: Ragged) -> None:
    """Add to `counts`, which has an int64 for each allele of each site."""
