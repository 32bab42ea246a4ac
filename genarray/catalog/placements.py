"""The positions in a repeat at which one deletion or duplication can be written."""

from genarray.catalog.genome import Reference
from genarray.sites.alleles import shared_length

_FIRST_READ = 64


def placements(genome: Reference, contig: int, pos: int, length: int) -> range:
    """Each POS that gives the same sequence as this one, for the `length` bases after it."""
    room = int(genome.stops[contig] - genome.offsets[contig]) - pos - length
    if room < 0:
        return range(pos, pos + 1)

    def repeated(most: int, leftwards: bool) -> int:
        size = _FIRST_READ
        while size := min(size, most):
            start = pos - size + 1 if leftwards else pos + 1
            pair = (genome.bases(contig, at, size).decode() for at in (start, start + length))
            first, second = (each[::-1] if leftwards else each for each in pair)
            # A gap in the assembly is no repeat.
            shared = shared_length(first, second.partition("N")[0])
            if shared < size or size == most:
                return shared
            size *= 8
        return 0

    return range(pos - repeated(pos - 1, True), pos + repeated(room, False) + 1)
