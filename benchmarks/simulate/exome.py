"""Exomes as GATK 4's HaplotypeCaller writes them, with GQ bands ten wide.

A target is one deep block, with a few short ones on the slope at either side. Blocks of thousands
of bases with hardly a read lie between targets.
"""

from pathlib import Path
from random import Random
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from benchmarks.simulate.files import (
    NON_REF_LINE,
    declare,
    declare_filters,
    header,
    rows_of,
    sample_names,
    write_file_list,
    write_vcf,
)
from benchmarks.simulate.genome import CONTIGS_WITH_DECOYS, Site, grch38, random_bases, shared_sites
from benchmarks.simulate.reads import (
    Call,
    Floats,
    Integers,
    blocks_between,
    carried,
    commas,
    genotypes,
    in_order,
    likelihoods,
    starts_of,
    strand_counts,
)

GQ_BANDS = range(0, 100, 10)
META = [
    NON_REF_LINE,
    *declare_filters("LowQual"),
    *declare("FORMAT", "1", "String", "GT PGT PID"),
    *declare("FORMAT", "1", "Integer", "DP GQ MIN_DP PS"),
    *declare("FORMAT", "R", "Integer", "AD"),
    *declare("FORMAT", "G", "Integer", "PL"),
    *declare("FORMAT", "4", "Integer", "SB"),
    *(
        f"##GVCFBlock{low}-{low + 10}=minGQ={low}(inclusive),maxGQ={low + 10}(exclusive)"
        for low in GQ_BANDS
    ),
    *declare("INFO", "1", "Integer", "DP END"),
    *declare(
        "INFO", "1", "Float", "BaseQRankSum ExcessHet InbreedingCoeff MQRankSum ReadPosRankSum"
    ),
    *declare("INFO", "A", "Integer", "MLEAC"),
    *declare("INFO", "A", "Float", "MLEAF"),
    *declare("INFO", "2", "Integer", "RAW_MQandDP"),
    "##source=HaplotypeCaller",
]
CONTIGS = ["chr1", "chr2", "chr11", "chr17", "chr19", "chrX"]
BASES_PER_TARGET = 12_000
BASES_PER_SITE = 350
# Depth falls from the target's to nothing over this many bases at either side.
SLOPE = 150
OFF_TARGET_DEPTH = 0.3
PHASING_DISTANCE = 40


class Capture(NamedTuple):
    """One contig's targets, which all samples share."""

    contig: str
    bases: str
    starts: Integers
    ends: Integers
    efficiency: Floats
    sites: list[Site]


def write_exome_cohort(folder: Path, samples: int, targets: int, seed: int = 1) -> list[Path]:
    rng = np.random.default_rng(seed)
    captures = [make_capture(rng, name, -(-targets // len(CONTIGS)), samples) for name in CONTIGS]
    contigs, paths = grch38(CONTIGS_WITH_DECOYS), []
    for name in sample_names(samples):
        mean_depth = rng.uniform(50, 110)
        texts = (gvcf(rng, capture, mean_depth) for capture in captures)
        paths.append(write_vcf(folder / f"{name}.g.vcf.gz", header(META, contigs, [name]), texts))
    return write_file_list(folder, paths)


def make_capture(rng: Generator, contig: str, targets: int, samples: int) -> Capture:
    widths = 60 + rng.lognormal(4.5, 0.8, targets).astype(np.int64)
    # Most gaps are introns; a few, between genes, are a hundred times as long.
    gaps = rng.lognormal(0, 1.7, targets)
    gaps = 3 * SLOPE + (gaps / gaps.mean() * (BASES_PER_TARGET - 3 * SLOPE - 200)).astype(np.int64)
    ends = np.cumsum(gaps + widths)
    starts, bases = ends - widths, random_bases(rng, int(ends[-1]) + 2 * SLOPE)
    sites = []
    for first, last in rows_of(starts - SLOPE, ends + SLOPE):
        count = int(rng.poisson((last - first) / BASES_PER_SITE))
        near = shared_sites(rng, bases[first:last], count, samples)
        sites += [site._replace(start=first + site.start) for site in near]
    return Capture(contig, bases, starts, ends, rng.lognormal(-0.1, 0.5, targets), sites)


def gvcf(rng: Generator, capture: Capture, mean_depth: float) -> str:
    contig, bases, firsts, lasts, efficiency, sites = capture
    peaks = mean_depth * efficiency * rng.lognormal(0, 0.15, len(firsts))
    corners = np.stack([firsts - SLOPE, firsts, lasts, lasts + SLOPE], axis=1).ravel()
    heights = np.outer(peaks, [0, 1, 1, 0]).ravel() + OFF_TARGET_DEPTH
    calls = carried(rng, sites, np.interp(starts_of(sites), corners, heights))

    # GQ is about three times the depth, so a block ends where a slope crosses a third of a band.
    climbed = np.array(GQ_BANDS[1:]) / 3 / peaks[:, None]
    distance = (SLOPE * (1 - climbed)).astype(np.int64)
    cuts = np.r_[
        (firsts[:, None] - distance)[climbed < 1], (lasts[:, None] + distance)[climbed < 1]
    ]
    starts, ends = blocks_between(calls, cuts + rng.integers(-4, 5, len(cuts)), len(bases))

    expected = np.interp((starts + ends) // 2, corners, heights)
    at_edges = np.minimum(*(np.interp(edge, corners, heights) for edge in (starts, ends)))
    is_gap = expected < 2 * OFF_TARGET_DEPTH
    min_depth = np.where(is_gap, 0, rng.normal(at_edges, 0.6).clip(0).round().astype(np.int64))
    depth = np.maximum(min_depth, rng.normal(expected, 0.6).round().astype(np.int64))
    errors = (rng.random(len(starts)) < 0.3) * rng.integers(1, 8, len(starts))
    het = (3 * min_depth - errors).clip(0, 120)
    hom_alt = np.where(rng.random(len(starts)) < 0.5, 15 * het, rng.integers(9 * het, 14 * het + 1))
    lines = [
        f"{contig}\t{start + 1}\t.\t{bases[start]}\t<NON_REF>\t.\t.\tEND={end}"
        f"\tGT:DP:GQ:MIN_DP:PL\t0/0:{dp}:{gq}:{min_dp}:0,{pl1},{pl2}\n"
        for start, end, dp, gq, min_dp, pl1, pl2 in rows_of(
            starts, ends, depth, np.minimum(99, het), min_depth, het, hom_alt
        )
    ]
    random = Random(int(rng.integers(2**32)))
    for index, call in enumerate(calls):
        near = [
            other
            for other in calls[max(0, index - 1) : index + 2]
            if abs(other.start - call.start) < PHASING_DISTANCE
        ]
        lines.append(call_line(random, contig, call, near[0] if len(near) > 1 else None))
    return in_order(np.r_[starts, starts_of(calls)], lines)


def call_line(random: Random, contig: str, call: Call, phased_with: Call | None) -> str:
    reads, depth = [*call.reads, 0], sum(call.reads)
    pl = likelihoods(reads, 2, random.uniform(24, 36))
    gt = genotypes(len(reads), 2)[pl.index(0)]
    copies = [gt.count(allele) for allele in range(1, len(reads))]
    squared_mq = 3600 * depth - (random.random() < 0.2) * random.randrange(900 * depth)
    info = (
        f"DP={depth};ExcessHet=0.0000;MLEAC={commas(copies)}"
        f";MLEAF={commas([('0.00', '0.500', '1.00')[count] for count in copies])}"
    )
    if reads[0]:
        info = (
            f"BaseQRankSum={random.gauss(0, 1.5):.3f};{info};MQRankSum=0.000"
            f";RAW_MQandDP={squared_mq},{depth};ReadPosRankSum={random.gauss(0, 1):.3f}"
        )
    else:
        info += f";RAW_MQandDP={squared_mq},{depth}"
    common = f"{commas(reads)}:{depth}:{min(99, sorted(pl)[1])}"
    if phased_with:
        first = phased_with.start + 1
        keys = "GT:AD:DP:GQ:PGT:PID:PL:PS:SB"
        values = (
            f"{gt[0]}|{gt[1]}:{common}:{min(1, gt[0])}|1"
            f":{first}_{phased_with.ref}_{phased_with.alts[0]}:{commas(pl)}:{first}"
        )
    else:
        keys, values = "GT:AD:DP:GQ:PL:SB", f"{gt[0]}/{gt[1]}:{common}:{commas(pl)}"
    return (
        f"{contig}\t{call.start + 1}\t.\t{call.ref}\t{','.join(call.alts)},<NON_REF>"
        f"\t{max(0, pl[0] - 7.36):.2f}\t.\t{info}\t{keys}"
        f"\t{values}:{strand_counts(random, reads[0], depth - reads[0])}\n"
    )
