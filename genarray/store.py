"""The way in for readers."""

import os
from collections.abc import Iterable, Iterator
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from genarray.core.fields import GT
from genarray.core.intervals import Int64s
from genarray.expression.evaluate import Expression, call_test
from genarray.expression.names import FieldNames
from genarray.fs.locations import LocationLike
from genarray.runtime.tuning import DEFAULT_TUNING, MIB, Tuning
from genarray.scan.calls import scan_calls
from genarray.scan.info import describe
from genarray.scan.lazy import LazyTable
from genarray.scan.request import Names, Positions, Request, listed, make_request
from genarray.scan.snapshot import Snapshot
from genarray.sites.batches import MergedSites, merge_sites
from genarray.sites.matrix import GenotypeSlice, SliceBuilder
from genarray.sites.table import site_tables

if TYPE_CHECKING:
    from genarray.catalog.lookup import Variant
    from genarray.catalog.reader import Catalog
    from genarray.catalog.variants import Zygosities


class Store:
    """A cohort as of one snapshot, as `genarray.open` gives it.

    A region is `chr1`, `chr1:100` or `chr1:100-200` (1-based, inclusive), a list of them, or None
    for everything. Results follow the order of `samples`. A bare field name means FORMAT if there
    is one, else INFO. `where` is an expression in bcftools' syntax, which calls or sites must meet.
    """

    def __init__(self, snapshot: Snapshot, tuning: Tuning) -> None:
        self._snapshot, self._tuning = snapshot, tuning

    def __reduce__(self) -> tuple[object, ...]:
        """Without the cached catalog, whose open reference file cannot be pickled."""
        return Store, (self._snapshot, self._tuning)

    def __repr__(self) -> str:
        return f"<genarray.Store {self._snapshot.path}: {len(self.samples)} samples>"

    @property
    def samples(self) -> list[str]:
        """In row order."""
        return self._snapshot.loaded_names

    @property
    def sample_rows(self) -> dict[str, int]:
        """Each sample's row: an id that it keeps when it is renamed or replaced."""
        return {name: self._snapshot.rows[name] for name in self.samples}

    def info(self) -> dict[str, Any]:
        """Samples, contigs, fields, partitions, size, and the URIs of the TileDB arrays."""
        return describe(self._snapshot, self.samples)

    def calls(
        self,
        region: Names = None,
        samples: Names = None,
        fields: Names = None,
        *,
        where: str | None = None,
    ) -> pa.Table:
        """A row for each record and sample that overlaps the region; all fields by default."""
        return self.scan_calls(region, samples, fields, where=where).read_all()

    def scan_calls(
        self,
        region: Names = None,
        samples: Names = None,
        fields: Names = None,
        *,
        where: str | None = None,
    ) -> pa.RecordBatchReader:
        """`calls`, streamed in bounded memory."""
        return self._scan_calls(self._call_request(region, samples, fields), where)

    def lazy_calls(
        self,
        region: Names = None,
        samples: Names = None,
        fields: Names = None,
        *,
        where: str | None = None,
    ) -> LazyTable:
        """`calls`, for DuckDB or Polars to query any number of times."""
        request = self._call_request(region, samples, fields)
        return LazyTable(partial(self._scan_calls, request, where))

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        """All the calls."""
        return self.scan_calls().__arrow_c_stream__(requested_schema)

    def to_dask(
        self,
        region: Names = None,
        samples: Names = None,
        fields: Names = None,
        *,
        where: str | None = None,
        partition_bytes: int = 8 * MIB,
    ) -> Any:
        """`calls` as a lazy Dask dataframe, cut by region into pieces of so much stored data."""
        from genarray.export.dask import to_dask

        request = self._call_request(region, samples, fields)
        return to_dask(self._snapshot, request, self._tuning, where, partition_bytes)

    def export(
        self,
        format: str,
        output: str | os.PathLike[str],
        region: Names = None,
        samples: Names = None,
        fields: Names = None,
        *,
        where: str | None = None,
        rank: int | None = None,
        **options: Any,
    ) -> list[Path]:
        """As `genarray export`, with the format's own options. Returns what it made."""
        from genarray.export.job import Choice
        from genarray.export.run import export

        choice = Choice.of(region, samples, fields, where)
        return export(self._snapshot, self._tuning, choice, format, output, options, rank)

    def genotypes(
        self,
        region: Names = None,
        samples: Names = None,
        fields: Names = None,
        *,
        positions: Positions = None,
        where: str | None = None,
    ) -> GenotypeSlice:
        """The matrix at the region's variant sites, or at the (contig, pos) `positions`."""
        request = make_request(self._snapshot, region, samples, fields, positions)
        builder = SliceBuilder(request, self._snapshot.contigs)
        for merged, sites in self._sites(request, positions is not None, where, is_streamed=False):
            builder.add(merged, sites)
        return builder.build()

    def iter_genotypes(
        self,
        region: Names = None,
        samples: Names = None,
        fields: Names = None,
        *,
        positions: Positions = None,
        where: str | None = None,
    ) -> Iterator[GenotypeSlice]:
        """`genotypes`, as consecutive slices in bounded memory."""
        request = make_request(self._snapshot, region, samples, fields, positions)
        return (
            SliceBuilder(request, self._snapshot.contigs).add(merged, sites).build()
            for merged, sites in self._sites(request, positions is not None, where)
        )

    def variants(
        self,
        region: Names = None,
        samples: Names = None,
        *,
        where: str | None = None,
        zygosity: "Zygosities | None" = None,
        min_gq: float | None = None,
    ) -> pa.Table:
        """The catalog's variants that overlap the region, counted among the samples.

        `zygosity` keeps those for which each sample that it names is `het`, `hom_alt`, `hom_ref`,
        `no_call` or a `carrier`, or one of a list of these. A call below `min_gq` is no call.
        """
        scan = self.scan_variants(region, samples, where=where, zygosity=zygosity, min_gq=min_gq)
        return scan.read_all()

    def scan_variants(
        self,
        region: Names = None,
        samples: Names = None,
        *,
        where: str | None = None,
        zygosity: "Zygosities | None" = None,
        min_gq: float | None = None,
    ) -> pa.RecordBatchReader:
        """`variants`, streamed in bounded memory."""
        from genarray.catalog.variants import scan_variants

        columns = self._catalog.columns(region)
        return scan_variants(self._catalog, columns, samples, where, zygosity, min_gq)

    def lazy_variants(
        self,
        region: Names = None,
        samples: Names = None,
        *,
        where: str | None = None,
        zygosity: "Zygosities | None" = None,
        min_gq: float | None = None,
    ) -> LazyTable:
        """`variants`, for DuckDB or Polars to query any number of times."""
        chosen = (None if names is None else listed(names) for names in (region, samples))
        return LazyTable(
            partial(self.scan_variants, *chosen, where=where, zygosity=zygosity, min_gq=min_gq)
        )

    def carriers(
        self,
        variant: "Variant | Iterable[Variant]",
        samples: Names = None,
        *,
        zygosity: str | Iterable[str] = "carrier",
        min_gq: float | None = None,
    ) -> pa.Table:
        """A row for each sample that has the variant, or any of a list of them.

        A variant is an id, `"chr7:100:G:T"` or `("chr7", 100, "G", "T")`, in any spelling.
        """
        from genarray.catalog.carriers import scan_carriers
        from genarray.catalog.lookup import find_variants

        columns, steps, _ = find_variants(self._catalog, variant)
        return scan_carriers(self._catalog, columns, steps, samples, zygosity, min_gq).read_all()

    def modified(self, region: Names = None, samples: Names = None) -> pa.Table:
        """A row for each ALT of a record that the catalog split, left-aligned or trimmed."""
        from genarray.catalog.carriers import scan_modified

        return scan_modified(self._catalog, self._catalog.columns(region), samples).read_all()

    def tallies(self, samples: Names = None) -> pa.Table:
        """What the catalog kept, changed and skipped: by file, contig and outcome."""
        from genarray.catalog.tallies import tallies

        return tallies(self._catalog, samples)

    def stats(
        self, region: Names = None, samples: Names = None, *, by: str | None = None
    ) -> pa.Table:
        """For each sample, a row for all its calls and one for those that pass their filters.

        With `by`, an annotation's column, the variants that it carries with each value of that.
        """
        from genarray.quality.stats import stats

        return stats(self._catalog, region, samples, by)

    def write_sites(
        self, output: str | os.PathLike[str], *, name: str | None = None, version: str | None = None
    ) -> None:
        """A VCF of the variants that the annotation source `name` lacks; for a new one, all."""
        from genarray.export.output import write_vcf
        from genarray.export.sites import sites_texts

        write_vcf(sites_texts(self._catalog, name, version), os.fspath(output), None, False)

    def write_report(
        self, output: str | os.PathLike[str], region: Names = None, samples: Names = None
    ) -> None:
        """One HTML page: sample QC, frequencies, what was skipped, and the loads' timeline."""
        from genarray.quality.report.page import write_report

        write_report(self._catalog, os.fspath(output), region, samples)

    @cached_property
    def _catalog(self) -> "Catalog":
        from genarray.catalog.reader import Catalog

        return Catalog(self._snapshot, self._tuning)

    def _sites(
        self, request: Request, every_position: bool, where: str | None, is_streamed: bool = True
    ) -> Iterator[tuple[MergedSites, Int64s | None]]:
        snapshot, tuning = self._snapshot, self._tuning
        if where is None:
            slices = merge_sites(snapshot, request, tuning, every_position, is_streamed=is_streamed)
            return ((each, None) for each in slices)
        expression = Expression(where, FieldNames(snapshot.fields))
        tables = site_tables(snapshot, request, tuning, expression, (), every_position)
        return ((table.merged, sites) for table, sites in tables if len(sites))

    def _call_request(self, region: Names, samples: Names, fields: Names) -> Request:
        everything = [key for key in self._snapshot.fields if key != GT]
        return make_request(
            self._snapshot, region, samples, everything if fields is None else fields
        )

    def _scan_calls(self, request: Request, where: str | None) -> pa.RecordBatchReader:
        expression = call_test(where, self._snapshot.fields)
        return scan_calls(self._snapshot, request, self._tuning, expression)


def open(
    store: LocationLike,
    *,
    array: str | None = None,
    snapshot: int | None = None,
    _tuning: Tuning = DEFAULT_TUNING,
) -> Store:
    """Open a workspace, or the partitions that a loader JSON names.

    `array` keeps to one array. `snapshot` is a commit number; the default is the latest.
    """
    return Store(Snapshot(store, array, snapshot), _tuning)
