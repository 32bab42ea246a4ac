"""What every export format is given: one shard of a request, and the scans of it."""

import warnings
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from genarray.core.errors import GenarrayWarning, abridged
from genarray.core.fields import END, GT, Field, is_per_call
from genarray.core.intervals import Int64s, Intervals
from genarray.core.ragged import Ragged
from genarray.expression.evaluate import Expression
from genarray.expression.names import CallNames, FieldNames
from genarray.formats.vcf.output_header import COUNT_FIELDS, END_FIELD
from genarray.runtime.progress import Progress
from genarray.runtime.tuning import Tuning
from genarray.scan.call_table import CallTable
from genarray.scan.calls import call_tables
from genarray.scan.reader import Scan
from genarray.scan.request import Names, Request, listed, make_request, ready_request
from genarray.scan.shards import Shard, piece_of
from genarray.scan.snapshot import Snapshot
from genarray.sites.table import SiteTable, site_tables

if TYPE_CHECKING:
    from genarray.catalog.listing import Variants
    from genarray.catalog.reader import Catalog


@dataclass(frozen=True)
class Choice:
    """What the user asked for. None is everything."""

    region: list[str] | None
    samples: list[str] | None
    fields: list[str] | None
    where: str | None
    excludes: bool = False

    @classmethod
    def of(cls, region: Names, samples: Names, fields: Names, where: str | None) -> "Choice":
        region, samples, fields = (n if n is None else listed(n) for n in (region, samples, fields))
        return cls(region, samples, fields, where)


@dataclass(frozen=True)
class Job:
    snapshot: Snapshot
    tuning: Tuning
    choice: Choice
    shard: Shard
    progress: Progress

    @cached_property
    def request(self) -> Request:
        """With every field, unless some were chosen."""
        fields = list(self.snapshot.fields) if self.choice.fields is None else self.choice.fields
        whole = make_request(self.snapshot, self.choice.region, [], fields)
        fields_by_key = {field.key: field for field in whole.fields.values() if field.key != GT}
        piece = piece_of(replace(whole, fields=fields_by_key), self.shard.begin, self.shard.stop)
        return ready_request(self.snapshot, piece, self.choice.samples, self.shard.rows)

    @property
    def call_fields(self) -> list[Field]:
        return [field for key, field in self.request.fields.items() if is_per_call(key)]

    @cached_property
    def site_fields(self) -> list[Field]:
        """INFO is the sites' own if one file has all the samples. Otherwise alleles are counted."""
        fields = [field for key, field in self.request.fields.items() if not is_per_call(key)]
        if self.is_joint:
            return fields
        own = [END_FIELD, *COUNT_FIELDS]
        lost = {field.key for field in fields} - {field.key for field in own}
        if lost and self.choice.fields is not None:
            note = f"a site has no {abridged(sorted(lost))}, as no one file has all these samples"
            warnings.warn(f"{note}; the calls in Parquet have it", GenarrayWarning, stacklevel=2)
        return own

    def in_use(self, fields: Iterable[Field]) -> list[Field]:
        """Unless fields were chosen, without those that headers declare and no record has."""
        keys = {field.key for field in (END_FIELD, *COUNT_FIELDS) if not self.is_joint}
        for extent in self.snapshot.committed:
            for each in extent.part.segments if extent.part else ():
                keys |= self.snapshot.segment(extent, each).manifest.keys()
        return [field for field in fields if field.key in keys or self.choice.fields is not None]

    def site_values(self, table: SiteTable, field: Field) -> Ragged:
        if self.is_joint:
            return table.own_info(field)
        if field.key != END:
            return table.counts[field.key]
        ends = table.fixed("END").items.to_numpy()
        return Ragged.from_lengths(table.states_end, ends[table.states_end])

    def also_with(self, key: str) -> "Job":
        """With that field, if the store has it, whichever were chosen."""
        if self.choice.fields is None or key not in self.snapshot.fields:
            return self
        return replace(self, choice=replace(self.choice, fields=[key, *self.choice.fields]))

    @cached_property
    def is_joint(self) -> bool:
        return bool(self.request.samples) and self.snapshot.share_a_source(self.request.samples)

    def sites(self, fields: Collection[Field] = ()) -> Iterator[tuple[SiteTable, Int64s]]:
        """Each slice that has some, and those of its sites that match."""
        request = replace(self.request, fields={f.key: f for f in fields if is_per_call(f.key)})
        unmerged = [field for field in fields if self.is_joint and not is_per_call(field.key)]
        where = self._expression(per_call=False)
        tables = site_tables(self.snapshot, request, self.tuning, where, unmerged)
        for table, kept in tables:
            if len(kept):
                yield table, kept
            self._advance(self._share_before(table.merged.sites.places[-1] >> 2), len(kept))

    def calls(
        self, samples: list[str] | None = None, share: tuple[float, float] = (0, 1)
    ) -> Iterator[tuple[CallTable, Int64s]]:
        """With each call's sample. `share` is the part of all the work that these samples are."""
        request = replace(self.request, samples=samples or self.request.samples)
        where = self._expression(per_call=True)
        for table, sample in call_tables(self.snapshot, request, self.tuning, where):
            yield table, sample
            fraction = self._share_before(table.columns[-1])
            self._advance(share[0] + fraction * (share[1] - share[0]), table.count)

    @cached_property
    def catalog(self) -> "Catalog":
        from genarray.catalog.reader import Catalog

        return Catalog(self.snapshot, self.tuning)

    @cached_property
    def counted_samples(self) -> list[str]:
        """Any partition may spell a variant of this one, so they must be whole in them all."""
        names = self.catalog.samples(self.catalog.columns(self.choice.region), self.choice.samples)
        first, stop = self.shard.rows or (0, np.inf)
        return [name for name in names if first <= self.snapshot.rows[name] < stop]

    def variants(self, with_zygosities: bool = False) -> pa.RecordBatchReader:
        from genarray.catalog.variants import scan_variants

        catalog, wanted = self.catalog, self.catalog.columns(self.choice.region)
        own = wanted & catalog.columns_of(self.shard.begin, self.shard.stop)
        passed = wanted & catalog.columns_of(0, self.shard.begin)
        return scan_variants(
            catalog,
            own,
            self.counted_samples,
            self.choice.where,
            excludes=self.choice.excludes,
            steps=self._variant_steps(own, passed),
            with_zygosities=with_zygosities,
        )

    def _variant_steps(self, own: Intervals, passed: Intervals) -> Iterator["Variants"]:
        for variants in self.catalog.listing.steps(own):
            starts = variants.columns
            yield variants.where(~passed.overlap(starts, starts + variants.spans))
            self._advance(own.clip(0, starts[-1]).size / own.size, len(variants))

    def _expression(self, per_call: bool) -> Expression | None:
        if self.choice.where is None:
            return None
        fields = self.snapshot.fields
        names = CallNames(fields) if per_call else FieldNames(fields, is_strict=True)
        return Expression(
            self.choice.where, names, per_call=per_call, excludes=self.choice.excludes
        )

    @cached_property
    def _marks(self) -> Int64s:
        return Scan(self.snapshot, self.request, (), ()).marks()

    def _share_before(self, column: int) -> float:
        return int(self._marks.searchsorted(column)) / max(len(self._marks), 1)

    def _advance(self, fraction: float, rows: int) -> None:
        self.progress.advance(self.shard, fraction, rows)
