"""What every export format is given: one shard of a request, and the scans of it."""

import warnings
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from genarray.core.errors import GenarrayWarning, abridged
from genarray.core.fields import COUNT_FIELDS, END, GT, Field, is_per_call
from genarray.core.intervals import Int64s, Intervals
from genarray.expression.evaluate import call_test, site_test
from genarray.runtime.progress import Progress
from genarray.runtime.tuning import Tuning
from genarray.scan.call_table import CallTable
from genarray.scan.calls import call_tables
from genarray.scan.reader import Scan
from genarray.scan.request import (
    Request,
    Selection,
    chosen_samples,
    make_request,
    ready_request,
    warn_of_unloaded,
)
from genarray.scan.shards import Shard, piece_of
from genarray.scan.snapshot import Snapshot
from genarray.sites.recount import recounted
from genarray.sites.table import SiteTable, format_fields, info_fields, site_tables

if TYPE_CHECKING:
    from genarray.catalog.listing import Variants
    from genarray.catalog.reader import Catalog
    from genarray.samples.table import SampleTable


@dataclass(frozen=True)
class Job:
    snapshot: Snapshot
    tuning: Tuning
    selection: Selection
    shard: Shard
    progress: Progress

    @cached_property
    def request(self) -> Request:
        """With every field, unless some were chosen."""
        fields = self.snapshot.fields if self.selection.fields is None else self.selection.fields
        whole = make_request(self.snapshot, replace(self.selection, samples=[], fields=fields))
        fields_by_key = {field.key: field for field in whole.fields.values() if field.key != GT}
        piece = piece_of(replace(whole, fields=fields_by_key), self.shard.begin, self.shard.stop)
        request = ready_request(self.snapshot, piece, self.selection.samples, self.shard.rows)
        is_asked = self.selection.region is not None
        warn_of_unloaded(self.snapshot, request.columns, request.samples, is_asked)
        return request

    @cached_property
    def call_fields(self) -> list[Field]:
        """With those for local alleles, if a site could need them."""
        return format_fields(self.snapshot, self._site_request)

    @cached_property
    def site_fields(self) -> list[Field]:
        """The counts, and the sites' own INFO if one file has all the samples."""
        fields = {f.key: f for f in info_fields(self.snapshot, self.request.samples)}
        if self.selection.fields is None:
            return list(fields.values())
        asked = [key for key in self.request.fields if not is_per_call(key)]
        if self.is_joint:
            return [fields[key] for key in asked]
        if lost := {*asked} - fields.keys():
            note = f"a site has no {abridged(sorted(lost))}, as no one file has all these samples"
            warnings.warn(f"{note}; the calls in Parquet have it", GenarrayWarning, stacklevel=2)
        return list(fields.values())

    def in_use(self, fields: Iterable[Field]) -> list[Field]:
        """Unless fields were chosen, without those that headers declare and no record has."""
        keys = {*COUNT_FIELDS, *[END] * (not self.is_joint)}
        for extent in self.snapshot.committed:
            for each in extent.part.segments if extent.part else ():
                keys |= self.snapshot.segment(extent, each).manifest.keys()
        return [field for field in fields if field.key in keys or self.selection.fields is not None]

    def also_with(self, key: str) -> "Job":
        """With that field, if the store has it, whichever were chosen."""
        if self.selection.fields is None or key not in self.snapshot.fields:
            return self
        selection = replace(self.selection, fields=[key, *self.selection.fields])
        return replace(self, selection=selection)

    @cached_property
    def is_joint(self) -> bool:
        return self.snapshot.share_a_source(self.request.samples)

    def sites(self, fields: Collection[Field] = ()) -> Iterator[tuple[SiteTable, Int64s]]:
        """Each batch that has some, and those of its sites that match."""
        keys = {field.key for field in fields}
        own = {key: field for key, field in self._site_request.fields.items() if key in keys}
        info = [field for field in fields if not is_per_call(field.key)]
        tables = self.tables(replace(self.request, fields=own), info)
        return (each for each in tables if len(each[1]))

    def tables(
        self, request: Request, info: Iterable[Field] = ()
    ) -> Iterator[tuple[SiteTable, Int64s]]:
        """Every batch, and those of its sites that match."""
        samples = len(self.request.samples)
        where = site_test(self.selection.where, self.snapshot, samples, self.selection.excludes)
        for table, kept in site_tables(self.snapshot, request, self.tuning, where, info):
            yield table, kept
            fraction = self._fraction_before(table.batch.sites["column"][-1])
            self.progress.advance(self.shard, fraction, len(kept))

    def calls(
        self, samples: list[str] | None = None, work: tuple[float, float] = (0, 1)
    ) -> Iterator[tuple[CallTable, Int64s]]:
        """With each call's sample. Any `samples` get a file each, and are that part of the work."""
        request = replace(self.request, samples=samples or self.request.samples)
        where = call_test(self.selection.where, self.snapshot, self.selection.excludes)
        recount = partial(recounted, by_sample=samples is not None)
        for table, sample in call_tables(self.snapshot, request, self.tuning, where, recount):
            yield table, sample
            fraction = self._fraction_before(table.columns[-1])
            self.progress.advance(self.shard, work[0] + fraction * (work[1] - work[0]), table.count)

    def sample_table(self, columns: Collection[str] | None = None) -> "SampleTable":
        """Of the samples of all the shards; by default, with all its columns."""
        from genarray.samples.subsets import subset

        table = self.snapshot.sample_table
        if not self.snapshot.has_sample_table:
            return table
        if columns is not None:
            table = table.without_columns({*table.columns} - {*columns})
        chosen = chosen_samples(self.snapshot, self.selection.samples)
        return subset(table, chosen, {*self.snapshot.names} - {*chosen})

    @cached_property
    def catalog(self) -> "Catalog":
        from genarray.catalog.reader import Catalog

        return Catalog(self.snapshot, self.tuning)

    @cached_property
    def counted_samples(self) -> list[str]:
        """Any partition may spell a variant of this one, so they must be whole in them all."""
        columns = self.catalog.columns(self.selection.region)
        names = self.catalog.samples(columns, self.selection.samples)
        first, stop = self.shard.rows or (0, np.inf)
        return [name for name in names if first <= self.snapshot.rows[name] < stop]

    def variants(self, with_zygosities: bool = False) -> pa.RecordBatchReader:
        from genarray.catalog.variants import scan_variants

        catalog, by_pos = self.catalog, self.selection.regions_overlap == "pos"
        wanted = catalog.columns(self.selection.region)
        found = catalog.find_between(wanted, self.shard.begin, self.shard.stop, by_pos)
        found = found._replace(steps=self._with_progress(found.columns, found.steps))
        selection = replace(self.selection, samples=self.counted_samples)
        return scan_variants(catalog, found, selection, with_zygosities=with_zygosities)

    def _with_progress(self, own: Intervals, steps: Iterable["Variants"]) -> Iterator["Variants"]:
        for variants in steps:
            yield variants
            fraction = own.clip(0, variants.columns[-1]).size / own.size
            self.progress.advance(self.shard, fraction, len(variants))

    @property
    def _site_request(self) -> Request:
        fields = {key: field for key, field in self.request.fields.items() if is_per_call(key)}
        return replace(self.request, fields=fields)

    @cached_property
    def _marks(self) -> Int64s:
        return Scan(self.snapshot, self.request).marks()

    def _fraction_before(self, column: int) -> float:
        return int(self._marks.searchsorted(column)) / max(len(self._marks), 1)
