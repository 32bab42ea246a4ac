from genarray.core.intervals import Int64s
from genarray.core.ragged import Ragged

def tokenise(column: Ragged, sizes: Int64s, split_lists: bool) -> Ragged:
    """Lay text out as numbers are. `sizes` are the samples in each cell."""
