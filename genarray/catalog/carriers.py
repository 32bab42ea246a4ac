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
from genarray.catalog.reader import IDENTITY, Catalog, Found
from genarray.catalog.variants import zygosity_mask
from genarray.catalog.zygosity import Genotyper, Zygosity
from genarray.core.arrow import names_at
from genarray.core.fields import Field
from genarray.core.intervals import Intervals
from genarray.core.ragged import first_appearances
from genarray.scan.call_table import record_numbers
from genarray.scan.calls import arrow_type
from genarray.scan.request import Names, Selection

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
    wanted, names = zygosity_mask(zygosity), catalog.samples(found.columns, selection.samples)
    fields, extra = detail_fields(catalog.snapshot.fields), {field.key: field for field in stored}
    infers = bool((wanted & ~zygosity_mask("carrier")).any())
    genotyper = Genotyper(catalog, names, (fields | extra).values(), selection.thresholds, infers)
    of_calls = pa.schema([*DETAILS, *((key, arrow_type(field)) for key, field in extra.items())])
    schema = pa.schema([*_CARRIERS, *of_calls])

    def batches() -> Iterator[pa.RecordBatch]:
        has_warned = False
        for calls in genotyper.calls(found.steps):
            has_warned = has_warned or calls.warn_of_repeats(names)
            variant, sample = np.nonzero(wanted[calls.zygosities])
            has_call = calls.batch.evidence[variant, sample] > 0
            own = call_details(catalog, calls, variant[has_call], sample[has_call], fields, extra)
            details = pa.record_batch([own[name] for name in of_calls.names], schema=of_calls)
            identity = catalog.identity(calls.variants)
            ends = identity["pos"].to_numpy() + calls.variants.spans - 1
            arrays = [
                *identity.take(variant).columns,
                pa.array(ends[variant]),
                names_at(names, sample),
                _ZYGOSITIES.take(calls.zygosities[variant, sample]),
                *details.take(pa.array(has_call.cumsum() - 1, mask=~has_call)).columns,
            ]
            yield pa.record_batch(arrays, schema=schema)

    return pa.RecordBatchReader.from_batches(schema, batches())


def scan_modified(catalog: Catalog, region: Intervals, samples: Names) -> pa.RecordBatchReader:
    genotyper = Genotyper(catalog, catalog.samples(region, samples), infers=False)

    def batches() -> Iterator[pa.RecordBatch]:
        for calls in genotyper.calls(catalog.listing.steps(region)):
            offers, records = (
                calls.offers.take(calls.offers["site"].argsort(kind="stable")),
                calls.batch.records,
            )
            record = record_numbers(
                records.cells.take(offers["cell"]), calls.batch.step.scan.origins
            )[0]
            offers = offers.take(first_appearances([record, offers["allele"]])[1])
            cell, variant, allele = (
                offers[name].astype(np.int64) for name in ("cell", "site", "allele")
            )
            origins = list(original_forms(catalog, calls, records, cell, variant, allele).values())
            columns = [*catalog.identity(calls.variants).take(variant).columns, *origins]
            is_changed = pc.or_(origins[0].is_valid(), origins[1].is_valid())
            yield pa.record_batch(columns, schema=_MODIFIED).filter(is_changed)

    return pa.RecordBatchReader.from_batches(_MODIFIED, batches())
