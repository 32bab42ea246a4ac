from genarray.core.intervals import Int64s
from genarray.core.ragged import Array

def count_marks(marks: Array, counts: Int64s) -> None:
    """Add to `counts[site, mark]` for each sample's mark at each site."""

def sum_by_group(
    rows: Array, site_of: Int64s, group_of: Array, terms: Int64s, sums: Int64s
) -> None:
    """Add `terms[value]`, if there is one, to `sums[site, group]` for each sample of each row."""
