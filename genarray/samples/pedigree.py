"""Sex, parents and affection, as arrays for a list of samples."""

from dataclasses import dataclass

import numpy as np

from genarray.core.intervals import Int64s
from genarray.core.ragged import Array


@dataclass(frozen=True)
class Pedigree:
    samples: list[str]
    sex: Array  # a Sex for each
    father: Int64s  # a place in `samples`; -1 if he is unknown, or not among them
    mother: Int64s
    is_affected: Array
    is_unaffected: Array  # neither holds where the phenotype is unknown, or is a quantity

    def trios(self) -> Int64s:
        """A row of child, father and mother for each sample that has both among the samples."""
        child = np.flatnonzero((self.father >= 0) & (self.mother >= 0))
        return np.column_stack([child, self.father[child], self.mother[child]])
