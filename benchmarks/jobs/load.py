"""Loading a cohort: the time, the size of the store and the peak memory."""

import shutil
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from statistics import median
from typing import NamedTuple

from benchmarks import loaders
from benchmarks.report import MEGABYTE, Absent, Figure, Row
from benchmarks.tools import Bench, Usage
from benchmarks.workloads import Cohort

SPEED_TARGETS = {
    ("G", "bcftools"): 2,
    ("G", "genomicsdb"): 12,
    ("J", "bcftools"): 0.7,
    ("J", "genomicsdb"): 25,
}
SIZE_TARGETS = {"G": 0.5, "J": 1.35}
MEMORY_LIMIT = 512 * MEGABYTE


class Loader(NamedTuple):
    tool: str
    label: str
    load: Callable[[Cohort, Path], Usage]
    repeats: int


class Load(NamedTuple):
    seconds: Figure
    peak_bytes: Figure
    store_bytes: Figure


GENARRAY = Loader("genarray", "genarray", loaders.genarray, repeats=5)
BCFTOOLS = Loader("bcftools", "`bcftools view -Ou`", loaders.bcftools, repeats=5)
GENOMICSDB = Loader("genomicsdb", "GenomicsDB, gzip level 1", loaders.genomicsdb, repeats=1)
BIO2ZARR = Loader("bio2zarr", "bio2zarr", loaders.bio2zarr, repeats=1)


def measure(bench: Bench, cohort: Cohort) -> Iterator[Row]:
    name = cohort.workload.name
    # bio2zarr cannot join files of different samples.
    stores = [GENOMICSDB, BIO2ZARR] if cohort.workload.is_joint else [GENOMICSDB]
    theirs = take_turns(bench, cohort, [GENARRAY, BCFTOOLS, *stores])
    ours = theirs.pop(GENARRAY)

    for peer, load in theirs.items():
        target = SPEED_TARGETS.get((name, peer.tool))
        yield Row(name, "Load", "seconds", ours.seconds, peer.label, load.seconds, target)
    store_size = partial(Row, name, "Store size", "bytes", ours.store_bytes)
    yield store_size("the .vcf.gz input", total_bytes(cohort.files), SIZE_TARGETS.get(name))
    for peer in stores:
        yield store_size(peer.label, theirs[peer].store_bytes)
    yield Row(name, "Peak memory of a rank", "bytes", ours.peak_bytes, "the limit", MEMORY_LIMIT, 1)


def take_turns(bench: Bench, cohort: Cohort, tools: list[Loader]) -> dict[Loader, Load]:
    """In turns, so that a change in the machine's speed falls on all of them."""
    runs: dict[Loader, list[Usage | Absent]] = {loader: [] for loader in tools}
    for turn in range(max(loader.repeats for loader in tools)):
        for loader in tools:
            if turn < loader.repeats:
                load = partial(load_afresh, loader, cohort, bench.scratch / loader.tool)
                runs[loader].append(bench.attempt(loader.tool, load))
    return {loader: summarise(runs[loader], bench.scratch / loader.tool) for loader in tools}


def load_afresh(loader: Loader, cohort: Cohort, store: Path) -> Usage:
    if store.exists():
        shutil.rmtree(store)
    cohort.warm_page_cache()
    return loader.load(cohort, store)


def summarise(runs: list[Usage | Absent], store: Path) -> Load:
    if absent := next((run for run in runs if isinstance(run, Absent)), None):
        return Load(absent, absent, absent)
    usages = [run for run in runs if isinstance(run, Usage)]
    return Load(
        seconds=median(run.seconds for run in usages),
        peak_bytes=max(run.peak_bytes for run in usages),
        store_bytes=total_bytes(store.rglob("*")),
    )


def total_bytes(paths: Iterable[Path]) -> int:
    return sum(path.stat().st_size for path in paths if path.is_file())
