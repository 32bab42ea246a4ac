"""The table of variants: counts, annotations, and the filters on them."""

from collections.abc import Callable, Iterable, Iterator, Mapping

import numpy as np
import pyarrow as pa

from genarray.catalog.counts import VariantCounter
from genarray.catalog.genotyper import Genotyper
from genarray.catalog.listing import ITEM_TYPES, Variants, annotation_type
from genarray.catalog.reader import IDENTITY, Catalog, Found
from genarray.catalog.zygosity import Zygosity
from genarray.core.arrow import as_arrow_strings, in_one_piece
from genarray.core.errors import QueryError, nearest_hint
from genarray.core.fields import Field, FieldType
from genarray.core.ragged import Array, Ragged
from genarray.core.regions import find_contig
from genarray.expression.evaluate import Expression
from genarray.expression.names import FieldNames
from genarray.expression.values import Values
from genarray.scan.request import Selection, listed
from genarray.scan.thresholds import Thresholds

Zygosities = Mapping[str, str | Iterable[str]]

_TOTALS = "het", "hom_alt", "hom_ref", "no_call", "ac", "an"
_COUNTS = {name: Field(name, FieldType.INTEGER, "1") for name in (*_TOTALS, "other_alt")}
_COUNTS["af"] = Field("af", FieldType.FLOAT, "1")
_COUNTS["hwe"] = Field("hwe", FieldType.DOUBLE, "1")
_KINDS = {each.name.lower(): [each] for each in Zygosity}
_KINDS["carrier"] = [Zygosity.HET, Zygosity.HOM_ALT, Zygosity.NO_GT]
_KINDS["no_call"] = [Zygosity.NO_CALL, Zygosity.NO_GT]
_KINDS["non_carrier"] = [Zygosity.HOM_REF, Zygosity.OTHER_ALT]
EVERY_KIND = "carrier", "non_carrier", "no_call"
LETTERS = dict(zip("UREOAC", (each.name.lower() for each in Zygosity), strict=True))
"""The zygosity that each letter of `zygosities` stands for."""


def scan_variants(
    catalog: Catalog,
    found: Found,
    selection: Selection,
    zygosity: Zygosities | None = None,
    with_zygosities: bool = False,
    by: str | None = None,
) -> pa.RecordBatchReader:
    """`with_zygosities` adds a last column, with a letter for each sample.

    With `by`, a variant has a row for each value that the samples have in that column.
    """
    names = catalog.samples_for(found, selection.samples)
    by = None if by is None else catalog.snapshot.sample_table.find_column(by)
    counter = VariantCounter(catalog, names, selection.thresholds, by)
    schema = pa.schema(
        [
            *IDENTITY,
            *((name, counter.ac_type if name == "ac" else pa.int64()) for name in _TOTALS),
            ("af", pa.float64()),
            ("end", pa.int64()),
            ("other_alt", pa.int64()),
            ("hwe", pa.float64()),
            *catalog.svlen,
            *((key, annotation_type(field)) for key, field in catalog.listing.fields.items()),
            *[("zygosities", pa.string())] * with_zygosities,
        ]
    )
    of_groups, group, column = dict(_COUNTS), None, by
    if by and counter.values is not None:
        by, kind = f"sample_{by}" if by in schema.names else by, counter.values.type
        schema = schema.insert(len(IDENTITY), pa.field(by, kind))
        of_groups[by] = Field(by, next(key for key in ITEM_TYPES if ITEM_TYPES[key] == kind), "1")
        group = of_groups[by], column or by
    steps = catalog.warning_of_gaps(found.steps)
    expression = None
    if (where := selection.where) is not None:
        expression = _expression(catalog, schema, of_groups, where, selection.excludes, group)
    # Whatever can be decided without counting every sample is decided first.
    if expression and not any(field.key in of_groups for field in expression.fields):
        early, expression = expression, None
        steps = (v.where(early.matches(_Rows(_described(catalog, v)))) for v in steps)
    if zygosity:
        steps = _with_zygosities(catalog, found, steps, zygosity, selection.thresholds)

    def batches() -> Iterator[pa.RecordBatch]:
        for variants, counts, calls in counter.count(steps, with_zygosities):
            table = _described(catalog, variants)
            if by and counter.values is not None:
                variant, group = np.divmod(np.arange(len(counts["ac"])), len(counter.values))
                table = {name: column.take(variant) for name, column in table.items()}
                table[by] = counter.values.take(group)
            table |= counts
            if calls and with_zygosities:
                table["zygosities"] = zygosity_letters(calls.zygosities)
            batch = pa.record_batch(table, schema=schema)
            yield batch.filter(expression.matches(_Rows(table))) if expression else batch

    return pa.RecordBatchReader.from_batches(schema, batches())


def row_filter(
    catalog: Catalog, schema: pa.Schema, selection: Selection
) -> Callable[[pa.Table], pa.Table]:
    """For rows that have the columns of `scan_variants` among theirs."""
    if selection.where is None:
        return lambda rows: rows
    kinds = {kind: name for name, kind in ITEM_TYPES.items()} | {pa.float32(): FieldType.FLOAT}
    fields = {}
    for each in (field for field in schema if field.name not in (*IDENTITY.names, "end")):
        kind, number = (each.type.value_type, ".") if each.type.num_fields else (each.type, "1")
        fields[each.name] = Field(each.name, kinds[kind], number)
    expression = _expression(catalog, schema, fields | _COUNTS, selection.where, selection.excludes)
    return lambda rows: rows.filter(
        expression.matches(_Rows({name: in_one_piece(rows[name]) for name in schema.names}))
    )


def zygosity_mask(kinds: str | Iterable[str]) -> Array:
    """For each Zygosity, whether it is one of the kinds."""
    mask = np.zeros(len(Zygosity), bool)
    for kind in listed(kinds):
        if not (found := _KINDS.get(kind.lower().replace("-", "_"))):
            raise QueryError(
                f"{kind!r} is no zygosity, which is one of {', '.join(_KINDS)}"
                f"{nearest_hint(kind, _KINDS)}"
            )
        mask[found] = True
    return mask


def _with_zygosities(
    catalog: Catalog,
    found: Found,
    steps: Iterable[Variants],
    zygosity: Zygosities,
    thresholds: Thresholds,
) -> Iterator[Variants]:
    if not isinstance(zygosity, Mapping):
        raise QueryError('zygosity goes by sample, as in {"child": "het"}')
    masks = np.array([zygosity_mask(kinds) for kinds in zygosity.values()])
    names = catalog.samples_for(found, list(zygosity))
    genotyper = Genotyper(catalog, names, thresholds=thresholds)
    return (
        calls.variants.where(np.asarray(masks[np.arange(len(masks)), calls.zygosities].all(axis=1)))
        for calls in genotyper.calls(steps)
    )


def _described(catalog: Catalog, variants: Variants) -> dict[str, pa.Array]:
    annotations = {key: variants.rows[key].combine_chunks() for key in catalog.listing.fields}
    return catalog.identity(variants) | annotations


def zygosity_letters(zygosities: Array) -> pa.Array:
    """A text for each variant, with a letter for each sample."""
    letters = np.frombuffer("".join(LETTERS).encode(), np.uint8)[zygosities]
    offsets = np.arange(len(letters) + 1) * letters.shape[1]
    return as_arrow_strings(Ragged(offsets, letters.ravel())).cast(pa.string())


def _expression(
    catalog: Catalog,
    schema: pa.Schema,
    counts: Mapping[str, Field],
    text: str,
    excludes: bool,
    group: tuple[Field, str] | None = None,
) -> Expression:
    """`group` is the field of `by`, and the sample table's column."""
    own = {"variant_id": FieldType.INTEGER64, "contig": FieldType.STRING}
    own |= {field.name: FieldType.INTEGER64 for field in catalog.svlen}
    aliases = {name: Field(name, kind, "1") for name, kind in own.items()}
    as_info = {f"INFO/{name.upper()}": _COUNTS[name] for name in ("ac", "an", "af")}

    def in_reference(contig: str) -> str:
        catalog.check_not_skipped(contig)
        return find_contig(contig, catalog.genome).name

    spellings = dict.fromkeys(["CHROM", "contig"], in_reference)
    names = FieldNames(as_info, spellings, aliases | dict(counts) | catalog.listing.fields)
    if group:
        from genarray.samples.where import GroupNames  # slow to import

        names = GroupNames(names, group[0], catalog.snapshot.sample_table, group[1])
    expression = Expression(text, names, excludes=excludes)
    # So that a name that only calls have is refused at once.
    expression.matches(_Rows({field.name: pa.array([], field.type) for field in schema}))
    return expression


class _Rows:
    """As an expression sees them."""

    samples = 0

    def __init__(self, columns: Mapping[str, pa.Array]) -> None:
        self._columns, self.count = columns, len(columns["pos"])

    def fixed(self, name: str) -> Values:
        if (key := "contig" if name == "CHROM" else name.lower()) not in self._columns:
            raise QueryError(f"a variant has no {name}; that belongs to each sample's record")
        return Values.single(self._columns[key])

    def field(self, field: Field) -> Values:
        column = self._columns[field.key]
        if field.type is FieldType.FLAG:
            return Values.of_flags(np.asarray(column.fill_null(False)))
        return Values.of_lists(column) if field.is_list else Values.single(column)

    def genotypes(self) -> Ragged:
        raise QueryError("a variant has counts, not genotypes; ask for a sample's zygosity instead")
