"""A joint VCF after GenotypeGVCFs, VQSR, counts by population and VEP. Every site is in a gene."""

from collections.abc import Iterator
from pathlib import Path
from random import Random

import numpy as np
from numpy.random import Generator

from benchmarks.simulate.consequences import CSQ_LINE, POPULATIONS, csq, make_gene
from benchmarks.simulate.files import (
    declare,
    declare_filters,
    header,
    sample_names,
    write_file_list,
    write_vcf,
)
from benchmarks.simulate.genome import (
    CONTIG,
    CONTIGS_WITH_DECOYS,
    Site,
    grch38,
    random_bases,
    shared_sites,
)
from benchmarks.simulate.reads import Integers, commas, genotypes


def by_population(*keys: str) -> str:
    return " ".join(f"{key}_{population}" for key in keys for population in POPULATIONS)


TRANCHES = ["VQSRTrancheSNP99.80to100.00", "VQSRTrancheINDEL99.00to100.00"]
META = [
    *declare_filters(" ".join(["PASS", "LowQual", "ExcessHet", *TRANCHES])),
    *declare("FORMAT", "1", "String", "GT PGT PID"),
    *declare("FORMAT", "1", "Integer", "DP GQ MIN_DP PS RGQ"),
    *declare("FORMAT", "R", "Integer", "AD"),
    *declare("FORMAT", "G", "Integer", "PL"),
    *declare("INFO", "1", "Integer", f"AN DP END {by_population('AN')}"),
    *declare("INFO", "A", "Integer", f"AC MLEAC {by_population('AC', 'AC_Hom')}"),
    *declare("INFO", "A", "Float", f"AF MLEAF {by_population('AF', 'HWE')}"),
    *declare("INFO", "1", "Float", "BaseQRankSum ExcessHet FS InbreedingCoeff MQ MQRankSum QD"),
    *declare("INFO", "1", "Float", "ReadPosRankSum SOR VQSLOD"),
    *declare("INFO", "0", "Flag", "DB NEGATIVE_TRAIN_SITE POSITIVE_TRAIN_SITE"),
    *declare("INFO", "1", "String", "culprit"),
    '##VEP="v110" assembly="GRCh38.p14" dbSNP="154" gencode="GENCODE 44"',
    CSQ_LINE,
]
BASES_PER_VEP_SITE = 150
OFFSET = 10_000_000


def write_vep_cohort(folder: Path, samples: int, sites: int, seed: int = 1) -> list[Path]:
    rng = np.random.default_rng(seed)
    bases = random_bases(rng, sites * BASES_PER_VEP_SITE)
    lines = annotated_lines(rng, Random(seed), shared_sites(rng, bases, sites, samples), samples)
    head = header(META, grch38(CONTIGS_WITH_DECOYS), sample_names(samples))
    return write_file_list(folder, [write_vcf(folder / "joint.vep.vcf.gz", head, lines)])


def annotated_lines(
    rng: Generator, random: Random, sites: list[Site], samples: int
) -> Iterator[str]:
    mean_depths, gene = rng.uniform(26, 42, samples), make_gene(random, OFFSET)
    for start, ref, alt, frequency in sites:
        pos, is_indel, alts = OFFSET + start + 1, len(ref) != len(alt), [alt]
        if pos >= gene.end:
            gene = make_gene(random, pos)
        if random.random() < (0.3 if is_indel else 0.03):
            alts += (
                [ref + alt * count for count in range(1, random.randint(2, 5))]
                if is_indel
                else ["*"]
            )
        # One site in thirty is hard to map, and there many samples have no call.
        coverage = random.random() ** 2 if random.random() < 0.03 else 1
        gt, reads = draw_calls(rng, rng.poisson(mean_depths * coverage), frequency, len(alts))
        phase = f"{pos}_{ref}_{alt}" if random.random() < 0.12 else None
        qual, calls = sample_columns(rng, gt, reads, phase)

        id_ = f"rs{random.randrange(10**4, 16 * 10**8)}" if random.random() < 0.85 else "."
        vqslod = random.gauss(8, 6) if coverage == 1 else random.gauss(-8, 5)
        info = [
            *allele_counts(random, gt, reads),
            *site_statistics(random, int(reads.sum()), vqslod, is_known=id_ != "."),
            f"CSQ={csq(random, gene, pos, ref, alts, id_, frequency)}",
        ]
        yield (
            f"{CONTIG}\t{pos}\t{id_}\t{ref}\t{','.join(alts)}\t{qual + random.random():.2f}"
            f"\t{'PASS' if vqslod > -2 else TRANCHES[is_indel]}\t{';'.join(info)}\t{calls}\n"
        )


def draw_calls(
    rng: Generator, depth: Integers, frequency: float, alts: int
) -> tuple[Integers, Integers]:
    """Each sample's two alleles, and its reads of every allele."""
    samples = len(depth)
    luck = rng.random((samples, 2))
    # A site is listed because somebody has it.
    luck[rng.integers(samples), 0] = 0
    gt = np.where(luck < frequency, 1 + (alts * (luck / frequency) ** 2).astype(np.int64), 0)
    gt.sort(axis=1)
    of_first = rng.binomial(depth, 0.5)
    reads, rows = np.zeros((samples, alts + 1), np.int64), np.arange(samples)
    reads[rows, gt[:, 0]] = of_first
    reads[rows, gt[:, 1]] += depth - of_first
    return gt, reads


def sample_columns(
    rng: Generator, gt: Integers, reads: Integers, phase: str | None
) -> tuple[int, str]:
    """QUAL, and the columns from FORMAT on."""
    samples, alleles = reads.shape
    first, last = np.array(genotypes(alleles, 2)).T
    is_het, depth = first != last, reads.sum(axis=1, keepdims=True)
    fitting = reads[:, first] + reads[:, last] * is_het
    pl = ((depth - fitting) * rng.uniform(24, 40, (samples, 1))).astype(np.int64)
    pl += 3 * fitting * is_het
    pl -= pl.min(axis=1, keepdims=True)
    gq = np.minimum(99, np.sort(pl, axis=1)[:, 1:2])

    ad_slots, pl_slots = commas(["%d"] * alleles), commas(["%d"] * len(first))
    plain = f"%d/%d:{ad_slots}:%d:%d:{pl_slots}"
    keys, carrier = "GT:AD:DP:GQ:PL", plain
    uncalled = f"./.:{commas([0] * alleles)}:0:.:{commas([0] * len(first))}"
    if phase:
        # GATK leaves out the trailing PS of a sample that is not phased.
        keys, plain = "GT:AD:DP:GQ:PGT:PID:PL:PS", f"%d/%d:{ad_slots}:%d:%d:.:.:{pl_slots}"
        carrier = f"%d|%d:{ad_slots}:%d:%d:0|1:{phase}:{pl_slots}:{phase.partition('_')[0]}"
        uncalled = uncalled.replace(":0:.:", ":0:.:.:.:")
    cells = [
        (carrier if row[1] else plain) % tuple(row) if row[2 + alleles] else uncalled
        for row in np.hstack([gt, reads, depth, gq, pl]).tolist()
    ]
    return int(pl[:, 0].sum()), "\t".join([keys, *cells])


def allele_counts(random: Random, gt: Integers, reads: Integers) -> Iterator[str]:
    samples, alleles = reads.shape
    shape, is_called = (len(POPULATIONS), alleles), reads.any(axis=1)
    population = np.arange(samples)[is_called] % len(POPULATIONS)
    slots = gt[is_called] + alleles * population[:, None]
    counts = np.bincount(slots.ravel(), minlength=shape[0] * alleles).reshape(shape)
    homs = np.bincount(slots[slots[:, 0] == slots[:, 1], 0], minlength=counts.size).reshape(shape)

    def frequencies(row: list[int]) -> str:
        total = sum(row)
        return ",".join([f"{count / total:g}" if total else "." for count in row[1:]])

    overall = counts.sum(axis=0).tolist()
    ac, af = commas(overall[1:]), frequencies(overall)
    yield f"AC={ac};AF={af};AN={sum(overall)};MLEAC={ac};MLEAF={af}"
    for name, row, hom in zip(POPULATIONS, counts.tolist(), homs.tolist(), strict=True):
        hwe = ",".join([f"{random.random():g}" if count > 2 else "1" for count in row[1:]])
        yield (
            f"AN_{name}={sum(row)};AC_{name}={commas(row[1:])};AF_{name}={frequencies(row)}"
            f";AC_Hom_{name}={commas([2 * count for count in hom[1:]])};HWE_{name}={hwe}"
        )


def site_statistics(random: Random, depth: int, vqslod: float, is_known: bool) -> Iterator[str]:
    gauss = random.gauss
    yield f"BaseQRankSum={gauss(0, 1):.3f}"
    if is_known:
        yield "DB"
    yield (
        f"DP={depth};ExcessHet={random.expovariate(0.4):.4f};FS={max(0, gauss(1, 3)):.3f}"
        f";InbreedingCoeff={gauss(0, 0.06):.4f};MQ={min(60, gauss(61, 2)):.2f}"
        f";MQRankSum={gauss(0, 0.5):.3f}"
    )
    if vqslod < 0 or (is_known and vqslod > 9):
        yield "NEGATIVE_TRAIN_SITE" if vqslod < 0 else "POSITIVE_TRAIN_SITE"
    yield (
        f"QD={abs(gauss(15, 5)):.2f};ReadPosRankSum={gauss(0.2, 0.7):.3f}"
        f";SOR={random.lognormvariate(-0.3, 0.3):.3f};VQSLOD={vqslod:.2f}"
        f";culprit={random.choice(('DP', 'FS', 'MQ', 'MQRankSum', 'QD', 'SOR'))}"
    )
