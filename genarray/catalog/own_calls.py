"""A sample's own call at a variant: its genotype, and the reads that this rests on."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from genarray.catalog.call_details import (
    ALLELE_DEPTHS,
    CallNumbers,
    detail_fields,
    passes_filters,
    whole_numbers,
)
from genarray.catalog.genotyper import Genotyper
from genarray.catalog.reader import Catalog, Found
from genarray.catalog.variants import Zygosities
from genarray.catalog.zygosity import Calls
from genarray.core.arrow import genotype_texts
from genarray.core.batch import VARIANT
from genarray.core.errors import QueryError
from genarray.core.fields import DP, GQ, LAA, MIN_DP, Field
from genarray.core.genotypes import allele_of
from genarray.core.intervals import Int64s, Intervals
from genarray.core.ragged import PADDING, Array, Ragged
from genarray.scan.request import Names, listed
from genarray.scan.thresholds import NO_MINIMUMS, Thresholds
from genarray.sites._resolve import Evidence

CALL_COLUMNS = {
    "gt": pa.string(),
    **dict.fromkeys(["ref_depth", "alt_depth", "dp"], pa.int64()),
    "gq": pa.float32(),
}


def own_fields(catalog: Catalog) -> dict[str, Field]:
    return detail_fields(catalog.snapshot.fields, (*ALLELE_DEPTHS, LAA, DP, MIN_DP, GQ))


@dataclass(frozen=True)
class OwnCalls:
    """Arrays of one shape. A number that a call lacks is NaN."""

    gt: Array  # coded, along a further axis; the alleles are REF, the variant and OTHER_ALLELE
    ref_depth: Array
    alt_depth: Array
    allele_depths: Array  # their sum, over all the record's alleles
    dp: Array  # MIN_DP if there is one, since a block's DP says little of any one base
    gq: Array
    block_bases: Array  # 0 for a variant record
    is_of_site: Array  # the record starts at the variant, and is no block or spanning deletion
    passes: Array  # FILTER and FT
    # Whether the record's FORMAT has such a field at all.
    has_gq: Array
    has_depth: Array
    has_allele_depths: Array

    @classmethod
    def read(cls, catalog: Catalog, calls: Calls, variant: Int64s, sample: Int64s) -> "OwnCalls":
        """The calls must have been read with `own_fields`."""
        exists = calls.batch.evidence[variant, sample] > 0
        numbers = CallNumbers(calls, variant[exists], sample[exists], own_fields(catalog))
        cells, first = numbers.records.cells[numbers.cell], np.zeros_like(numbers.cell)
        ref, alt, total = numbers.depths()
        total = np.where(np.isnan(ref) & np.isnan(alt), np.nan, total)
        dp = np.fmin(numbers.at(DP, first), numbers.at(MIN_DP, first))
        ft = pc.is_in(numbers.ft().fill_null("."), pa.array([".", "PASS"]))

        def spread(values: Array, absent: float) -> Array:
            whole = np.full(len(exists), absent)
            whole[exists] = values
            return whole

        return cls(
            _genotypes_at(calls, variant, sample),
            ref_depth=spread(ref, np.nan),
            alt_depth=spread(alt, np.nan),
            allele_depths=spread(total, np.nan),
            dp=spread(np.where(np.isnan(dp), total, dp), np.nan),
            gq=spread(numbers.at(GQ, first), np.nan),
            block_bases=spread(cells["span"] * (cells["is_block"] != VARIANT), 0),
            is_of_site=calls.batch.record_evidence[variant, sample] == Evidence.RECORD,
            passes=spread(passes_filters(numbers.records)[numbers.cell] & np.asarray(ft), True),
            has_gq=spread(numbers.has_any(GQ), True),
            has_depth=spread(numbers.has_any(DP, MIN_DP, *ALLELE_DEPTHS), True),
            has_allele_depths=spread(numbers.has_any(*ALLELE_DEPTHS), True),
        )

    def take(self, places: Array | tuple[slice, int]) -> "OwnCalls":
        return OwnCalls(*(getattr(self, field.name)[places] for field in fields(self)))

    def has_allele(self, allele: int) -> Array:
        """-1 is `.`."""
        return np.asarray((allele_of(self.gt) == allele).any(axis=-1))

    def columns(self) -> dict[str, pa.Array]:
        """CALL_COLUMNS, flattened."""
        codes = self.gt.reshape(-1, self.gt.shape[-1])
        is_there, gq = codes != PADDING, self.gq.ravel()
        texts = genotype_texts(Ragged.from_lengths(is_there.sum(axis=1), codes[is_there]))
        depths = {"ref_depth": self.ref_depth, "alt_depth": self.alt_depth, "dp": self.dp}
        return {
            "gt": texts.fill_null("./."),
            **{name: whole_numbers(each.ravel()) for name, each in depths.items()},
            "gq": pa.array(gq.astype(np.float32), mask=np.isnan(gq)),
        }


def _genotypes_at(calls: Calls, variant: Int64s, sample: Int64s) -> Array:
    bands, samples = calls.genotypes, calls.batch.sample_count
    ploidies = bands.lengths[variant] // samples
    codes = np.full((len(variant), ploidies.max(initial=2)), PADDING, np.int8)
    call, place = np.nonzero(np.arange(codes.shape[1]) < ploidies[:, None])
    codes[call, place] = bands.values[bands.offsets[variant[call]] + place * samples + sample[call]]
    return codes


def calls_beside(
    catalog: Catalog,
    rows: pa.RecordBatchReader,
    samples: list[str],
    thresholds: Thresholds = NO_MINIMUMS,
) -> Iterator[tuple[pa.RecordBatch, OwnCalls]]:
    """Rows of variants in the catalog's order, with those rows by the samples."""
    genotyper = Genotyper(catalog, samples, own_fields(catalog).values(), thresholds)
    most = max(catalog.tuning.slice_calls // 4 // len(samples), 1)
    for batch in filter(len, rows):
        ids = batch["variant_id"].to_numpy()
        points = Intervals.points(catalog.places(batch)[1])
        steps = (v.where(np.isin(v.rows["variant_id"], ids)) for v in catalog.listing.steps(points))
        left = len(batch)
        for calls in genotyper.calls(steps):
            places = pc.index_in(batch["variant_id"], calls.variants.rows["variant_id"])
            own, variant = batch.filter(places.is_valid()), places.drop_null().to_numpy()
            left -= len(own)
            for first in range(0, len(own), most):
                pairs = np.meshgrid(variant[first:][:most], range(len(samples)), indexing="ij")
                read = OwnCalls.read(catalog, calls, *(each.ravel() for each in pairs))
                grid = np.arange(pairs[0].size).reshape(-1, len(samples))
                yield own.slice(first, most), read.take(grid)
        if left:
            raise QueryError("some of the rows are not variants of this store's catalog")


def call_schema(names: Sequence[str]) -> list[pa.Field]:
    return [pa.field(f"{name}_{key}", kind) for name in names for key, kind in CALL_COLUMNS.items()]


def shown_samples(
    catalog: Catalog, found: Found, zygosity: Zygosities | None, asked: Names
) -> list[str]:
    """Those that are asked to be carriers, and those whose calls are asked for."""
    kinds = {name: map(str.lower, listed(each)) for name, each in (zygosity or {}).items()}
    carriers = (name for name, each in kinds.items() if "carrier" in each)
    names = [*dict.fromkeys([*carriers, *listed(() if asked is None else asked)])]
    return names and catalog.samples_for(found, names)


def with_own_calls(
    catalog: Catalog, rows: pa.RecordBatchReader, samples: list[str], thresholds: Thresholds
) -> pa.RecordBatchReader:
    """The samples' columns come after all the others."""
    schema = pa.schema([*rows.schema, *call_schema(samples)])

    def batches() -> Iterator[pa.RecordBatch]:
        for batch, calls in calls_beside(catalog, rows, samples, thresholds):
            each = (calls.take(np.s_[:, number]).columns() for number in range(len(samples)))
            added = (column for columns in each for column in columns.values())
            yield pa.record_batch([*batch.columns, *added], schema=schema)

    return pa.RecordBatchReader.from_batches(schema, batches())
