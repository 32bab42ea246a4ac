"""Simulated joint files of a biobank's width: a phased panel, and the same as imputed."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from numpy.random import Generator

from benchmarks.simulate import Shape
from benchmarks.simulate.files import declare, header, sample_names, write_file_list, write_vcf
from benchmarks.simulate.genome import CONTIG

BASES_PER_SITE = 30
TREE_DEPTH = 11
FOUNDERS = 2**TREE_DEPTH
RARE_SHARE, MOST_RARE_COPIES = 0.6, 20
ERRORS = 101  # the steps by which an imputed haplotype can be unsure


def write_panel(folder: Path, samples: int, sites: int, seed: int, is_imputed: bool) -> list[Path]:
    meta = declare("FORMAT", "1", "String", "GT")
    if is_imputed:
        meta += declare("FORMAT", "A", "Float", "DS") + declare("FORMAT", "G", "Float", "GP")
    text = header(meta, {CONTIG: sites * BASES_PER_SITE}, sample_names(samples))
    lines = _lines(np.random.default_rng(seed), samples, sites, is_imputed)
    return write_file_list(folder, [write_vcf(folder / "joint.vcf.gz", text, lines)])


def _lines(rng: Generator, samples: int, sites: int, is_imputed: bool) -> Iterator[str]:
    """Each haplotype copies one founder for a stretch, and a site's ALT is a branch of theirs."""
    texts = np.array([[_call(gt, e, is_imputed) for e in range(ERRORS)] for gt in range(4)], object)
    founders, keys = rng.integers(FOUNDERS, size=2 * samples), "GT:DS:GP" if is_imputed else "GT"
    for site in range(sites):
        switching = rng.integers(2 * samples, size=samples // 1000)
        founders[switching] = rng.integers(FOUNDERS, size=len(switching))
        is_rare = rng.random() < RARE_SHARE
        height = 0 if is_rare else rng.integers(TREE_DEPTH)
        has_alt = founders >> height == rng.integers(FOUNDERS >> height)
        if is_rare:
            has_alt &= has_alt.cumsum() <= rng.integers(MOST_RARE_COPIES) + 1
        genotypes = 2 * has_alt[::2] + has_alt[1::2]
        is_unsure = rng.random(samples) < np.where(genotypes, 0.5, 0.02)
        errors = is_unsure * rng.geometric(0.1, samples).clip(max=ERRORS - 1)
        calls = "\t".join(texts[genotypes, errors])
        yield f"{CONTIG}\t{site * BASES_PER_SITE + 1}\t.\tA\tG\t.\tPASS\t.\t{keys}\t{calls}\n"


def _call(genotype: int, error: int, is_imputed: bool) -> str:
    first, second = divmod(genotype, 2)
    if not is_imputed:
        return f"{first}|{second}"
    p, q = abs(first - error / 500), abs(second - error / 1000)
    odds = (1 - p) * (1 - q), p * (1 - q) + q * (1 - p), p * q
    return f"{first}|{second}:{round(p + q, 3):g}:" + ",".join(f"{round(n, 3):g}" for n in odds)


SHAPES = {
    name: Shape(
        summary,
        partial(write_panel, is_imputed=name == "imputed"),
        samples,
        300,
        "sites",
        BASES_PER_SITE,
        is_joint=True,
    )
    for name, summary, samples in [
        ("panel", "one phased VCF of very many samples, with only GT", 200_000),
        ("imputed", "the same with DS and GP", 50_000),
    ]
}
