"""Coded genotypes, as `_genotypes.pxd` defines them, and their allele counts."""

import re

import numpy as np

from genarray.core import _genotypes
from genarray.core.fields import AC, AF, AN
from genarray.core.intervals import Int64s
from genarray.core.ragged import Array, Ragged, expand

SEPARATORS = ("", "/", "|")
"""The text of each Separator."""


def allele_of(codes: Array) -> Array:
    """-1 for `.`, and less for padding."""
    return (codes >> 2) - 1


def separator_of(codes: Array) -> Array:
    return codes & 3


def code_of(alleles: Array, separators: Array) -> Array:
    codes: Array = (alleles + 1) * 4 + separators
    return codes


def parse_genotype(text: str) -> tuple[int, ...]:
    pairs = re.findall(r"([/|]?)([^/|]+)", text)
    alleles = np.array([-1 if allele == "." else int(allele) for _, allele in pairs])
    separators = np.array([SEPARATORS.index(before) for before, _ in pairs])
    return tuple(code_of(alleles, separators).tolist())


def count_alleles(genotypes: Ragged, allele_counts: Int64s) -> Ragged:
    """For each cell of genotypes, the copies of each of its alleles, REF first."""
    counts = Ragged.from_lengths(allele_counts, np.zeros(allele_counts.sum(), np.int64))
    _genotypes.count_alleles(genotypes, counts)
    return counts


def count_fields(
    genotypes: Ragged, allele_counts: Int64s, are_halves: bool = False
) -> dict[str, Ragged]:
    """AC, AN and AF. AF has six digits, as in bcftools, and is absent where AN is 0.

    If the alleles `are_halves` of copies, AC is rounded up, so that it is 0 only without a carrier.
    """
    counts = count_alleles(genotypes, allele_counts)
    site, allele = expand(allele_counts)
    called = np.add.reduceat(counts.values, counts.offsets[:-1])
    has_frequency = (allele > 0) & (called[site] > 0)
    frequencies, places = np.unique(
        counts.values[has_frequency] / called[site[has_frequency]], return_inverse=True
    )
    rounded = np.array([float(f"{each:g}") for each in frequencies.tolist()], np.float32)
    copies = counts.values
    if are_halves:
        called, raised = called // 2, (copies + 1) // 2 * (allele > 0)
        # bcftools refuses a site whose AC adds up to more than AN, as it could without any REF.
        is_over = np.add.reduceat(raised, counts.offsets[:-1]) > called
        copies = np.where(is_over[site], copies // 2, raised)
    return {
        AC: Ragged.from_lengths(allele_counts - 1, copies[allele > 0]),
        AN: Ragged(np.arange(len(called) + 1), called),
        AF: Ragged.from_lengths((allele_counts - 1) * (called > 0), rounded[places]),
    }
