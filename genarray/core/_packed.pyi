from genarray.core.intervals import Int64s
from genarray.core.packed import PackedGenotypes
from genarray.core.ragged import Array, Ragged

def pack(column: Ragged, sizes: Int64s) -> tuple[Int64s, Array]:
    """Offsets and bytes. A cell that cannot be packed is left empty."""

def checked_lengths(bands: Ragged, sizes: Int64s) -> Int64s:
    """How many codes each band unpacks to, or -1 if its bytes are no band of that size."""

def unpack(column: PackedGenotypes, codes: Array) -> None: ...
