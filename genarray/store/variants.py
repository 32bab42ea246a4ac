"""The methods of `Store` that read the catalog's variants."""

import os
from collections.abc import Iterable
from functools import partial
from typing import TYPE_CHECKING

import pyarrow as pa

from genarray.families import defaults
from genarray.scan.arrow_streams import LazyTable, OnceReader
from genarray.scan.request import Names, Selection
from genarray.store.base import RegionLike, StoreBase

if TYPE_CHECKING:
    from genarray.catalog.lookup import Variant
    from genarray.catalog.variants import Zygosities


class VariantMethods(StoreBase):
    def variants(
        self,
        region: RegionLike = None,
        samples: Names = None,
        *,
        samples_where: str | None = None,
        by: str | None = None,
        where: str | None = None,
        zygosity: "Zygosities | None" = None,
        calls: Names = None,
        min_gq: float | None = None,
        min_dp: float | None = None,
        rank: int | None = None,
    ) -> pa.Table:
        """The catalog's variants that overlap the region, counted among the samples.

        `zygosity` keeps those for which each sample that it names is `het`, `hom_alt`, `hom_ref`,
        `other_alt`, `no_call`, a `carrier` or a `non_carrier`, or one of a list of these.
        With `by`, a column of the sample table, a variant has a row for each value of that.
        The last columns have the own calls of each `carrier`, and of the samples in `calls`.
        """
        selection = Selection(
            self._regions(region, in_catalog=True),
            samples,
            where=where,
            min_gq=min_gq,
            min_dp=min_dp,
            samples_where=samples_where,
        )
        return self._reader.variants(selection, zygosity, rank=rank, by=by, calls=calls).read_all()

    def scan_variants(
        self,
        region: RegionLike = None,
        samples: Names = None,
        *,
        samples_where: str | None = None,
        by: str | None = None,
        where: str | None = None,
        zygosity: "Zygosities | None" = None,
        calls: Names = None,
        min_gq: float | None = None,
        min_dp: float | None = None,
        rank: int | None = None,
    ) -> pa.RecordBatchReader:
        """`variants`, streamed in bounded memory."""
        selection = Selection(
            self._regions(region, in_catalog=True),
            samples,
            where=where,
            min_gq=min_gq,
            min_dp=min_dp,
            samples_where=samples_where,
        )
        return OnceReader(self._reader.variants(selection, zygosity, rank=rank, by=by, calls=calls))

    def lazy_variants(
        self,
        region: RegionLike = None,
        samples: Names = None,
        *,
        samples_where: str | None = None,
        by: str | None = None,
        where: str | None = None,
        zygosity: "Zygosities | None" = None,
        calls: Names = None,
        min_gq: float | None = None,
        min_dp: float | None = None,
        rank: int | None = None,
    ) -> LazyTable:
        """`variants`, for DuckDB or Polars to query any number of times."""
        selection = Selection(
            self._regions(region, in_catalog=True),
            samples,
            where=where,
            min_gq=min_gq,
            min_dp=min_dp,
            samples_where=samples_where,
        )
        return LazyTable(
            partial(self._reader.variants, selection, zygosity, rank=rank, by=by, calls=calls)
        )

    def family(
        self,
        model: str,
        proband: Names = None,
        region: RegionLike = None,
        *,
        where: str | None = None,
        genes: str | None = None,
        parents_only: bool = False,
        min_gq: float = defaults.MIN_GQ,
        min_dp: float = defaults.MIN_DP,
        min_ab: float = defaults.MIN_AB,
        max_parent_alt: float = defaults.MAX_PARENT_ALT,
        any_filter: bool = False,
        samples: Names = None,
        samples_where: str | None = None,
    ) -> pa.Table:
        """The variants that fit the model in the family of each proband, or affected child.

        It is `de-novo`, `recessive`, `compound-het`, `x-linked` or `dominant`. `samples` are the
        cohort in which `ac`, `an` and `af` are counted.
        """
        from genarray.families.evidence import Limits
        from genarray.families.search import Question

        limits = Limits(min_gq, min_dp, min_ab, max_parent_alt, any_filter)
        question = Question(model, proband, limits, genes, parents_only)
        selection = Selection(
            self._regions(region, in_catalog=True),
            samples,
            where=where,
            samples_where=samples_where,
        )
        return self._reader.family(selection, question).rows().read_all()

    def write_variants(
        self,
        rows: pa.Table,
        output: str | os.PathLike[str],
        *,
        calls: Names = None,
        output_type: str | None = None,
        write_index: bool = False,
    ) -> None:
        """Rows of `variants` or `family` as VCF, with the samples of `calls`, or else their own."""
        from genarray.export.output import write_vcf
        from genarray.export.variant_vcf import table_vcf_texts

        texts = table_vcf_texts(self._reader.catalog, rows, calls)
        write_vcf(texts, os.fspath(output), output_type, write_index)

    def carriers(
        self,
        variant: "Variant | Iterable[Variant]",
        samples: Names = None,
        *,
        samples_where: str | None = None,
        zygosity: str | Iterable[str] = "carrier",
        min_gq: float | None = None,
        min_dp: float | None = None,
    ) -> pa.Table:
        """A row for each sample that has the variant, or any of a list of them.

        A variant is an id, an rsID, `"chr7:100:G:T"` or `("chr7", 100, "G", "T")`, in any
        spelling. A gene's name stands for all its variants.
        """
        from genarray.catalog.lookup import find_variants

        selection = Selection(
            samples=samples, min_gq=min_gq, min_dp=min_dp, samples_where=samples_where
        )
        found = find_variants(self._reader.catalog, variant)
        return self._reader.carriers(selection, zygosity, found).read_all()

    def modified(
        self,
        region: RegionLike = None,
        samples: Names = None,
        *,
        samples_where: str | None = None,
        rank: int | None = None,
    ) -> pa.Table:
        """A row for each ALT of a record that the catalog split, left-aligned or trimmed."""
        return self._reader.modified(
            Selection(self._regions(region, in_catalog=True), samples, samples_where=samples_where),
            rank,
        ).read_all()

    def tallies(self, samples: Names = None, *, samples_where: str | None = None) -> pa.Table:
        """What the catalog kept, changed and skipped: by file, contig and outcome."""
        from genarray.catalog.tallies import tallies

        return tallies(
            self._reader.catalog, Selection(samples=samples, samples_where=samples_where).samples
        )

    def write_sites(
        self, output: str | os.PathLike[str], *, name: str | None = None, version: str | None = None
    ) -> None:
        """A VCF of the variants that the annotation source `name` lacks; for a new one, all."""
        from genarray.export.output import write_vcf
        from genarray.export.sites import sites_texts

        write_vcf(sites_texts(self._reader.catalog, name, version), os.fspath(output), None, False)
