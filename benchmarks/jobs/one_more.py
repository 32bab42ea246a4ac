"""What a store's other samples add to the cost of a command that concerns one, or none."""

import gzip
import re
import shutil
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from statistics import median

import pysam

from benchmarks import loaders
from benchmarks.jobs import appends
from benchmarks.report import Absent, Row
from benchmarks.tools import Argument, Bench, ToolError, python_output, timed
from benchmarks.workloads import Cohort

TARGET = 1.5
FEWER = {"Many-wide": "Many", "Panel": "Panel-few"}
EXTRA, RENAMED = "extra", "renamed"
SAMPLES = "import sys, genarray; print(*genarray.open(sys.argv[1]).samples)"


def measure(bench: Bench, cohort: Cohort) -> Iterator[Row]:
    few = bench.cohort(FEWER[cohort.workload.name])
    found = bench.attempt("genarray", partial(medians, bench, [cohort, few]))
    for what in commands(Path(), Path()):
        ours, theirs = [found] * 2 if isinstance(found, Absent) else found[what]
        against = f"the same with {few.workload.samples:,} samples"
        yield Row(cohort.workload.name, what, "overhead", ours, against, theirs, TARGET)


def commands(store: Path, extra: Path) -> dict[str, tuple[list[Argument], list[str]]]:
    """In the order in which they are run, each with the samples that it leaves after the loaded."""
    return {
        "A process that opens": ([sys.executable, "-P", "-c", appends.OPEN, store], []),
        "`status`": (["genarray", "status", store], []),
        "`add` of one sample": (["genarray", "add", store, extra], [EXTRA]),
        "`rename`": (["genarray", "rename", store, EXTRA, RENAMED], [RENAMED]),
        "`remove`": (["genarray", "remove", store, RENAMED], []),
    }


def medians(bench: Bench, cohorts: list[Cohort]) -> dict[str, list[float]]:
    """For each command, a time for each cohort. Every turn starts from a copy of the store."""
    loaded = [bench.scratch / f"loaded-{number}" for number in range(len(cohorts))]
    for cohort, store in zip(cohorts, loaded, strict=True):
        loaders.genarray(cohort, store)
    copy = bench.scratch / "copy"
    steps = commands(copy, write_extra(cohorts[0], bench.scratch))
    seconds: dict[str, list[list[float]]] = {what: [[] for _ in cohorts] for what in steps}
    for turn in range(appends.TURNS):
        for number, (cohort, store) in enumerate(zip(cohorts, loaded, strict=True)):
            shutil.rmtree(copy, ignore_errors=True)
            shutil.copytree(store, copy)
            for what, (command, added) in steps.items():
                seconds[what][number].append(timed(*command).seconds)
                if turn == 0:
                    samples = python_output("-c", SAMPLES, copy).split()
                    count = cohort.workload.samples
                    if len(samples) < count or samples[count:] != added:
                        raise ToolError(f"{what} left the wrong samples")
    return {what: [*map(median, each)] for what, each in seconds.items()}


def write_extra(cohort: Cohort, folder: Path) -> Path:
    """The first sample, under another name."""
    with gzip.open(cohort.files[0], "rt") as file:
        text = "".join("\t".join(line.rstrip().split("\t", 10)[:10]) + "\n" for line in file)
    path = folder / f"{EXTRA}.g.vcf"
    path.write_text(re.sub(r"\tFORMAT\t.*", f"\tFORMAT\t{EXTRA}", text, count=1))
    return Path(pysam.tabix_index(str(path), preset="vcf"))
