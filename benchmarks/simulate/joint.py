"""A joint VCF of biallelic sites with few INFO fields, with its reference in ref.fa."""

from pathlib import Path

import numpy as np
from numpy.random import Generator

from benchmarks.simulate.files import rows_of, sample_names, write_file_list, write_vcf
from benchmarks.simulate.genome import CONTIG, Site, shared_sites, write_reference
from benchmarks.simulate.gvcf import GENOTYPES, MEAN_DEPTH, plain_header

BASES_PER_JOINT_SITE = 60
NO_CALL = len(GENOTYPES)


def write_joint_cohort(folder: Path, samples: int, sites: int, seed: int = 1) -> list[Path]:
    rng = np.random.default_rng(seed)
    bases = write_reference(folder, rng, sites * BASES_PER_JOINT_SITE)
    lines = (joint_line(rng, site, samples) for site in shared_sites(rng, bases, sites, samples))
    path = write_vcf(
        folder / "joint.vcf.gz", plain_header(len(bases), sample_names(samples)), lines
    )
    return write_file_list(folder, [path])


def joint_line(rng: Generator, site: Site, samples: int) -> str:
    copies, depth = rng.binomial(2, site.frequency, samples), rng.poisson(MEAN_DEPTH, samples)
    alt_depth = rng.binomial(depth, copies / 2)
    ref_depth, weight = depth - alt_depth, rng.integers(24, 36, samples)
    pl = np.stack([alt_depth * weight, np.where(copies == 1, 0, 3 * depth), ref_depth * weight])
    pl[copies, np.arange(samples)] = 0
    quality = np.minimum(99, np.sort(pl, axis=0)[1])
    copies[rng.random(samples) < 0.01] = NO_CALL

    calls = "\t".join(
        "./.:.:.:.:."
        if gt == NO_CALL
        else f"{GENOTYPES[gt]}:{refs},{alts}:{refs + alts}:{gq}:{hom_ref},{het},{hom_alt}"
        for gt, refs, alts, gq, hom_ref, het, hom_alt in rows_of(
            copies, ref_depth, alt_depth, quality, *pl
        )
    )
    called = copies != NO_CALL
    return (
        f"{CONTIG}\t{site.start + 1}\t.\t{site.ref}\t{site.alt}\t{pl[0].sum() + 0.5:.1f}\tPASS"
        f"\tAC={copies[called].sum()};AN={2 * called.sum()};DP={depth.sum()}"
        f"\tGT:AD:DP:GQ:PL\t{calls}\n"
    )
