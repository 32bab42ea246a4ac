"""A store that grew by one sample at a time, against one that loaded them all at once."""

import json
import shutil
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
FEW_APPENDS, COMMITS_OF_APPEND = 3, 3

APPEND = """
import sys, genarray
for path in sys.argv[2:]:
    genarray.add_files(sys.argv[1], [path])
"""
RENAME = """
import sys, genarray
names = [genarray.open(sys.argv[1]).samples[0], "renamed"]
for turn in range(int(sys.argv[2])):
    genarray.rename_sample(sys.argv[1], names[turn % 2], names[1 - turn % 2])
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
    """A long log comes from renames, which add nothing else, or from appends."""
    names = "few", "renamed", "same", "grown", "compacted"
    few, renamed, same, grown, compacted = (bench.scratch / name for name in names)

    def prepare() -> None:
        for store, renames in (few, 1), (renamed, COMMITS_OF_APPEND * len(cohort.files)):
            append(store, cohort.files[:FEW_APPENDS])
            python_output("-c", RENAME, store, str(renames))
        loaders.genarray(cohort, same)
        append(grown, cohort.files)
        shutil.copytree(grown, compacted)
        output_of("genarray", "compact", compacted)

    row = partial(Row, cohort.workload.name, unit="overhead")
    if absent := bench.attempt("genarray", prepare):
        yield row("Opening", ours=absent, against="a short log", theirs=absent)
        return
    for what, measure, long, short, target in [
        ("`open` after renames", time_open, renamed, few, OPENING_TARGET),
        ("Process that opens, after appends", time_process, grown, few, OPENING_TARGET),
        ("`open` after appends", time_open, grown, same, None),
        ("`open` after appends and `compact`", time_open, compacted, same, OPENING_TARGET),
    ]:
        ours, theirs = in_turns(bench, measure, [long, short])
        what = f"{what}: {described(long)}"
        yield row(what, ours=ours, against=described(short), theirs=theirs, target=target)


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
