from genarray.core.intervals import Int64s
from genarray.core.ragged import Array, Ragged

class Filler:
    """Its results have a cell for each site, whose band is all the samples."""

    def __init__(
        self,
        cells: Array,
        shares: Int64s,
        forward: Int64s,
        sample_of: Array,
        site_count: int,
        sample_count: int,
    ) -> None: ...
    def genotypes(self, column: Ragged, any_index: Int64s) -> tuple[Ragged, Int64s]:
        """Also returns each site's first cell to call `<NON_REF>`, there `any_index`, or -1."""

    def field(
        self, column: Ragged, per_call: bool, number: str, allele_counts: Int64s, genotypes: Ragged
    ) -> Ragged: ...
    def renumber(self, merged: Ragged, any_index: Int64s) -> Ragged:
        """Turn a result of `field` that lists each record's alleles into one of the site's."""
