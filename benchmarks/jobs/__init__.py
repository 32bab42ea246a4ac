"""One module for each thing measured. To add rows, write a `measure` and list it here."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from benchmarks.jobs import (
    appends,
    bcf,
    catalog,
    cores,
    export,
    extremes,
    family,
    formats,
    genotypes,
    groups,
    iterator,
    joint,
    kinship,
    load,
    load_intervals,
    merge,
    one_more,
    panels,
    recipes,
    scale,
    startup,
    throughput,
    workspace,
)
from benchmarks.report import Row
from benchmarks.tools import Bench
from benchmarks.workloads import Cohort


class Job(NamedTuple):
    measure: Callable[[Bench, Cohort], Iterator[Row]]
    workloads: list[str]


JOBS = {
    "joint": Job(joint.measure, ["G", "DeepVariant"]),
    "joint-samples": Job(joint.measure_samples, [*joint.SMALLER]),
    "joint-ranks": Job(joint.measure_ranks, ["G-long"]),
    "load": Job(load.measure, ["G", "J"]),
    "load-intervals": Job(load_intervals.measure, ["G-long"]),
    "genotypes": Job(genotypes.measure, ["G"]),
    "startup": Job(startup.measure, ["G"]),
    "cores": Job(cores.measure, ["G", "G-long"]),
    "throughput": Job(throughput.measure, ["DeepVariant", "DRAGEN", "Exome", "VEP"]),
    "bcf": Job(bcf.measure, ["G", "J"]),
    "workspace": Job(workspace.measure, ["G"]),
    "workspace-wide": Job(workspace.measure_wide, ["Small"]),
    "iterator": Job(iterator.measure, ["G"]),
    "gvcf": Job(export.measure_gvcf, ["G"]),
    "view": Job(export.measure_view, ["J"]),
    "panels": Job(panels.measure, ["Panel", "Imputed"]),
    "catalog": Job(catalog.measure_building, ["J"]),
    "groups": Job(groups.measure, ["J"]),
    "lookup": Job(catalog.measure_lookup, ["G"]),
    "family": Job(family.measure, ["J", "G-wide"]),
    "plink": Job(formats.measure_plink, ["J"]),
    "parquet": Job(formats.measure_parquet, ["J"]),
    "kinship": Job(kinship.measure, ["J"]),
    "zarr": Job(formats.measure_zarr, ["J"]),
    "join": Job(recipes.measure_join, ["G"]),
    "clients": Job(recipes.measure_clients, ["G"]),
    "growth": Job(scale.measure_growth, ["G-long", "G-wide"]),
    "files": Job(scale.measure_open_files, ["Small"]),
    "memory": Job(scale.measure_memory, ["G", "J", "DRAGEN", "Exome", "VEP", "G-wide"]),
    "appends": Job(appends.measure_queries, ["Appended"]),
    "commits": Job(appends.measure_opening, ["Tiny"]),
    "samples": Job(extremes.measure_samples, ["Many-wide"]),
    "counts": Job(extremes.measure_counts, ["Many-wide"]),
    "one-more": Job(one_more.measure, [*one_more.FEWER]),
    "merge": Job(merge.measure, ["G"]),
    "merge-samples": Job(merge.measure_samples, ["Many-wide"]),
    "contigs": Job(extremes.measure_contigs, ["Scaffolds"]),
    "intervals": Job(extremes.measure_intervals, ["G-few"]),
    "alleles": Job(extremes.measure_alleles, ["Repeat"]),
    "zarr-alleles": Job(extremes.measure_zarr_alleles, ["Repeat-few"]),
}
