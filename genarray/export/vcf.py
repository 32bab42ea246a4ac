"""Sites as a multi-sample VCF."""

from collections.abc import Iterable, Iterator, Sequence

import pyarrow as pa

from genarray.core.arrow import as_ragged
from genarray.core.batch import FILTER, ID
from genarray.core.fields import COUNT_FIELDS, END, GT_FIELD, Field, is_per_call
from genarray.expression.evaluate import Expression
from genarray.formats.vcf._writer import LineWriter
from genarray.formats.vcf.output_header import header_text
from genarray.formats.vcf.writer import (
    info_item,
    joined_items,
    joined_lists,
    pieces_of,
    tab_separated,
)
from genarray.runtime.tuning import Tuning
from genarray.scan.call_table import CallTable
from genarray.scan.request import Request
from genarray.scan.snapshot import Snapshot
from genarray.sites.table import SiteTable, format_fields, info_fields, site_tables


def vcf_texts(
    snapshot: Snapshot, request: Request, tuning: Tuning, where: Expression | None
) -> Iterator[bytes]:
    """The header, then whole lines. The request's fields must all be FORMAT's."""
    info, written = info_fields(snapshot, request.samples), format_fields(snapshot, request)
    declared = declared_fields(snapshot, info, written)
    yield header_text(snapshot.contigs, declared, snapshot.labels, request.samples)
    for table, kept in site_tables(snapshot, request, tuning, where, info):
        items = joined_items([*info_items(table, info).values()], table.count)
        prefixes = as_ragged(site_texts(table, items))
        columns = {field.name: table.columns[field.key] for field in (GT_FIELD, *written)}
        yield from pieces_of(LineWriter(prefixes, columns, table.samples, True, False), kept)


def declared_fields(
    snapshot: Snapshot, info: Sequence[Field], written: Sequence[Field]
) -> list[Field]:
    """All of the store's INFO, and what is written. Of two with one key, the later counts."""
    stored = [field for key, field in snapshot.fields.items() if not is_per_call(key)]
    return [*info, *stored, *info, GT_FIELD, *written]


def info_items(table: SiteTable, fields: Iterable[Field]) -> dict[str, pa.Array]:
    """By key, leaving out the fields that no record of the batch has."""
    columns = table.batch.records.columns
    items = {}
    for field in fields:
        is_stored = field.key in columns and len(columns[field.key].values)
        if is_stored or field.key in (END, *COUNT_FIELDS):
            items[field.key] = info_item(field, table.info(field))
    return items


def site_texts(table: SiteTable | CallTable, info: pa.Array) -> pa.Array:
    """The first eight columns."""
    return tab_separated(
        table.fixed("CHROM").items,
        table.fixed("POS").items.cast(pa.string()),
        joined_lists(table.lists(ID), ";"),
        joined_lists(table.lists("REF"), ","),
        joined_lists(table.lists("ALT"), ","),
        table.fixed("QUAL").items.cast(pa.string()),
        joined_lists(table.lists(FILTER), ";"),
        info,
    )
