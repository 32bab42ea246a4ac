"""Making one store of two, each with half of a cohort."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path

from benchmarks import loaders
from benchmarks.checks import holds_every_call
from benchmarks.report import Row
from benchmarks.tools import Bench, Usage, timed
from benchmarks.turns import Loader, take_turns
from benchmarks.workloads import Cohort

SAMPLES_TARGET = 11


def measure(bench: Bench, cohort: Cohort) -> Iterator[Row]:
    ours, load = take_turns(
        bench, [merger(bench, cohort), Loader("genarray", loaders.genarray, cohort)]
    )
    name, against = cohort.workload.name, "loading the files"
    yield Row(name, "Merge of two halves", "overhead", ours.seconds, against, load.seconds, 1)
    yield ours.memory_row(name, "Peak memory of that")


def measure_samples(bench: Bench, cohort: Cohort) -> Iterator[Row]:
    few = bench.cohort("Many")
    ours, theirs = take_turns(bench, [merger(bench, cohort, 3), merger(bench, few, 3)])
    name, against = cohort.workload.name, f"the same of {few.workload.name}"
    times = ours.seconds, against, theirs.seconds
    yield Row(name, "Merge of two halves", "overhead", *times, SAMPLES_TARGET)
    yield ours.memory_row(name, "Peak memory of that")


def merger(bench: Bench, cohort: Cohort, repeats: int = 5) -> Loader:
    @cache
    def halves() -> list[Path]:
        files, stores = cohort.files, []
        for number, own in enumerate([files[: len(files) // 2], files[len(files) // 2 :]]):
            stores.append(bench.scratch / f"{cohort.workload.name}-half-{number}")
            (listed := stores[-1].with_suffix(".txt")).write_text("".join(f"{e}\n" for e in own))
            timed("genarray", "add", stores[-1], "--file-list", listed)
        return stores

    def merge(_: Cohort, store: Path) -> Usage:
        return timed("genarray", "add", store, *halves())

    return Loader("genarray", merge, cohort, repeats, holds_every_call)
