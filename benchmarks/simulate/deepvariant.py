"""DeepVariant-shaped gVCFs of whole genomes.

GQ is capped at 50, so a block is long unless depth is low or a base has a mismatching read.
"""

from pathlib import Path

import numpy as np
from numpy.random import Generator

from benchmarks.simulate.files import (
    declare,
    declare_filters,
    header,
    rows_of,
    sample_names,
    write_file_list,
    write_vcf,
)
from benchmarks.simulate.genome import CONTIG, CONTIGS_WITHOUT_ALTS, grch38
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
    make_stretch,
    scatter,
    starts_of,
)

META = [
    *declare_filters("PASS RefCall LowQual NoCall"),
    *declare("INFO", "1", "Integer", "END"),
    *declare("FORMAT", "1", "String", "GT"),
    *declare("FORMAT", "1", "Integer", "GQ DP MIN_DP"),
    *declare("FORMAT", "R", "Integer", "AD"),
    *declare("FORMAT", "A", "Float", "VAF"),
    *declare("FORMAT", "G", "Integer", "PL"),
    *declare("FORMAT", "1", "Integer", "MED_DP"),
    "##DeepVariant_version=1.6.1",
]
MAX_BLOCK_GQ = 50
# DeepVariant works in pieces of this many bases, and no block crosses from one to the next.
PIECE = 1000
BASES_PER_REFCALL = 1000


def write_deepvariant_cohort(folder: Path, samples: int, length: int, seed: int = 1) -> list[Path]:
    rng = np.random.default_rng(seed)
    stretch = make_stretch(rng, CONTIG, 10_000_000, length, samples)
    contigs = grch38(CONTIGS_WITHOUT_ALTS)
    paths = [
        write_vcf(folder / f"{name}.g.vcf.gz", header(META, contigs, [name]), [gvcf(rng, stretch)])
        for name in sample_names(samples)
    ]
    return write_file_list(folder, paths)


def gvcf(rng: Generator, stretch: Stretch) -> str:
    length, depth = len(stretch.bases), stretch.coverage * rng.uniform(28, 40)
    variants = carried(rng, stretch.sites, depth[starts_of(stretch.sites) // WINDOW])
    by_start = {call.start: call for call in [*false_candidates(rng, stretch, depth), *variants]}
    calls = sorted(by_start.values())

    mismatches = scatter(rng, np.minimum(1, (20 / np.maximum(depth, 1)) ** 3), length)
    below_cap = scatter(rng, np.where(3 * depth < MAX_BLOCK_GQ, depth, 0), length)
    cuts = np.r_[np.arange(PIECE - 1, length, PIECE), mismatches, mismatches + 1, below_cap]
    starts, ends = blocks_between(calls, cuts, length)

    lines = block_lines(rng, stretch, starts, ends, depth)
    scores = rng.normal((48, 52), (11, 8), (len(calls), 2)).clip(3).tolist()
    lines += [call_line(stretch, call, *pair) for call, pair in zip(calls, scores, strict=True)]
    return in_order(np.r_[starts, starts_of(calls)], lines)


def false_candidates(rng: Generator, stretch: Stretch, depth: Floats) -> list[Call]:
    """Read errors that were common enough to be looked at. Most become RefCall records."""
    bases = stretch.bases
    starts = rng.integers(0, len(bases) - 1, len(bases) // BASES_PER_REFCALL)
    refs = rng.poisson(0.85 * depth[starts // WINDOW]) + 1
    alts, kinds = 2 + rng.binomial(refs, 0.06), rng.integers(0, 5, len(starts))
    calls = []
    for start, ref_reads, alt_reads, kind in rows_of(starts, refs, alts, kinds):
        base, pair = bases[start], bases[start : start + 2]
        ref = pair if kind == 4 else base
        alt = [*"ACGT".replace(base, ""), pair, base][kind]
        calls.append(Call(start, ref, [alt], [ref_reads, alt_reads]))
    return calls


def block_lines(
    rng: Generator, stretch: Stretch, starts: Integers, ends: Integers, depth: Floats
) -> list[str]:
    reads, lengths = rng.poisson(depth[starts // WINDOW]), ends - starts
    # A base stands alone because it has enough mismatches to fall below the cap.
    enough = np.maximum(0, (3 * reads - MAX_BLOCK_GQ) // 30) + rng.geometric(0.7, len(starts))
    errors = np.minimum(reads // 3, np.where(lengths == 1, enough, rng.random(len(starts)) < 0.05))
    het, hom_alt = 3 * reads - 30 * errors, np.maximum(0, 30 * (reads - 2 * errors) - 1)
    min_depth = reads - rng.binomial(reads, np.minimum(0.3, lengths / 600))
    hom_ref, het = np.maximum(0, -het), np.maximum(0, het)
    quality = np.where(hom_ref > 0, 0, het.clip(1, MAX_BLOCK_GQ))
    contig, offset, bases = stretch.contig, stretch.offset, stretch.bases
    return [
        f"{contig}\t{offset + start + 1}\t.\t{bases[start]}\t<*>\t0\t.\tEND={offset + end}"
        f"\tGT:GQ:MIN_DP:PL\t{'./.' if pl0 else '0/0'}:{gq}:{min_dp}:{pl0},{pl1},{pl2}\n"
        for start, end, gq, min_dp, pl0, pl1, pl2 in rows_of(
            starts, ends, quality, min_depth, hom_ref, het, hom_alt
        )
    ]


def call_line(stretch: Stretch, call: Call, first_score: float, second_score: float) -> str:
    """The scores stand for the network's confidence, which has little to do with depth."""
    start, ref, alts, reads = call
    depth, score = sum(reads), int(first_score)
    if len(alts) == 2:
        gt = (0, 1) if reads[0] > reads[2] else (1, 2)
    else:
        gt = (0, 0) if reads[1] < 0.27 * depth else (1, 1) if reads[1] > 0.8 * depth else (0, 1)
    others = (int(second_score) + 3 * number for number in range(6))
    pl = [0 if each == gt else next(others) for each in genotypes(len(reads), 2)]
    if gt == (0, 0):
        pl[1] = score = score * 2 // 3
        qual, filter_ = 4.3 * 10 ** (-score / 10), "RefCall"
        text = "0/0" if score >= 20 else "./."
    else:
        pl[0] = score
        qual, filter_, text = first_score, "PASS", f"{gt[0]}/{gt[1]}"
    fractions = ",".join([f"{count / depth:g}" for count in reads[1:]])
    return (
        f"{stretch.contig}\t{stretch.offset + start + 1}\t.\t{ref}\t{','.join(alts)},<*>"
        f"\t{round(qual, 1):g}\t{filter_}\t.\tGT:GQ:DP:AD:VAF:PL"
        f"\t{text}:{min(score, int(second_score))}:{depth}:{commas(reads)},0:{fractions},0"
        f":{commas(pl)}{',990' * (len(reads) + 1)}\n"
    )
