"""The outputs that list calls: JSON of calls or of variants, and CSV."""

import json
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise, starmap
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from genarray.core.arrow import concatenated, lines_of, mapped
from genarray.core.batch import ALLELES
from genarray.core.errors import QueryError
from genarray.core.fields import GT, is_per_call
from genarray.core.intervals import Int64s, Intervals
from genarray.core.ragged import first_appearances, offsets_of
from genarray.genomicsdb.config.ranges import Range
from genarray.genomicsdb.query.attributes import ALT, END, REF, Attribute
from genarray.genomicsdb.query.call_values import CallValues, NumberedFilters
from genarray.genomicsdb.query.fetch import Fetch
from genarray.genomicsdb.query.fragments import Fragment
from genarray.runtime.tuning import Tuning
from genarray.scan.call_table import CallTable, calls_in_order

# A call's text takes about this many times the room that it takes in the store.
_EXPANSION = 32
# GenomicsDB's JSON for a joint file's `.` where other samples have an integer.
_INTEGER_DOT = str(-(2**31))


class CallWriter:
    """`kind` is `calls`, `variants` or `csv`."""

    def __init__(
        self,
        fetch: Fetch,
        attributes: Sequence[Attribute],
        filters: NumberedFilters,
        kind: str,
        tuning: Tuning,
    ) -> None:
        self._attributes = [each for each in attributes if each.name != END]
        self._fetch, self._fields = fetch, [each.field for each in attributes if each.field]
        self._filters, self._kind, self._tuning = filters, kind, tuning

    def fragments(self, range_: Range, columns: Intervals, first: int) -> Iterator[Fragment]:
        """Of the calls that overlap the columns, and begin at `first` or later."""
        fetch, contigs = self._fetch, self._fetch.snapshot.contigs
        scan = fetch.scan(columns, self._fields)
        for step in scan.steps(max(self._tuning.step_bytes // _EXPANSION, 1)):
            records = fetch.shortened(scan, scan.all_records(step))
            records = records.take(np.flatnonzero(records.starts >= first))
            cell, slot, sample = calls_in_order(records, scan.sample_of)
            if fetch.drops_calls:
                kept = fetch.are_kept(scan, records, cell, slot)
                cell, slot, sample = cell[kept], slot[kept], sample[kept]
            # Cut between columns, so that a variant's calls stay together.
            starts = records.starts[cell]
            cuts = starts.searchsorted(starts[:: max(self._tuning.slice_calls // _EXPANSION, 1)])
            for part in starmap(slice, pairwise(np.unique([*cuts, len(cell)]).tolist())):
                table = CallTable.of(records, cell[part], slot[part], contigs)
                callsets = records.cells["callset"][cell[part]] + slot[part]
                values = CallValues(table, scan.origins.take(callsets), self._filters)
                yield Fragment(lines_of(self._lines(values, fetch.rows[sample[part]])), range_)

    def _lines(self, values: CallValues, rows: Int64s) -> pa.Array:
        table = values.table
        row, begin, end = (pa.array(each).cast(pa.string()) for each in (rows, *table.bounds))
        if self._kind == "csv":
            cells = (self._csv_cells(values, each) for each in self._attributes)
            return pc.binary_join_element_wise(row, begin, end, *cells, ",")
        contig, pos = table.fixed("CHROM").items, table.bounds - table.contig_offsets + 1
        first, last = (pa.array(each).cast(pa.string()) for each in pos)
        place = concatenated(
            *('"interval": [', begin, ", ", end, '], "genomic_interval": {'),
            *(mapped(contig, json.dumps), ": [", first, ", ", last, "]}"),
        )
        members = {each.name: self._member(values, each) for each in self._attributes}
        calls = concatenated('{"row": ', row, ", ", place, ', "fields": {', _joined(members), "}}")
        if self._kind == "calls":
            return calls
        group, firsts = _variant_groups(table)
        counts = np.bincount(group)
        common = _joined({name: members[name] for name in (REF, ALT)}).take(firsts)
        listed = pa.ListArray.from_arrays(
            pa.array(offsets_of(counts), pa.int32()), calls.take(group.argsort(kind="stable"))
        )
        return concatenated(
            *("{", place.take(firsts), ', "common_fields": {', pc.if_else(counts > 1, common, "")),
            *('}, "variant_calls": [', pc.binary_join(listed, ", "), "]}"),
        )

    def _member(self, values: CallValues, attribute: Attribute) -> pa.Array:
        """With a separator before it; null if the call lacks it."""
        in_lists = self._kind == "variants"
        lists = values.texts(attribute, "{:.6f}" if in_lists else "{:g}", json_numbers=True)
        is_text, is_list = values.is_text(attribute), values.length(attribute) != "1"
        dots = None
        if (field := attribute.field) and is_per_call(field.key) and field.key != GT:
            dot = '"."' if is_text else _INTEGER_DOT if field.type.is_integer else "null"
            dots = pc.if_else(values.table.are_listed(field.key), dot, None)
        if is_text and attribute.name != ALT:
            text, is_list = mapped(_join(lists, ",", "."), json.dumps), False
        else:
            text = _join(lists, ", ", "null", json.dumps if is_text else None)
            is_list |= in_lists
        text = text if dots is None else pc.coalesce(text, dots)
        text = concatenated("[", text, "]") if is_list else text
        return concatenated(f", {json.dumps(attribute.name)}: ", text)

    def _csv_cells(self, values: CallValues, attribute: Attribute) -> pa.Array:
        lists = values.texts(attribute, "{:g}", json_numbers=False)
        length = values.length(attribute)
        if attribute.name == ALT:
            text = _join(lists, "|", ".", lambda alt: "&" if alt == "<NON_REF>" else alt)
            return mapped(text, _quoted).fill_null("")
        if values.is_text(attribute):
            return mapped(_join(lists, ",", "."), _quoted).fill_null("")
        counts = pc.list_value_length(lists).fill_null(0).to_numpy()
        text = _join(lists, ",", "")
        if not length.isdigit():
            return concatenated(pa.array(counts).cast(pa.string()), ",", text).fill_null("0")
        if counts.max() > max(int(length), 1):
            raise QueryError(
                f"a call has {counts.max()} values of {attribute.name}, but the vid gives it "
                f"{length} cells; make its length VAR"
            )
        padding = pc.binary_repeat(",", max(int(length), 1) - np.maximum(counts, 1))
        return concatenated(text.fill_null(""), padding)


def _join(
    lists: pa.Array, separator: str, missing: str, spell: Callable[[str], str] | None = None
) -> pa.Array:
    items = (mapped(lists.values, spell) if spell else lists.values).fill_null(missing)
    filled = pa.ListArray.from_arrays(lists.offsets, items, mask=lists.is_null())
    return pc.binary_join(filled, separator)


def _joined(members: dict[str, pa.Array]) -> Any:
    if not members:
        return ""
    text = concatenated(*(member.fill_null("") for member in members.values()))
    return pc.utf8_slice_codeunits(text, 2)


def _quoted(text: str) -> str:
    return '"' + text.replace('"', '""') + '"' if {*text} & {",", '"'} else text


def _variant_groups(table: CallTable) -> tuple[Int64s, Int64s]:
    """Calls with the same bounds, REF and set of ALTs."""
    texts, kinds = table.distinct(ALLELES)
    numbers: dict[tuple[str, frozenset[str]], int] = {}
    sets = [(ref, frozenset(alts)) for ref, *alts in (text.split(",") for text in texts)]
    kind = np.array([numbers.setdefault(each, len(numbers)) for each in sets])[kinds]
    group, firsts, _ = first_appearances([*table.bounds, kind])
    return group, firsts
