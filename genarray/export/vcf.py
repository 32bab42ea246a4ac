"""A genotype slice as multi-sample VCF text."""

from collections.abc import Iterator

import pyarrow as pa
import pyarrow.compute as pc

from genarray.core.arrow import as_lists, as_ragged, compute, concatenated, item_texts
from genarray.core.fields import END, GT, GT_FIELD, Field, FieldType, is_per_call
from genarray.core.ragged import Ragged
from genarray.expression.evaluate import Expression
from genarray.formats.vcf import _writer as _vcf_text
from genarray.formats.vcf.output_header import COUNT_FIELDS, END_FIELD, header_text
from genarray.runtime.tuning import MIB, Tuning
from genarray.scan.call_table import CallTable
from genarray.scan.request import Request
from genarray.scan.snapshot import Snapshot
from genarray.sites.table import SiteTable, site_tables


def vcf_texts(
    snapshot: Snapshot, request: Request, tuning: Tuning, where: Expression | None
) -> Iterator[bytes]:
    """The header, then whole lines. The request's fields must all be FORMAT's."""
    info = [field for key, field in snapshot.fields.items() if not is_per_call(key) and key != END]
    fields = [END_FIELD, *COUNT_FIELDS, *info, GT_FIELD, *request.fields.values()]
    yield header_text(snapshot.contigs, fields, snapshot.labels, request.samples)

    names = {GT: "GT"} | {field.key: field.name for field in request.fields.values()}
    unmerged = (
        [*info, snapshot.fields[END]]
        if request.samples and snapshot.share_a_source(request.samples)
        else []
    )
    for table, kept in site_tables(snapshot, request, tuning, where, unmerged):
        prefixes = as_ragged(site_texts(table, _info(table, unmerged))).take(kept)
        columns = {
            name: table.merged.columns[key].take_unless_all(kept) for key, name in names.items()
        }
        site = 0
        while site < len(prefixes):
            text, site = _vcf_text.format_lines(prefixes, columns, table.samples, site, MIB // 2)
            yield text


def site_texts(table: SiteTable | CallTable, info: pa.Array) -> pa.Array:
    """The first eight columns."""

    def joined(name: str, separator: str) -> pa.Array:
        return _or_dot(compute("binary_join", table.lists(name), separator).fill_null(""))

    return compute(
        "binary_join_element_wise",
        table.fixed("CHROM").items,
        table.fixed("POS").items.cast(pa.string()),
        joined("ID", ";"),
        joined("REF", ","),
        joined("ALT", ","),
        table.fixed("QUAL").items.cast(pa.string()).fill_null("."),
        joined("FILTER", ";"),
        info,
        "\t",
    )


def _info(table: SiteTable, fields: list[Field]) -> pa.Array:
    """A site that is one record for every sample keeps that record's INFO."""
    present = (field for field in fields if len(table.merged.records.columns[field.key].values))
    items = {field.key: info_item(field, table.own_info(field)) for field in present}
    end = table.fixed("END").items.cast(pa.string())
    implied = compute("if_else", table.states_end, concatenated(";END=", end), None)
    items = {END: compute("coalesce", implied, items.pop(END, implied))} | items
    if not table.is_verbatim.all():
        for field in COUNT_FIELDS:
            counted = info_item(field, table.counts[field.key])
            stored = items.get(field.key, pa.nulls(table.count, pa.string()))
            items[field.key] = compute("if_else", table.is_verbatim, stored, counted)
    return joined_items(list(items.values()), table.count)


def joined_items(items: list[pa.Array], count: int) -> pa.Array:
    """Each has its separator before it, and is null where it is absent."""
    texts = [item.fill_null("") for item in items or [pa.nulls(count, pa.string())]]
    return _or_dot(pc.utf8_slice_codeunits(concatenated(*texts), 1))


def _or_dot(texts: pa.Array) -> pa.Array:
    return compute("if_else", compute("equal", texts, ""), ".", texts)


def info_item(field: Field, column: Ragged) -> pa.Array:
    """With a separator before it; null where it is absent."""
    if field.type is FieldType.FLAG:
        return compute("if_else", column.lengths > 0, f";{field.name}", None)
    lists = as_lists(item_texts(column).fill_null("."), column.lengths)
    values = compute("binary_join", lists, ",")
    # An empty token is a key that had no value.
    return concatenated(
        f";{field.name}", compute("if_else", compute("equal", values, ""), "", "="), values
    )
