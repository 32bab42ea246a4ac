"""Joint files of a biobank's width, against bcftools and BCF."""

import hashlib
import subprocess
import sys
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from benchmarks import loaders
from benchmarks.jobs.bcf import as_bcf
from benchmarks.jobs.scale import LEAST_MEMORY
from benchmarks.report import Absent, Figure, Row
from benchmarks.tools import Argument, Bench, ToolError, Usage, locate, timed
from benchmarks.turns import Loader, bytes_in, take_turns
from benchmarks.workloads import Cohort

LOAD_TARGETS, VIEW_TARGETS = {"Panel": 1}, {"Imputed": 1}
SIZE_TARGET = 1
VIEW = "import sys, pysam.bcftools; pysam.bcftools.view(sys.argv[1], catch_stdout=False)"


def measure(bench: Bench, cohort: Cohort) -> Iterator[Row]:
    name, converted = cohort.workload.name, as_bcf(cohort)
    stores: list[Path] = []

    def load_in_least_memory(cohort: Cohort, store: Path) -> Usage:
        return timed("genarray", "add", store, *cohort.files, f"--memory={LEAST_MEMORY}")

    def convert(cohort: Cohort, folder: Path) -> Usage:
        folder.mkdir()
        return timed("bcftools", "view", "-Ob", "-o", folder / "out.bcf", *cohort.files)

    def check(cohort: Cohort, store: Path) -> None:
        has_the_calls(cohort, store)
        stores.append(store)

    ours, theirs, limited = take_turns(
        bench,
        [
            Loader("genarray", loaders.genarray, cohort, 3, check),
            Loader("bcftools", convert, cohort, 3),
            Loader("genarray", load_in_least_memory, cohort, 1, has_the_calls),
        ],
    )
    peer, target = "`bcftools view -Ob`", LOAD_TARGETS.get(name)
    yield Row(name, "Load", "seconds", ours.seconds, peer, theirs.seconds, target)
    what = f"Peak memory with `--memory {LEAST_MEMORY >> 20}M`"
    yield Row(name, what, "bytes", limited.peak_bytes, "the limit", LEAST_MEMORY, 1)
    size: Figure = size_without_callsets(stores[0]) if stores else ours.store_bytes
    bcf_size = converted if isinstance(converted, Absent) else converted.input_bytes
    yield Row(name, "Store with its log", "bytes", size, "the BCF", bcf_size, SIZE_TARGET)
    if stores and not isinstance(converted, Absent):
        yield from _measure_view(bench, converted, stores[0].rename(bench.scratch / "loaded"))


def _measure_view(bench: Bench, bcf: Cohort, store: Path) -> Iterator[Row]:
    def view(tool: str, source: Path, *_: object) -> Usage:
        return timed(tool, "view", source)

    sources = {"genarray": store, "bcftools": bcf.files[0]}
    readers = [Loader(tool, partial(view, tool, each), bcf) for tool, each in sources.items()]
    ours, theirs = take_turns(bench, readers)
    name, peer = bcf.workload.name, "`bcftools view` from BCF"
    yield Row(name, "`view`", "seconds", ours.seconds, peer, theirs.seconds, VIEW_TARGETS.get(name))
    yield ours.memory_row(name, "Peak memory of that")


def size_without_callsets(store: Path) -> int:
    """callsets.json is the loader's input, and no reader opens it."""
    return bytes_in(store) - (store / "callsets.json").stat().st_size


def has_the_calls(cohort: Cohort, store: Path) -> None:
    """By the bcftools inside pysam, so that no peer need be installed."""
    theirs: list[Argument] = [sys.executable, "-c", VIEW, *cohort.files]
    if _digest([locate("genarray"), "view", store]) != _digest(theirs):
        raise ToolError(f"`view` of {cohort.workload.name} does not write what bcftools does")


def _digest(command: Sequence[Argument]) -> str:
    """Of the samples' names and the records, without INFO, to which `view` adds counts."""
    digest = hashlib.sha256()
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        assert process.stdout
        for line in process.stdout:
            if not line.startswith(b"##"):
                *fixed, _info, calls = line.split(b"\t", 8)
                digest.update(b"\t".join([*fixed, calls]))
    if process.returncode:
        raise ToolError(f"{Path(command[0]).name} exited with {process.returncode}")
    return digest.hexdigest()
