"""A genotype slice of gVCFs with DP and GQ, in process, against merging the files."""

import json
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from statistics import median
from typing import NamedTuple

from benchmarks import loaders
from benchmarks.report import Absent, Figure, Row
from benchmarks.simulate.genome import CONTIG
from benchmarks.tools import Argument, Bench, output_of, python_output, timed
from benchmarks.workloads import Cohort


class Query(NamedTuple):
    width: int
    region_count: int
    targets: dict[str, float]


class Region(NamedTuple):
    first: int
    last: int

    def __str__(self) -> str:
        return f"{CONTIG}:{self.first}-{self.last}"


class Timing(NamedTuple):
    """The median over the regions, and the sites of the first, by which answers are compared."""

    seconds: float
    positions: set[int]


CHILD = Path(__file__).with_name("genotypes_child.py")
QUERIES = [
    Query(width=100_000, region_count=5, targets={"G": 200}),
    Query(width=1000, region_count=25, targets={"G": 20}),
]


def measure(bench: Bench, cohort: Cohort) -> Iterator[Row]:
    name, store = cohort.workload.name, bench.scratch / "store"
    loaded = bench.attempt("genarray", partial(loaders.genarray, cohort, store))
    for query in QUERIES:
        regions = spread(query, cohort.workload.length)
        ours = (
            loaded
            if isinstance(loaded, Absent)
            else bench.attempt("genarray", partial(time_genarray, store, regions))
        )
        theirs = bench.attempt("bcftools", partial(time_bcftools, bench, cohort, regions))
        if isinstance(ours, Timing) and isinstance(theirs, Timing):
            ours = checked(ours, theirs, regions[0])
        yield Row(
            name,
            f"`genotypes` of {query.width // 1000} kb",
            "seconds",
            seconds_of(ours),
            "`bcftools merge -g`",
            seconds_of(theirs),
            query.targets.get(name),
        )


def spread(query: Query, length: int) -> list[Region]:
    """A region in the middle of each equal share of the contig."""
    share = length // query.region_count
    margin = max(0, share - query.width) // 2
    starts = (number * share + margin for number in range(query.region_count))
    return [Region(start + 1, start + query.width) for start in starts]


def time_genarray(store: Path, regions: list[Region]) -> Timing:
    seconds, positions, _ = json.loads(python_output(CHILD, store, *map(str, regions)))
    return Timing(median(seconds), set(positions))


def time_bcftools(bench: Bench, cohort: Cohort, regions: list[Region]) -> Timing:
    merge: list[Argument] = ["merge", "-g", cohort.reference, "-l", cohort.file_list, "-Ou"]
    cohort.warm_page_cache()
    merged = bench.scratch / "merged.bcf"
    output_of("bcftools", *merge, "-r", str(regions[0]), "-o", merged)
    seconds = [timed("bcftools", *merge, "-r", str(region)).seconds for region in regions]
    return Timing(median(seconds), variant_positions(merged, regions[0]))


def variant_positions(merged: Path, region: Region) -> set[int]:
    lines = output_of("bcftools", "query", "-f", r"%POS %ALT\n", merged).splitlines()
    positions = {int(pos) for pos, alt in map(str.split, lines) if alt != "<NON_REF>"}
    # bcftools also gives deletions that reach in from before the region; they are not its sites.
    return {pos for pos in positions if region.first <= pos <= region.last}


def checked(ours: Timing, theirs: Timing, region: Region) -> Timing | Absent:
    if differing := ours.positions ^ theirs.positions:
        where = f"{len(differing)} in {region}, first at {min(differing)}"
        return Absent.failed(f"genarray and bcftools disagree about sites: {where}")
    return ours


def seconds_of(timing: Timing | Absent) -> Figure:
    return timing if isinstance(timing, Absent) else timing.seconds
