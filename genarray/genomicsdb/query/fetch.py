"""Reads records under GenomicsDB's rules, which storing left for the query to apply."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from genarray.core.arrow import distinct_texts
from genarray.core.batch import ALLELES, FILLER, FILTER, ID, Records
from genarray.core.fields import END, GT, GT_FIELD, Field, FieldType
from genarray.core.intervals import Int64s, Intervals
from genarray.core.ragged import Array, decode, expand, offsets_of
from genarray.genomicsdb.query.filters import CallFilter
from genarray.genomicsdb.query.kinds import cutting_alleles
from genarray.scan.call_table import CallTable
from genarray.scan.reader import Scan
from genarray.scan.request import Request
from genarray.scan.snapshot import Snapshot
from genarray.sites.alleles import parse_alleles

_END_FIELD = Field(END, FieldType.INTEGER64, "1")
_FILTERED_AT_ONCE = 2**18


@dataclass(frozen=True)
class Selection:
    """What is read in every range of a query."""

    snapshot: Snapshot
    samples: list[str]  # in row order
    fields: list[Field]
    filter: CallFilter | None
    is_faithful: bool = False  # whatever the loaders said to drop or shorten


class Fetch:
    def __init__(self, selection: Selection, columns: Intervals) -> None:
        self._selection, self._filter = selection, selection.filter
        snapshot = selection.snapshot
        fields = [_END_FIELD, GT_FIELD, *(self._filter.fields if self._filter else ())]
        request = Request(columns, selection.samples, {})
        self.scan = Scan(snapshot, request, [*fields, *selection.fields], [ID, FILTER])
        self.rows = np.array([snapshot.rows[name] for name in selection.samples], np.int64)
        self._discards = self._by_callset("discard_missing_GTs") & (not selection.is_faithful)
        self._as_intervals = (
            self._by_callset("treat_deletions_as_intervals") | selection.is_faithful
        )

    @property
    def drops_calls(self) -> bool:
        return bool(self._filter or self._discards.any())

    def records(self, parts: Iterable[Records]) -> Records:
        """In order, and each as long as GenomicsDB has it."""
        records = self.scan.merge(parts)
        cells = records.cells
        texts, kinds = distinct_texts(records.columns[ALLELES])
        reaches = np.array([bool(cutting_alleles(parse_alleles(text))) for text in texts], bool)
        keeps_span = reaches[kinds] & self._as_intervals[cells["callset"]]
        ends = records.columns[END]
        keeps_span[expand(ends.lengths)[0][~decode(ends.values)[1]]] = True
        # LEN and SVLEN stand for END.
        ref_lengths = np.array([len(text.partition(",")[0]) for text in texts], np.int64)
        keeps_span |= cells["span"] + cells["overhang"] > ref_lengths[kinds]
        cells["span"][~keeps_span] = 1
        kept = (cells["is_block"] != FILLER) & self.scan.columns.overlap(
            records.starts, records.stops
        )
        order = np.lexsort((cells["row"], cells["ordinal"], cells["shift"], cells["column"]))
        return records.take(order[kept[order]])

    def passing(self, records: Records) -> Array | None:
        """For each sample of each cell, whether it is kept; None if all are."""
        if not self.drops_calls:
            return None
        sizes = records.cells["size"]
        firsts = offsets_of(sizes)
        kept = np.zeros(firsts[-1], bool)
        step = max(_FILTERED_AT_ONCE // int(sizes.max(initial=1)), 1)
        for first in range(0, len(records), step):
            part = records.take(np.arange(first, min(first + step, len(records))))
            cell, slot = expand(part.cells["size"])
            kept[firsts[first] : firsts[first] + len(cell)] = self._passes(part, cell, slot)
        return kept

    def _passes(self, records: Records, cell: Int64s, slot: Int64s) -> Array:
        table = CallTable(records, cell, slot, self._selection.snapshot.contigs)
        callsets = records.cells["callset"][cell] + slot
        genotypes = table.values(GT)
        is_called = genotypes.lengths == 0
        is_called[expand(genotypes.lengths)[0][genotypes.values >= 4]] = True
        passes: Array = is_called | ~self._discards[callsets]
        if self._filter:
            passes &= self._filter.passes(table, self.rows[self.scan.sample_of[callsets]])
        return passes

    def _by_callset(self, rule: str) -> Array:
        rules = np.array([load.query_rules[rule] for load in self.scan.loads], bool)
        return rules.repeat([len(load.callsets) for load in self.scan.loads])
