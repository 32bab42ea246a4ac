import enum
from typing import Any

import numpy as np

from genarray.core.intervals import Int64s
from genarray.core.ragged import Array, Ragged
from genarray.genotyping.gatk.calls import Calls

CHOSEN: np.dtype[Any]
TALLY: np.dtype[Any]
ALLELE_TALLY: np.dtype[Any]

class State(enum.IntEnum):
    KEPT = ...
    EMPTIED = ...
    HOM_ALT = ...

class Caller:
    def __init__(self, by_allele: bool) -> None:
        """`by_allele` also tallies what AS_InbreedingCoeff needs."""

    def call(
        self, calls: Calls, sites: Array, chosen: Array, offsets: Int64s
    ) -> tuple[Array, Array, Array, dict[str, Ragged]]:
        """For the CHOSEN sites: TALLY, ALLELE_TALLY, each call's State, and FORMAT's columns.

        A site's kept alleles are tallied from its offset on. The caller is then spent.
        """

def cut_field(column: Ragged, number: str, sites: Array, chosen: Array, states: Array) -> Ragged:
    """At the chosen sites, for the kept alleles and the calls that were not emptied."""
