"""Sites as a multi-sample VCF."""

from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

import pyarrow as pa

from genarray.core.arrow import as_ragged
from genarray.core.batch import FILTER, ID
from genarray.core.fields import COUNT_FIELDS, END, GT_FIELD, Field, is_per_call
from genarray.core.ragged import Ragged
from genarray.export.headers import preamble_of
from genarray.formats.vcf._writer import LineWriter, line_prefixes
from genarray.formats.vcf.output_header import header_text
from genarray.formats.vcf.writer import info_texts, joined_lists, pieces_of
from genarray.runtime.tuning import Tuning
from genarray.scan.call_table import CallTable
from genarray.scan.request import Request
from genarray.scan.snapshot import Snapshot
from genarray.sites.table import SiteTable, format_fields, info_fields, site_tables

if TYPE_CHECKING:
    from genarray.expression.evaluate import Expression


def vcf_texts(
    snapshot: Snapshot, request: Request, tuning: Tuning, where: "Expression | None"
) -> Iterator[bytes]:
    """The header, then whole lines. The request's fields must all be FORMAT's."""
    preamble, info = preamble_of(snapshot, request.samples), info_fields(snapshot, request.samples)
    written = preamble.written(format_fields(snapshot, request))
    declared = declared_fields(snapshot, info, written)
    yield header_text(preamble, snapshot.contigs, declared, snapshot.labels, request.samples)
    for table, kept in site_tables(snapshot, request, tuning, where, info):
        prefixes = line_prefixes(fixed_texts(table), info_items(table, info))
        columns = {field.name: table.columns[field.key] for field in (GT_FIELD, *written)}
        writer = LineWriter(prefixes, columns, table.samples, True, False, preamble.has_phase_marks)
        yield from pieces_of(writer, kept)


def declared_fields(
    snapshot: Snapshot, info: Sequence[Field], written: Sequence[Field]
) -> list[Field]:
    """All of the store's INFO, and what is written. Of two with one key, the later counts."""
    stored = [field for key, field in snapshot.fields.items() if not is_per_call(key)]
    return [*info, *stored, *info, GT_FIELD, *written]


def info_items(table: SiteTable, fields: Iterable[Field]) -> dict[str, Ragged]:
    """By name, leaving out the fields that no record of the batch has."""
    columns = table.batch.records.columns
    items = {}
    for field in fields:
        is_stored = field.key in columns and len(columns[field.key].values)
        if is_stored or field.key in (END, *COUNT_FIELDS):
            items[field.name] = info_texts(field, table.info(field))
    return items


def fixed_texts(table: SiteTable | CallTable) -> list[Ragged]:
    """The first seven columns."""
    separators = {ID: ";", "REF": ",", "ALT": ",", FILTER: ";"}
    return [
        joined_lists(table.lists(name), separators[name])
        if name in separators
        else as_ragged(table.fixed(name).items.cast(pa.string()).fill_null(""))
        for name in ("CHROM", "POS", ID, "REF", "ALT", "QUAL", FILTER)
    ]
