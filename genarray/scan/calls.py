"""Records as an Arrow table, with a row for each record and sample."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np
import pyarrow as pa

from genarray.core._genotypes import mark_phased
from genarray.core.arrow import arrow_values, as_lists, genotype_texts, lists_at, names_at
from genarray.core.batch import FILTER, ID, Records
from genarray.core.fields import GT, GT_FIELD, Field, FieldType
from genarray.core.genotypes import allele_of
from genarray.core.ragged import Array, Ragged
from genarray.expression.evaluate import Expression
from genarray.runtime.tuning import Tuning
from genarray.scan.call_table import CallTable, calls_in_order
from genarray.scan.reader import Scan
from genarray.scan.request import Request
from genarray.scan.snapshot import Snapshot
from genarray.scan.thresholds import uncalled

# A row of the table takes about this many times the room that its call takes in the store.
_EXPANSION = 16
_ROW_COST = 4  # in calls of a genotype slice
_ARROW_TYPES = {
    FieldType.FLAG: pa.bool_(),
    FieldType.INTEGER: pa.int32(),
    FieldType.INTEGER64: pa.int64(),
    FieldType.FLOAT: pa.float32(),
    FieldType.DOUBLE: pa.float64(),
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
    snapshot: Snapshot, request: Request, tuning: Tuning, where: Expression | None
) -> pa.RecordBatchReader:
    fields = list({field.key: field for field in request.fields.values()}.values())
    schema, tables = call_schema(fields), call_tables(snapshot, request, tuning, where)
    batches = (call_batch(*each, request.samples, fields, schema) for each in tables)
    return pa.RecordBatchReader.from_batches(schema, batches)


def call_tables(
    snapshot: Snapshot,
    request: Request,
    tuning: Tuning,
    where: Expression | None,
    recount: Callable[[Records, Scan, Array], Records] | None = None,
) -> Iterator[tuple[CallTable, Array]]:
    """The calls that match, some at a time, and the sample of each.

    `recount` is given each step's records, and for each of their calls whether it was masked.
    """
    fields = [GT_FIELD, *request.thresholds.fields(snapshot.fields)]
    fields += [*(where.fields if where else ()), *request.fields.values()]
    scan = Scan(snapshot, request, fields, [ID, FILTER])
    for step in scan.steps(max(tuning.step_bytes // _EXPANSION, 1)):
        records = scan.all_records(step)
        if request.starts_inside:
            records = records.take(np.flatnonzero(step.contain(records.starts)))
        fails = request.thresholds.failures(records.cells, records.columns, needs_reads=False)
        records.columns[GT] = uncalled(records.cells, records.columns[GT], fails)
        records = recount(records, scan, fails) if recount else records
        cell, slot, sample = calls_in_order(records, scan.sample_of)
        rows = max(tuning.slice_calls // _ROW_COST, 1)
        for first in range(0, len(cell), rows):
            part = np.arange(first, min(first + rows, len(cell)))
            table = CallTable.of(records, cell[part], slot[part], snapshot.contigs)
            if where:
                part = part[where.matches(table)]
                table = CallTable.of(records, cell[part], slot[part], snapshot.contigs)
            if len(part):
                yield table, sample[part]


def call_schema(fields: Iterable[Field]) -> pa.Schema:
    return pa.schema(_FIXED_COLUMNS | {field.key: arrow_type(field) for field in fields})


def call_batch(
    table: CallTable, sample: Array, names: list[str], fields: Iterable[Field], schema: pa.Schema
) -> pa.RecordBatch:
    columns = [
        names_at(names, sample),
        *(table.fixed(name).items for name in ("CHROM", "POS", "END")),
        table.text(ID),
        table.text("REF"),
        table.lists("ALT"),
        table.fixed("QUAL").items,
        table.lists(FILTER),
        *genotype_columns(table.genotypes()),
        *(arrow_column(table.values(field.key), field) for field in fields),
    ]
    return pa.RecordBatch.from_arrays(columns, schema=schema)


def genotype_columns(genotypes: Ragged) -> tuple[pa.Array, pa.Array]:
    """Each call's alleles, and whether they are all phased."""
    are_phased = np.empty(len(genotypes), bool)
    mark_phased(genotypes, are_phased.view(np.uint8))
    alleles = pa.array(allele_of(genotypes.values).astype(np.int32))
    return lists_at(alleles, genotypes.offsets), pa.array(are_phased)


def arrow_items(column: Ragged, field: Field) -> pa.Array:
    """All its values, with null for `.`."""
    return arrow_values(column).cast(_ARROW_TYPES[field.type])


def arrow_column(column: Ragged, field: Field) -> pa.Array:
    if field.type is FieldType.FLAG:
        return pa.array(column.lengths > 0)
    if not len(column.values):
        return pa.nulls(len(column), arrow_type(field))
    if field.key == GT:
        return genotype_texts(column)
    values, firsts = arrow_items(column, field), column.offsets[:-1]
    if field.is_list and not values.null_count:
        return lists_at(values, column.offsets)
    counts = column.lengths
    if not field.is_list:
        is_one_each = len(values) == len(counts) and counts.all()
        return values if is_one_each else values.take(pa.array(firsts, mask=counts == 0))
    is_dot = (counts == 1) & np.append(np.asarray(values.is_null()), True)[firsts]
    if is_dot.any():  # Parquet cannot write a null list that has items
        values, counts = values.filter(~np.repeat(is_dot, counts)), counts - is_dot
    return as_lists(values, counts)


def arrow_type(field: Field) -> pa.DataType:
    return pa.list_(_ARROW_TYPES[field.type]) if field.is_list else _ARROW_TYPES[field.type]
