"""Kinship of every pair, against plink2 on the VCF."""

import math
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks import loaders
from benchmarks.report import Absent, Row
from benchmarks.tools import Bench, ToolError, Usage, timed
from benchmarks.turns import Loader, take_turns
from benchmarks.workloads import Cohort

TARGET = 2


def measure(bench: Bench, cohort: Cohort) -> Iterator[Row]:
    """Both write every pair, since plink2 does."""
    store, written = bench.scratch / "loaded", list[Path]()

    def ours(cohort: Cohort, folder: Path) -> Usage:
        if isinstance(loaded, Absent):
            raise ToolError(loaded.reason)
        folder.mkdir()
        written.append(folder / "out.tsv")
        return timed("genarray", "kinship", store, "--min=-inf", "-o", written[-1])

    def theirs(cohort: Cohort, folder: Path) -> Usage:
        folder.mkdir()
        options = "--threads", "1", "--make-king-table", "--out", folder / "out"
        return timed("plink2", "--vcf", cohort.files[0], *options)

    def has_every_pair(cohort: Cohort, folder: Path) -> None:
        if len(_kinships(folder / "out.tsv", 2)) != math.comb(cohort.workload.samples, 2):
            raise ToolError("it does not have every pair once")

    def agrees(cohort: Cohort, folder: Path) -> None:
        own, other = _kinships(written[-1], 2) if written else {}, _kinships(folder / "out.kin0", 5)
        if not all(math.isclose(own[pair], other[pair], abs_tol=1e-5) for pair in own):
            raise ToolError("its kinships are not genarray's")

    loaded = bench.attempt("genarray", partial(loaders.genarray, cohort, store))
    own, other = take_turns(
        bench,
        [
            Loader("genarray", ours, cohort, 5, has_every_pair),
            Loader("plink2", theirs, cohort, 5, agrees),
        ],
    )
    name, peer = cohort.workload.name, "`plink2 --vcf --make-king-table`"
    yield Row(name, "`kinship`", "overhead", own.seconds, peer, other.seconds, TARGET)
    yield own.memory_row(name, "Peak memory of that")


def _kinships(path: Path, column: int) -> dict[frozenset[str], float]:
    rows = (line.split("\t") for line in path.read_text().splitlines()[1:])
    return {frozenset(row[:2]): float(row[column] or "-inf") for row in rows}
