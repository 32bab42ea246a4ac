"""Encodes a callset in parts, which only need to be put end to end."""

from collections.abc import Iterator
from contextlib import ExitStack, closing
from itertools import chain
from typing import BinaryIO

from genarray.formats.bgzf import bgzf_blocks
from genarray.formats.files import BGZF_EOF
from genarray.formats.htslib import BcfEncoder
from genarray.genotyping.job import Job
from genarray.genotyping.summary import JointReport, total_of
from genarray.runtime.progress import Progress
from genarray.runtime.team import Team
from genarray.scan.request import Request


class Writer:
    """A file is the header, any number of runs of records, and the `ending`."""

    def __init__(self, format: str, team: Team, progress: Progress, stack: ExitStack) -> None:
        self.team, self.progress = team, stack.enter_context(closing(progress))
        self._pack = bgzf_blocks if format in "zb" else iter
        self.ending = BGZF_EOF if format in "zb" else b""
        # Now, so that it is ready when the first records are.
        self._encoder = stack.enter_context(BcfEncoder()) if format in "bu" else None

    def header(self, job: Job) -> bytes:
        if self._encoder is None:
            return b"".join(self._pack([job.header]))
        chunks: list[bytes] = []
        self._encoder.encode([job.header], chunks.extend)
        return b"".join(self._pack(chunks))

    def records(self, job: Job, request: Request, part: str, file: BinaryIO) -> JointReport:
        reports: list[JointReport] = []

        def chunks() -> Iterator[bytes]:
            for batch, report, stop in job.batches(request, iter if self._encoder else self._pack):
                self.team.check()
                yield from batch
                reports.append(report)
                fraction = request.columns.clip(0, stop).size / request.columns.size
                self.progress.advance(part, fraction, report.sites)

        if self._encoder:
            texts = chain([job.header], chunks())
            self._encoder.encode(texts, lambda bcf: file.writelines(self._pack(bcf)), False)
        else:
            file.writelines(chunks())
        self.progress.advance(part, 1, 0)
        return total_of(reports)
