from collections.abc import Sequence
from typing import Any

import numpy as np

from genarray.core.intervals import Int64s
from genarray.core.ragged import Array, Ragged
from genarray.genotyping.glnexus.evidence import Evidence
from genarray.genotyping.options import GlnexusOptions
from genarray.scan.blocks import BlockCalls

MAX_ALLELES: int
MAX_LENGTH: int
REASONS: str
SITE: np.dtype[Any]
ALT: np.dtype[Any]
TARGET: np.dtype[Any]

class Caller:
    def __init__(
        self,
        evidence: Evidence,
        targets: Array,
        blocks: BlockCalls,
        block_columns: Sequence[Ragged],
        sites: Array,
        first_site: int,
        alts: Array,
        options: GlnexusOptions,
    ) -> None:
        """`sites` are those that `targets` number from `first_site` on."""

    def call(self, cells: Int64s, calls: dict[str, Array], is_kept: Array) -> None:
        """From those cells and the blocks, fill a band for each site that keeps an ALT.

        The arrays need room for all the alleles. RNC numbers the pairs of REASONS.
        """
