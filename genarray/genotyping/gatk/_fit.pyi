import enum
from typing import Any

import numpy as np

from genarray.core.intervals import Int64s
from genarray.core.ragged import Array
from genarray.genotyping.gatk.calls import Calls
from genarray.genotyping.options import GatkOptions

MAX_ALLELES: int
FIT: np.dtype[Any]
ALLELE_FIT: np.dtype[Any]

class Outcome(enum.IntEnum):
    FITTED = ...
    UNFITTED = ...
    TOO_MANY_ALLELES = ...
    LACKS_PL = ...
    BAD_PL = ...

class Fitter:
    def __init__(self, options: GatkOptions) -> None: ...
    def fit(
        self, calls: Calls, sites: Array, has_depth: Array, snps: Array, offsets: Int64s
    ) -> tuple[Array, Array]:
        """A FIT for each site, and from its offset on an ALLELE_FIT for each of its alleles.

        `snps` has, for each layout, a bit for each allele that is as long as REF.
        """
