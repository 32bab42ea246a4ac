"""One module for each thing measured. To add rows, write a `measure` and list it here."""

from collections.abc import Callable, Iterator

from benchmarks.jobs import genotypes, load
from benchmarks.report import Row
from benchmarks.tools import Bench
from benchmarks.workloads import Cohort

JOBS: dict[str, Callable[[Bench, Cohort], Iterator[Row]]] = {
    "load": load.measure,
    "genotypes": genotypes.measure,
}
