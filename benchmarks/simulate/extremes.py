"""gVCF cohorts that are large in one direction only: samples, contigs, or alleles at a site."""

from collections.abc import Iterator, Mapping
from itertools import product
from pathlib import Path

import numpy as np
import pysam
from numpy.random import Generator

from benchmarks.simulate.files import (
    NON_REF_LINE,
    declare,
    header,
    sample_names,
    write_file_list,
    write_vcf,
)
from benchmarks.simulate.genome import CONTIG, random_bases

SCAFFOLD_LENGTH = 200
DISTINCT_BODIES = 500
META = [
    NON_REF_LINE,
    *declare("INFO", "1", "Integer", "END DP"),
    *declare("FORMAT", "1", "String", "GT"),
    *declare("FORMAT", "R", "Integer", "AD"),
    *declare("FORMAT", "1", "Integer", "DP GQ MIN_DP"),
    *declare("FORMAT", "G", "Integer", "PL"),
]
HET_CALL = "GT:AD:DP:GQ:PL\t0/1:14,17,0:31:99:410,0,330,452,381,833"


def write_many_cohort(folder: Path, samples: int, length: int, seed: int = 1) -> list[Path]:
    """The samples take turns at a few hundred genomes, so more samples bring no more sites."""
    rng = np.random.default_rng(seed)
    bases = random_bases(rng, length)
    common = np.array([1, 3, 5]) * length // 6
    bodies = []
    for _ in range(min(samples, DISTINCT_BODIES)):
        starts = [*common[rng.random(len(common)) < 0.3].tolist(), int(rng.integers(length))]
        snps = {start: transition(bases[start]) for start in starts}
        bodies.append("".join(records(rng, CONTIG, bases, snps, mean_block=45)))
    return write_cohort(folder, {CONTIG: bases}, [bodies[n % len(bodies)] for n in range(samples)])


def write_scaffolds_cohort(folder: Path, samples: int, contigs: int, seed: int = 1) -> list[Path]:
    """Every sample has a SNP in the middle of every contig."""
    rng, middle = np.random.default_rng(seed), SCAFFOLD_LENGTH // 2
    genome = {f"scaffold{n}": random_bases(rng, SCAFFOLD_LENGTH) for n in range(contigs)}
    bodies = [
        "".join(
            line
            for name, bases in genome.items()
            for line in records(rng, name, bases, {middle: transition(bases[middle])}, 200)
        )
        for _ in range(samples)
    ]
    return write_cohort(folder, genome, bodies)


def write_repeat_cohort(folder: Path, samples: int, length: int, seed: int = 1) -> list[Path]:
    """Two sites: a SNP that all samples have, and a repeat at which each has its own allele."""
    tracts = map("".join, product(["CTG", "CCG"], repeat=16))
    return write_two_sites(folder, [next(tracts) for _ in range(samples)], length, seed)


def write_plain_cohort(folder: Path, samples: int, length: int, seed: int = 1) -> list[Path]:
    """The same two sites, but all samples have one allele at the repeat."""
    return write_two_sites(folder, ["CTG" * 16] * samples, length, seed)


def write_two_sites(folder: Path, tracts: list[str], length: int, seed: int) -> list[Path]:
    rng, snp, repeat = np.random.default_rng(seed), length // 10, length // 2
    bases = random_bases(rng, length)
    alts = ({snp: transition(bases[snp]), repeat: bases[repeat] + tract} for tract in tracts)
    bodies = ["".join(records(rng, CONTIG, bases, each, mean_block=300)) for each in alts]
    return write_cohort(folder, {CONTIG: bases}, bodies)


def transition(base: str) -> str:
    return {"A": "G", "G": "A", "C": "T", "T": "C"}[base]


def records(
    rng: Generator, contig: str, bases: str, alts: Mapping[int, str], mean_block: int
) -> Iterator[str]:
    """A het call at each 0-based start in `alts`, and reference blocks over all the other bases."""
    breaks = np.flatnonzero(rng.random(len(bases)) < 1 / mean_block).tolist()
    starts = sorted({0, *breaks, *alts, *(start + 1 for start in alts)} - {len(bases)})
    depths = rng.integers(15, 45, len(starts)).tolist()
    for start, end, depth in zip(starts, [*starts[1:], len(bases)], depths, strict=True):
        fixed, gq = f"{contig}\t{start + 1}\t.\t{bases[start]}", min(3 * depth - 20, 99)
        if start in alts:
            yield f"{fixed}\t{alts[start]},<NON_REF>\t402.6\t.\tDP=31\t{HET_CALL}\n"
        else:
            call = f"GT:DP:GQ:MIN_DP:PL\t0/0:{depth}:{gq}:{depth - 4}:0,{gq},{31 * depth}"
            yield f"{fixed}\t<NON_REF>\t.\t.\tEND={end}\t{call}\n"


def write_cohort(folder: Path, genome: Mapping[str, str], bodies: list[str]) -> list[Path]:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "ref.fa").write_text("".join(f">{name}\n{text}\n" for name, text in genome.items()))
    pysam.faidx(str(folder / "ref.fa"))
    lengths = {name: len(bases) for name, bases in genome.items()}
    paths = [
        write_vcf(folder / f"{name}.g.vcf.gz", header(META, lengths, [name]), [body])
        for name, body in zip(sample_names(len(bodies)), bodies, strict=True)
    ]
    return write_file_list(folder, paths)
