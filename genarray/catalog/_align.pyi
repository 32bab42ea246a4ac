from genarray.core.intervals import Int64s
from genarray.core.ragged import Array, Ragged

def align(
    refs: Ragged,
    alts: Ragged,
    bases: Array,
    origins: Int64s,
    room: Int64s,
    positions: Int64s,
    results: Int64s,
) -> tuple[Array, Array]:
    """Returns the text of the new REFs, and that of the new ALTs. No allele may be empty.

    Each REF lies at its origin in `bases`, which has `room` more of its contig to the left. A row
    of `results` is the outcome, the change of position, and the two new lengths.
    """
