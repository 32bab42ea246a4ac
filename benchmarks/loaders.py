"""How each tool takes in a cohort. Each writes `store`, which must not exist yet."""

import json
from functools import reduce
from pathlib import Path

from benchmarks.tools import Usage, timed
from benchmarks.workloads import Cohort

# Its fastest way to compress, and no helper threads to contend for the one core.
GENOMICSDB_TUNING = {
    "compress_tiledb_array": True,
    "tiledb_compression_level": 1,
    "num_parallel_vcf_files": 1,
    "do_ping_pong_buffering": False,
    "offload_vcf_output_processing": False,
}


def genarray(cohort: Cohort, store: Path) -> Usage:
    return genarray_init(cohort, store).then(timed("genarray", "load", store / "loader.json"))


def genarray_init(cohort: Cohort, store: Path, partitions: int = 1) -> Usage:
    options = f"--file-list={cohort.file_list}", f"--partitions={partitions}"
    return timed("genarray", "init", store, *options)


def bcftools(cohort: Cohort, store: Path) -> Usage:
    """Merely parses the files, and stores nothing."""
    return reduce(Usage.then, (timed("bcftools", "view", "-Ou", path) for path in cohort.files))


def genomicsdb(cohort: Cohort, store: Path) -> Usage:
    """As vcf2genomicsdb_init configures it."""
    init = timed("vcf2genomicsdb_init", "-w", store, "-s", cohort.file_list)
    return init.then(timed("vcf2genomicsdb", store / "loader.json"))


def genomicsdb_tuned(cohort: Cohort, store: Path) -> Usage:
    init = timed("vcf2genomicsdb_init", "-w", store, "-s", cohort.file_list)
    loader = store / "loader.json"
    loader.write_text(json.dumps(json.loads(loader.read_text()) | GENOMICSDB_TUNING))
    return init.then(timed("vcf2genomicsdb", loader))


def bio2zarr(cohort: Cohort, store: Path) -> Usage:
    return timed("vcf2zarr", "convert", "--no-progress", *cohort.files, store)
