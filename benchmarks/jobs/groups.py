"""`variants --by`, against counting the same samples as one subset."""

from collections.abc import Iterator
from functools import partial

from benchmarks.jobs.extremes import catalogued, reader, table
from benchmarks.report import Row
from benchmarks.tools import Bench, output_of
from benchmarks.turns import take_turns
from benchmarks.workloads import Cohort

GROUPS, TARGET = 10, 1.5


def measure(bench: Bench, cohort: Cohort) -> Iterator[Row]:
    store = catalogued(bench, cohort)
    sheet, everyone = bench.scratch / "groups.tsv", bench.scratch / "everyone.txt"

    def set_groups() -> None:
        names = output_of("genarray", "samples", store, "--tsv").splitlines()[1:]
        everyone.write_text("".join(f"{name}\n" for name in names))
        lines = (f"{name}\tP{number % GROUPS}\n" for number, name in enumerate(names))
        sheet.write_text("".join(["sample\tpop\n", *lines]))
        output_of("genarray", "samples", store, "--set", sheet)

    def counts(*words: object) -> list[dict[str, str]]:
        return table(output_of("genarray", "variants", store, *map(str, words)))

    def has_group(value: str, _: Cohort, text: str) -> bool:
        own = [row for row in table(text) if row.pop("pop") == value]
        return bool(own) and own == counts("--samples-where", f'pop="{value}"')

    bench.attempt("genarray", set_groups)
    by_group = reader(cohort, ["variants", store, "--by", "pop"], partial(has_group, "P1"), 5)
    whole = reader(
        cohort, ["variants", store, "-S", everyone], lambda _, text: table(text) == counts(), 5
    )
    ours, theirs = take_turns(bench, [by_group, whole])
    name, what = cohort.workload.name, f"`variants --by`, with {GROUPS} groups"
    yield Row(name, what, "overhead", ours.seconds, "`-S` of all samples", theirs.seconds, TARGET)
    yield ours.memory_row(name, "Peak memory of that")
