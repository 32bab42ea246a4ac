"""Runs joint genotyping, and makes one file of it."""

import os
import warnings
from collections.abc import Callable, Iterator

from genarray.core.errors import GenarrayWarning, QueryError
from genarray.export.output import write_vcf
from genarray.genotyping.job import Job
from genarray.genotyping.settings import Settings
from genarray.genotyping.summary import JointReport, total_of
from genarray.runtime.tuning import Tuning
from genarray.scan.request import Selection
from genarray.scan.snapshot import Snapshot


def joint_genotype(
    snapshot: Snapshot, tuning: Tuning, choose: Callable[[Snapshot], Selection], settings: Settings
) -> JointReport | None:
    for name in "into", "dbsnp", "rank":
        if getattr(settings, name) is not None:
            raise QueryError(f"--{name} is not supported yet")
    job, reports = Job(snapshot, tuning, choose(snapshot), settings), []
    job.check_inputs()

    def texts() -> Iterator[bytes]:
        yield job.header()
        for lines, report, _ in job.batches(job.request, iter) if job.request.columns else ():
            reports.append(report)
            yield from lines

    output = None if settings.output is None else os.fspath(settings.output)
    write_vcf(texts(), output, settings.output_type, settings.write_index)
    total = total_of(reports)
    for reason, count in total.lost.items():
        warnings.warn(f"{count:,} sites were left out because {reason}", GenarrayWarning, 3)
    return total
