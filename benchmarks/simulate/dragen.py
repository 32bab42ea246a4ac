"""DRAGEN-shaped gVCFs of whole genomes. Every second sample is male, and haploid on X and Y."""

import math
from collections.abc import Iterator
from pathlib import Path
from random import Random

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
from benchmarks.simulate.genome import CONTIGS_WITHOUT_ALTS, grch38
from benchmarks.simulate.reads import (
    WINDOW,
    Call,
    Floats,
    Integers,
    Stretch,
    blocks_between,
    carried,
    commas,
    genotypes,
    in_order,
    likelihoods,
    make_stretch,
    scatter,
    starts_of,
    strand_counts,
)

META = [
    NON_REF_LINE,
    *declare("FORMAT", "1", "String", "GT"),
    *declare("FORMAT", "1", "Integer", "DP GQ MIN_DP PS"),
    *declare("FORMAT", "R", "Integer", "AD F1R2 F2R1"),
    *declare("FORMAT", "A", "Float", "AF SQ"),
    *declare("FORMAT", "G", "Float", "GP PRI"),
    *declare("FORMAT", "G", "Integer", "PL"),
    *declare("FORMAT", ".", "Integer", "SPL"),
    *declare("FORMAT", "2", "Integer", "ICNT"),
    *declare("FORMAT", "4", "Integer", "MB SB"),
    *declare("INFO", "1", "Integer", "DP END"),
    *declare("INFO", "1", "Float", "FS FractionInformativeReads MQ MQRankSum QD R2_5P_bias"),
    *declare("INFO", "1", "Float", "ReadPosRankSum SOR"),
    *declare("INFO", "0", "Flag", "DB"),
    *declare_filters("DRAGENSnpHardQUAL DRAGENIndelHardQUAL LowDepth LowGQ PloidyConflict"),
    "##source=DRAGEN_SNV",
]
# Contig, offset, share of the length, and ploidy in females and in males.
LAYOUT = [
    ("chr20", 10_000_000, 0.7, (2, 2)),
    ("chrX", 1_000_000, 0.05, (2, 2)),
    ("chrX", 20_000_000, 0.2, (2, 1)),
    ("chrY", 7_000_000, 0.05, (0, 1)),
]
SNP_PRIOR = 34.77
# Variants this close are on the same reads, and so are phased.
PHASING_DISTANCE = 60


def write_dragen_cohort(folder: Path, samples: int, length: int, seed: int = 1) -> list[Path]:
    rng = np.random.default_rng(seed)
    stretches = [
        (make_stretch(rng, contig, offset, int(length * share), samples), ploidies)
        for contig, offset, share, ploidies in LAYOUT
    ]
    contigs, paths = grch38(CONTIGS_WITHOUT_ALTS), []
    for number, name in enumerate(sample_names(samples)):
        per_copy = rng.uniform(15, 20)
        texts = (
            gvcf(rng, stretch, ploidies[number % 2], per_copy) for stretch, ploidies in stretches
        )
        paths.append(write_vcf(folder / f"{name}.g.vcf.gz", header(META, contigs, [name]), texts))
    return write_file_list(folder, paths)


def gvcf(rng: Generator, stretch: Stretch, copies: int, depth_per_copy: float) -> str:
    # A woman's Y has stray reads only.
    length, depth = len(stretch.bases), stretch.coverage * (copies * depth_per_copy or 0.2)
    ploidy = copies or 2
    site_depths = depth[starts_of(stretch.sites) // WINDOW]
    calls = carried(rng, stretch.sites, site_depths, ploidy) if copies else []
    mismatches = scatter(rng, np.minimum(depth, 0.9), length)
    cuts = np.r_[scatter(rng, np.minimum(depth, 2), length), mismatches, mismatches + 1]
    starts, ends = blocks_between(calls, cuts, length)
    lines = block_lines(rng, stretch, starts, ends, depth, ploidy)
    lines += call_lines(Random(int(rng.integers(2**32))), stretch, calls, ploidy)
    return in_order(np.r_[starts, starts_of(calls)], lines)


def block_lines(
    rng: Generator, stretch: Stretch, starts: Integers, ends: Integers, depth: Floats, ploidy: int
) -> list[str]:
    count, lengths = len(starts), ends - starts
    reads = rng.poisson(depth[starts // WINDOW])
    errors = np.minimum(reads, np.where(lengths == 1, rng.geometric(0.75, count), 0))
    min_depth = reads - rng.binomial(reads, np.minimum(0.2, (lengths - 1) / 200))
    penalty = errors * rng.integers(8, 38, count)
    hom_alt = np.maximum(0, min_depth * rng.integers(30, 46, count) - 2 * penalty)
    # SPL weighs SNPs alone; PL is the lower of that and what the reads say of indels (ICNT).
    snp_het = np.maximum(0, 3 * min_depth - penalty)
    informative = np.minimum(40, rng.binomial(reads, 0.9))
    indel_reads = rng.binomial(reads, 0.002)
    het = np.minimum(snp_het, 3 * informative)
    gq = np.minimum(99, het if ploidy == 2 else hom_alt)
    if ploidy == 2:
        called, uncalled, both = "0/0", "./.", "0,{0},{1}:0,{2},{3}"
    else:
        called, uncalled, both = "0", ".", "0,{1}:0,{3}"
    pl_and_spl = map(
        both.format,
        *(
            column.tolist()
            for column in (het, hom_alt, np.minimum(255, snp_het), np.minimum(255, hom_alt))
        ),
    )
    rows = rows_of(starts, ends, reads, errors, gq, min_depth, informative, indel_reads)
    contig, offset, bases = stretch.contig, stretch.offset, stretch.bases
    return [
        f"{contig}\t{offset + start + 1}\t.\t{bases[start]}\t<NON_REF>\t."
        f"\t{'PASS' if dp > 1 else 'LowDepth'}\tEND={offset + end}\tGT:AD:DP:GQ:MIN_DP:PL:SPL:ICNT"
        f"\t{called if gq else uncalled}:{dp - bad},{bad}:{dp}:{gq}:{min_dp}:{pl}:{good},{indels}\n"
        for (start, end, dp, bad, gq, min_dp, good, indels), pl in zip(
            rows, pl_and_spl, strict=True
        )
    ]


def call_lines(random: Random, stretch: Stretch, calls: list[Call], ploidy: int) -> Iterator[str]:
    positions = [stretch.offset + call.start + 1 for call in calls]
    phase_set = None
    for call, pos, following in zip(calls, positions, [*positions[1:], math.inf], strict=False):
        is_linked = ploidy == 2 and following - pos < PHASING_DISTANCE
        if is_linked:
            phase_set = phase_set or pos
        yield f"{stretch.contig}\t{pos}\t.\t{call_columns(random, call, ploidy, phase_set)}\n"
        if not is_linked:
            phase_set = None


def call_columns(random: Random, call: Call, ploidy: int, phase_set: int | None) -> str:
    """From REF on."""
    reads, depth = [*call.reads, 0], sum(call.reads)
    is_snp = len(call.ref) == len(call.alts[0])
    choices = genotypes(len(reads), ploidy)
    raw = likelihoods(reads, ploidy, random.uniform(25, 38))
    # DRAGEN allows for mismapped reads, which bounds how sure it can be.
    bound = random.uniform(70, 90)
    pl = [value if value < bound else int(bound + (value - bound) / 8) for value in raw]
    prior = SNP_PRIOR if is_snp else random.choice((4, 7, 11, 19, 26, 29))
    priors = [
        prior * len(set(gt) - {0}) + 3 * (len(gt) == 2 and gt[0] == gt[1] != 0) for gt in choices
    ]
    posterior = [value + cost + random.random() for value, cost in zip(pl, priors, strict=True)]
    total = -10 * math.log10(sum(10 ** (-value / 10) for value in posterior))
    gp = [abs(value - total) for value in posterior]
    gt = choices[gp.index(min(gp))]

    failed = []
    if gp[0] < (10.41 if is_snp else 7.83):
        failed.append("DRAGENSnpHardQUAL" if is_snp else "DRAGENIndelHardQUAL")
    if depth <= 1:
        failed.append("LowDepth")
    unused = int(random.expovariate(0.8))
    info = f"DP={depth + unused};MQ={min(250, random.gauss(255, 30)):.2f}"
    if reads[0]:
        info += f";MQRankSum={random.gauss(2, 2):.3f};ReadPosRankSum={random.gauss(1, 1.5):.3f}"
    info += f";FractionInformativeReads={depth / (depth + unused):.3f}"
    info += f";R2_5P_bias={random.gauss(0, 9) if reads[0] else 0:.3f}"

    f1r2 = [random.getrandbits(count).bit_count() for count in reads]
    fields = {
        "GT": ("|" if phase_set else "/").join(map(str, gt)),
        "AD": commas(reads),
        "AF": ",".join([f"{count / depth:.3f}" for count in reads[1:]]),
        "DP": depth,
        "F1R2": commas(f1r2),
        "F2R1": commas([count - part for count, part in zip(reads, f1r2, strict=True)]),
        "GQ": min(99, int(sorted(gp)[1])),
        "PL": commas(pl),
        "SPL": commas([min(255, value) for value in raw[: ploidy + 1]]),
        "ICNT": f"{min(40, depth)},0" if is_snp else f"{reads[0]},{reads[1]}",
        "GP": ",".join([f"{min(value, 450):.4e}" for value in gp]),
        "PRI": ",".join([f"{value:.2f}" for value in priors]),
        "SB": strand_counts(random, reads[0], depth - reads[0]),
        "MB": strand_counts(random, reads[0], depth - reads[0]),
    }
    if phase_set:
        fields["PS"] = phase_set
    return (
        f"{call.ref}\t{','.join(call.alts)},<NON_REF>\t{gp[0]:.2f}\t{';'.join(failed) or 'PASS'}"
        f"\t{info}\t{':'.join(fields)}\t{':'.join(map(str, fields.values()))}"
    )
