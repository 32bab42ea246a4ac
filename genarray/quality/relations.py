"""Names a pair's relation, where its sites are enough to tell."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from genarray.core.intervals import Int64s
from genarray.core.ragged import Array


class Degree(NamedTuple):
    name: str
    least: float  # KING's bound, between this degree's kinship and the next one's
    fewest_hets: int


# The estimate for an unrelated pair has a standard error of about 0.5 / sqrt(hets). With the
# fewest het calls, a relative's bound is 3.5 of those from 0, or more.
DEGREES = (
    Degree("duplicate", 0.354, 50),
    Degree("first-degree", 0.177, 100),
    Degree("second-degree", 0.0884, 400),
    Degree("third-degree", 0.0442, 1600),
    Degree("unrelated", -np.inf, 400),
)
UNCERTAIN = "uncertain"
LEAST_KINSHIP = DEGREES[-2].least
_FIRST_DEGREE = 1

# Opposite homozygotes for each het call. Siblings have about 0.04 in a genome or on an array,
# and a parent and child only those of wrong calls.
_PARENT_BELOW, _SIBLINGS_ABOVE = 0.01, 0.02
_FEWEST_OPPOSITES = 10


def relations(
    kinship: Array, hets: Int64s, ibs0: Int64s, usual_ibs0: float
) -> tuple[pa.Array, pa.Array]:
    """The degree, and for the first degree its kind. `hets` are the fewer of the two samples'."""
    names, bounds, fewest = map(np.array, zip(*DEGREES, strict=True))
    degree = np.count_nonzero(kinship[:, None] < bounds, axis=1)
    is_sure = hets >= fewest[degree]
    are_siblings = ibs0 >= np.maximum(_SIBLINGS_ABOVE * hets, _FEWEST_OPPOSITES)
    # Siblings have a quarter of an unrelated pair's. Among rare variants that is next to none too.
    of_siblings = usual_ibs0 * hets / 4
    is_parent = ibs0 < np.minimum(_PARENT_BELOW * hets, of_siblings / 2)
    is_parent &= of_siblings >= _FEWEST_OPPOSITES
    is_known = is_sure & (degree == _FIRST_DEGREE) & (is_parent | are_siblings)
    kinds = pa.array(["siblings", "parent-child"]).take(pa.array(is_parent * 1, mask=~is_known))
    return pa.array([*names.tolist(), UNCERTAIN]).take(np.where(is_sure, degree, len(names))), kinds
