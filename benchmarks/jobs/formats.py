"""Exports, against the tools that convert a VCF: PLINK, Parquet and VCF Zarr."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import pyarrow.parquet as pq

from benchmarks import loaders
from benchmarks.jobs.extremes import loaded
from benchmarks.report import Absent, Figure, Row
from benchmarks.simulate.genome import CONTIG
from benchmarks.tools import Bench, ToolError, Usage, output_of, python_output, timed
from benchmarks.turns import Loader, take_turns
from benchmarks.workloads import Cohort

PLINK_TARGET, PARQUET_TARGET, ZARR_TARGET, MATRIX_TARGET = 1, 2, 8, 1.5

FIELDS = "INFO/AC", "INFO/AN", "INFO/DP", "FORMAT/AD", "FORMAT/DP", "FORMAT/GQ", "FORMAT/PL"
FIXED = "SAMPLE", "CHROM", "POS", "END", "ID", "REF", "ALT", "QUAL", "FILTER", "GT"

READ_GT = """
import sys, time, genarray, zarr
def read(path):
    began = time.perf_counter()
    if path.endswith(".vcz"):
        zarr.open_group(path, mode="r")["call_genotype"][:]
    else:
        genarray.open(path).genotypes().gt
    return time.perf_counter() - began
print([read(sys.argv[1]) for _ in range(3)][-1])
"""

DIGEST = """
import hashlib, sys, zarr
group = zarr.open_group(sys.argv[1], mode="r")
for name in "variant_position", "call_genotype", "call_DP", "call_GQ":
    print(hashlib.sha256(group[name][:].astype("i4").tobytes()).hexdigest())
"""


def measure_plink(bench: Bench, cohort: Cohort) -> Iterator[Row]:
    store, beds = loaded(bench, cohort), list[bytes]()

    def ours(cohort: Cohort, folder: Path) -> Usage:
        folder.mkdir()
        return timed("genarray", "export", store, "--format", "plink", "-o", folder / "out")

    def theirs(cohort: Cohort, folder: Path) -> Usage:
        folder.mkdir()
        options = "--threads", "1", "--make-bed", "--out", folder / "out"
        return timed("plink2", "--vcf", cohort.files[0], *options)

    def check(cohort: Cohort, folder: Path) -> None:
        beds.append((folder / "out.bed").read_bytes())
        if beds[0] != beds[-1]:
            raise ToolError("its .bed is not genarray's")

    own, other = take_turns(
        bench,
        [Loader("genarray", ours, cohort, 5, check), Loader("plink2", theirs, cohort, 5, check)],
    )
    name, peer = cohort.workload.name, "`plink2 --vcf --make-bed`"
    yield Row(name, "Export to PLINK", "seconds", own.seconds, peer, other.seconds, PLINK_TARGET)
    yield own.memory_row(name, "Peak memory of that")


def measure_parquet(bench: Bench, cohort: Cohort) -> Iterator[Row]:
    store = loaded(bench, cohort)

    def ours(cohort: Cohort, folder: Path) -> Usage:
        folder.mkdir()
        options = "--format", "parquet", "--fields", ",".join(FIELDS), "-o", folder / "out"
        return timed("genarray", "export", store, *options)

    def theirs(cohort: Cohort, folder: Path) -> Usage:
        folder.mkdir()
        columns = "\t".join(f"%{name.removeprefix('FORMAT/')}" for name in (*FIXED, *FIELDS))
        return timed("bcftools", "query", "-f", f"[{columns}\n]", cohort.files[0])

    def check(cohort: Cohort, folder: Path) -> None:
        """The start of it, since the whole as text would take more memory than the rest."""
        last = cohort.workload.length // 100
        query = "-f", "[%POS %SAMPLE %DP\n]", "-r", f"{CONTIG}:1-{last}", cohort.files[0]
        names = ["pos", "sample", "FORMAT/DP"]
        table = pq.read_table(folder / "out", columns=names, filters=[("pos", "<=", last)])
        rows = zip(*table.to_pydict().values(), strict=True)
        lines = [f"{pos} {sample} {'.' if depth is None else depth}" for pos, sample, depth in rows]
        if not lines or lines != output_of("bcftools", "query", *query).splitlines():
            raise ToolError("its calls or depths are not bcftools'")

    own, other = take_turns(
        bench, [Loader("genarray", ours, cohort, 3, check), Loader("bcftools", theirs, cohort, 3)]
    )
    row = partial(Row, cohort.workload.name, "Export to Parquet", "seconds", own.seconds)
    yield row("`bcftools query`", other.seconds, PARQUET_TARGET)
    yield own.memory_row(cohort.workload.name, "Peak memory of that")


def measure_zarr(bench: Bench, cohort: Cohort) -> Iterator[Row]:
    digests: list[str] = []
    folders: list[Path] = []

    def ours(cohort: Cohort, folder: Path) -> Usage:
        load = loaders.genarray(cohort, folder / "store")
        options = "--format", "zarr", "-o", folder / "out.vcz"
        return load.then(timed("genarray", "export", folder / "store", *options))

    def theirs(cohort: Cohort, folder: Path) -> Usage:
        folder.mkdir()
        return loaders.bio2zarr(cohort, folder / "out.vcz")

    def check(cohort: Cohort, folder: Path) -> None:
        folders.append(folder)
        digests.append(python_output("-c", DIGEST, folder / "out.vcz"))
        if digests[0] != digests[-1]:
            raise ToolError("its positions, genotypes, DP or GQ are not genarray's")

    own, other = take_turns(
        bench,
        [Loader("genarray", ours, cohort, 3, check), Loader("bio2zarr", theirs, cohort, 1, check)],
    )
    name, what = cohort.workload.name, "Load, and export to VCF Zarr"
    yield Row(name, what, "seconds", own.seconds, "`vcf2zarr convert`", other.seconds, ZARR_TARGET)
    yield own.memory_row(name, "Peak memory of that")
    absent = [each for each in (own.seconds, other.seconds) if isinstance(each, Absent)]
    figures: Sequence[Figure] = absent * 2 or _time_reading(
        bench, cohort, folders[0] / "store", folders[1] / "out.vcz"
    )
    what = "All GT into numpy"
    yield Row(name, what, "seconds", figures[0], "VCF Zarr", figures[1], MATRIX_TARGET)


def _time_reading(bench: Bench, cohort: Cohort, *stores: Path) -> list[Figure]:
    """In a process that has read it twice before, so that imports and first touches are paid."""

    def read(store: Path, *_: object) -> Usage:
        return Usage(float(python_output("-c", READ_GT, store)), 0)

    reading = replace(bench, scratch=bench.scratch / "reading")
    readers = [Loader("genarray", partial(read, store), cohort) for store in stores]
    return [each.seconds for each in take_turns(reading, readers)]
