"""One trio's `family` in a store of the whole cohort, beside the same in a store of the trio."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.jobs.extremes import catalogued, reader, spelling, table
from benchmarks.report import Row
from benchmarks.simulate.genome import CONTIG
from benchmarks.tools import Bench, output_of
from benchmarks.turns import take_turns
from benchmarks.workloads import Cohort

TARGET = 3
MODELS = "de-novo", "recessive", "compound-het"
GENE_BASES = 20_000


def measure(bench: Bench, cohort: Cohort) -> Iterator[Row]:
    """The samples are unrelated, so every model finds many more rows than in a real trio."""
    whole, small = catalogued(bench, cohort), bench.scratch / "trio"
    names = [row["sample"] for row in table(output_of("genarray", "samples", whole, "--tsv"))]
    # Apart, so that in a joint file no two share a band.
    trio = [*dict.fromkeys([names[len(names) // 2], names[0], names[-1]])]
    output_of("genarray", "add", small, whole, "-s", ",".join(trio))
    output_of("genarray", "catalog", small, "--reference", cohort.reference)
    for store in whole, small:
        describe(bench, cohort, store, trio)
    name = cohort.workload.name
    for model in MODELS:
        asked = "--model", model, "--tsv"
        expected = calls_in(output_of("genarray", "family", small, *asked))

        def is_right(_: Cohort, text: str, expected: list[list[str]] = expected) -> bool:
            return calls_in(text) == expected

        readers = [reader(cohort, ["family", s, *asked], is_right, 5) for s in (whole, small)]
        ours, theirs = take_turns(bench, readers)
        what = f"`family --model {model}` of a trio"
        yield Row(name, what, "overhead", ours.seconds, "a store of three", theirs.seconds, TARGET)
        yield ours.memory_row(name, "Peak memory of that")


def describe(bench: Bench, cohort: Cohort, store: Path, trio: list[str]) -> None:
    """With the pedigree, and genes that tile the contig."""
    child, father, mother = [*trio, "0"][:3]
    ped, bed = bench.scratch / "trio.ped", bench.scratch / "genes.bed"
    ped.write_text(f"F {child} {father} {mother} 1 2\n")
    length = cohort.workload.length
    starts = range(0, length, GENE_BASES)
    bed.write_text("".join(f"{CONTIG}\t{n}\t{min(n + GENE_BASES, length)}\tG{n}\n" for n in starts))
    output_of("genarray", "samples", store, "--set", ped)
    output_of("genarray", "annotate", store, bed, "--name", "genes")


def calls_in(text: str) -> list[list[str]]:
    roles = "proband", "father", "mother"
    return [[spelling(row), *(row[f"{role}_gt"] for role in roles)] for row in table(text)]
