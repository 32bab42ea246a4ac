"""Loading BCF, against loading the same records from .vcf.gz."""

import sys
from collections.abc import Iterator
from functools import partial

from benchmarks import loaders
from benchmarks.checks import holds_every_call
from benchmarks.report import Absent, Row
from benchmarks.simulate.files import write_file_list
from benchmarks.tools import Bench, ToolError, find, output_of
from benchmarks.turns import Loader, take_turns
from benchmarks.workloads import Cohort

TARGET = 1


def measure(bench: Bench, cohort: Cohort) -> Iterator[Row]:
    row = partial(
        Row,
        cohort.workload.name,
        "Load of BCF",
        "seconds",
        against="genarray on .vcf.gz",
        target=TARGET,
    )
    converted = as_bcf(cohort)
    if isinstance(converted, Absent):
        yield row(ours=converted, theirs=converted)
        return
    binary, text = take_turns(
        bench,
        [
            Loader("genarray", loaders.genarray, converted, check=holds_every_call),
            Loader("genarray", loaders.genarray, cohort),
        ],
    )
    yield row(ours=binary.seconds, theirs=text.seconds)


def as_bcf(cohort: Cohort) -> Cohort | Absent:
    """A copy that is kept beside the cohort. bcftools is no peer here, so need not be chosen."""
    copy = Cohort(cohort.workload, cohort.folder.with_name(f"{cohort.folder.name}-bcf"))
    # The list is written last, so an interrupted conversion is redone.
    if copy.file_list.exists():
        return copy
    if not find("bcftools"):
        return Absent.skipped("bcftools is not installed")
    print(f"{cohort.workload.name}: converting into {copy.folder}", file=sys.stderr)
    copy.folder.mkdir(exist_ok=True)
    paths = [copy.folder / path.name.replace(".vcf.gz", ".bcf") for path in cohort.files]
    try:
        for source, path in zip(cohort.files, paths, strict=True):
            output_of("bcftools", "view", "-Ob", "-o", path, source)
            output_of("bcftools", "index", "--force", path)
    except ToolError as error:
        return Absent.failed(f"bcftools: {error}")
    write_file_list(copy.folder, paths)
    return copy
