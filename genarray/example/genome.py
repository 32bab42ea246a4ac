"""What the example's samples share: a reference, genes and variable sites."""

from random import Random
from typing import NamedTuple

LENGTHS = {"chr20": 20_000, "chr21": 5_000, "chrX": 4_000, "chrY": 1_000}
POPULATIONS = "east", "north", "south"
# Far denser than a real genome, so that kinship and a PCA have enough sites.
_SPACING = 25
_LONGEST_INDEL = 5
_FST = 0.15
_TRANSITIONS = dict(zip("ACGT", "GTAC", strict=True))


class Gene(NamedTuple):
    name: str
    contig: str
    strand: str
    exons: list[tuple[int, int]]  # 1-based and inclusive


GENES = [
    Gene("GENE1", "chr20", "+", [(1_001, 1_600), (2_401, 3_000)]),
    Gene("GENE2", "chr20", "-", [(6_001, 6_600), (7_401, 8_000)]),
    Gene("GENE3", "chr20", "+", [(12_001, 12_600), (13_401, 14_000)]),
    Gene("GENE4", "chr21", "+", [(1_001, 1_600), (2_401, 3_000)]),
    Gene("GENE5", "chrX", "-", [(1_001, 1_600), (2_401, 3_000)]),
]


class Site(NamedTuple):
    contig: str
    pos: int
    alleles: list[str]  # REF first
    frequencies: dict[str, float]  # of all ALTs together, in each population


def make_reference(rng: Random) -> dict[str, str]:
    return {name: "".join(rng.choices("ACGT", k=length)) for name, length in LENGTHS.items()}


def make_sites(rng: Random, reference: dict[str, str]) -> list[Site]:
    """No two overlap, and none lies on a multiple of the spacing, where variants are planted."""
    sites = []
    for contig, bases in reference.items():
        for window in range(0, len(bases), _SPACING):
            start = window + rng.randrange(_SPACING - _LONGEST_INDEL - 1)
            sites.append(Site(contig, start + 1, _alleles(rng, bases, start), _frequencies(rng)))
    return sites


def private_snp(reference: dict[str, str], contig: str, pos: int) -> Site:
    """A site whose ALT no population has."""
    ref = reference[contig][pos - 1]
    return Site(contig, pos, [ref, _TRANSITIONS[ref]], dict.fromkeys(POPULATIONS, 0))


def _alleles(rng: Random, bases: str, start: int) -> list[str]:
    kind, size, ref = rng.random(), rng.randint(1, _LONGEST_INDEL), bases[start]
    others = [base for base in "ACGT" if base != ref]
    # An indel whose last base differs from its first is left-aligned.
    if kind < 0.08 and bases[start + size] != ref:
        return [bases[start : start + size + 1], ref]
    if 0.08 <= kind < 0.14:
        return [ref, ref + "".join(rng.choices(others, k=size))]
    if kind > 0.98:
        return [ref, *rng.sample(others, 2)]
    return [ref, _TRANSITIONS[ref] if rng.random() < 0.53 else rng.choice(others)]


def _frequencies(rng: Random) -> dict[str, float]:
    """By Balding and Nichols' model of drift."""
    ancestral, weight = rng.uniform(0.1, 0.8) ** 2, (1 - _FST) / _FST
    return {
        name: rng.betavariate(weight * ancestral, weight * (1 - ancestral)) for name in POPULATIONS
    }
