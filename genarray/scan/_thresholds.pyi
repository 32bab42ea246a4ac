from genarray.core.ragged import Array, Ragged

def find_failures(
    cells: Array,
    gq: Ragged,
    dp: Ragged,
    min_dp: Ragged,
    least_gq: float,
    least_depth: float,
    needs_reads: bool,
    fails: Array,
) -> None:
    """Set `fails` for each sample of each cell. A minimum that is NaN is not tested."""

def uncall(cells: Array, genotypes: Ragged, fails: Array) -> None:
    """In place. A genotype keeps its ploidy, and loses its phase."""
