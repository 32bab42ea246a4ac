"""GATK's standard annotations."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from genarray.core.arrow import as_lists
from genarray.core.batch import true_lengths
from genarray.core.fields import COUNT_FIELDS, END_FIELD, Field, FieldType
from genarray.core.ragged import Array
from genarray.genotyping.gatk import numbers
from genarray.genotyping.gatk.called import Called
from genarray.genotyping.gatk.numbers import rounded, rounded_frequencies

LEAST_SAMPLES = 10  # for an inbreeding coefficient


def info_field(name: str, number: str, description: str, is_whole: bool = False) -> Field:
    kind = FieldType.INTEGER if is_whole else FieldType.FLOAT
    return Field(f"INFO/{name}", kind, number, description)


_RANKS = "Z-score of ALT's {} against REF's; the median over the samples' records"
MEDIANS = [
    info_field("BaseQRankSum", "1", _RANKS.format("base qualities")),
    info_field("ClippingRankSum", "1", _RANKS.format("clipped bases")),
    info_field("MQRankSum", "1", _RANKS.format("mapping qualities")),
    info_field("ReadPosRankSum", "1", _RANKS.format("positions in the reads")),
    info_field("MQ", "1", "Root mean square of the mapping qualities"),
    info_field("MQ0", "1", "Reads with mapping quality 0", is_whole=True),
    info_field("ExcessHet", "1", "Phred-scaled p of an excess of heterozygotes"),
]
SUMS = [
    info_field("RAW_MQ", "1", "Sum of the squared mapping qualities"),
    info_field("MQ_DP", "1", "Reads behind RAW_MQ", is_whole=True),
    info_field("RAW_MQandDP", "2", "Sum of the squared mapping qualities, and their reads"),
]
NDA = info_field("NDA", "1", "ALT alleles that were found here, kept or not", is_whole=True)
MADE = [
    *COUNT_FIELDS.values(),
    END_FIELD,
    info_field("DP", "1", "Depth over all samples", is_whole=True),
    info_field("MLEAC", "A", "Likeliest count of each ALT allele", is_whole=True),
    info_field("MLEAF", "A", "Likeliest frequency of each ALT allele"),
    info_field("QD", "1", "QUAL over the carriers' depth"),
    info_field("FS", "1", "Phred-scaled p of strand bias, by Fisher's exact test"),
    info_field("SOR", "1", "Strand bias, as a symmetric odds ratio"),
    info_field("InbreedingCoeff", "1", "Inbreeding coefficient, from the genotype likelihoods"),
    *(each for each in MEDIANS if each.name in ("MQ", "ExcessHet")),
]


def standard_info(called: Called, counts_alleles: bool) -> dict[str, pa.Array]:
    info = {field.name: _median(called, field) for field in MEDIANS}
    depths = called.fitted.combined.depths[called.chosen["site"]]
    info["DP"] = pa.array(depths, mask=depths == 0)
    info |= _mapping_quality(called, depths, info["MQ"])
    info |= _counts(called) | _read_evidence(called) | _heterozygosity(called, info["ExcessHet"])
    if counts_alleles:
        alts = called.fitted.combined.batch.known_allele_counts[called.chosen["site"]] - 1
        info["NDA"] = pa.array(alts, mask=~called.is_fitted)
    return info


def symbolic_ends(called: Called, alleles: Sequence[tuple[str, ...]]) -> pa.Array:
    """END, for the records with an ALT such as <DEL>, which means nothing without it."""
    is_symbolic = np.array([any(alt[0] == "<" for alt in each[1:]) for each in alleles], bool)
    batch, own = called.fitted.combined.batch, called.fitted.combined.own
    lengths = np.ones(len(batch), np.int64)
    if is_symbolic.any():
        own = own[batch.step.alleles.cells_with(lambda each: each.is_symbolic)[own["cell"]]]
        cells = batch.records.cells.take(own["cell"])
        np.maximum.at(lengths, own["site"], true_lengths(cells))
    return pa.array(called.positions[1] + lengths[called.chosen["site"]] - 1, mask=~is_symbolic)


def _median(called: Called, field: Field) -> pa.Array:
    """The upper of the middle two, as in GenomicsDB."""
    sites, values = called.fitted.combined.info_values(field.key)
    # Several times as fast as lexsort, whose sorts are stable.
    order = values.argsort()
    values = values[order][
        np.sort(sites[order].astype(np.int64) << 32 | np.arange(len(order))) % 2**32
    ]
    first, stop = (sites.searchsorted(called.chosen["site"], side) for side in ("left", "right"))
    medians = np.append(values, values.dtype.type(0))[first + (stop - first) // 2]
    if field.type.is_integer:
        return pa.array(medians.astype(np.int64), mask=first == stop)
    # By way of its digits, a 32-bit float becomes the double that was written.
    return pa.array(medians, mask=first == stop).cast(pa.string()).cast(pa.float64())


def _sum(called: Called, name: str, element: int = 0) -> tuple[Array, Array]:
    """By record, with whether it has any term."""
    sites, values = called.fitted.combined.info_values(f"INFO/{name}", element)
    count, written = len(called.fitted.fits), called.chosen["site"]
    has_terms = np.bincount(sites, minlength=count)[written] > 0
    return np.bincount(sites, values, count)[written].astype(float), has_terms


def _mapping_quality(called: Called, depths: Array, medians: pa.Array) -> dict[str, pa.Array]:
    (squares, has_squares), (reads, has_reads) = (_sum(called, "RAW_MQandDP", n) for n in (0, 1))
    (old_squares, has_old), (old_reads, has_old_reads) = (
        _sum(called, "RAW_MQ"),
        _sum(called, "MQ_DP"),
    )
    has_new = has_squares & has_reads
    counted = np.where(has_old_reads, old_reads, depths - called.tallies["hom_ref_depth"])
    old = np.floor(old_squares + 0.5) / np.where(counted > 0, counted, np.nan)
    made = rounded(np.sqrt(np.where(has_new, squares / reads, old)), 2)
    is_raw = has_new & ~called.is_fitted
    pairs = pa.array(np.column_stack([squares, reads])[is_raw].ravel().astype(np.int64))
    return {
        "MQ": _either((has_new | has_old) & called.is_fitted, made, medians),
        "RAW_MQ": rounded(old_squares, 2, has_old),
        "MQ_DP": pa.array(old_reads.astype(np.int64), mask=~has_old_reads),
        "RAW_MQandDP": as_lists(pairs, 2 * is_raw),
    }


def _counts(called: Called) -> dict[str, pa.Array]:
    (record, allele), tallies, has_alt = called.alts, called.tallies, called.has_alt
    counts = called.allele_tallies["count"][allele]
    likeliest = called.allele_fits["count"][allele]
    shares = np.minimum(likeliest / tallies["called_before"][record], 1)
    return {
        "AN": pa.array(tallies["called"], mask=~has_alt),
        "AC": called.by_alt(pa.array(counts), has_alt),
        "AF": called.by_alt(rounded_frequencies(counts / tallies["called"][record]), has_alt),
        "MLEAC": called.by_alt(pa.array(likeliest), called.is_fitted),
        "MLEAF": called.by_alt(rounded_frequencies(shares), called.is_fitted),
    }


def _read_evidence(called: Called) -> dict[str, pa.Array]:
    tallies = called.tallies
    supported = tallies["supported_depth"]
    depths = np.where(supported > 0, supported, tallies["carrier_depth"])
    has_strands = called.has_alt & (tallies["has_strands"] > 0)
    ratios = numbers.capped_qd(called.quals / depths, called.seeds)
    return {
        "QD": rounded(ratios, 2, called.has_alt & (depths > 0)),
        "FS": rounded(numbers.fisher_strand(tallies["deep_strands"]), 3, has_strands),
        "SOR": rounded(numbers.strand_odds_ratio(tallies["strands"]), 3, has_strands),
    }


def _heterozygosity(called: Called, medians: pa.Array) -> dict[str, pa.Array]:
    tallies = called.tallies
    ref, het, hom = tallies["shares"].T
    frequencies = (2 * ref + het) / (2 * (ref + het + hom))
    coefficients = numbers.inbreeding(het, frequencies, tallies["diploids"])
    is_large = called.has_alt & (tallies["diploids"] >= LEAST_SAMPLES)
    excess = rounded(numbers.excess_het(tallies["whole_shares"]), 4)
    return {
        "InbreedingCoeff": rounded(coefficients, 4, is_large),
        "ExcessHet": _either(called.has_alt & (tallies["called_diploids"] > 0), excess, medians),
    }


def _either(takes_first: Array, first: pa.Array, second: pa.Array) -> pa.Array:
    return pa.concat_arrays([second, first]).take(np.arange(len(first)) + len(first) * takes_first)
