"""Two cores against one: ranks that load, and threads that load or answer one query."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from benchmarks import loaders
from benchmarks.checks import holds_every_call
from benchmarks.jobs.genotypes import CHILD
from benchmarks.report import Absent, Row
from benchmarks.simulate.genome import CONTIG
from benchmarks.tools import Bench, ToolError, Usage, find, locate, python_output, timed
from benchmarks.turns import Loader, take_turns
from benchmarks.workloads import Cohort

TARGET = 1.7


@contextmanager
def on_cores(cores: list[int]) -> Iterator[None]:
    before = os.sched_getaffinity(0)
    os.sched_setaffinity(0, cores)
    try:
        yield
    finally:
        os.sched_setaffinity(0, before)


def measure(bench: Bench, cohort: Cohort) -> Iterator[Row]:
    loading = partial(Row, cohort.workload.name, "`load` by two ranks", "seconds")
    threaded = partial(Row, cohort.workload.name, "`load` by two threads", "seconds")
    querying = partial(Row, cohort.workload.name, "All `genotypes` on two cores", "seconds")
    if len(bench.cores) < 2 or not find("mpirun"):
        absent = Absent.skipped("it needs two cores and mpirun")
        yield from (row(absent, "one", absent, TARGET) for row in (loading, threaded, querying))
        return
    store, answers = bench.scratch / "loaded", set[str]()

    def load(ranks: int, threads: int, cohort: Cohort, folder: Path) -> Usage:
        loaders.genarray_init(cohort, folder, ranks)
        with on_cores(bench.cores[-ranks * threads :]):
            command = locate("genarray"), "load", folder / "loader.json", f"--threads={threads}"
            return timed("mpirun", "-n", str(ranks), *command)

    def query(cores: int, cohort: Cohort, folder: Path) -> Usage:
        if not store.exists():
            loaders.genarray(cohort, store)
        with on_cores(bench.cores[-cores:]):
            [seconds], _, digest = json.loads(python_output(CHILD, store, CONTIG))
        answers.add(digest)
        if len(answers) > 1:
            raise ToolError("one core and two give different genotypes")
        return Usage(seconds, 0)

    loads = partial(load, 2, 1), partial(load, 1, 2), partial(load, 1, 1)
    ranks, threads, one = take_turns(
        bench, [Loader("genarray", each, cohort, 3, holds_every_call) for each in loads]
    )
    yield loading(ranks.seconds, "one rank", one.seconds, TARGET)
    yield threaded(threads.seconds, "one thread", one.seconds, TARGET)
    two, one = take_turns(bench, [Loader("genarray", partial(query, n), cohort) for n in (2, 1)])
    yield querying(two.seconds, "one core", one.seconds, TARGET)
