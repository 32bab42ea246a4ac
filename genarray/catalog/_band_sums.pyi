from genarray.core.intervals import Int64s
from genarray.core.ragged import Array, Ragged
from genarray.sites.resolve import SiteBatch

def sum_bands(
    batch: SiteBatch, refs: Array, packed: Ragged, terms: Int64s, group_of: Array, sums: Int64s
) -> Array:
    """Add to `sums[site, group]` a row of `terms` for each call of a whole packed band.

    `terms` go by a call's two alleles, each being none, `.`, REF, and so on for all that a site
    has. Returns which of the refs were taken.
    """
