"""Loading a cohort beside the peers: the time, the size of the store and the peak memory."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks import loaders
from benchmarks.checks import holds_every_call
from benchmarks.report import Absent, Row
from benchmarks.tools import Bench, timed
from benchmarks.turns import Loader, bytes_in, take_turns
from benchmarks.workloads import Cohort

SPEED_TARGETS = {
    ("G", "bcftools"): 4,
    ("G", "genomicsdb"): 18,
    ("J", "bcftools"): 1.6,
    ("J", "genomicsdb"): 35,
    ("J", "bio2zarr"): 35,
}
SIZE_TARGETS = {"G": 0.3, "J": 0.85}
REAL_SIZE_TARGET = 0.45


def measure(bench: Bench, cohort: Cohort) -> Iterator[Row]:
    name = cohort.workload.name
    once = partial(Loader, cohort=cohort, repeats=1)
    stores = {
        "GenomicsDB, defaults": once("genomicsdb", loaders.genomicsdb),
        "GenomicsDB, gzip level 1": once("genomicsdb", loaders.genomicsdb_tuned),
    }
    # bio2zarr cannot join files of different samples.
    if cohort.workload.is_joint:
        stores["bio2zarr"] = once("bio2zarr", loaders.bio2zarr)
    peers = {"`bcftools view -Ou`": Loader("bcftools", loaders.bcftools, cohort), **stores}
    genarray = Loader("genarray", loaders.genarray, cohort, check=holds_every_call)
    ours, *others = take_turns(bench, [genarray, *peers.values()])
    theirs = dict(zip(peers, others, strict=True))

    for label, peer in peers.items():
        target = SPEED_TARGETS.get((name, peer.tool))
        yield Row(name, "Load", "seconds", ours.seconds, label, theirs[label].seconds, target)
    store_size = partial(Row, name, "Store size", "bytes", ours.store_bytes)
    yield store_size("the .vcf.gz input", cohort.input_bytes, SIZE_TARGETS.get(name))
    for label in stores:
        yield store_size(label, theirs[label].store_bytes)
    yield ours.memory_row(name)


def measure_real_size(bench: Bench, gvcf: Path) -> Row:
    """Simulated values may be easier to predict than real ones."""
    store = bench.scratch / "store"
    loaded = bench.attempt("genarray", partial(timed, "genarray", "add", store, gvcf))
    size = loaded if isinstance(loaded, Absent) else bytes_in(store)
    name = gvcf.name.partition(".")[0]
    return Row(
        name, "Store size", "bytes", size, "the input", gvcf.stat().st_size, REAL_SIZE_TARGET
    )
