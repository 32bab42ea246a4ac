from genarray.model.intervals import Int64s
from genarray.model.ragged import Ragged

def gather(source: Ragged, cells: Int64s, target: Ragged) -> None:
    """Fill `target`, whose offsets are set, with the given cells of `source`."""
