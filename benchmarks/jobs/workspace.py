"""Importing a GenomicsDB workspace: against printing its calls, and as it grows."""

import json
from collections.abc import Iterator
from functools import partial
from itertools import pairwise
from pathlib import Path

import numpy as np

from benchmarks.checks import holds_every_call
from benchmarks.report import Absent, Row
from benchmarks.simulate.genome import CONTIG
from benchmarks.tools import Bench, Usage, output_of, timed
from benchmarks.turns import Load, Loader, take_turns
from benchmarks.workloads import Cohort

SPEED_TARGET, GROWTH_TARGET = 10, 11
# The same records, however they are cut up.
CUTTING_TARGET = 2
CUTS = {"10 fragments": (10, 1), "10 arrays": (1, 10), "100 arrays": (1, 100)}


def measure(bench: Bench, cohort: Cohort) -> Iterator[Row]:
    name, few = cohort.workload.name, bench.cohort("G-few")
    workspace = bench.attempt("genomicsdb", partial(made, cohort, bench.scratch / "large"))
    printer = Loader("genomicsdb", partial(printed, bench.scratch / "large"), cohort, 1)
    ours, theirs = imported(bench, cohort, workspace, printer)
    peer = "`gt_mpi_gather --print-calls`"
    yield Row(
        name, "Import of its workspace", "seconds", ours.seconds, peer, theirs.seconds, SPEED_TARGET
    )
    yield ours.memory_row(name, "Peak memory of that")

    [base] = imported(
        bench, few, bench.attempt("genomicsdb", partial(made, few, bench.scratch / "few"))
    )
    against = "the workspace of G-few"
    yield Row(name, "Import", "overhead", ours.seconds, against, base.seconds, GROWTH_TARGET)
    for label, cuts in CUTS.items():
        making = partial(made, few, bench.scratch / label, *cuts)
        [cut] = imported(bench, few, bench.attempt("genomicsdb", making))
        yield Row(
            "G-few",
            f"Import of {label}",
            "overhead",
            cut.seconds,
            "one",
            base.seconds,
            CUTTING_TARGET,
        )


def measure_wide(bench: Bench, cohort: Cohort) -> Iterator[Row]:
    """Thousands of samples in every tile, as after GATK's `--consolidate`."""
    making = partial(made, cohort, bench.scratch / "wide")
    direct = Loader(
        "genarray",
        lambda c, store: timed("genarray", "add", store, "--file-list", c.file_list),
        cohort,
        3,
    )
    ours, theirs = imported(bench, cohort, bench.attempt("genomicsdb", making), direct)
    name, against = cohort.workload.name, "genarray on the gVCFs"
    yield Row(name, "Import of its workspace", "overhead", ours.seconds, against, theirs.seconds)
    yield Row(name, "Store size", "bytes", ours.store_bytes, against, theirs.store_bytes)
    yield ours.memory_row(name)


def imported(bench: Bench, cohort: Cohort, workspace: Path | Absent, *others: Loader) -> list[Load]:
    if isinstance(workspace, Absent):
        return [Load(*[workspace] * len(Load._fields))] * (1 + len(others))

    def add(_: Cohort, store: Path) -> Usage:
        return timed("genarray", "add", store, workspace)

    return take_turns(bench, [Loader("genarray", add, cohort, 3, holds_every_call), *others])


def made(cohort: Cohort, workspace: Path, fragments: int = 1, arrays: int = 1) -> Path:
    """With GenomicsDB's defaults."""
    output_of("vcf2genomicsdb_init", "-w", workspace, "-s", cohort.file_list)
    loader = workspace / "loader.json"
    settings = json.loads(loader.read_text())
    settings["column_partitions"] = [
        {"workspace": str(workspace), "array_name": f"from{first}"}
        | {"begin": {"tiledb_column": first}, "end": {"tiledb_column": stop - 1}}
        for first, stop in ranges(cohort.workload.length, arrays)
    ]
    for first, stop in ranges(cohort.workload.samples, fragments):
        rows = {"lb_callset_row_idx": first, "ub_callset_row_idx": stop - 1}
        loader.write_text(json.dumps(settings | rows))
        for rank in range(arrays):
            output_of("vcf2genomicsdb", "-r", str(rank), loader)
    return workspace


def ranges(size: int, count: int) -> list[tuple[int, int]]:
    return list(pairwise(np.unique(np.linspace(0, size, count + 1, dtype=int)).tolist()))


def printed(workspace: Path, cohort: Cohort, _: Path) -> Usage:
    query, whole = (
        workspace / "query.json",
        {"contig": CONTIG, "begin": 1, "end": cohort.workload.length},
    )
    query.write_text(json.dumps({"query_contig_intervals": [whole]}))
    return timed("gt_mpi_gather", "-j", query, "-l", workspace / "loader.json", "--print-calls")
