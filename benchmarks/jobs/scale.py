"""Loads that are larger than G, or are held to less memory or fewer open files."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks import loaders
from benchmarks.checks import holds_every_call
from benchmarks.jobs.throughput import rate
from benchmarks.report import Row
from benchmarks.tools import Argument, Bench, Usage, locate, timed
from benchmarks.turns import Loader, take_turns
from benchmarks.workloads import Cohort

TIME_TARGET, MEMORY_TARGET = 11, 1.25
OPEN_FILES, MOST_FILES = 128, 200
LEAST_MEMORY = 256 * 2**20


def measure_growth(bench: Bench, cohort: Cohort) -> Iterator[Row]:
    large, base = take_turns(
        bench,
        [
            Loader("genarray", loaders.genarray, cohort, 3, holds_every_call),
            Loader("genarray", loaders.genarray, bench.cohort("G"), 3),
        ],
    )
    row = partial(Row, cohort.workload.name, against="genarray on G")
    yield row("Load", "overhead", large.seconds, theirs=base.seconds, target=TIME_TARGET)
    yield row(
        "Peak memory", "bytes", large.peak_bytes, theirs=base.peak_bytes, target=MEMORY_TARGET
    )
    name = cohort.workload.name
    yield large.memory_row(name)
    yield Row(name, "Files and folders", "count", large.store_files, "the limit", MOST_FILES, 1)


def measure_open_files(bench: Bench, cohort: Cohort) -> Iterator[Row]:
    def limited(*arguments: Argument) -> Usage:
        script = f'ulimit -n {OPEN_FILES} && exec "$@"'
        return timed("sh", "-c", script, "sh", locate("genarray"), *arguments)

    def load(cohort: Cohort, store: Path) -> Usage:
        return limited("add", store, "--file-list", cohort.file_list)

    def check(cohort: Cohort, store: Path) -> None:
        holds_every_call(cohort, store)
        limited("view", store)
        limited("verify", store)

    name, base = cohort.workload.name, bench.cohort("G")
    ours, theirs = take_turns(
        bench,
        [Loader("genarray", load, cohort, 3, check), Loader("genarray", loaders.genarray, base, 3)],
    )
    what = f"Load under `ulimit -n {OPEN_FILES}`"
    yield Row(name, what, "rate", rate(cohort, ours), "genarray on G", rate(base, theirs))
    yield ours.memory_row(name)


def measure_memory(bench: Bench, cohort: Cohort) -> Iterator[Row]:
    def load(cohort: Cohort, store: Path) -> Usage:
        limit = f"--memory={LEAST_MEMORY}"
        return timed("genarray", "add", store, "--file-list", cohort.file_list, limit)

    [ours] = take_turns(bench, [Loader("genarray", load, cohort, 1, holds_every_call)])
    what = f"Peak memory with `--memory {LEAST_MEMORY >> 20}M`"
    yield Row(cohort.workload.name, what, "bytes", ours.peak_bytes, "the limit", LEAST_MEMORY, 1)
