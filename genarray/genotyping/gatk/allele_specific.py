"""GATK's allele-specific annotations, from the raw ones that have an entry for each allele."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from genarray.core.arrow import as_arrow_strings, lengths_of, numbers_in
from genarray.core.intervals import Int64s
from genarray.core.ragged import Array, expand
from genarray.formats.vcf.writer import exact_texts
from genarray.genotyping.gatk import numbers
from genarray.genotyping.gatk._fit import MAX_ALLELES
from genarray.genotyping.gatk.called import Called
from genarray.genotyping.gatk.info import LEAST_SAMPLES, info_field
from genarray.genotyping.gatk.numbers import rounded

_RANK_SUMS = "BaseQRankSum", "MQRankSum", "ReadPosRankSum"
_STRANDS, _SQUARES = "INFO/AS_SB_TABLE", "INFO/AS_RAW_MQ"
RAW_KEYS = _STRANDS, _SQUARES, *(f"INFO/AS_RAW_{name}" for name in _RANK_SUMS)
FIELDS = [
    info_field(f"AS_{name}", "A", f"{name} for each ALT allele")
    for name in ("QD", "MQ", "FS", "SOR", "InbreedingCoeff", *_RANK_SUMS)
]


class _Raw(NamedTuple):
    """The numbers of one key. The first three have an item for each number."""

    allele: Int64s  # among the kept ones
    place: Int64s  # in its entry
    values: Array  # NaN where it is no number
    has_key: Array  # by record


def allele_specific_info(called: Called) -> dict[str, pa.Array]:
    info = {"AS_QD": _quality_by_depth(called), "AS_InbreedingCoeff": _inbreeding(called)}
    info |= _strand_bias(called) | {"AS_MQ": _mapping_quality(called)}
    return info | {f"AS_{name}": _median(called, f"INFO/AS_RAW_{name}") for name in _RANK_SUMS}


def _raw(called: Called, key: str) -> _Raw:
    batch, refs = called.fitted.combined.batch, called.fitted.combined.own
    record_of = np.full(len(batch), -1)
    record_of[called.chosen["site"][called.has_alt]] = np.flatnonzero(called.has_alt)
    column = batch.records.column_or_blank(key, np.int8)
    refs = refs[(record_of[refs["site"]] >= 0) & column.has_value[refs["cell"]]]
    records, has_key = record_of[refs["site"]], np.zeros(len(called), bool)
    has_key[records] = True
    texts = as_arrow_strings(exact_texts(column.take(refs["cell"]))).cast(pa.string())
    entries = pc.split_pattern(pc.ascii_lower(texts), "|")
    ref, own = expand(lengths_of(entries))
    is_listed = own < refs["allele_count"][ref]
    merged = batch.allele_maps[refs["allele_map"][ref] + own * is_listed]
    places = np.full((len(called), MAX_ALLELES), -1)
    places[called.places] = range(called.offsets[-1])
    allele = np.where(is_listed & (merged >= 0), places[records[ref], merged.clip(0)], -1)
    items = pc.split_pattern(entries.flatten().filter(allele >= 0), ",")
    entry, place = expand(lengths_of(items))
    values = numbers_in(pc.ascii_trim(items.flatten(), "[] ")).to_numpy(zero_copy_only=False)
    return _Raw(allele[allele >= 0][entry], place, values, has_key)


def _sums(called: Called, raw: _Raw, place: int) -> tuple[Array, Array]:
    """By allele, with whether it has any term."""
    chosen, count = (raw.place == place) & ~np.isnan(raw.values), called.offsets[-1]
    has_terms = np.bincount(raw.allele[chosen], minlength=count) > 0
    return np.bincount(raw.allele[chosen], raw.values[chosen], count), has_terms


def _quality_by_depth(called: Called) -> pa.Array:
    (record, allele), reads = called.alts, called.allele_tallies["supported_depth"]
    depths = reads[called.offsets[record]] + reads[allele]
    others = called.fits["fitted"] - np.uint64(1)
    is_alone = (others & (others - np.uint64(1)) == 0)[record]
    logs = np.where(
        is_alone, called.fits["no_variant"][record], called.allele_fits["absence"][allele]
    )
    seeds = called.seeds[record] + (allele - called.offsets[record]).astype(np.uint64)
    ratios = numbers.capped_qd(np.floor(-10 * logs + 0.5) / depths, seeds)
    return called.by_alt(rounded(ratios, 2), called.has_alt & (called.tallies["has_ad"] > 0))


def _inbreeding(called: Called) -> pa.Array:
    record, allele = called.alts
    samples, tallies = called.tallies["called_diploids"], called.allele_tallies[allele]
    totals = np.where(np.diff(called.offsets) == 2, 2 * samples, called.tallies["called"])
    frequencies = tallies["expected_count"] / totals[record]
    coefficients = numbers.inbreeding(tallies["heterozygotes"], frequencies, samples[record])
    return called.by_alt(rounded(coefficients, 4), called.has_alt & (samples >= LEAST_SAMPLES))


def _mapping_quality(called: Called) -> pa.Array:
    raw, allele = _raw(called, _SQUARES), called.alts[1]
    squares, reads = _sums(called, raw, 0)[0][allele], called.allele_tallies["depth"][allele]
    return called.by_alt(rounded(np.sqrt(squares / reads), 2), raw.has_key)


def _strand_bias(called: Called) -> dict[str, pa.Array]:
    raw, (record, allele) = _raw(called, _STRANDS), called.alts
    strands = np.column_stack([_sums(called, raw, place)[0] for place in (0, 1)]).astype(np.int64)
    tables = np.hstack([strands[called.offsets[record]], strands[allele]]).clip(0)
    return {
        "AS_FS": called.by_alt(rounded(numbers.fisher_strand(tables), 3), raw.has_key),
        "AS_SOR": called.by_alt(rounded(numbers.strand_odds_ratio(tables), 3), raw.has_key),
    }


def _median(called: Called, key: str) -> pa.Array:
    """An entry is a histogram: a value, its count, and so on. The middle two are averaged."""
    raw = _raw(called, key)
    at = np.flatnonzero(raw.place % 2 == 1)
    at = at[~np.isnan(raw.values[at - 1]) & (raw.values[at] > 0)]
    allele, tenths = raw.allele[at], np.floor((raw.values[at - 1] + 0.001) * 10)
    order = np.lexsort((tenths, allele))
    counts = raw.values[at][order].astype(np.int64)
    totals = np.bincount(allele[order], counts, called.offsets[-1]).astype(np.int64)
    before, ends, values = totals.cumsum() - totals, counts.cumsum(), np.append(tenths[order], 0)
    low, high = (values[ends.searchsorted(before + n // 2, "right")] for n in (totals - 1, totals))
    alts = called.alts[1]
    return called.by_alt(rounded((low + high)[alts] / 20, 3, totals[alts] > 0), raw.has_key)
