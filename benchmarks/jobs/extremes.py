"""Reading a cohort that is large in one direction: samples, contigs, intervals or alleles."""

import gzip
import shutil
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

from benchmarks import loaders
from benchmarks.report import Absent, Row
from benchmarks.simulate.genome import CONTIG
from benchmarks.tools import Argument, Bench, ToolError, Usage, output_of, python_output, timed
from benchmarks.turns import Loader, take_turns
from benchmarks.workloads import Cohort

SAMPLES_TARGET, CONTIGS_TARGET, INTERVALS_TARGET, ZARR_TARGET = 11, 3, 2, 1.5
COUNTS_TARGET = 2
INTERVALS = 2000
COUNT_ZARR_CARRIERS = """
import sys, zarr
print(*(zarr.open(sys.argv[1], mode="r")["call_genotype"][:] > 0).sum(axis=(1, 2)))
"""

Command = Sequence[Argument]


def measure_samples(bench: Bench, cohort: Cohort) -> Iterator[Row]:
    def view(each: Cohort) -> Loader:
        return reader(each, ["view", loaded(bench, each)], has_every_carrier)

    few = bench.cohort("Many")
    ours, theirs = take_turns(bench, [view(cohort), view(few)])
    name, against = cohort.workload.name, f"`view` of {few.workload.name}"
    yield Row(name, "`view`", "overhead", ours.seconds, against, theirs.seconds, SAMPLES_TARGET)
    yield ours.memory_row(name, "Peak memory of that")


def measure_counts(bench: Bench, cohort: Cohort) -> Iterator[Row]:
    def variants(each: Cohort) -> Loader:
        store = catalogued(bench, each)

        def is_right(_: Cohort, text: str) -> bool:
            # A minimum makes it read the calls, and every one of them meets this.
            from_calls = output_of("genarray", "variants", store, "--min-gq", "0")
            hets = {spelling(row): int(row["het"]) for row in table(text)}
            return text == from_calls and hets == carriers_in_files(each)

        return reader(each, ["variants", store], is_right, repeats=5)

    few = bench.cohort("Many")
    ours, theirs = take_turns(bench, [variants(cohort), variants(few)])
    name, against = cohort.workload.name, f"`variants` of {few.workload.name}"
    yield Row(name, "`variants`", "overhead", ours.seconds, against, theirs.seconds, COUNTS_TARGET)


def measure_contigs(bench: Bench, cohort: Cohort) -> Iterator[Row]:
    store, expected = catalogued(bench, cohort), carriers_in_files(cohort)

    def counts_each_variant(_: Cohort, text: str) -> bool:
        return {spelling(row): int(row["het"]) for row in table(text)} == expected

    def counts_each_sample(_: Cohort, text: str) -> bool:
        return [int(row["snps"]) for row in table(text)] == [len(expected)] * 2 * len(cohort.files)

    def names_each_carrier(_: Cohort, text: str) -> bool:
        return Counter(map(spelling, table(text))) == expected

    readers = {
        "`variants`": reader(cohort, ["variants", store], counts_each_variant),
        "`stats`": reader(cohort, ["stats", store, "--tsv"], counts_each_sample),
        "`lookup` of every variant": reader(
            cohort, ["lookup", store, "--tsv", *expected], names_each_carrier
        ),
    }
    view = reader(cohort, ["view", store], has_every_carrier)
    *ours, base = take_turns(bench, [*readers.values(), view])
    for what, each in zip(readers, ours, strict=True):
        name = cohort.workload.name
        yield Row(name, what, "overhead", each.seconds, "`view`", base.seconds, CONTIGS_TARGET)


def measure_intervals(bench: Bench, cohort: Cohort) -> Iterator[Row]:
    """The intervals are evenly spaced, and cover a fifth of the contig."""
    length = cohort.workload.length
    spacing = max(length // INTERVALS, 5)
    intervals = [(start, start + spacing // 5) for start in range(0, length - spacing + 1, spacing)]
    bed = bench.scratch / "intervals.bed"
    bed.write_text("".join(f"{CONTIG}\t{start}\t{stop}\n" for start, stop in intervals))

    def covers(wanted: list[tuple[int, int]], _: Cohort, text: str) -> bool:
        """Only a variant's record may reach outside what is wanted."""
        inside = {pos for start, stop in wanted for pos in range(start + 1, stop + 1)}
        covered: set[int] = set()
        for _contig, pos, _id, ref, alt, _qual, _filter, info, _calls in records(text):
            ends = [int(item[4:]) for item in info.split(";") if item.startswith("END=")]
            span = range(int(pos), max([int(pos) + len(ref) - 1, *ends]) + 1)
            if alt == "<NON_REF>" and not inside.issuperset(span):
                return False
            covered.update(span)
        return inside <= covered

    command: Command = ["view", loaded(bench, cohort), "--gvcf", "-f", cohort.reference]
    ours, whole = take_turns(
        bench,
        [
            reader(cohort, [*command, "-R", bed], partial(covers, intervals)),
            reader(cohort, command, partial(covers, [(0, length)])),
        ],
    )
    name, what = cohort.workload.name, f"`view --gvcf -R` of {len(intervals):,} intervals"
    yield Row(name, what, "overhead", ours.seconds, "the whole", whole.seconds, INTERVALS_TARGET)


def measure_alleles(bench: Bench, cohort: Cohort) -> Iterator[Row]:
    store = loaded(bench, cohort)
    commands: dict[str, Command] = {
        "`view`": ["view", store],
        "`view --gvcf`": ["view", store, "--gvcf", "-f", cohort.reference],
    }
    readers = [reader(cohort, each, has_every_carrier, repeats=1) for each in commands.values()]
    for what, ours in zip(commands, take_turns(bench, readers), strict=True):
        yield ours.memory_row(cohort.workload.name, f"Peak memory of {what}")


def measure_zarr_alleles(bench: Bench, cohort: Cohort) -> Iterator[Row]:
    def exporter(each: Cohort) -> Loader:
        store = loaded(bench, each)

        def export(_: Cohort, output: Path) -> Usage:
            return timed("genarray", "export", store, "--format", "zarr", "-o", output)

        return Loader("genarray", export, each, 3, check)

    def check(each: Cohort, output: Path) -> None:
        if python_output("-c", COUNT_ZARR_CARRIERS, output).split() != [str(len(each.files))] * 2:
            raise ToolError("the export does not have two sites at which every sample is het")

    plain = bench.cohort("Plain")
    ours, theirs = take_turns(bench, [exporter(cohort), exporter(plain)])
    name, against = cohort.workload.name, f"that of {plain.workload.name}"
    yield Row(
        name, "Export to VCF Zarr", "overhead", ours.seconds, against, theirs.seconds, ZARR_TARGET
    )


def loaded(bench: Bench, cohort: Cohort) -> Path:
    """A load that fails leaves no store, so each query of it is reported as failed."""
    store = bench.scratch / cohort.workload.name
    if isinstance(bench.attempt("genarray", partial(loaders.genarray, cohort, store)), Absent):
        shutil.rmtree(store, ignore_errors=True)
    return store


def catalogued(bench: Bench, cohort: Cohort) -> Path:
    store = loaded(bench, cohort)
    bench.attempt(
        "genarray", partial(output_of, "genarray", "catalog", store, "-f", cohort.reference)
    )
    return store


def reader(
    cohort: Cohort, command: Command, is_right: Callable[[Cohort, str], bool], repeats: int = 3
) -> Loader:
    def check(*_: object) -> None:
        if not is_right(cohort, output_of("genarray", *command)):
            raise ToolError(f"`{command[0]}` of {cohort.workload.name} disagrees with the input")

    return Loader("genarray", lambda *_: timed("genarray", *command), cohort, repeats, check)


def records(text: str) -> Iterator[list[str]]:
    """The eight fixed columns of each record, and then the rest of its line."""
    return (line.split("\t", 8) for line in text.splitlines() if not line.startswith("#"))


def table(text: str) -> list[dict[str, str]]:
    heading, *rows = (line.split("\t") for line in text.splitlines())
    return [dict(zip(heading, row, strict=True)) for row in rows]


def spelling(row: dict[str, str]) -> str:
    return ":".join(row[column] for column in ("contig", "pos", "ref", "alt"))


def carriers_in(text: str) -> Counter[str]:
    """For each variant, the samples that are het for it, as all the simulated carriers are."""
    counts: Counter[str] = Counter()
    for contig, pos, _, ref, alt, *_, calls in records(text):
        if alt != "<NON_REF>":
            alts = alt.split(",")
            for gt, count in Counter(call.partition(":")[0] for call in calls.split("\t")).items():
                if gt.startswith("0/") and gt != "0/0":
                    counts[f"{contig}:{pos}:{ref}:{alts[int(gt[2:]) - 1]}"] += count
    return counts


def carriers_in_files(cohort: Cohort) -> Counter[str]:
    counts: Counter[str] = Counter()
    for path in cohort.files:
        counts.update(carriers_in(gzip.decompress(path.read_bytes()).decode()))
    return counts


def has_every_carrier(cohort: Cohort, text: str) -> bool:
    return carriers_in(text) == carriers_in_files(cohort)
