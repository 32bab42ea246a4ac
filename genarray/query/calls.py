"""Records as an Arrow table, with a row for each record and sample."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from genarray.model.arrow import as_arrow_strings
from genarray.model.batch import ALLELES, FILTER, GT_SEPARATORS, ID, Records
from genarray.model.contigs import ContigMap
from genarray.model.fields import GT, GT_FIELD, Field, FieldType, is_per_call
from genarray.model.intervals import Int64s
from genarray.model.ragged import MISSING, Array, Ragged, decode, expand, offsets_of
from genarray.model.sizes import Sizes
from genarray.query import _unband
from genarray.query.request import Request
from genarray.query.scan import Scan
from genarray.query.snapshot import Snapshot

# A row of the table takes about this many times the room that its call takes in the store.
_EXPANSION = 16
_ARROW_TYPES = {
    FieldType.FLAG: pa.bool_(),
    FieldType.INTEGER: pa.int32(),
    FieldType.INTEGER64: pa.int64(),
    FieldType.FLOAT: pa.float32(),
    FieldType.STRING: pa.string(),
}
_FIXED_COLUMNS = {
    "sample": pa.string(),
    "contig": pa.string(),
    "pos": pa.int64(),
    "end": pa.int64(),
    "id": pa.string(),
    "ref": pa.string(),
    "alt": pa.list_(pa.string()),
    "qual": pa.float32(),
    "filter": pa.list_(pa.string()),
    "gt": pa.list_(pa.int32()),
    "phased": pa.bool_(),
}


def scan_calls(snapshot: Snapshot, request: Request, sizes: Sizes) -> pa.RecordBatchReader:
    fields = list({field.key: field for field in request.fields.values()}.values())
    schema = pa.schema(_FIXED_COLUMNS | {field.key: _arrow_type(field) for field in fields})
    scan = Scan(snapshot, request, [GT_FIELD, *fields], [ID, FILTER])
    samples = pa.array(request.samples, pa.string())

    def batches() -> Iterator[pa.RecordBatch]:
        for step in scan.steps(max(sizes.step_bytes // _EXPANSION, 1)):
            records = scan.merge([*scan.records(step), *scan.blocks(step)])
            cell, slot, sample = _in_order(records, scan.sample_of)
            rows = max(sizes.slice_calls // _EXPANSION, 1)
            for first in range(0, len(cell), rows):
                part = slice(first, first + rows)
                used, place = np.unique(cell[part], return_inverse=True)
                calls = _Calls(records.take(used), place, slot[part])
                columns = [samples.take(sample[part]), *calls.fixed_columns(snapshot.contigs)]
                columns += [calls.field(field) for field in fields]
                yield pa.RecordBatch.from_arrays(columns, schema=schema)

    return pa.RecordBatchReader.from_batches(schema, batches())


def _in_order(records: Records, sample_of: Array) -> tuple[Int64s, Int64s, Array]:
    """Each chosen call's cell, its place in the cell's band, and its sample."""
    cells = records.cells
    cell, slot = expand(cells["size"])
    sample = sample_of[cells["callset"][cell] + slot]
    chosen = np.flatnonzero(sample >= 0)
    cell, slot, sample = cell[chosen], slot[chosen], sample[chosen]
    order = np.lexsort(
        (cells["ordinal"][cell], sample, cells["shift"][cell], cells["column"][cell])
    )
    return cell[order], slot[order], sample[order]


class _Calls:
    def __init__(self, records: Records, cell: Int64s, slot: Int64s) -> None:
        self._records, self._cell, self._slot = records, cell, slot
        self._sizes = records.cells["size"][cell].astype(np.int64)

    def fixed_columns(self, contigs: ContigMap) -> list[pa.Array]:
        cells, columns = self._records.cells, self._records.columns
        contig, pos = contigs.locate(self._records.starts)
        pos += cells["shift"]
        used, contig = np.unique(contig, return_inverse=True)
        alleles = pc.split_pattern(_strings(columns[ALLELES]), ",")
        qual, no_qual = decode(np.ascontiguousarray(cells["qual"]))
        filters = pc.split_pattern(_strings(columns[FILTER]), ";")
        per_record = [
            pa.array([contigs.names[number] for number in used], pa.string()).take(contig),
            pa.array(pos),
            pa.array(pos + cells["span"] + cells["overhang"] - 1),
            pc.if_else(columns[ID].lengths > 0, _strings(columns[ID]), None),
            pc.list_element(alleles, 0),
            pc.list_slice(alleles, 1),
            pa.array(qual, mask=no_qual),
            pc.if_else(columns[FILTER].lengths > 0, filters, pa.scalar([], filters.type)),
        ]
        genotypes = self._values(GT)
        codes, counts = genotypes.values, genotypes.lengths
        owners = np.repeat(np.arange(len(counts)), counts)
        slashes, pipes = (
            np.bincount(owners[codes & 3 == n], minlength=len(counts)) for n in (1, 2)
        )
        return [
            *(column.take(self._cell) for column in per_record),
            _lists(pa.array((codes >> 2).astype(np.int32) - 1), counts),
            pa.array((pipes > 0) & (slashes == 0)),
        ]

    def field(self, field: Field) -> pa.Array:
        column = self._values(field.key)
        counts = column.lengths
        if field.type is FieldType.FLAG:
            return pa.array(counts > 0)
        if not len(column.values):
            return pa.nulls(len(counts), _arrow_type(field))
        if field.key == GT:
            return _genotype_texts(column.values, counts)
        numbers, absent = decode(column.values)
        values = pa.array(numbers, mask=absent)
        if column.tokens is not None:
            values = as_arrow_strings(column.tokens).take(values)
        values = values.cast(_ARROW_TYPES[field.type])
        firsts = column.offsets[:-1]
        if not field.is_list:
            return values if counts.all() else values.take(pa.array(firsts, mask=counts == 0))
        is_dot = (counts == 1) & np.append(absent, True)[firsts]
        if is_dot.any():  # Parquet cannot write a null list that has items
            values, counts = values.filter(~np.repeat(is_dot, counts)), counts - is_dot
        return _lists(values, counts)

    def _values(self, key: str) -> Ragged:
        slots, sizes = self._slot, self._sizes
        if not is_per_call(key):
            slots, sizes = np.zeros_like(slots), np.ones_like(sizes)
        return _unband.call_values(self._records.columns[key], self._cell, slots, sizes)


def _arrow_type(field: Field) -> pa.DataType:
    return pa.list_(_ARROW_TYPES[field.type]) if field.is_list else _ARROW_TYPES[field.type]


def _strings(text: Ragged) -> pa.Array:
    return as_arrow_strings(text).cast(pa.string())


def _lists(values: pa.Array, counts: Int64s) -> pa.Array:
    """A list without items is null."""
    offsets = pa.array(offsets_of(counts), pa.int32())
    return pa.ListArray.from_arrays(offsets, values, mask=pa.array(counts == 0))


def _genotype_texts(codes: Array, counts: Int64s) -> pa.Array:
    distinct, places = np.unique(codes, return_inverse=True)
    texts = [
        GT_SEPARATORS[code & 3] + ("." if (allele := code // 4 - 1) == MISSING else str(allele))
        for code in distinct.tolist()
    ]
    return pc.binary_join(_lists(pa.array(texts, pa.string()).take(places), counts), "")
