"""The mitochondrial contig, which is neither diploid nor inherited from both parents."""

from genarray.core.contigs import ContigMap, plain_name
from genarray.core.intervals import Intervals

_NAMES = "mt", "nc_012920"
_HUMAN_BASES = 16_569


def mitochondrial(contigs: ContigMap) -> Intervals:
    """By its name. If no contig has such a name, by the length of the human one."""
    own = [each for each in contigs if plain_name(each.name).partition(".")[0] in _NAMES]
    own = own or [each for each in contigs if each.length == _HUMAN_BASES]
    return Intervals.of((each.offset, each.stop) for each in own)
