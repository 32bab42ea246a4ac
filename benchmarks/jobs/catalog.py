"""The catalog: making it against `bcftools norm`, and a look-up against tabix on every file."""

import json
import os
import re
import shutil
import sys
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from statistics import median

from benchmarks import loaders
from benchmarks.report import Absent, Figure, Row
from benchmarks.tools import (
    Argument,
    Bench,
    ToolError,
    Usage,
    locate,
    output_of,
    python_output,
    timed,
)
from benchmarks.workloads import Cohort

BUILDING_TARGET, LOOKUP_TARGET = 3, 20
TURNS, LOOKUPS = 5, 100

# The peer also writes out its counts.
BUILD_AND_COUNT = """
import sys, genarray
genarray.build_catalog(sys.argv[1], sys.argv[2])
genarray.open(sys.argv[1]).variants()
"""
NORM = 'set -o pipefail; "$1" norm -m- -f "$2" -Ou "$3" | "$1" +fill-tags -Ou -o "$4"'
TABIX = 'while read -r file; do "$1" "$file" "$3"; done < "$2"'
LOOK_UP = """
import json, sys, time, genarray
store = genarray.open(sys.argv[1])
def look_up(variant):
    began = time.perf_counter()
    samples = store.carriers(variant)["sample"].to_pylist()
    return time.perf_counter() - began, len(samples)
look_up(sys.argv[2])
print(json.dumps([look_up(variant) for variant in sys.argv[3:]]))
"""


def measure_building(bench: Bench, cohort: Cohort) -> Iterator[Row]:
    loaded, store, normalised = (bench.scratch / name for name in ("in", "store", "out.bcf"))

    def normalise(output: Argument = os.devnull) -> Usage:
        words = locate("bcftools"), cohort.reference, cohort.files[0], output
        return timed("bash", "-c", NORM, "bash", *words)

    def afresh(program: Argument, *words: Argument) -> Usage:
        shutil.rmtree(store, ignore_errors=True)
        shutil.copytree(loaded, store)
        return timed(program, *words)

    def compare() -> list[float]:
        loaders.genarray(cohort, loaded)
        runs = [
            partial(afresh, "genarray", "catalog", store, "--reference", cohort.reference),
            partial(afresh, sys.executable, "-Pc", BUILD_AND_COUNT, store, cohort.reference),
            partial(normalise),
        ]
        turns = [[run().seconds for run in runs] for _ in range(TURNS)]
        normalise(normalised)
        check_counts(store, normalised)
        return [median(each) for each in zip(*turns, strict=True)]

    found = bench.attempt("bcftools", compare)
    figures: list[Figure] = [found] * 3 if isinstance(found, Absent) else [*found]
    *ours, theirs = figures
    for what, seconds in zip(["`catalog`", "The same, and all `variants`"], ours, strict=True):
        peer = "`bcftools norm` into `+fill-tags`"
        yield Row(cohort.workload.name, what, "seconds", seconds, peer, theirs, BUILDING_TARGET)


def check_counts(store: Path, normalised: Path) -> None:
    rows = (line.split("\t") for line in output_of("genarray", "variants", store).splitlines()[1:])
    found = {"\t".join([*row[2:5], *row[9:11]]) for row in rows}
    form = r"%POS\t%REF\t%ALT\t%AC\t%AN\n"
    expected = output_of("bcftools", "query", "-f", form, normalised).splitlines()
    # Of two sites that become one variant, the catalog counts the first.
    if found != {*{line.rsplit("\t", 2)[0]: line for line in reversed(expected)}.values()}:
        raise ToolError("genarray and bcftools disagree on the variants or their counts")


def measure_lookup(bench: Bench, cohort: Cohort) -> Iterator[Row]:
    store = bench.scratch / "store"

    def compare() -> tuple[float, float]:
        loaders.genarray(cohort, store)
        output_of("genarray", "catalog", store, "--reference", cohort.reference)
        lines = output_of("genarray", "variants", store, "-i", "TYPE='snp'").splitlines()[1:]
        # SNPs, since tabix finds a variant only where its file spells it.
        chosen = [line.split("\t")[1:5] for line in lines[:: max(len(lines) // LOOKUPS, 1)]]
        spellings, ours, theirs = [":".join(each) for each in chosen], [], []
        for turn in range(TURNS):
            # The first, of another variant, pays for the imports.
            asked = spellings[turn - 1], *spellings[turn::TURNS]
            ours += json.loads(python_output("-c", LOOK_UP, store, *asked))
            theirs += [ask_each_file(cohort, *variant) for variant in chosen[turn::TURNS]]
        if [count for _, count in ours] != [count for _, count in theirs]:
            raise ToolError("genarray and tabix disagree on the carriers")
        return median(seconds for seconds, _ in ours), median(seconds for seconds, _ in theirs)

    found = bench.attempt("tabix", compare)
    ours, theirs = (found, found) if isinstance(found, Absent) else found
    what = "`carriers` of a variant, in process"
    yield Row(
        cohort.workload.name, what, "seconds", ours, "tabix on each file", theirs, LOOKUP_TARGET
    )


def ask_each_file(cohort: Cohort, contig: str, pos: str, ref: str, alt: str) -> tuple[float, int]:
    began = time.perf_counter()
    region = f"{contig}:{pos}-{pos}"
    text = output_of("sh", "-c", TABIX, "sh", locate("tabix"), cohort.file_list, region)
    seconds, carriers = time.perf_counter() - began, 0
    for cells in (line.split("\t") for line in text.splitlines()):
        alleles, called = (
            [cells[3], *cells[4].split(",")],
            re.findall(r"\d+", cells[9].split(":")[0]),
        )
        carriers += cells[1] == pos and alt + cells[3][len(ref) :] in (
            alleles[int(n)] for n in called
        )
    return seconds, carriers
