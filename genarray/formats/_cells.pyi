from genarray.core.intervals import Int64s
from genarray.core.ragged import Array

def find_cells(text: Array, slots: Int64s, comment: int, starts: Int64s, lengths: Int64s) -> int:
    """Returns the number of lines that are neither empty nor comments.

    `slots` has, for each column up to the last one wanted, its row in `starts` and `lengths`, or
    -1. The length is -1 if nothing but tabs is left of the line.
    """
