"""Importing cyvcf2's records through `Importer`, against merely turning each into text."""

import sys
from collections.abc import Iterator
from functools import partial
from importlib.util import find_spec
from pathlib import Path

from benchmarks import loaders
from benchmarks.checks import holds_every_call
from benchmarks.report import Absent, Row
from benchmarks.tools import Bench, Usage, timed
from benchmarks.turns import Loader, take_turns
from benchmarks.workloads import Cohort

TARGET = 1.3
# Fewer than elsewhere, since each takes as long as Python does to touch every record.
REPEATS = 3
CHILD = Path(__file__).with_name("iterator_child.py")
BARE_LOOP = """
import sys, cyvcf2
for path in sys.argv[1:]:
    for variant in cyvcf2.VCF(path):
        str(variant)
"""


def measure(bench: Bench, cohort: Cohort) -> Iterator[Row]:
    row = partial(
        Row,
        cohort.workload.name,
        "Load from iterators",
        "overhead",
        against="`str(v)` over cyvcf2",
        target=TARGET,
    )
    if not find_spec("cyvcf2"):
        missing = Absent.skipped("cyvcf2 is not installed")
        yield row(ours=missing, theirs=missing)
        return
    ours, theirs = take_turns(
        bench,
        [
            Loader("genarray", import_iterators, cohort, REPEATS, check=holds_every_call),
            Loader("cyvcf2", bare_loop, cohort, REPEATS),
        ],
    )
    yield row(ours=ours.seconds, theirs=theirs.seconds)


def import_iterators(cohort: Cohort, store: Path) -> Usage:
    """`init` is not timed: a program that brings its own records has no files for it to read."""
    loaders.genarray_init(cohort, store)
    return timed(sys.executable, "-P", CHILD, store / "loader.json", *cohort.files)


def bare_loop(cohort: Cohort, store: Path) -> Usage:
    return timed(sys.executable, "-P", "-c", BARE_LOOP, *cohort.files)
