"""Loading with `-L`, beside loading the whole input."""

import json
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import pysam

from benchmarks.checks import holds_every_call
from benchmarks.report import Row
from benchmarks.simulate.genome import CONTIG
from benchmarks.tools import Argument, Bench, ToolError, Usage, python_output, timed
from benchmarks.turns import Loader, take_turns
from benchmarks.workloads import Cohort

INTERVALS = 200_000
LEAST_SPACING = 10
PLACES = """
import json, sys, genarray
store = genarray.open(sys.argv[1])
print(json.dumps(store.calls(samples=store.samples[-1:], fields=[])["pos"].to_pylist()))
"""

Intervals = list[tuple[int, int]]


def measure(bench: Bench, cohort: Cohort) -> Iterator[Row]:
    """The many intervals are evenly spaced and cover a fifth of the contig, so no seek helps."""
    length = cohort.workload.length
    spacing = max(length // INTERVALS, LEAST_SPACING)
    many = [(start, start + spacing // 5) for start in range(0, length - spacing + 1, spacing)]
    few = [(start, start + length // 1000) for start in range(length // 8, length, length // 4)]
    whole, *found = take_turns(
        bench,
        [
            Loader("genarray", add, cohort, 3, holds_every_call),
            *(loader(bench, cohort, intervals) for intervals in (many, few)),
        ],
    )
    name = cohort.workload.name
    for intervals, ours in zip((many, few), found, strict=True):
        what = f"`add -L` of {len(intervals):,} intervals"
        yield Row(name, what, "overhead", ours.seconds, "the whole input", whole.seconds, 1)
    what = f"Files after `add -L` of {len(many):,} intervals"
    yield Row(name, what, "count", found[0].store_files, "the whole input", whole.store_files)


def loader(bench: Bench, cohort: Cohort, intervals: Intervals) -> Loader:
    bed = bench.scratch / f"{len(intervals)}.bed"
    bed.write_text("".join(f"{CONTIG}\t{start}\t{stop}\n" for start, stop in intervals))
    load = partial(add, options=["-L", bed])
    return Loader("genarray", load, cohort, 3, partial(holds_what_overlaps, intervals))


def add(cohort: Cohort, store: Path, options: list[Argument] | None = None) -> Usage:
    return timed("genarray", "add", store, f"--file-list={cohort.file_list}", *options or ())


def holds_what_overlaps(intervals: Intervals, cohort: Cohort, store: Path) -> None:
    """Of the last sample, as htslib reads its file."""
    is_wanted = bytearray(cohort.workload.length)
    for start, stop in intervals:
        is_wanted[start:stop] = b"\1" * (stop - start)
    with pysam.VariantFile(str(cohort.files[-1])) as file:
        expected = [each.pos for each in file if is_wanted.find(1, each.start, each.stop) >= 0]
    if json.loads(python_output("-c", PLACES, store)) != expected:
        raise ToolError("the store does not have the records that overlap the intervals")
