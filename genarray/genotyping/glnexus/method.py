"""Goes through a request step by step: discovers alleles, unifies them and calls the samples."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import chain, compress
from typing import TypeVar

import numpy as np

from genarray.core.fields import AD, AF, DP, GQ, GT_FIELD, PL, Field, FieldType
from genarray.core.intervals import Int64s, Intervals, distinct
from genarray.core.ragged import Array
from genarray.genotyping.glnexus._links import MAX_LENGTH
from genarray.genotyping.glnexus.evidence import Evidence, check_ploidy, input_fields
from genarray.genotyping.glnexus.layout import MONOALLELIC, Layout
from genarray.genotyping.glnexus.regions import deciding_columns, widened
from genarray.genotyping.glnexus.unify import unified_sites
from genarray.genotyping.options import GlnexusOptions
from genarray.genotyping.records import JointRecords
from genarray.genotyping.surroundings import check_loaded
from genarray.runtime.threads import map_ahead
from genarray.runtime.tuning import Tuning
from genarray.scan.reader import Scan, reading_threads
from genarray.scan.request import Request
from genarray.scan.snapshot import Snapshot

T = TypeVar("T")

# A step's margin is `short_span` divided by this, so that few need a second reading.
_MARGIN_DIVISOR = 16
_TOO_LONG = f"GLnexus skips a record of {MAX_LENGTH:,} bases or more"
_FIELDS = (
    Field(AF, FieldType.FLOAT, "A", "Frequency of each ALT allele in the gVCFs' own calls"),
    Field("INFO/AQ", FieldType.INTEGER, "A", "Best evidence of any sample for each ALT (Phred)"),
    GT_FIELD,
    Field(DP, FieldType.INTEGER, "1", "Read depth"),
    Field(AD, FieldType.INTEGER, "R", "Read depth of each allele"),
    Field(GQ, FieldType.INTEGER, "1", "Genotype quality"),
    Field(PL, FieldType.INTEGER, "G", "Genotype likelihoods (Phred); all 0 if they are unknown"),
    Field(
        "FORMAT/RNC",
        FieldType.STRING,
        "1",
        "Why each allele of GT is not called: . it is, M missing data, I not called in the gVCF, "
        "- lost deletion, L other lost allele, U unphased variants, O overlapping variants, "
        "1 monoallelic site",
    ),
)


class Glnexus:
    def __init__(self, snapshot: Snapshot, options: GlnexusOptions, tuning: Tuning) -> None:
        self._snapshot, self._options, self._tuning = snapshot, options, tuning

    @property
    def fields(self) -> Sequence[Field]:
        return _FIELDS

    @property
    def labels(self) -> Mapping[str, str]:
        return {f"FILTER/{MONOALLELIC}": "One ALT allele that fits none of the sites it overlaps"}

    def records(self, request: Request, sink: Callable[[JointRecords], T]) -> Iterator[T]:
        fields = input_fields(self._snapshot.fields, self._options)
        scan = Scan(self._snapshot, request, fields, bases=False)
        threads = reading_threads()
        readers = 1 if scan.gvcf_count else threads
        steps = scan.steps(self._tuning.step_bytes, self._tuning.window)
        slices = chain.from_iterable(map_ahead(partial(self._slices, scan), steps, readers))
        return map_ahead(lambda make: sink(make()), slices, threads)

    def _slices(self, scan: Scan, step: Intervals) -> list[Callable[[], JointRecords]]:
        def are_given(starts: Int64s, stops: Int64s) -> Array:
            is_in = step.overlap(starts, starts + 1 if scan.request.starts_inside else stops)
            return is_in & (starts >= scan.floor_of(step))

        evidence, deciding = self._read(scan, step)
        check_ploidy(evidence.scan, evidence.records, deciding | step)
        sites = [*unified_sites(evidence.found(deciding), self._options, self._snapshot.contigs)]
        starts = np.array([site.start for site in sites], np.int64)
        is_given = are_given(starts, np.array([site.stop for site in sites], np.int64))
        layout = Layout(evidence, [*compress(sites, is_given.tolist())], self._options)

        starts, stops = evidence.skipped()
        lost = +Counter({_TOO_LONG: len(distinct(starts[are_given(starts, stops)]))})
        reached = [*layout.sites["column"].tolist(), step.stop]
        return [
            partial(layout.records, first, stop, reached[stop], Counter() if first else lost)
            for first, stop in layout.slices(self._tuning.slice_calls)
        ]

    def _read(self, scan: Scan, step: Intervals) -> tuple[Evidence, Intervals]:
        """All the records that decide the step's sites, and the columns of their alleles."""
        contigs, margin = self._snapshot.contigs, self._tuning.short_span // _MARGIN_DIVISOR
        columns = widened(step, margin, contigs)
        while True:
            evidence = Evidence(scan.around(step, columns), self._options)
            deciding = deciding_columns(step, *evidence.ranges(), contigs)
            check_loaded(self._snapshot, deciding - scan.request.columns, scan.request.samples)
            if not (unread := deciding - columns):
                return evidence, deciding
            del evidence
            margin = 2 * margin + 1
            columns |= widened(unread, margin, contigs)
