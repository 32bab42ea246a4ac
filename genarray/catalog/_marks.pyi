from genarray.core.intervals import Int64s
from genarray.core.ragged import Array

def count_marks(marks: Array, counts: Int64s) -> None:
    """Add to `counts[site, mark]` for each sample's mark at each site."""
