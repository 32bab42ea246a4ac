from collections.abc import Sequence
from typing import Any

import numpy as np

from genarray.core.intervals import Int64s
from genarray.core.ragged import Array, Ragged
from genarray.genotyping.glnexus.evidence import Evidence
from genarray.scan.blocks import BlockCalls

MAX_ALLELES: int
MAX_LENGTH: int
SITE: np.dtype[Any]
TARGET: np.dtype[Any]

class Links:
    def __init__(
        self,
        evidence: Evidence,
        cells: Int64s,
        targets: Array,
        blocks: BlockCalls,
        block_columns: Sequence[Ragged],
        sites: Array,
        first_site: int,
    ) -> None:
        """Of those cells and the blocks. `targets` number the `sites` from `first_site` on."""

    def withhold(self, sites: Int64s, samples: Int64s) -> None:
        """Leave each of those samples no record at its site, unless one has an allele of it."""
