"""What one rank of a query answers for."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from genarray.core.contigs import COLUMN_LIMIT
from genarray.core.intervals import Intervals
from genarray.expression.names import spellings_in
from genarray.genomicsdb.config.ranges import Range
from genarray.genomicsdb.config.settings import GvcfOptions, Vid
from genarray.genomicsdb.query.attributes import choose_attributes, known_attributes
from genarray.genomicsdb.query.call_texts import CallWriter
from genarray.genomicsdb.query.call_values import NumberedFilters
from genarray.genomicsdb.query.fetch import CallFilter, Fetch
from genarray.genomicsdb.query.fragments import Fragment
from genarray.genomicsdb.query.gvcf import GvcfWriter
from genarray.runtime.tuning import Tuning
from genarray.scan.request import ready_samples, warn_of_unloaded
from genarray.scan.snapshot import Snapshot

OutputKind = Literal["calls", "variants", "csv", "gvcf"]


class Outline(NamedTuple):
    """What the other ranks need to know of a part."""

    first_column: int
    rank: int
    stop: int
    last_range: Range | None
    rows: list[Range] | None
    samples: list[str] | None  # that are ready; None if the part has no columns


@dataclass
class QueryPart:
    """The query's `ranges`, as far as they lie from column `begin` up to `stop`."""

    rank: int
    snapshot: Snapshot
    vid: Vid | None
    ranges: list[Range]
    options: GvcfOptions
    begin: int = 0
    stop: int = COLUMN_LIMIT
    rows: list[Range] | None = None
    sample_names: list[str] | None = None
    attributes: Sequence[str] = ()
    filter: str | None = None
    skips_earlier_calls: bool = False
    samples: list[str] = field(default_factory=list)

    def outline(self) -> Outline:
        """Also settles `samples`."""
        self.ranges = [each for each in self.ranges if self._columns(each)]
        columns = self._all_columns()
        rows = self.snapshot.rows
        names = ready_samples(self.snapshot, columns, self.sample_names, self._takes_row)
        warn_of_unloaded(self.snapshot, columns, names)
        self.samples = sorted(names, key=rows.__getitem__)
        if not columns:
            return Outline(self.begin, self.rank, self.stop, None, self.rows, None)
        return Outline(
            columns.start, self.rank, self.stop, self.ranges[-1], self.rows, self.samples
        )

    def writer(self, kind: OutputKind, tuning: Tuning) -> GvcfWriter | CallWriter:
        known = known_attributes(self.vid, self.snapshot.fields)
        attributes = choose_attributes(known, self.attributes, kind in ("variants", "gvcf"))
        entries = self.vid.fields if self.vid else ()
        spellings = spellings_in(
            self.snapshot, (e.vcf_name for e in entries if "FILTER" in e.classes)
        )
        call_filter = CallFilter(self.filter, known, spellings) if self.filter else None
        fetch = Fetch(self.snapshot, self.samples, call_filter)
        if kind == "gvcf":
            writer = GvcfWriter(fetch, attributes, self.options, tuning)
            writer.check_reference(self._all_columns())
            return writer
        labels = (label.partition("/") for label in self.snapshot.labels)
        declared = [name for kind, _, name in labels if kind == "FILTER"]
        filters = NumberedFilters(entries, declared)
        return CallWriter(fetch, attributes, filters, kind, tuning)

    def fragments(
        self, writer: GvcfWriter | CallWriter, others: Sequence[Outline]
    ) -> Iterator[Fragment]:
        # A call that crosses in is listed by the part on the left, if that answers for the range.
        answered = {each.last_range for each in others if each.stop == self.begin}
        for range_ in self.ranges:
            first = range_[0] if self.skips_earlier_calls else 0
            first = self.begin if range_ in answered else first
            yield from writer.fragments(range_, self._columns(range_), first)

    def _all_columns(self) -> Intervals:
        return Intervals.of(pair for each in self.ranges for pair in self._columns(each))

    def _columns(self, range_: Range) -> Intervals:
        first, last = (min(bound, COLUMN_LIMIT) for bound in range_)
        stop = min(last + 1, self.stop, self.snapshot.contigs.stop)
        return Intervals.of([(max(first, self.begin), stop)])

    def _takes_row(self, row: int) -> bool:
        if self.rows is None:
            return True
        place = bisect_right(self.rows, row, key=lambda pair: pair[0])
        return place > 0 and row <= self.rows[place - 1][1]
