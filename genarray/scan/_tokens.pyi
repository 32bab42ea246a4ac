from genarray.core.intervals import Int64s
from genarray.core.ragged import Array, Ragged

def tokenise(column: Ragged, sizes: Int64s, are_lists: Array) -> Ragged:
    """Lay text out as numbers are. `sizes` are the samples in each cell."""
