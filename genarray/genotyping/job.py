"""A checked request for joint genotyping: its method, its header and its records."""

import hashlib
import os
import warnings
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np

from genarray.core.errors import GenarrayWarning, IncompleteError, QueryError
from genarray.core.fields import GT_FIELD
from genarray.core.intervals import distinct
from genarray.core.regions import parse_regions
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
from genarray.scan.request import Request, Selection, chosen_samples, elsewhere_note, make_request
from genarray.scan.shards import piece_of, shard_of, site_range
from genarray.scan.snapshot import Snapshot

Batch = tuple[list[bytes], JointReport, int]
"""Some records, their counts, and the column that they reach."""

_OTHER_HOSTS = "a partition on another host's disk is reached only under mpirun, with mpi4py"
_AT_AN_EDGE = (
    "some sites reach outside the intervals that were loaded, so only the samples with a record of "
    "them are called there; load with --interval-padding to have the others too"
)


class Job:
    """All that is cheap to check is checked when this is made."""

    def __init__(
        self, snapshot: Snapshot, tuning: Tuning, selection: Selection, settings: Settings
    ) -> None:
        self.snapshot, self.tuning, self._config = snapshot, tuning, settings.config
        self.options = settings.method_options(snapshot)
        selection = settings.with_intervals(selection, snapshot)
        self.request = _whole_request(snapshot, selection, settings.rank)
        numbers = np.array([snapshot.numbers[name] for name in self.request.samples], np.int64)
        self._loaded_for = snapshot.loaded_for.among(numbers)
        self._reference = None if settings.reference is None else os.fspath(settings.reference)
        if self._reference is not None:
            from genarray.formats.fasta import Fasta

            Fasta(self._reference)
        self._dbsnp = None
        if settings.dbsnp is not None:
            from genarray.genotyping.dbsnp import Dbsnp

            self._dbsnp = Dbsnp(os.fspath(settings.dbsnp), snapshot.contigs)
        self._files = [self._reference, self._dbsnp and self._dbsnp.path]
        self._method = self._chosen_method()
        self.fields = [
            GT_FIELD,
            *self._method.fields,
            *([self._dbsnp.field] if self._dbsnp else []),
        ]

    def check_inputs(self) -> None:
        from genarray.genotyping.inputs import check_inputs

        check_inputs(self.snapshot, self.request, self.options)

    @cached_property
    def header(self) -> bytes:
        snapshot, samples = self.snapshot, self.request.samples
        preamble = preamble_of(snapshot, samples)._replace(version=OLDEST_VERSION)
        fields, labels = self.fields, self._method.labels
        lines = [f"##jointGenotyping={' '.join(self._description())}"]
        return header_text(preamble, snapshot.contigs, fields, labels, samples, lines)

    def digest(self, *more: object) -> str:
        """Of what decides its records in a given store. The header has the samples and options."""
        request, snapshot = self.request, self.snapshot
        forced = getattr(self.options, "force_output_intervals", None)
        extents = sorted((e.array, e.begin, e.stop, len(e.callsets)) for e in snapshot.committed)
        facts = request.starts_inside, request.floor, extents, forced and [*forced], more
        found = hashlib.sha256(self.header + repr(facts).encode())
        found.update(request.columns.starts.tobytes() + request.columns.stops.tobytes())
        return found.hexdigest()[:32]

    def file_stamps(self) -> list[object]:
        """They change when the reference or dbSNP does, and may differ between hosts."""
        found = (path and (os.path.realpath(path), os.stat(path)) for path in self._files)
        return [each and (each[0], each[1].st_size, each[1].st_mtime_ns) for each in found]

    def batches(
        self, piece: Request, encode: Callable[[JointRecords], Iterable[bytes]]
    ) -> Iterator[Batch]:
        """`encode` gets a batch's records, on any thread."""

        def sink(records: JointRecords) -> Batch:
            if self._dbsnp and len(records):
                records = self._dbsnp.annotated(records)
            if self._loaded_for:
                self._warn_of_edges(records)
            return list(encode(records)), report_of(records), records.stop

        return self._method.records(piece, sink) if piece.columns else iter(())

    def _warn_of_edges(self, records: JointRecords) -> None:
        """GATK's method looks only at a site's first base, and GLnexus's at all of its REF."""
        starts = self.snapshot.contigs.offsets[records.contig] + records.pos - 1
        lengths = np.array([len(each[0]) for each in records.alleles], np.int64)
        stops = None if isinstance(self.options, GatkOptions) else starts + lengths
        loaded_for = self._loaded_for
        if loaded_for.lacks(starts, stops)[:, distinct(loaded_for.group_of)].all(axis=1).any():
            warnings.warn(_AT_AN_EDGE, GenarrayWarning, stacklevel=1)

    def _chosen_method(self) -> Method:
        if isinstance(self.options, GatkOptions):
            from genarray.genotyping.gatk.method import Gatk

            return Gatk(self.snapshot, self.options, self.tuning, self._reference)
        from genarray.genotyping.glnexus.method import Glnexus

        return Glnexus(self.snapshot, self.options, self.tuning)

    def _description(self) -> Iterator[str]:
        """The method and its options. No path or region is named, so that all shards agree."""
        is_gatk = isinstance(self.options, GatkOptions)
        yield "GenotypeGVCFs" if is_gatk else f"GLnexus --config {self._config}"
        yield from ["--dbsnp"] if self._dbsnp else []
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


def _whole_request(snapshot: Snapshot, selection: Selection, rank: int | None) -> Request:
    """Each genotype depends on all the samples, so none may be left out as incomplete."""
    if not snapshot.names:
        raise IncompleteError(f"{snapshot.path} has no samples; run genarray add or genarray load")
    selection = replace(selection, samples=chosen_samples(snapshot, selection.samples))
    needed = shard_of(snapshot, rank)[:2]
    if snapshot.elsewhere:
        region = snapshot.contigs.names if selection.region is None else selection.region
        if note := elsewhere_note(snapshot, parse_regions(region, snapshot.contigs).clip(*needed)):
            raise IncompleteError(f"{note}; {_OTHER_HOSTS}")
    try:
        request = make_request(snapshot, selection, needed)
    except IncompleteError as error:
        if snapshot.is_past:
            raise IncompleteError(f"{error}; choose a snapshot from after that load") from None
        if any(extent.rank for extent in snapshot.homes):
            raise IncompleteError(f"{error}; {_OTHER_HOSTS}") from None
        raise
    if not request.samples:
        raise QueryError("no sample is chosen")
    return request if rank is None else piece_of(request, *site_range(snapshot, request, rank))
