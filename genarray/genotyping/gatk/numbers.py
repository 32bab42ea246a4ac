"""GATK's formulas, for many sites or alleles at once."""

import zlib
from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from genarray.core.intervals import Int64s
from genarray.core.ragged import Array
from genarray.genotyping.gatk._exact_tests import excess_heterozygosity, fisher

_HIGHEST_QD, _TYPICAL_QD, _QD_SPREAD = 35, 30, 3
_SCALED_READS = 200


def rounded(numbers: Array, decimals: int | Array, is_known: Array | None = None) -> pa.Array:
    """Half up, as Java prints them; null where they are not known."""
    scale = 10.0**decimals
    values = np.copysign(np.floor(np.abs(numbers) * scale + 0.5), numbers) / scale + 0.0
    return pa.array(values, mask=None if is_known is None else ~is_known)


def rounded_frequencies(frequencies: Array) -> pa.Array:
    """Three decimals, or four digits below 0.01."""
    is_small = (frequencies > 0) & (frequencies < 0.01)
    return rounded(frequencies, 3 - np.floor(np.log10(np.where(is_small, frequencies, 1))))


def fisher_strand(tables: Array) -> Array:
    """Each row has REF's forward and reverse reads, and then ALT's."""
    reads = tables.sum(axis=1, keepdims=True)
    scales = np.where(reads > 2 * _SCALED_READS, reads / _SCALED_READS, 1)
    return np.asarray(-10 * np.log10(fisher((tables / scales).astype(np.int64)).clip(1e-320, 1)))


def strand_odds_ratio(tables: Array) -> Array:
    a, b, c, d = tables.T + 1.0
    ratio = a * d / (b * c)
    of_ref, of_alt = np.minimum(a, b) / np.maximum(a, b), np.minimum(c, d) / np.maximum(c, d)
    return np.asarray(np.log(ratio + 1 / ratio) + np.log(of_ref) - np.log(of_alt))


def excess_het(counts: Array) -> Array:
    chances = excess_heterozygosity(np.ascontiguousarray(counts))
    return np.where(chances < 1e-59, 160, -10 * np.log10(chances))


def inbreeding(heterozygotes: Array, frequencies: Array, samples: Array) -> Array:
    return np.asarray(1 - heterozygotes / (2 * frequencies * (1 - frequencies) * samples))


def site_seeds(names: Sequence[str], contig: Int64s, pos: Int64s) -> Array:
    """The same in every store that has the site."""
    used, places = np.unique(contig, return_inverse=True)
    sums = np.array([zlib.crc32(names[each].encode()) for each in used.tolist()], np.uint64)
    return _mixed(sums[places] << np.uint64(32) ^ pos.astype(np.uint64))


def capped_qd(ratios: Array, seeds: Array) -> Array:
    """GATK draws a high QD anew from a normal distribution, and VQSR's models expect that."""
    first = _mixed(seeds)
    one, other = (((each >> np.uint64(11)) + 0.5) / 2**53 for each in (first, _mixed(first)))
    normal = np.sqrt(-2 * np.log(one)) * np.cos(2 * np.pi * other)
    return np.where(ratios < _HIGHEST_QD, ratios, _TYPICAL_QD + _QD_SPREAD * normal)


def _mixed(numbers: Array) -> Array:
    """SplitMix64's step."""
    numbers = numbers + np.uint64(0x9E3779B97F4A7C15)
    numbers = (numbers ^ numbers >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    numbers = (numbers ^ numbers >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return np.asarray(numbers ^ numbers >> np.uint64(31))
