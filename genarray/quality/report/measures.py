"""What the report measures of each sample, and which samples stand out in it."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from genarray.core.ragged import Array
from genarray.quality.stats import COVERED

LIMIT, FEWEST_SAMPLES = 4, 5
MOST_MENDEL_PERCENT, FEWEST_MENDEL_ERRORS = 5, 10
_LEAST_MENDEL_SPREAD = 0.25  # percent
_LEAST_SHARE = 0.01  # of the median, below which a spread is not taken seriously
# They turn the median and the mean absolute deviation of a normal sample into its standard one.
_FROM_MEDIAN, _FROM_MEAN = 1.4826, 1.2533
_FEWEST_COUNTED = 20  # in the usual sample's ratio, for it to be strange that another has none


class Measure(NamedTuple):
    title: str
    heading: str  # in the table of every sample
    values: Array  # by sample; NaN where there is none
    stands_out: Array
    is_whole: bool = False
    limit: str = ""  # what is expected, if not the median

    def value(self, sample: int) -> float | None:
        value = float(self.values[sample])
        return None if math.isnan(value) else int(value) if self.is_whole else value

    @property
    def expected(self) -> float | str:
        return self.limit or float(np.nanmedian(self.values))


def outliers(values: Array, least_spread: float = 0) -> Array:
    """Those more than four robust standard deviations from the median. NaN takes no part."""
    if len(known := values[~np.isnan(values)]) < FEWEST_SAMPLES:
        return np.zeros(len(values), bool)
    distances = np.abs(known - (median := np.median(known)))
    spread = _FROM_MEDIAN * np.median(distances) or _FROM_MEAN * distances.mean()
    spread = max(spread, least_spread, _LEAST_SHARE * abs(median))
    return np.asarray(np.abs(values - median) > LIMIT * spread)


def measures(stats: pa.Table) -> list[Measure]:
    """Of a row for each sample; those that some sample has."""
    return [each for each in _measures(stats) if not np.isnan(each.values).all()]


def _measures(stats: pa.Table) -> Iterator[Measure]:
    def column(name: str) -> Array:
        return np.asarray(stats[name].cast(pa.float64()).fill_null(np.nan))

    yield _plain("Variants carried", "Passing", column("variants"))._replace(is_whole=True)
    yield _plain("Call rate, %", "Called, %", 100 * column("call_rate"))
    yield _plain("Mean depth", "Depth", column("mean_depth"))
    yield _ratio("Ti/Tv", "Ti/Tv", column("transitions"), column("transversions"))
    yield _ratio("Het / hom-alt", "Het / hom", column("het"), column("hom_alt"))
    yield _ratio("Insertions / deletions", "Ins / del", column("insertions"), column("deletions"))

    loci = np.array([column(name) for name in stats.column_names if name.startswith("loci_")])
    crowded = 100 * _divided(loci[2:].sum(axis=0), loci.sum(axis=0))
    # A locus or two with a third allele is no sign of contamination.
    one_locus = 100 / float(np.median(loci.sum(axis=0).clip(1))) if len(stats) else 0
    title = "% of loci with 3 or more alleles"
    yield Measure(title, "Triallelic, %", crowded, outliers(crowded, one_locus))
    yield _plain("Bases at GQ 20", "Bases at GQ 20", column(COVERED))._replace(is_whole=True)

    errors = column("mendel_errors")
    rates = 100 * _divided(errors, column("mendel_sites"))
    are_many = outliers(rates, _LEAST_MENDEL_SPREAD)
    if are_many.any():
        are_many &= rates > np.nanmedian(rates)
    are_many = (are_many | (rates > MOST_MENDEL_PERCENT)) & (errors >= FEWEST_MENDEL_ERRORS)
    yield Measure("Mendel errors, %", "Mendel, %", rates, are_many, limit="near 0")


def _plain(title: str, heading: str, values: Array) -> Measure:
    return Measure(title, heading, values, outliers(values) | _lacking(values))


def _ratio(title: str, heading: str, above: Array, below: Array) -> Measure:
    """Judged by its logarithm, with half a count on each side: 229 to 0 is far out, 2 to 0 not."""
    values = _divided(above, below)
    logarithms = np.where(np.isnan(values), np.nan, np.log((above + 0.5) / (below + 0.5)))
    stands_out = outliers(logarithms, _LEAST_SHARE)
    if len(values) and np.median(above + below) >= _FEWEST_COUNTED:
        stands_out |= _lacking(values)
    return Measure(title, heading, values, stands_out)


def _lacking(values: Array) -> Array:
    """Those without a value, where most have one."""
    lacks = np.isnan(values)
    return np.asarray(lacks & (len(values) >= FEWEST_SAMPLES) & (2 * lacks.sum() < len(values)))


def _divided(above: Array, below: Array) -> Array:
    """Infinite if only `below` is 0, and NaN if both are."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.asarray(above / below)
