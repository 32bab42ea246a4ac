"""HaplotypeCaller-shaped gVCFs of whole genomes, with their reference in ref.fa.

Reference blocks come from simulated 30x read depth cut into HaplotypeCaller's default GQ bands,
so records are short and irregular, as in real files.
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.random import Generator

from benchmarks.simulate.files import (
    NON_REF_LINE,
    declare,
    header,
    rows_of,
    sample_names,
    write_file_list,
    write_vcf,
)
from benchmarks.simulate.genome import CONTIG, Site, shared_sites, write_reference

GQ_BANDS = np.array([*range(1, 61), 70, 80, 90, 99])
MEAN_DEPTH = 30
READ_LENGTH = 100
BASES_PER_GVCF_SITE = 150
GENOTYPES = ("0/0", "0/1", "1/1")
FIELDS = [
    ("FORMAT", "GT", "1", "String"),
    ("FORMAT", "AD", "R", "Integer"),
    ("FORMAT", "DP", "1", "Integer"),
    ("FORMAT", "GQ", "1", "Integer"),
    ("FORMAT", "MIN_DP", "1", "Integer"),
    ("FORMAT", "PGT", "1", "String"),
    ("FORMAT", "PID", "1", "String"),
    ("FORMAT", "PL", "G", "Integer"),
    ("FORMAT", "SB", "4", "Integer"),
    ("INFO", "END", "1", "Integer"),
    ("INFO", "AC", "A", "Integer"),
    ("INFO", "AN", "1", "Integer"),
    ("INFO", "BaseQRankSum", "1", "Float"),
    ("INFO", "DP", "1", "Integer"),
    ("INFO", "MLEAC", "A", "Integer"),
    ("INFO", "MLEAF", "A", "Float"),
    ("INFO", "MQ", "1", "Float"),
    ("INFO", "MQRankSum", "1", "Float"),
    ("INFO", "ReadPosRankSum", "1", "Float"),
]


def write_gvcf_cohort(folder: Path, samples: int, length: int, seed: int = 1) -> list[Path]:
    rng = np.random.default_rng(seed)
    bases = write_reference(folder, rng, length)
    sites = shared_sites(rng, bases, length // BASES_PER_GVCF_SITE, samples)
    paths = [
        write_vcf(
            folder / f"{name}.g.vcf.gz", plain_header(length, [name]), gvcf(rng, bases, sites)
        )
        for name in sample_names(samples)
    ]
    return write_file_list(folder, paths)


def plain_header(length: int, samples: list[str]) -> str:
    fields = (
        line for kind, key, number, type_ in FIELDS for line in declare(kind, number, type_, key)
    )
    return header([NON_REF_LINE, *fields], {CONTIG: length}, samples)


def gvcf(rng: Generator, bases: str, sites: list[Site]) -> Iterator[str]:
    """One sample's records, which cover every base once."""
    length = len(bases)
    reads_begun = np.cumsum(rng.poisson(MEAN_DEPTH / READ_LENGTH, length + READ_LENGTH))
    depth = np.maximum(2, reads_begun[READ_LENGTH:] - reads_begun[:-READ_LENGTH])
    errors = (rng.random(length) < 0.07) * rng.integers(5, 40, length)
    quality = np.maximum(0, 3 * depth - errors)
    band = np.searchsorted(GQ_BANDS, quality, side="right")

    variants = {}
    alt_copies = rng.binomial(2, [site.frequency for site in sites]).tolist()
    for site, copies in zip(sites, alt_copies, strict=True):
        span = slice(site.start, site.start + len(site.ref))
        if copies and band[span].min() >= 0:
            variants[site.start] = gvcf_variant_line(rng, site, copies, int(depth[site.start]))
            # A negative band of its own makes the variant one record and keeps others off it.
            band[span] = -1 - site.start

    starts = np.flatnonzero(np.r_[True, band[1:] != band[:-1]])
    ends = np.r_[starts[1:], length]
    mean_depth = np.add.reduceat(depth, starts) // (ends - starts)
    min_depth = np.minimum.reduceat(depth, starts)
    min_quality = np.minimum.reduceat(quality, starts)
    weight = rng.integers(24, 40, len(starts))
    hom_alt_pl = min_quality + min_depth * weight + rng.integers(0, 30, len(starts))
    records = rows_of(starts, ends, mean_depth, min_quality, min_depth, hom_alt_pl)
    for start, end, dp, het, min_dp, hom_alt in records:
        yield variants.get(start) or (
            f"{CONTIG}\t{start + 1}\t.\t{bases[start]}\t<NON_REF>\t.\t.\tEND={end}"
            f"\tGT:DP:GQ:MIN_DP:PL\t0/0:{dp}:{min(het, 99)}:{min_dp}:0,{het},{hom_alt}\n"
        )


def gvcf_variant_line(rng: Generator, site: Site, copies: int, depth: int) -> str:
    is_het = copies == 1
    alts = min(depth - 1, max(1, int(rng.binomial(depth, 0.5)))) if is_het else depth
    refs, weight = depth - alts, int(rng.integers(24, 36))
    hom_ref, het, hom_alt = alts * weight, 0 if is_het else 3 * depth, refs * weight
    forward_refs, forward_alts = int(rng.binomial(refs, 0.5)), int(rng.binomial(alts, 0.5))
    z = rng.normal(size=3)

    info = f"DP={depth};MLEAC={copies},0;MLEAF={copies / 2:.3f},0.00;MQ={60 - abs(z[0]) / 4:.2f}"
    if is_het:
        info = f"BaseQRankSum={z[0]:.3f};{info};MQRankSum={z[1]:.3f};ReadPosRankSum={z[2]:.3f}"
    gq = min(99, sorted((hom_ref, het, hom_alt))[1])
    non_ref_pl = f"{hom_ref + 3 * refs},{hom_alt + 3 * alts},{hom_ref + hom_alt + 3 * refs}"
    return (
        f"{CONTIG}\t{site.start + 1}\t.\t{site.ref}\t{site.alt},<NON_REF>\t{hom_ref + 0.77:.2f}"
        f"\t.\t{info}\tGT:AD:DP:GQ:PL:SB\t{GENOTYPES[copies]}:{refs},{alts},0:{depth}:{gq}"
        f":{hom_ref},{het},{hom_alt},{non_ref_pl}"
        f":{forward_refs},{refs - forward_refs},{forward_alts},{alts - forward_alts}\n"
    )
