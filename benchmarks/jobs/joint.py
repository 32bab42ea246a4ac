"""From gVCFs to a joint BCF, beside the yardsticks for GLnexus and GATK."""

import gzip
import json
import re
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import pysam.bcftools

from benchmarks import loaders
from benchmarks.jobs.cores import TARGET as RANKS_TARGET
from benchmarks.jobs.cores import on_cores
from benchmarks.jobs.extremes import loaded
from benchmarks.report import Absent, Row
from benchmarks.simulate.genome import CONTIG
from benchmarks.tools import Bench, ToolError, Usage, find, locate, timed
from benchmarks.turns import Loader, take_turns
from benchmarks.workloads import Cohort

# On G, GLnexus 1.4.5 took this many times as long as bcftools took to parse the files.
GLNEXUS_OVER_PARSING = 3.3
GLNEXUS_TARGET, SAMPLES_TARGET = 10, 11
SMALLER = {"G-wide": "G", "Many-wide": "Many"}
_CARRIER = re.compile(rb"\t[0-9]+[/|][1-9][0-9]*:")
_TOLERANCE = 0.05
_WHOLE = "`add` and `genotype`"


def measure(bench: Bench, cohort: Cohort) -> Iterator[Row]:
    peers = {
        "`bcftools view -Ou`": Loader("bcftools", loaders.bcftools, cohort),
        "`glnexus_cli`": Loader("glnexus", glnexus, cohort, 1),
    }
    if not _config(cohort):
        peers["GenomicsDB, to its combined gVCF"] = Loader("genomicsdb", combined_gvcf, cohort, 1)
    genarray = Loader("genarray", whole_job, cohort, check=keeps_the_carriers)
    ours, *others = take_turns(bench, [genarray, *peers.values()])
    name, parsing = cohort.workload.name, others[0].seconds
    row = partial(Row, name, _WHOLE, "seconds", ours.seconds)
    estimate = parsing if isinstance(parsing, Absent) else GLNEXUS_OVER_PARSING * parsing
    yield row("GLnexus, estimated", estimate, GLNEXUS_TARGET if name == "G" else None)
    yield from (row(label, each.seconds) for label, each in zip(peers, others, strict=True))
    yield ours.memory_row(name, "Peak memory of that")


def measure_samples(bench: Bench, cohort: Cohort) -> Iterator[Row]:
    def calling(each: Cohort) -> Loader:
        run = partial(genotype, loaded(bench, each))
        return Loader("genarray", run, each, 3, keeps_the_carriers)

    few = bench.cohort(SMALLER[cohort.workload.name])
    ours, theirs = take_turns(bench, [calling(cohort), calling(few)])
    name, against = cohort.workload.name, f"that of {few.workload.name}"
    yield Row(name, "`genotype`", "overhead", ours.seconds, against, theirs.seconds, SAMPLES_TARGET)
    yield ours.memory_row(name, "Peak memory of that")


def measure_ranks(bench: Bench, cohort: Cohort) -> Iterator[Row]:
    name = cohort.workload.name
    rows = [
        partial(Row, name, f"{what} by two ranks", "seconds") for what in (_WHOLE, "`genotype`")
    ]
    if len(bench.cores) < 2 or not find("mpirun"):
        absent = Absent.skipped("it needs two cores and mpirun")
        yield from (row(absent, "one rank", absent, RANKS_TARGET) for row in rows)
        return
    answers = set[int]()

    def run(job: Callable[..., Usage], ranks: int, cohort: Cohort, folder: Path) -> Usage:
        with on_cores(bench.cores[-ranks:]):
            usage = job(cohort, folder, "mpirun", "-n", str(ranks))
        answers.add(hash(gzip.decompress((folder / "joint.bcf").read_bytes())))
        if len(answers) > 1:
            raise ToolError("one rank and two give different records")
        return usage

    jobs: list[Callable[..., Usage]] = [whole_job, partial(genotype, loaded(bench, cohort))]
    for row, job, repeats in zip(rows, jobs, (3, 5), strict=True):
        turns = [Loader("genarray", partial(run, job, n), cohort, repeats) for n in (2, 1)]
        two, one = take_turns(bench, turns)
        yield row(two.seconds, "one rank", one.seconds, RANKS_TARGET)


def whole_job(cohort: Cohort, folder: Path, *launcher: str) -> Usage:
    store = folder / "store"
    command = locate("genarray"), "add", str(store), f"--file-list={cohort.file_list}"
    return timed(*launcher, *command).then(genotype(store, cohort, folder, *launcher))


def genotype(store: Path, cohort: Cohort, folder: Path, *launcher: str) -> Usage:
    folder.mkdir(exist_ok=True)
    command = locate("genarray"), "genotype", str(store), "-o", str(folder / "joint.bcf")
    return timed(*launcher, *command, *_config(cohort))


def glnexus(cohort: Cohort, folder: Path) -> Usage:
    config = _config(cohort) or ["--config", "gatk"]
    return timed("glnexus_cli", "--dir", folder, *config, "--threads", "1", *cohort.files)


def combined_gvcf(cohort: Cohort, store: Path) -> Usage:
    """GATK has to wait for this before it genotypes anything."""
    load, query = loaders.genomicsdb_tuned(cohort, store), store / "query.json"
    whole = {"contig": CONTIG, "begin": 1, "end": cohort.workload.length}
    settings = {"query_contig_intervals": [whole], "reference_genome": str(cohort.reference)}
    query.write_text(json.dumps(settings))
    flags = "-j", query, "-l", store / "loader.json", "--produce-Broad-GVCF"
    return load.then(timed("gt_mpi_gather", *flags))


def keeps_the_carriers(cohort: Cohort, folder: Path) -> None:
    """At these depths, joint calling changes few genotypes."""
    text = str(pysam.bcftools.view("-H", str(folder / "joint.bcf")))
    found = len(_CARRIER.findall(text.encode()))
    given = sum(len(_CARRIER.findall(gzip.decompress(path.read_bytes()))) for path in cohort.files)
    if abs(found - given) > _TOLERANCE * given:
        raise ToolError(f"the joint calls have {found:,} carriers, and the gVCFs {given:,}")


def _config(cohort: Cohort) -> list[str]:
    return ["--config", "DeepVariantWGS"] * (cohort.workload.shape == "deepvariant")
