import enum

from genarray.core.intervals import Int64s
from genarray.core.ragged import Array, Ragged
from genarray.sites.remap import Source
from genarray.sites.resolve import SiteBatch

class Mode(enum.IntEnum):
    COPY = ...
    GENOTYPES = ...
    PER_ALT = ...
    PER_ALLELE = ...
    PER_GENOTYPE = ...
    LOCAL_ALLELES = ...

class Filler:
    def __init__(
        self,
        batch: SiteBatch,
        refs: Array,
        sample_of: Array,
        sample_count: int,
        block_of: Array,
        gt: tuple[Ragged, Ragged],
        laa: tuple[Ragged, Ragged],
    ) -> None:
        """A pair of columns is the records' and the blocks'."""

    def has_whole_bands(self, packed: Ragged) -> bool:
        """Whether each site's genotypes are its refs' packed bands, side by side and unchanged."""

    def run(self, source: Source, wanted: Array, widths: Int64s, out: Ragged | None) -> None:
        """Without `out`, raise each wanted site's width to what its calls need. With it, write."""
