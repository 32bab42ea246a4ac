"""Loading other callers' files: input bytes a second against workload G's, and the peak memory."""

from collections.abc import Iterator

from benchmarks import loaders
from benchmarks.checks import holds_every_call
from benchmarks.report import Absent, Figure, Row
from benchmarks.tools import Bench
from benchmarks.turns import Load, Loader, take_turns
from benchmarks.workloads import Cohort

TARGET = 0.7


def measure(bench: Bench, cohort: Cohort) -> Iterator[Row]:
    name, baseline = cohort.workload.name, bench.cohort("G")
    ours, theirs = take_turns(
        bench,
        [
            Loader("genarray", loaders.genarray, cohort, check=holds_every_call),
            Loader("genarray", loaders.genarray, baseline),
        ],
    )
    yield Row(
        name,
        "Load throughput",
        "rate",
        rate(cohort, ours),
        "genarray on G",
        rate(baseline, theirs),
        TARGET,
    )
    yield ours.memory_row(name)


def rate(cohort: Cohort, load: Load) -> Figure:
    return load.seconds if isinstance(load.seconds, Absent) else cohort.input_bytes / load.seconds
