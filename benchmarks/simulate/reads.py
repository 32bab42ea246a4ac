"""One sample's reads over a stretch of a contig: its depth, its variants and the blocks between.

These are drawn record by record. Base by base, files of long blocks would take minutes.
"""

from collections.abc import Iterable, Sequence
from functools import cache
from itertools import combinations_with_replacement
from random import Random
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from benchmarks.simulate.files import rows_of
from benchmarks.simulate.genome import Site, random_bases, shared_sites

Integers = NDArray[np.int64]
Floats = NDArray[np.float64]

# Coverage is constant within a window of this many bases.
WINDOW = 100
# Gives a genome about one variant in 650 bases, as people have.
BASES_PER_SITE = 200


class Stretch(NamedTuple):
    """What all samples share. Sites and cuts count from `offset`."""

    contig: str
    offset: int
    bases: str
    sites: list[Site]
    coverage: Floats  # of each window, relative to the sample's mean


class Call(NamedTuple):
    start: int
    ref: str
    alts: list[str]
    reads: list[int]  # of REF and each ALT


def make_stretch(rng: Generator, contig: str, offset: int, length: int, samples: int) -> Stretch:
    bases = random_bases(rng, length)
    sites = shared_sites(rng, bases, length // BASES_PER_SITE, samples)
    windows = length // WINDOW + 1
    # Reads map badly to a few repeats, and to the same ones in everybody.
    repeats = windows // 10 + 1
    mappable = np.where(rng.random(repeats) < 0.04, rng.random(repeats) ** 2, 1)
    coverage = rng.lognormal(0, 0.12, windows) * np.repeat(mappable, 10)[:windows]
    return Stretch(contig, offset, bases, sites, coverage)


def scatter(rng: Generator, per_window: Floats, length: int) -> Integers:
    """Positions at random, as many in each window as expected there."""
    windows = np.repeat(np.arange(len(per_window)), rng.poisson(per_window))
    positions = windows * WINDOW + rng.integers(0, WINDOW, len(windows))
    return positions[positions < length]


def carried(rng: Generator, sites: list[Site], depths: Floats, ploidy: int = 2) -> list[Call]:
    """The variants that one sample has, given the depth to expect at each site."""
    copies = rng.binomial(ploidy, [site.frequency for site in sites])
    depth = rng.poisson(depths)
    alt_reads = rng.binomial(depth, 0.99 * copies / ploidy)
    seen = np.flatnonzero(alt_reads)
    calls = []
    for index, total, alts, luck in rows_of(
        seen, depth[seen], alt_reads[seen], rng.random(len(seen))
    ):
        start, ref, alt, _ = sites[index]
        # Indels lie in repeats, where a sample often has two lengths.
        if len(ref) != len(alt) and luck < 0.25:
            other = int(alts * (0.25 + luck))
            calls.append(Call(start, ref, [alt, ref + alt], [total - alts, alts - other, other]))
        else:
            calls.append(Call(start, ref, [alt], [total - alts, alts]))
    return calls


def starts_of(records: Iterable[Site | Call]) -> Integers:
    return np.array([record.start for record in records], np.int64)


def blocks_between(calls: list[Call], cuts: Integers, length: int) -> tuple[Integers, Integers]:
    """Starts and ends of blocks that fill what the sorted calls leave, and break at each cut."""
    starts = starts_of(calls)
    ends = starts + np.array([len(call.ref) for call in calls], np.int64)
    edges = np.unique(np.r_[0, cuts, starts, ends, length].clip(0, length))
    reach = np.r_[0, np.maximum.accumulate(ends)]
    is_free = edges[:-1] >= reach[np.searchsorted(starts, edges[:-1], side="right")]
    return edges[:-1][is_free], edges[1:][is_free]


def in_order(starts: Integers, lines: list[str]) -> str:
    return "".join([lines[index] for index in np.argsort(starts, kind="stable").tolist()])


@cache
def genotypes(alleles: int, ploidy: int) -> list[tuple[int, ...]]:
    """In the order of a Number=G field."""
    return sorted(combinations_with_replacement(range(alleles), ploidy), key=lambda gt: gt[::-1])


def likelihoods(reads: list[int], ploidy: int, weight: float) -> list[int]:
    """PL: a read costs `weight` if a genotype lacks its allele, and 3 if it has two alleles."""
    depth, costs = sum(reads), []
    for genotype in genotypes(len(reads), ploidy):
        first, last = genotype[0], genotype[-1]
        fitting = reads[first] if first == last else reads[first] + reads[last]
        costs.append(int((depth - fitting) * weight) + 3 * fitting * (first != last))
    least = min(costs)
    return [cost - least for cost in costs]


def commas(values: Sequence[object]) -> str:
    return ",".join(map(str, values))


def strand_counts(random: Random, refs: int, alts: int) -> str:
    forward_refs, forward_alts = (random.getrandbits(count).bit_count() for count in (refs, alts))
    return f"{forward_refs},{refs - forward_refs},{forward_alts},{alts - forward_alts}"
