"""Writing VCF text: the combined gVCF against `gt_mpi_gather`, and `view` against bcftools."""

import json
import subprocess
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

from benchmarks import loaders
from benchmarks.jobs.bcf import as_bcf
from benchmarks.report import Absent, Row
from benchmarks.tools import Argument, Bench, ToolError, Usage, locate, timed
from benchmarks.turns import Load, Loader, take_turns
from benchmarks.workloads import Cohort

GVCF_TARGET = 20
VIEW_TARGET = 1
REGION = {"contig": "chr20", "begin": 100_001, "end": 200_000}

Command = Sequence[Argument]


def measure_gvcf(bench: Bench, cohort: Cohort) -> Iterator[Row]:
    """Each reads a store of its own, under the vid that its own `init` wrote."""
    query = bench.scratch / "query.json"
    settings = {"query_contig_intervals": [REGION], "reference_genome": str(cohort.reference)}
    query.write_text(json.dumps(settings))
    flags = "-j", query, "--produce-Broad-GVCF", "-l"
    ours, theirs = compare(
        bench,
        cohort,
        lambda store: ["genarray", "query", *flags, store / "loader.json"],
        "genomicsdb",
        lambda store: ["gt_mpi_gather", *flags, store / "loader.json"],
        partial(loaders.genomicsdb_tuned, cohort),
    )
    name, what = cohort.workload.name, "Combined gVCF of 100 kb"
    yield Row(name, what, "seconds", ours.seconds, "`gt_mpi_gather`", theirs.seconds, GVCF_TARGET)
    yield ours.memory_row(name, "Peak memory of that")


def measure_view(bench: Bench, cohort: Cohort) -> Iterator[Row]:
    def files() -> list[Path]:
        if isinstance(converted := as_bcf(cohort), Absent):
            raise ToolError(converted.reason)
        return converted.files

    ours, theirs = compare(
        bench,
        cohort,
        lambda store: ["genarray", "view", store],
        "bcftools",
        lambda _: ["bcftools", "view", *files()],
        lambda _: files(),
    )
    name, peer = cohort.workload.name, "`bcftools view` from BCF"
    yield Row(name, "`view`", "seconds", ours.seconds, peer, theirs.seconds, VIEW_TARGET)
    yield ours.memory_row(name, "Peak memory of that")


def compare(
    bench: Bench,
    cohort: Cohort,
    our_command: Callable[[Path], Command],
    peer: str,
    their_command: Callable[[Path], Command],
    prepare_peer: Callable[[Path], object],
) -> list[Load]:
    ours, theirs = bench.scratch / "ours", bench.scratch / "theirs"
    unready = [
        bench.attempt("genarray", partial(loaders.genarray, cohort, ours)),
        bench.attempt(peer, partial(prepare_peer, theirs)),
    ]

    def run(number: int, command: Callable[[], Command], *_: object) -> Usage:
        if isinstance(problem := unready[number], Absent):
            raise ToolError(problem.reason)
        return timed(*command())

    def check(*_: object) -> None:
        if sites_of(our_command(ours)) != sites_of(their_command(theirs)):
            raise ToolError("its records are not at genarray's positions, with the same alleles")

    return take_turns(
        bench,
        [
            Loader("genarray", partial(run, 0, partial(our_command, ours)), cohort, 3),
            Loader(peer, partial(run, 1, partial(their_command, theirs)), cohort, 3, check),
        ],
    )


def sites_of(command: Command) -> list[list[bytes]]:
    with subprocess.Popen([locate(command[0]), *command[1:]], stdout=subprocess.PIPE) as process:
        assert process.stdout
        return [line.split(b"\t", 5)[:5] for line in process.stdout if not line.startswith(b"#")]
