"""A checked request for joint genotyping: its method, its header and its records."""

import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import cached_property

from genarray.core.errors import QueryError
from genarray.core.fields import GT_FIELD
from genarray.export.headers import preamble_of
from genarray.formats.vcf.header import OLDEST_VERSION
from genarray.formats.vcf.output_header import header_text
from genarray.genotyping.options import (
    GATK_OPTIONS,
    GLNEXUS_OPTIONS,
    GatkOptions,
    flag_of,
)
from genarray.genotyping.records import JointRecords, Method
from genarray.genotyping.settings import Settings
from genarray.genotyping.summary import JointReport, report_of
from genarray.runtime.tuning import Tuning
from genarray.scan.request import Request, Selection, make_request
from genarray.scan.snapshot import Snapshot

Batch = tuple[list[bytes], JointReport, int]
"""Some records, their counts, and the column that they reach."""


class Job:
    def __init__(
        self, snapshot: Snapshot, tuning: Tuning, selection: Selection, settings: Settings
    ) -> None:
        self.snapshot, self.tuning, self._config = snapshot, tuning, settings.config
        self.options = settings.method_options(snapshot.contigs)
        self.request = _whole_request(
            snapshot, settings.with_intervals(selection, snapshot.contigs)
        )
        self._reference = None if settings.reference is None else os.fspath(settings.reference)

    def check_inputs(self) -> None:
        from genarray.genotyping.inputs import check_inputs

        check_inputs(self.snapshot, self.request, self.options)

    def header(self) -> bytes:
        snapshot, samples = self.snapshot, self.request.samples
        preamble = preamble_of(snapshot, samples)._replace(version=OLDEST_VERSION)
        fields = [GT_FIELD, *self._method.fields]
        lines = [f"##jointGenotyping={' '.join(self._description())}"]
        return header_text(preamble, snapshot.contigs, fields, self._method.labels, samples, lines)

    def batches(
        self, piece: Request, encode: Callable[[Iterable[bytes]], Iterable[bytes]]
    ) -> Iterator[Batch]:
        """`encode` gets a batch's lines, on any thread."""

        def sink(records: JointRecords) -> Batch:
            lines = records.lines(self.snapshot.contigs, len(piece.samples))
            return list(encode(lines)), report_of(records), records.stop

        return self._method.records(piece, sink)

    @cached_property
    def _method(self) -> Method:
        if isinstance(self.options, GatkOptions):
            from genarray.genotyping.gatk.method import Gatk

            return Gatk(self.snapshot, self.options, self.tuning, self._reference)
        from genarray.genotyping.glnexus.method import Glnexus

        return Glnexus(self.snapshot, self.options, self.tuning)

    def _description(self) -> Iterator[str]:
        """The method and its options. No path or region is named, so that all shards agree."""
        is_gatk = isinstance(self.options, GatkOptions)
        yield "GenotypeGVCFs" if is_gatk else f"GLnexus --config {self._config}"
        for name in GATK_OPTIONS if is_gatk else GLNEXUS_OPTIONS:
            value = getattr(self.options, name)
            if value is None or value is False:
                continue
            if value is True or name == "force_output_intervals":
                yield flag_of(name)
            elif isinstance(value, tuple):
                yield from (f"{flag_of(name)} {each}" for each in value)
            else:
                yield f"{flag_of(name)} {float(value)!r}".removesuffix(".0")


def _whole_request(snapshot: Snapshot, selection: Selection) -> Request:
    """Each genotype depends on all the samples, so none may be left out as incomplete."""
    if selection.samples is None:
        selection = replace(selection, samples=snapshot.names)
    request = make_request(snapshot, selection)
    if not request.samples:
        raise QueryError(
            "no sample is chosen" if snapshot.names else f"{snapshot.path} has no samples"
        )
    return request
