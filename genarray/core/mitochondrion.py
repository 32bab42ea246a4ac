"""The mitochondrial contig, which is neither diploid nor inherited from both parents."""

from genarray.core.contigs import ContigMap, plain_name
from genarray.core.intervals import Intervals

_NAMES = "mt", "nc_012920"


def mitochondrial(contigs: ContigMap) -> Intervals:
    own = (each for each in contigs if plain_name(each.name).partition(".")[0] in _NAMES)
    return Intervals.of((each.offset, each.stop) for each in own)
