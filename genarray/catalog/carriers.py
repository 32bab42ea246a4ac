"""The calls behind a variant's counts, and the records that were changed to make it."""

from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from genarray.catalog.call_details import (
    DETAILS,
    ORIGIN,
    call_details,
    detail_fields,
    original_forms,
)
from genarray.catalog.genotyper import Genotyper
from genarray.catalog.reader import IDENTITY, Catalog, Found
from genarray.catalog.variants import zygosity_mask
from genarray.catalog.zygosity import Zygosity
from genarray.core.arrow import names_at
from genarray.core.fields import Field
from genarray.core.ragged import first_appearances
from genarray.scan.call_table import record_numbers
from genarray.scan.calls import arrow_type
from genarray.scan.request import Samples, Selection

_CARRIERS = pa.schema(
    [*IDENTITY, ("end", pa.int64()), ("sample", pa.string()), ("zygosity", pa.string())]
)
_MODIFIED = pa.schema([*IDENTITY, *ORIGIN])
_ZYGOSITIES = pa.array([each.name.lower() for each in Zygosity], pa.string())


def scan_carriers(
    catalog: Catalog,
    found: Found,
    selection: Selection,
    zygosity: str | Iterable[str],
    stored: Iterable[Field] = (),
) -> pa.RecordBatchReader:
    """`stored` are further fields, as the calls' records have them."""
    wanted, names = zygosity_mask(zygosity), catalog.samples_for(found, selection.samples)
    fields, extra = detail_fields(catalog.snapshot.fields), {field.key: field for field in stored}
    infers = bool((wanted & ~zygosity_mask("carrier")).any())
    genotyper = Genotyper(catalog, names, (fields | extra).values(), selection.thresholds, infers)
    others = ((key, arrow_type(field)) for key, field in extra.items())
    schema = pa.schema([*_CARRIERS, *DETAILS, *catalog.svlen, *others])

    def batches() -> Iterator[pa.RecordBatch]:
        for calls in genotyper.warning_of_repeats(found.steps):
            variant, sample = np.nonzero(wanted[calls.zygosities])
            has_call = calls.batch.evidence[variant, sample] > 0
            own = call_details(catalog, calls, variant[has_call], sample[has_call], fields, extra)
            columns = _taken(own, pa.array(has_call.cumsum() - 1, mask=~has_call))
            columns |= _taken(catalog.identity(calls.variants), pa.array(variant))
            columns["sample"] = names_at(names, sample)
            columns["zygosity"] = _ZYGOSITIES.take(calls.zygosities[variant, sample])
            yield pa.record_batch(columns, schema=schema)

    return pa.RecordBatchReader.from_batches(schema, batches())


def scan_modified(catalog: Catalog, found: Found, samples: Samples) -> pa.RecordBatchReader:
    genotyper = Genotyper(catalog, catalog.samples_for(found, samples), infers=False)

    def batches() -> Iterator[pa.RecordBatch]:
        for calls in genotyper.calls(found.steps):
            offers = calls.offers.take(calls.offers["site"].argsort(kind="stable"))
            records, origins = calls.batch.records, calls.batch.step.scan.origins
            record = record_numbers(records.cells.take(offers["cell"]), origins)[0]
            offers = offers.take(first_appearances([record, offers["allele"]])[1])
            cell, variant, allele = (offers[n].astype(np.int64) for n in ("cell", "site", "allele"))
            columns = original_forms(catalog, calls, records, cell, variant, allele)
            columns |= _taken(catalog.identity(calls.variants), pa.array(variant))
            changed = (columns[name].is_valid() for name in ("old_multiallelic", "old_variant"))
            yield pa.record_batch(columns, schema=_MODIFIED).filter(pc.or_(*changed))

    return pa.RecordBatchReader.from_batches(_MODIFIED, batches())


def _taken(columns: dict[str, pa.Array], rows: pa.Array) -> dict[str, pa.Array]:
    return {name: column.take(rows) for name, column in columns.items()}
