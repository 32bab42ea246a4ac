from typing import Any

import numpy as np

from genarray.core.ragged import Array
from genarray.genotyping.glnexus._links import Links
from genarray.genotyping.options import GlnexusOptions

REASONS: str
ALT: np.dtype[Any]

class Caller:
    def __init__(self, found: Links, alts: Array, options: GlnexusOptions) -> None: ...
    def call(self, calls: dict[str, Array], is_kept: Array) -> None:
        """Fill a band for each site that keeps an ALT.

        The arrays need room for all the alleles. RNC numbers the pairs of REASONS.
        """
