"""The sex that a sample's calls on X and Y suggest, beside the one that was declared."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa

from genarray.core.intervals import Int64s
from genarray.core.ragged import Array
from genarray.core.sex_chromosomes import Sex
from genarray.samples.values import SEX_WORDS

# The homozygous share of a sample's variants: about 0.4 with two copies, and nearly 1 with one.
_TWO_BELOW, _ONE_ABOVE = 0.6, 0.8
_FEWEST_VARIANTS, _FEWEST_HOM_ON_Y = 10, 5
# The call rate on Y. Reads of X that were mapped there give a female some calls, mostly het.
_NO_Y_BELOW, _Y_ABOVE = 0.1, 0.5


def inferred_sexes(count: Callable[[str], Int64s]) -> Array:
    """A Sex for each sample; unknown also where X and Y contradict each other."""
    on_x, on_y = count("x_het") + count("x_hom"), count("y_het") + count("y_hom")
    has_x = on_x >= _FEWEST_VARIANTS
    has_one_x = has_x & (count("x_hom") > _ONE_ABOVE * on_x)
    has_two_x = has_x & (count("x_hom") < _TWO_BELOW * on_x)
    has_y = (count("y_hom") >= _FEWEST_HOM_ON_Y) & (count("y_hom") > _ONE_ABOVE * on_y)
    # A file of variants alone has no reference calls, on Y or elsewhere.
    usual_rate = count("called") / count("callable").clip(1)
    expected = usual_rate * count("y_callable")
    has_y &= count("y_called") > _Y_ABOVE * expected
    lacks_y = (expected >= _FEWEST_VARIANTS) & (count("y_called") < _NO_Y_BELOW * expected)
    is_male = (has_one_x & ~lacks_y) | (has_y & ~has_two_x)
    is_female = (has_two_x & ~has_y) | (lacks_y & has_x & ~has_one_x)
    return np.select([is_male, is_female], [Sex.MALE, Sex.FEMALE], Sex.UNKNOWN)


def sex_words(sexes: Array) -> pa.Array:
    return pa.array([*map(SEX_WORDS.get, Sex)], pa.string()).take(sexes)


def verdicts(declared: Array, inferred: Array) -> pa.Array:
    is_open = (declared == Sex.UNKNOWN) | (inferred == Sex.UNKNOWN)
    return pa.array(np.where(declared == inferred, "ok", "mismatch"), pa.string(), mask=is_open)
