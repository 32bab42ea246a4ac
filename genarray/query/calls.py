"""Records as an Arrow table, with a row for each record and sample."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from genarray.model.arrow import as_arrow_strings, as_lists, genotype_texts
from genarray.model.batch import FILTER, ID
from genarray.model.fields import GT, GT_FIELD, Field, FieldType
from genarray.model.ragged import decode
from genarray.model.sizes import Sizes
from genarray.query.call_table import CallTable, calls_in_order
from genarray.query.expression.evaluate import Expression
from genarray.query.expression.values import Values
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


def scan_calls(
    snapshot: Snapshot, request: Request, sizes: Sizes, where: Expression | None
) -> pa.RecordBatchReader:
    fields = list({field.key: field for field in request.fields.values()}.values())
    schema = pa.schema(_FIXED_COLUMNS | {field.key: arrow_type(field) for field in fields})
    scan = Scan(
        snapshot, request, [GT_FIELD, *(where.fields if where else ()), *fields], [ID, FILTER]
    )
    samples = pa.array(request.samples, pa.string())

    def batches() -> Iterator[pa.RecordBatch]:
        for step in scan.steps(max(sizes.step_bytes // _EXPANSION, 1)):
            records = scan.merge([*scan.records(step), *scan.blocks(step)])
            cell, slot, sample = calls_in_order(records, scan.sample_of)
            rows = max(sizes.slice_calls // _EXPANSION, 1)
            for first in range(0, len(cell), rows):
                part = np.arange(first, min(first + rows, len(cell)))
                table = CallTable.of(records, cell[part], slot[part], snapshot.contigs)
                if where:
                    part = part[where.matches(table)]
                    table = CallTable.of(records, cell[part], slot[part], snapshot.contigs)
                columns = [samples.take(sample[part]), *_fixed_columns(table)]
                columns += [_field_column(table, field) for field in fields]
                yield pa.RecordBatch.from_arrays(columns, schema=schema)

    return pa.RecordBatchReader.from_batches(schema, batches())


def _fixed_columns(table: CallTable) -> list[pa.Array]:
    genotypes = table.genotypes()
    codes, counts = genotypes.values, genotypes.lengths
    owners = np.repeat(np.arange(len(counts)), counts)
    slashes, pipes = (np.bincount(owners[codes & 3 == n], minlength=len(counts)) for n in (1, 2))
    return [
        *(table.fixed(name).items for name in ("CHROM", "POS", "END")),
        Values.of_lists(table.lists(ID)).items,
        table.lists("REF").flatten(),
        table.lists("ALT"),
        table.fixed("QUAL").items,
        table.lists(FILTER),
        as_lists(pa.array((codes >> 2).astype(np.int32) - 1), counts),
        pa.array((pipes > 0) & (slashes == 0)),
    ]


def _field_column(table: CallTable, field: Field) -> pa.Array:
    column = table.values(field.key)
    counts = column.lengths
    if field.type is FieldType.FLAG:
        return pa.array(counts > 0)
    if not len(column.values):
        return pa.nulls(len(counts), arrow_type(field))
    if field.key == GT:
        return genotype_texts(column)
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
    return as_lists(values, counts)


def arrow_type(field: Field) -> pa.DataType:
    return pa.list_(_ARROW_TYPES[field.type]) if field.is_list else _ARROW_TYPES[field.type]
