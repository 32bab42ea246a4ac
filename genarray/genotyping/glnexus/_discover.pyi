from collections.abc import Sequence
from typing import Any

import numpy as np

from genarray.core.intervals import Int64s
from genarray.core.ragged import Array, Ragged

SPELLING: np.dtype[Any]
TALLY: np.dtype[Any]

def tally_alleles(
    cells: Array,
    columns: Sequence[Ragged],
    sample_of: Array,
    spellings: Array,
    spelling_of: Int64s,
    record_alleles: Int64s,
    is_called: Array,
    min_gq: int,
    reads_haploids: bool,
    tallies: Array,
) -> None:
    """Add each called ALT's copies and its two highest AQs, which start at -1, to its TALLY.

    `is_called` has a zero for each allele of each record, and a cell's begin at `record_alleles`.
    """
