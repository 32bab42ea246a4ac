"""`view --gvcf`: `view`'s sites, with the reference blocks between them."""

from collections.abc import Iterator
from functools import partial
from itertools import chain

import numpy as np

from genarray.core.arrow import as_ragged
from genarray.core.batch import FILTER, ID, QUAL
from genarray.core.fields import COUNT_FIELDS, GT_FIELD, Field, is_per_call
from genarray.core.ragged import Ragged
from genarray.export.headers import preamble_of
from genarray.export.vcf import declared_fields, info_items
from genarray.formats.vcf.output_header import header_text
from genarray.formats.vcf.writer import exact_texts
from genarray.genomicsdb.query.attributes import Attribute, known_attributes
from genarray.genomicsdb.query.combine_ops import Roles, Use
from genarray.genomicsdb.query.fragments import join_gvcf
from genarray.genomicsdb.query.gvcf_lines import NON_REF_LABEL, GvcfLines
from genarray.genomicsdb.query.reference import Reference
from genarray.genomicsdb.query.site_columns import SiteColumns
from genarray.runtime.tuning import Tuning
from genarray.scan.request import Request
from genarray.scan.snapshot import Snapshot
from genarray.sites._resolve import Evidence
from genarray.sites.as_called import AsCalled, Coverage
from genarray.sites.remap import Remapper
from genarray.sites.table import SiteTable, format_fields, info_fields, site_tables
from genarray.sites.unions import union_of


def gvcf_texts(snapshot: Snapshot, request: Request, fasta: str, tuning: Tuning) -> Iterator[bytes]:
    """The header, then whole lines."""
    keys = {field.key for field in request.fields.values()}
    known = known_attributes(None, snapshot.fields) | {QUAL: Attribute(QUAL, operation="median")}
    roles = Roles(
        [each for each in known.values() if each.key in keys or not is_per_call(each.key)]
    )
    combined = {role.key: role.field for role in roles if role.field and role.use is not Use.FORMAT}
    info = [combined.get(field.key, field) for field in info_fields(snapshot, request.samples)]
    preamble, reference = preamble_of(snapshot, request.samples), Reference(fasta, snapshot.contigs)
    reference.check_bases(snapshot, request.columns, request.samples)
    written = preamble.written(format_fields(snapshot, request))
    declared = declared_fields(snapshot, [*roles.declarations(with_format=False), *info], written)
    labels = NON_REF_LABEL | snapshot.labels
    yield header_text(preamble, snapshot.contigs, declared, labels, request.samples)

    policy = AsCalled(Coverage.GVCF, reference=reference.bases_at)
    tables = site_tables(snapshot, request, tuning, None, [*info, *combined.values()], policy)
    lines = (_lines(table, roles, info, written, preamble.has_phase_marks) for table, _ in tables)
    yield from join_gvcf(chain.from_iterable(each.fragments((0, 0), reference) for each in lines))


def _lines(
    table: SiteTable, roles: Roles, info: list[Field], written: list[Field], has_phase_marks: bool
) -> GvcfLines:
    batch, refs = table.batch, table.batch.refs
    is_variant = batch.sites["is_variant"] > 0
    is_block = batch.records.cells["is_block"][refs["cell"]] > 0
    has_info = is_block | (refs["evidence"] == Evidence.RECORD)
    values = SiteColumns(batch, roles, has_info, exact_texts)
    ids, filters = (
        as_ragged(table.texts(name).fill_null("")).where(
            is_variant, values.union(name, refs[is_block], partial(_sorted, name))
        )
        for name in (ID, FILTER)
    )
    items = info_items(table, info)
    for field in COUNT_FIELDS.values():
        items[field.name] = items[field.name].where(is_variant | ~values.is_block)
    for name, each in values.info(~table.is_one_record).items():
        items[name] = each.where(each.lengths > 0, items.get(name))
    none, stored = Ragged.empty(1, np.int8), Remapper(batch).stored
    columns = {
        field.name: (
            table.columns[field.key],
            stored(field.key)[1] if field.key in batch.blocks.columns else none,
        )
        for field in (GT_FIELD, *written)
    }
    texts = ids, values.qual(), filters
    return GvcfLines(batch, texts, items, columns, table.samples, True, has_phase_marks)


def _sorted(name: str, text: str) -> str:
    return ";".join(sorted(union_of(name, text).split(";")))
