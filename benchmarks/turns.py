"""Timing several things in turns, so that a change in the machine's speed falls on all of them."""

import shutil
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from statistics import median
from typing import NamedTuple

from benchmarks.report import MEGABYTE, Absent, Figure, Row
from benchmarks.tools import Bench, Usage
from benchmarks.workloads import Cohort

MEMORY_LIMIT = 512 * MEGABYTE


class Loader(NamedTuple):
    """`check` sees the last store, untimed, and raises ToolError if it is wrong."""

    tool: str
    load: Callable[[Cohort, Path], Usage]
    cohort: Cohort
    repeats: int = 5
    check: Callable[[Cohort, Path], None] | None = None


class Load(NamedTuple):
    seconds: Figure
    peak_bytes: Figure
    store_bytes: Figure
    store_files: Figure  # and folders

    def memory_row(self, workload: str, measurement: str = "Peak memory of a rank") -> Row:
        return Row(workload, measurement, "bytes", self.peak_bytes, "the limit", MEMORY_LIMIT, 1)


def take_turns(bench: Bench, loaders: Sequence[Loader]) -> list[Load]:
    stores = [bench.scratch / f"store-{number}" for number in range(len(loaders))]
    runs: list[list[Usage | Absent]] = [[] for _ in loaders]
    for turn in range(max(loader.repeats for loader in loaders)):
        for loader, store, own in zip(loaders, stores, runs, strict=True):
            if turn < loader.repeats:
                own.append(bench.attempt(loader.tool, partial(load_afresh, loader, store)))
    return [summarise(bench, *each) for each in zip(loaders, stores, runs, strict=True)]


def load_afresh(loader: Loader, store: Path) -> Usage:
    if store.exists():
        shutil.rmtree(store)
    loader.cohort.warm_page_cache()
    return loader.load(loader.cohort, store)


def summarise(bench: Bench, loader: Loader, store: Path, runs: list[Usage | Absent]) -> Load:
    absent = next((run for run in runs if isinstance(run, Absent)), None)
    if loader.check and not absent:
        absent = bench.attempt(loader.tool, partial(loader.check, loader.cohort, store))
    if absent:
        return Load(absent, absent, absent, absent)
    usages = [run for run in runs if isinstance(run, Usage)]
    return Load(
        seconds=median(run.seconds for run in usages),
        peak_bytes=max(run.peak_bytes for run in usages),
        store_bytes=bytes_in(store),
        store_files=1 + sum(1 for _ in store.rglob("*")),
    )


def bytes_in(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
