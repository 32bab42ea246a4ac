"""Reads calls under GenomicsDB's rules, which storing left for the query to apply."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from genarray.core.batch import FILLER, FILTER, ID, Records, true_lengths
from genarray.core.fields import END, GT_FIELD, Field, FieldType
from genarray.core.genotypes import allele_of
from genarray.core.intervals import Int64s, Intervals
from genarray.core.ragged import Array, expand
from genarray.expression.evaluate import Expression
from genarray.expression.names import FieldNames, Spellings
from genarray.expression.values import Values
from genarray.genomicsdb.query.attributes import Attribute
from genarray.scan.blocks import BlockCursor
from genarray.scan.call_table import CallTable, unbanded
from genarray.scan.reader import Scan
from genarray.scan.request import Request
from genarray.scan.snapshot import Snapshot
from genarray.sites.alleles import AlleleTable
from genarray.sites.combined import cutting_alleles

_END_FIELD = Field(END, FieldType.INTEGER64, "1")


class CallFilter:
    """`query_filter`. A call that lacks a field which it names passes, as in GenomicsDB."""

    def __init__(
        self, text: str, attributes: Mapping[str, Attribute], spellings: Spellings
    ) -> None:
        fields = {name: each.field for name, each in attributes.items() if each.field}
        names = FieldNames({field.key: field for field in fields.values()}, spellings, fields)
        self._expression = Expression(text, names, per_call=True, given=("POS", "ROW"))
        self.fields: list[Field] = self._expression.fields

    def passes(self, table: CallTable, rows: Int64s) -> Array:
        given = {"POS": table.columns, "ROW": rows}
        passes = self._expression.matches(
            table, {name: Values.single(pa.array(values)) for name, values in given.items()}
        )
        lacks = np.zeros(table.count, bool)
        for field in self.fields:
            lacks |= table.field(field).are_absent()
        return passes | lacks


@dataclass(frozen=True)
class Fetch:
    """What is read in every range of a query."""

    snapshot: Snapshot
    samples: list[str]  # in row order
    filter: CallFilter | None

    @cached_property
    def drops_calls(self) -> bool:
        loads = (extent.load for extent in self.snapshot.committed)
        return bool(self.filter) or any(load.query_rules["discard_missing_GTs"] for load in loads)

    def scan(self, columns: Intervals, fields: Iterable[Field]) -> Scan:
        needed = [GT_FIELD, *(self.filter.fields if self.filter else ()), *fields]
        request = Request(columns, self.samples, {})
        return Scan(self.snapshot, request, needed, [ID, FILTER], [_END_FIELD])

    @cached_property
    def rows(self) -> Int64s:
        return np.array([self.snapshot.rows[name] for name in self.samples], np.int64)

    def calls(self, scan: Scan) -> tuple[Records, BlockCursor]:
        """Those that are kept, with a cell for each; blocks stay in their runs."""
        records = self.shortened(scan, unbanded(scan.records(), scan.sample_of))
        cursor = scan.blocks()
        if not self.drops_calls:
            return records, cursor

        def are_kept(calls: Records) -> Array:
            return self.are_kept(scan, calls, np.arange(len(calls)), np.zeros(len(calls), np.int64))

        if blocks := cursor.over(scan.columns):
            cursor.drop(blocks.rows[~are_kept(scan.merge([blocks.records()]))])
        return records.take(np.flatnonzero(are_kept(records))), cursor

    def shortened(self, scan: Scan, records: Records) -> Records:
        """In order, and each as long as GenomicsDB has it."""
        cells, table = records.cells, AlleleTable.of(records)
        keeps_span = table.cells_with(cutting_alleles)
        keeps_span &= _rule(scan, "treat_deletions_as_intervals")[cells["callset"]]
        keeps_span |= records.columns[END].has_value
        # LEN and SVLEN stand for END.
        ref_lengths = np.array([len(each.ref) for each in table.distinct], np.int64)
        keeps_span |= true_lengths(cells) > ref_lengths[table.of_cell]
        cells["span"][~keeps_span] = 1
        kept = (cells["is_block"] != FILLER) & scan.columns.overlap(records.starts, records.stops)
        order = np.lexsort((cells["row"], cells["ordinal"], cells["shift"], cells["column"]))
        return records.take(order[kept[order]])

    def are_kept(self, scan: Scan, records: Records, cell: Int64s, slot: Int64s) -> Array:
        table = CallTable(records, cell, slot, self.snapshot.contigs)
        genotypes, callsets = table.genotypes(), records.cells["callset"][cell] + slot
        kept: Array = (genotypes.lengths == 0) | ~_rule(scan, "discard_missing_GTs")[callsets]
        kept[expand(genotypes.lengths)[0][allele_of(genotypes.values) >= 0]] = True
        if self.filter:
            kept &= self.filter.passes(table, self.rows[scan.sample_of[callsets]])
        return kept


def _rule(scan: Scan, name: str) -> Array:
    """By callset."""
    rules = np.array([load.query_rules[name] for load in scan.loads], bool)
    return rules.repeat([len(load.callsets) for load in scan.loads])
