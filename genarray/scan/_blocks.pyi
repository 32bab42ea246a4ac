from genarray.core.intervals import Int64s
from genarray.core.ragged import Array

def find_blocks(
    runs: Int64s,
    run_starts: Int64s,
    offsets: Int64s,
    lengths: Array,
    gaps: Array,
    starts: Int64s,
    stops: Int64s,
) -> Int64s:
    """Look in the given runs. Returns three rows: each block's run, its place, and its column."""
