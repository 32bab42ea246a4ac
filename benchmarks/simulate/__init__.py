"""Simulated cohorts, one module for each shape. Run `python -m benchmarks.simulate --help`."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from benchmarks.simulate.deepvariant import write_deepvariant_cohort
from benchmarks.simulate.dragen import write_dragen_cohort
from benchmarks.simulate.exome import BASES_PER_TARGET, write_exome_cohort
from benchmarks.simulate.extremes import (
    SCAFFOLD_LENGTH,
    write_many_cohort,
    write_plain_cohort,
    write_repeat_cohort,
    write_scaffolds_cohort,
)
from benchmarks.simulate.gvcf import write_gvcf_cohort
from benchmarks.simulate.joint import BASES_PER_JOINT_SITE, write_joint_cohort
from benchmarks.simulate.vep import BASES_PER_VEP_SITE, write_vep_cohort

__all__ = ["SHAPES", "Shape", "write_gvcf_cohort", "write_joint_cohort"]


class Shape(NamedTuple):
    """`write` takes a folder, samples, a size and a seed. The defaults are the benchmark's."""

    summary: str
    write: Callable[[Path, int, int, int], list[Path]]
    samples: int
    size: int
    size_name: str = "length"
    bases_per_unit: int = 1
    is_joint: bool = False


SHAPES = {
    "gvcf": Shape("a HaplotypeCaller gVCF for each sample", write_gvcf_cohort, 100, 500_000),
    "joint": Shape(
        "one multi-sample VCF",
        write_joint_cohort,
        1000,
        20_000,
        "sites",
        BASES_PER_JOINT_SITE,
        is_joint=True,
    ),
    "deepvariant": Shape(
        "a DeepVariant gVCF for each sample", write_deepvariant_cohort, 64, 6_000_000
    ),
    "dragen": Shape("a DRAGEN gVCF for each sample", write_dragen_cohort, 36, 2_000_000),
    "exome": Shape(
        "an exome's gVCF for each sample", write_exome_cohort, 44, 6000, "targets", BASES_PER_TARGET
    ),
    "vep": Shape(
        "one multi-sample VCF, annotated by VEP",
        write_vep_cohort,
        100,
        62_000,
        "sites",
        BASES_PER_VEP_SITE,
        is_joint=True,
    ),
    "many": Shape("a short gVCF for each of many samples", write_many_cohort, 2000, 3000),
    "scaffolds": Shape(
        "gVCFs over many short contigs", write_scaffolds_cohort, 2, 5000, "contigs", SCAFFOLD_LENGTH
    ),
    "repeat": Shape(
        "gVCFs with two sites, at one of which each has its own allele",
        write_repeat_cohort,
        2000,
        1000,
    ),
    "plain": Shape("the same two sites, each with one ALT", write_plain_cohort, 100, 1000),
}
