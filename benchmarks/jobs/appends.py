"""A store that grew by one sample at a time, against one that loaded them all at once."""

import json
import sys
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from statistics import median

from benchmarks import loaders
from benchmarks.checks import holds_every_call
from benchmarks.jobs.genotypes import QUERIES, Region, spread, time_genarray
from benchmarks.report import Absent, Figure, Row
from benchmarks.tools import Bench, output_of, python_output, timed
from benchmarks.turns import MEMORY_LIMIT
from benchmarks.workloads import Cohort

QUERY_TARGET, OPENING_TARGET = 1.3, 3
TURNS = 5
FEW_APPENDS = 3

APPEND = """
import sys, genarray
for path in sys.argv[2:]:
    genarray.add_files(sys.argv[1], [path])
"""
OPEN = "import sys, genarray; genarray.open(sys.argv[1]).samples"
TIME_OPENING = """
import sys, timeit, genarray
print(min(timeit.repeat(lambda: genarray.open(sys.argv[1]).samples, number=1, repeat=5)))
"""


def measure_queries(bench: Bench, cohort: Cohort) -> Iterator[Row]:
    name, grown, bulk = cohort.workload.name, bench.scratch / "grown", bench.scratch / "bulk"

    def prepare() -> int:
        loaders.genarray(cohort, bulk)
        append(grown, cohort.files)
        peak_bytes = timed("genarray", "compact", grown).peak_bytes
        holds_every_call(cohort, grown)
        return peak_bytes

    def time_slices(regions: list[Region], store: Path) -> float:
        return time_genarray(store, regions).seconds

    peak = bench.attempt("genarray", prepare)
    yield Row(name, "Peak memory of `compact`", "bytes", peak, "the limit", MEMORY_LIMIT, 1)
    for query in QUERIES if not isinstance(peak, Absent) else ():
        measure = partial(time_slices, spread(query, cohort.workload.length))
        ours, theirs = in_turns(bench, measure, [grown, bulk])
        what = f"`genotypes` of {query.width // 1000} kb, after `compact`"
        yield Row(name, what, "overhead", ours, "a bulk load", theirs, QUERY_TARGET)


def measure_opening(bench: Bench, cohort: Cohort) -> Iterator[Row]:
    """The short log has either few samples, or the same ones from one load."""
    grown, few, same = (bench.scratch / name for name in ("grown", "few", "same"))

    def prepare() -> None:
        append(grown, cohort.files)
        append(few, cohort.files[:FEW_APPENDS])
        loaders.genarray(cohort, same)

    row = partial(Row, cohort.workload.name, unit="overhead", target=OPENING_TARGET)
    if absent := bench.attempt("genarray", prepare):
        yield row("Opening", ours=absent, against="a short log", theirs=absent)
        return
    for what, measure, short in [
        ("Process that opens", time_process, few),
        ("`open`", time_open, same),
    ]:
        ours, theirs = in_turns(bench, measure, [grown, short])
        yield row(
            f"{what} of {described(grown)}", ours=ours, against=described(short), theirs=theirs
        )


def time_process(store: Path) -> float:
    return timed(sys.executable, "-P", "-c", OPEN, store).seconds


def time_open(store: Path) -> float:
    return float(python_output("-c", TIME_OPENING, store))


def append(store: Path, files: Sequence[Path]) -> None:
    python_output("-c", APPEND, store, *files)


def described(store: Path) -> str:
    info = json.loads(output_of("genarray", "info", "--json", store))
    [commits] = info["snapshots"].values()
    return f"{commits:,} commits, {len(info['samples']):,} samples"


def in_turns(bench: Bench, measure: Callable[[Path], float], stores: list[Path]) -> list[Figure]:
    def medians() -> list[Figure]:
        turns = [[measure(store) for store in stores] for _ in range(TURNS)]
        return [median(each) for each in zip(*turns, strict=True)]

    found = bench.attempt("genarray", medians)
    return [found] * len(stores) if isinstance(found, Absent) else found
