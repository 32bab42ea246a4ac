"""Encodes a callset in parts, which only need to be put end to end."""

from collections.abc import Iterable
from typing import BinaryIO

from genarray.formats.bgzf import bgzf_blocks
from genarray.formats.files import BGZF_EOF
from genarray.genotyping.bcf import BcfWriter
from genarray.genotyping.job import Job
from genarray.genotyping.records import JointRecords
from genarray.genotyping.summary import JointReport, total_of
from genarray.runtime.progress import Progress
from genarray.runtime.team import Team
from genarray.scan.request import Request


class Writer:
    """A file is the `header`, any number of runs of records, and the `ending`."""

    def __init__(self, job: Job, format: str, team: Team, progress: Progress) -> None:
        self._job, self.team, self.progress = job, team, progress
        self._layout = job.snapshot.contigs, len(job.request.samples)
        self._bcf = BcfWriter(job.header, job.fields, *self._layout) if format in "bu" else None
        self._pack = bgzf_blocks if format in "zb" else iter
        self.ending = BGZF_EOF if format in "zb" else b""

    @property
    def header(self) -> bytes:
        return b"".join(self._pack([(self._bcf or self._job).header]))

    def records(self, request: Request, part: str, file: BinaryIO) -> JointReport:
        reports = []
        for chunks, report, stop in self._job.batches(request, self._encode):
            self.team.check()
            file.writelines(chunks)
            reports.append(report)
            fraction = request.columns.clip(0, stop).size / request.columns.size
            self.progress.advance(part, fraction, report.sites)
        self.progress.advance(part, 1, 0)
        return total_of(reports)

    def _encode(self, records: JointRecords) -> Iterable[bytes]:
        return self._pack(self._bcf.encode(records) if self._bcf else records.lines(*self._layout))
