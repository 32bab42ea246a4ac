"""A small `view`, whole process, against the import that it cannot do without."""

import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks import loaders
from benchmarks.jobs.genotypes import Query, spread
from benchmarks.report import Row
from benchmarks.tools import Bench, Usage, timed
from benchmarks.turns import Loader, take_turns
from benchmarks.workloads import Cohort

TARGET, TURNS = 2, 15


def measure(bench: Bench, cohort: Cohort) -> Iterator[Row]:
    store = bench.scratch / "loaded"
    regions = iter(spread(Query(1000, TURNS, {}), cohort.workload.length))

    def view(cohort: Cohort, _: Path) -> Usage:
        if not store.exists():
            loaders.genarray(cohort, store)
        return timed("genarray", "view", store, "-r", str(next(regions)))

    def merely_import(*_: object) -> Usage:
        return timed(sys.executable, "-c", "import tiledb")

    ours, floor = take_turns(
        bench, [Loader("genarray", each, cohort, TURNS) for each in (view, merely_import)]
    )
    name, against = cohort.workload.name, '`python -c "import tiledb"`'
    yield Row(name, "`view` of 1 kb", "overhead", ours.seconds, against, floor.seconds, TARGET)
