"""Sex, parents and affection, as arrays for a list of samples."""

from dataclasses import dataclass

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
