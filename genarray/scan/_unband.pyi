from genarray.core.intervals import Int64s
from genarray.core.ragged import Ragged

def call_values(column: Ragged, cells: Int64s, slots: Int64s, sizes: Int64s) -> Ragged:
    """One cell for each call, without padding. A call is a cell, a place in it, and its size."""
