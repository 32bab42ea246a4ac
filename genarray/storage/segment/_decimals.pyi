from genarray.core.intervals import Int64s
from genarray.core.ragged import Array, Ragged

def pack(column: Ragged, sizes: Int64s) -> tuple[Int64s, Array]:
    """Offsets and bytes. A cell with a float that is no short decimal is left empty."""

def checked_lengths(bands: Ragged, sizes: Int64s) -> Int64s:
    """How many floats each band unpacks to, or -1 if its bytes are no band of that size."""

def unpack(bands: Ragged, sizes: Int64s, column: Ragged) -> None:
    """The column's cells have the checked lengths."""
