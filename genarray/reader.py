"""The one way to the read pipeline, for `Store`, the commands, the server and recipes."""

import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import starmap
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING

import pyarrow as pa

from genarray.core.errors import QueryError
from genarray.core.fields import GT, Field, is_per_call
from genarray.core.intervals import Int64s
from genarray.runtime.progress import Progress
from genarray.runtime.tuning import DEFAULT_TUNING, Tuning
from genarray.scan.request import (
    Names,
    Request,
    Selection,
    chosen_samples,
    make_request,
    ready_samples,
)
from genarray.scan.shards import piece_of, shard_of, site_range
from genarray.scan.snapshot import Snapshot
from genarray.sites.as_called import AsCalled, Coverage
from genarray.sites.table import SiteTable, site_tables

# What is imported inside the methods is slow to import, and of no use to a small `view`.
if TYPE_CHECKING:
    from genarray.catalog.reader import Catalog, Found
    from genarray.catalog.variants import Zygosities
    from genarray.expression.evaluate import Expression
    from genarray.families.search import Question, Search
    from genarray.quality.kinship import Pairs
    from genarray.sites.genotype_slice import GenotypeSlice


@dataclass(frozen=True)
class Reader:
    """Each method checks its selection at once, and reads only as its answer is used."""

    snapshot: Snapshot
    tuning: Tuning = DEFAULT_TUNING

    def __reduce__(self) -> tuple[object, ...]:
        """Without the cached catalog, whose open reference file cannot be pickled."""
        return Reader, (self.snapshot, self.tuning)

    @cached_property
    def catalog(self) -> "Catalog":
        from genarray.catalog.reader import Catalog

        return Catalog(self.snapshot, self.tuning)

    def catalog_is_behind(self) -> bool:
        from genarray.catalog.reader import extents_behind

        return bool(extents_behind(self.snapshot, self.tuning))

    def sample_table(self, selection: Selection) -> pa.Table:
        """Also with the samples that are still to be loaded, whose rows can be set already."""
        return self.snapshot.sample_table.typed(chosen_samples(self.snapshot, selection.samples))

    def call_request(self, selection: Selection) -> Request:
        """With all fields, unless some were chosen."""
        if selection.fields is None:
            keys = [key for key in self.snapshot.fields if key != GT]
            selection = replace(selection, fields=keys)
        return make_request(self.snapshot, selection)

    def calls(self, request: Request, where: str | None) -> pa.RecordBatchReader:
        from genarray.expression.evaluate import call_test
        from genarray.scan.calls import scan_calls

        expression = call_test(where, self.snapshot)
        return scan_calls(self.snapshot, request, self.tuning, expression)

    def genotypes(self, selection: Selection, rank: int | None = None) -> "GenotypeSlice":
        from genarray.sites.matrix import SiteRun, SliceBuilder

        request, tables = self._dense_tables(selection, rank, is_streamed=False)
        return SliceBuilder(request, self.snapshot.contigs, starmap(SiteRun.of, tables)).build()

    def genotype_slices(
        self, selection: Selection, rank: int | None = None, batch_size: int | None = None
    ) -> Iterator["GenotypeSlice"]:
        from genarray.sites.matrix import SiteRun, SliceBuilder, batches

        if batch_size is not None and not (isinstance(batch_size, Integral) and batch_size > 0):
            raise QueryError(f"batch_size is a number of sites, 1 or more, not {batch_size!r}")
        request, tables = self._dense_tables(selection, rank, is_streamed=True)
        runs = starmap(SiteRun.of, tables)
        groups = ([run] for run in runs) if batch_size is None else batches(runs, batch_size)
        return (SliceBuilder(request, self.snapshot.contigs, each).build() for each in groups)

    def site_request(self, selection: Selection, option: str, rank: int | None = None) -> Request:
        """With all FORMAT fields, unless that option chose some."""
        if selection.fields is None:
            selection = replace(selection, fields=filter(is_per_call, self.snapshot.fields))
        request = self._request(selection, rank)
        request.check_per_call(option)
        return request

    def sites(self, request: Request) -> Iterator[tuple[SiteTable, Int64s]]:
        return site_tables(self.snapshot, request, self.tuning)

    def vcf(
        self, selection: Selection, option: str, fasta: str | None = None, rank: int | None = None
    ) -> Iterator[bytes]:
        """The header comes first, in one piece. With a reference, it is the combined gVCF."""
        from genarray.export.vcf import vcf_texts

        request = self.site_request(selection, option, rank)
        if fasta is not None:
            from genarray.genomicsdb.query.view import gvcf_texts

            return gvcf_texts(self.snapshot, request, fasta, self.tuning)
        return vcf_texts(self.snapshot, request, self.tuning, self._site_test(selection, request))

    def export(
        self,
        selection: Selection,
        format: str,
        output: str | os.PathLike[str],
        options: Mapping[str, object],
        rank: int | None,
        progress: Progress | None = None,
    ) -> list[Path]:
        from genarray.export.run import export

        return export(
            self.snapshot, self.tuning, selection, format, output, options, rank, progress
        )

    def variants(
        self,
        selection: Selection,
        zygosity: "Zygosities | None" = None,
        found: "Found | None" = None,
        rank: int | None = None,
        by: str | None = None,
        calls: Names = None,
    ) -> pa.RecordBatchReader:
        """Those that were `found`, or else those in the selection's region."""
        from genarray.catalog.own_calls import shown_samples, with_own_calls
        from genarray.catalog.variants import scan_variants

        if found is None:
            found, selection = self._find(selection, rank)
        rows = scan_variants(self.catalog, found, selection, zygosity, by=by)
        shown = shown_samples(self.catalog, found, zygosity, calls)
        return with_own_calls(self.catalog, rows, shown, selection.thresholds) if shown else rows

    def variants_vcf(
        self, selection: Selection, zygosity: "Zygosities", rank: int | None, calls: Names
    ) -> Iterator[bytes]:
        from genarray.catalog.own_calls import shown_samples
        from genarray.catalog.variants import scan_variants
        from genarray.export.variant_vcf import variant_vcf_texts

        found, selection = self._find(selection, rank)
        rows = scan_variants(self.catalog, found, selection, zygosity)
        shown = shown_samples(self.catalog, found, zygosity, calls)
        return variant_vcf_texts(self.catalog, rows, shown, selection.thresholds)

    def family(self, selection: Selection, question: "Question") -> "Search":
        from genarray.families.search import Search

        return Search(self.catalog, selection, question)

    def modified(self, selection: Selection, rank: int | None) -> pa.RecordBatchReader:
        from genarray.catalog.carriers import scan_modified

        found, selection = self._find(selection, rank)
        return scan_modified(self.catalog, found, selection.samples)

    def stats(self, selection: Selection, by: str | None, rank: int | None) -> pa.Table:
        from genarray.quality.stats import stats

        return stats(self.catalog, *self._find(selection, rank), by)

    def kinship(self, selection: Selection, pairs: "Pairs") -> pa.RecordBatchReader:
        """New samples are compared, whether or not the selection has them."""
        from genarray.quality.kinship import scan_kinship

        request = self._request(selection, None)
        if pairs.new is not None:
            new = ready_samples(self.snapshot, request.columns, pairs.new)
            request = replace(request, samples=[*dict.fromkeys([*request.samples, *new])])
        where = self._site_test(selection, request, is_strict=False)
        return scan_kinship(self.snapshot, request, self.tuning, pairs, where)

    def carriers(
        self,
        selection: Selection,
        kinds: str | Iterable[str],
        found: "Found",
        stored: Iterable[Field] = (),
    ) -> pa.RecordBatchReader:
        from genarray.catalog.carriers import scan_carriers

        return scan_carriers(self.catalog, found, selection, kinds, stored)

    def _request(self, selection: Selection, rank: int | None) -> Request:
        """With a rank, for its sites alone. Only its own partition must then be loaded."""
        whole = make_request(self.snapshot, selection, shard_of(self.snapshot, rank)[:2])
        return whole if rank is None else piece_of(whole, *site_range(self.snapshot, whole, rank))

    def _find(self, selection: Selection, rank: int | None) -> tuple["Found", Selection]:
        catalog = self.catalog
        if rank is None:
            return catalog.find(selection.region), selection
        # Any partition may spell a variant of this one, so the samples must be whole in them all.
        wanted = catalog.columns(selection.region)
        names = catalog.samples(wanted, selection.samples)
        bounds = site_range(self.snapshot, Request(catalog.store_columns(wanted), names, {}), rank)
        return catalog.find_between(wanted, *bounds), replace(selection, samples=names)

    def _site_test(
        self, selection: Selection, request: Request, is_strict: bool = True
    ) -> "Expression | None":
        if selection.where is None:
            return None
        from genarray.expression.evaluate import site_test

        samples = len(request.samples)
        return site_test(selection.where, self.snapshot, samples, selection.excludes, is_strict)

    def _dense_tables(
        self, selection: Selection, rank: int | None, is_streamed: bool
    ) -> tuple[Request, Iterator[tuple[SiteTable, Int64s]]]:
        snapshot, request = self.snapshot, self._request(selection, rank)
        where = self._site_test(selection, request, is_strict=False)
        coverage = Coverage.VARIANTS if selection.positions is None else Coverage.POSITIONS
        policy = AsCalled(coverage, is_streamed, is_filtered=bool(where))
        tables = site_tables(snapshot, request, self.tuning, where, policy=policy, is_dense=True)
        return request, (each for each in tables if len(each[1]))
