"""Records as an Arrow table, with a row for each record and sample."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np
import pyarrow as pa

from genarray.core._genotypes import mark_phased
from genarray.core.arrow import arrow_booleans, arrow_values, genotype_texts, lists_at
from genarray.core.batch import FILTER, ID, Records
from genarray.core.fields import GT, GT_FIELD, Field, FieldType, is_per_call
from genarray.core.genotypes import allele_of
from genarray.core.ragged import Array, Ragged, decode
from genarray.expression.evaluate import Expression
from genarray.runtime.tuning import Tuning
from genarray.scan.call_table import CallTable, calls_in_order
from genarray.scan.reader import Scan
from genarray.scan.request import Request
from genarray.scan.snapshot import Snapshot
from genarray.scan.thresholds import uncalled

# While its step is held, a call takes about this many times the room that it takes in the store.
_EXPANSION, _BAND_EXPANSION = 16, 6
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
    expansion = _BAND_EXPANSION if scan.has_bands else _EXPANSION
    for step in scan.steps(max(tuning.step_bytes // expansion, 1)):
        records = scan.all_records(step)
        if request.starts_inside:
            records = records.take(np.flatnonzero(step.contain(records.starts)))
        fails = request.thresholds.failures(records.cells, records.columns, needs_reads=False)
        records.columns[GT] = uncalled(records.cells, records.columns[GT], fails)
        records = recount(records, scan, fails) if recount else records
        cell, slot, sample = calls_in_order(records, scan.sample_of)
        rows = max(tuning.slice_calls // _ROW_COST, 1)
        for first in range(0, len(cell), rows):
            part: slice | Array = slice(first, first + rows)
            table = CallTable.of(records, cell[part], slot[part], snapshot.contigs)
            if where:
                part = first + np.flatnonzero(where.matches(table))
                table = CallTable.of(records, cell[part], slot[part], snapshot.contigs)
            if table.count:
                yield table, sample[part]


def call_schema(fields: Iterable[Field]) -> pa.Schema:
    return pa.schema(_FIXED_COLUMNS | {field.key: arrow_type(field) for field in fields})


def coded_schema(schema: pa.Schema) -> pa.Schema:
    """With dictionaries for the fixed texts, which repeat from call to call."""
    coded = pa.dictionary(pa.int32(), pa.string())
    types = {pa.string(): coded, pa.list_(pa.string()): pa.list_(coded)}
    return pa.schema(
        each.with_type(types.get(each.type, each.type)) if each.name in _FIXED_COLUMNS else each
        for each in schema
    )


def call_batch(
    table: CallTable, sample: Array, names: list[str], fields: Iterable[Field], schema: pa.Schema
) -> pa.RecordBatch:
    """What a record's calls share is made once, and then repeated."""
    records, record = table.by_record()
    shared = {
        "contig": records.fixed("CHROM").items,
        "pos": records.fixed("POS").items,
        "end": records.fixed("END").items,
        "id": records.text(ID),
        "ref": records.text("REF"),
        "alt": records.lists("ALT"),
        "qual": records.fixed("QUAL").items,
        "filter": records.lists(FILTER),
    }
    columns = dict(zip(("gt", "phased"), genotype_columns(table.genotypes()), strict=True))
    for field in fields:
        owner, into = (table, columns) if is_per_call(field.key) else (records, shared)
        into[field.key] = arrow_column(owner.values(field.key), field)
    for name, column in shared.items():
        columns[name] = _repeated(_as_type(column, schema.field(name).type), record)
    used, sample = _renumbered(sample)
    texts = pa.array([names[number] for number in used.tolist()], pa.string())
    columns["sample"] = _as_type(texts, schema.field("sample").type).take(sample)
    return pa.RecordBatch.from_arrays([columns[name] for name in schema.names], schema=schema)


def _renumbered(samples: Array) -> tuple[Array, Array]:
    """Those that are there, and each one's place among them."""
    is_used = np.bincount(samples) > 0
    return np.flatnonzero(is_used), (is_used.cumsum() - 1)[samples]


def _as_type(column: pa.Array, wanted: pa.DataType) -> pa.Array:
    return column if column.type == wanted else column.cast(wanted)


def _repeated(column: pa.Array, places: Array) -> pa.Array:
    """As `take`, which is slow on lists."""
    if not pa.types.is_list(column.type) or column.null_count:
        return column.take(places)
    offsets = column.offsets.to_numpy().astype(np.int64)
    items = Ragged(offsets, np.arange(offsets[-1], dtype=np.int32)).take(places)
    offsets = pa.array(items.offsets, pa.int32())
    return pa.ListArray.from_arrays(offsets, column.values.take(items.values))


def genotype_columns(genotypes: Ragged) -> tuple[pa.Array, pa.Array]:
    """Each call's alleles, and whether they are all phased."""
    are_phased = np.empty(len(genotypes), bool)
    mark_phased(genotypes, are_phased.view(np.uint8))
    alleles = pa.array(allele_of(genotypes.values).astype(np.int32))
    return lists_at(alleles, genotypes.offsets), arrow_booleans(are_phased)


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
    if field.is_list:
        column = _without_dots(column)
        return lists_at(arrow_items(column, field), column.offsets)
    values, counts = arrow_items(column, field), column.lengths
    is_one_each = len(values) == len(counts) and counts.all()
    return values if is_one_each else values.take(pa.array(column.offsets[:-1], mask=counts == 0))


def _without_dots(column: Ragged) -> Ragged:
    """A list that is only `.` becomes null, and Parquet cannot write a null list that has items."""
    is_absent = decode(column.values)[1]
    if not is_absent.any():
        return column
    singles = np.flatnonzero(column.lengths == 1)
    dots = singles[is_absent[column.offsets[singles]]]
    before = np.arange(len(dots) + 1).repeat(np.diff(dots, prepend=-1, append=len(column)))
    values = np.delete(column.values, column.offsets[dots])
    return Ragged(column.offsets - before, values, column.tokens)


def arrow_type(field: Field) -> pa.DataType:
    return pa.list_(_ARROW_TYPES[field.type]) if field.is_list else _ARROW_TYPES[field.type]
