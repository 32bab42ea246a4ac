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
        """A `pyarrow.Table` of the catalog's variants, with their counts and annotations.

        Args:
            region: Text such as "chr20:100-200" (1-based, inclusive), a gene, a file or table of
                regions, or a list of these. By default, everything.
            samples: The samples to count among. By default, all.
            samples_where: An expression on the sample table, such as 'sex="female"'.
            by: A column of the sample table. Each variant then has a row for each value of that
                column.
            where: An expression on the table's columns, which each variant must meet.
            zygosity: What each named sample must be, as in {"child": "het"}: "het", "hom_alt",
                "hom_ref", "other_alt", "no_call", "carrier" or "non_carrier", or any of a list of
                these.
            calls: Samples whose own calls are added as the last columns. Those that `zygosity`
                names as a "carrier" are added too.
            min_gq: A call or reference block with a lower GQ counts as not called.
            min_dp: A call or reference block with a lower depth counts as not called.
            rank: Give only this partition's variants, so that all the ranks together give each
                once.

        Example:
            >>> trio = {"child": "het", "father": "hom_ref", "mother": "hom_ref"}
            >>> found = genarray.open("cohort").variants("GENE1", zygosity=trio)
            >>> found.select(["pos", "ref", "alt", "clinical.CLNSIG"]).to_pylist()
            [{'pos': 1200, 'ref': 'T', 'alt': 'C', 'clinical.CLNSIG': 'Pathogenic'}]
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
        """The rows of `variants` as a `pyarrow.RecordBatchReader`, in bounded memory.

        Args:
            region: Text such as "chr20:100-200" (1-based, inclusive), a gene, a file or table of
                regions, or a list of these. By default, everything.
            samples: The samples to count among. By default, all.
            samples_where: An expression on the sample table, such as 'sex="female"'.
            by: A column of the sample table. Each variant then has a row for each value of that
                column.
            where: An expression on the table's columns, which each variant must meet.
            zygosity: What each named sample must be, as in {"child": "het"}: "het", "hom_alt",
                "hom_ref", "other_alt", "no_call", "carrier" or "non_carrier", or any of a list of
                these.
            calls: Samples whose own calls are added as the last columns. Those that `zygosity`
                names as a "carrier" are added too.
            min_gq: A call or reference block with a lower GQ counts as not called.
            min_dp: A call or reference block with a lower depth counts as not called.
            rank: Give only this partition's variants, so that all the ranks together give each
                once.

        Example:
            >>> batches = genarray.open("cohort").scan_variants("chr21", where="af < 0.05")
            >>> sum(batch.num_rows for batch in batches)
            24
        """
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
        """The rows of `variants` as a `LazyTable`, which DuckDB or Polars can query many times.

        Args:
            region: Text such as "chr20:100-200" (1-based, inclusive), a gene, a file or table of
                regions, or a list of these. By default, everything.
            samples: The samples to count among. By default, all.
            samples_where: An expression on the sample table, such as 'sex="female"'.
            by: A column of the sample table. Each variant then has a row for each value of that
                column.
            where: An expression on the table's columns, which each variant must meet.
            zygosity: What each named sample must be, as in {"child": "het"}: "het", "hom_alt",
                "hom_ref", "other_alt", "no_call", "carrier" or "non_carrier", or any of a list of
                these.
            calls: Samples whose own calls are added as the last columns. Those that `zygosity`
                names as a "carrier" are added too.
            min_gq: A call or reference block with a lower GQ counts as not called.
            min_dp: A call or reference block with a lower depth counts as not called.
            rank: Give only this partition's variants, so that all the ranks together give each
                once.

        Example:
            >>> import duckdb
            >>> variants = genarray.open("cohort").lazy_variants("chr21")
            >>> duckdb.sql("SELECT count(*) FROM variants WHERE af < 0.05").fetchall()
            [(24,)]
        """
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
        """A `pyarrow.Table` of the variants that fit a model of inheritance in each family.

        It needs a catalog, and a pedigree from `set_samples`. Set a minimum to 0 to turn its test
        off.

        Args:
            model: "de-novo", "recessive", "compound-het", "x-linked" or "dominant".
            proband: Search for these samples, as if they were affected. By default, for every
                affected child.
            region: Text such as "chr20:100-200" (1-based, inclusive), a gene, a file or table of
                regions, or a list of these. By default, everything.
            where: An expression on the table's columns, which each row must meet.
            genes: For compound-het, the annotation source or column that has the genes. By default
                it is the source named genes, or the first GTF or GFF3.
            parents_only: Do not rule variants out by the genotypes of siblings or other relatives.
            min_gq: The least GQ that a call needs.
            min_dp: The least depth that a call needs. It is halved on a male's X and Y.
            min_ab: The least fraction of reads for each allele of a het, and the most for an allele
                that was not called.
            max_parent_alt: For de-novo, the most ALT reads that a parent may have.
            any_filter: Also accept a proband's calls that fail FILTER or FT.
            samples: The samples among which `ac`, `an` and `af` are counted. By default, all.
            samples_where: An expression on the sample table, such as 'sex="female"'.

        Example:
            >>> found = genarray.open("cohort").family("de-novo")
            >>> found.select(["contig", "pos", "ref", "alt"]).to_pylist()
            [{'contig': 'chr20', 'pos': 1200, 'ref': 'T', 'alt': 'C'}]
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
        """Write rows of `variants` or `family` as a VCF or BCF.

        Args:
            rows: The table, or some of its rows.
            output: The file to write.
            calls: The samples whose genotypes are written. By default, those whose calls the rows
                have.
            output_type: "v" is plain VCF, "z" bgzipped VCF, "b" BCF and "u" uncompressed BCF. By
                default the suffix of `output` decides.
            write_index: Also index the output, which must be bgzipped VCF or BCF.

        Example:
            >>> store = genarray.open("cohort")
            >>> store.write_variants(store.family("de-novo"), "de-novo.vcf")
        """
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
        """A `pyarrow.Table` with a row for each sample that has a variant. Needs a catalog.

        Args:
            variant: A variant's id, an rsID, "chr7:100:G:T" or ("chr7", 100, "G", "T"), or a list
                of these. It need not be normalised. A gene's name stands for all its variants.
            samples: Names, in the order that you want them. By default, all.
            samples_where: An expression on the sample table, such as 'sex="female"'.
            zygosity: Which samples to list: "carrier", "het", "hom_alt", "hom_ref", "other_alt",
                "no_call" or "non_carrier", or a list of these.
            min_gq: A call or reference block with a lower GQ counts as not called.
            min_dp: A call or reference block with a lower depth counts as not called.

        Example:
            >>> store = genarray.open("cohort")
            >>> variant = store.variants("chr20:6200")["variant_id"][0].as_py()
            >>> store.carriers(variant).select(["sample", "zygosity"]).to_pydict()
            {'sample': ['father', 'mother', 'child'], 'zygosity': ['het', 'het', 'hom_alt']}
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
        """A `pyarrow.Table` of each ALT that the catalog split off, left-aligned or trimmed.

        Args:
            region: Text such as "chr20:100-200" (1-based, inclusive), a gene, a file or table of
                regions, or a list of these. By default, everything.
            samples: Names, in the order that you want them. By default, all.
            samples_where: An expression on the sample table, such as 'sex="female"'.
            rank: Give only this partition's variants, so that all the ranks together give each
                once.

        Example:
            >>> genarray.open("cohort").modified("chr20", "child").num_rows
            4
        """
        return self._reader.modified(
            Selection(self._regions(region, in_catalog=True), samples, samples_where=samples_where),
            rank,
        ).read_all()

    def tallies(self, samples: Names = None, *, samples_where: str | None = None) -> pa.Table:
        """A `pyarrow.Table` of what the catalog kept, changed and skipped, by file and contig.

        Args:
            samples: Names, in the order that you want them. By default, all.
            samples_where: An expression on the sample table, such as 'sex="female"'.

        Example:
            >>> genarray.open("cohort").tallies("child").column_names
            ['file', 'contig', 'outcome', 'is_skipped', 'count']
        """
        from genarray.catalog.tallies import tallies

        return tallies(
            self._reader.catalog, Selection(samples=samples, samples_where=samples_where).samples
        )

    def write_sites(
        self, output: str | os.PathLike[str], *, name: str | None = None, version: str | None = None
    ) -> None:
        """Write a VCF of the variants that are still to be annotated, for a tool such as VEP.

        Args:
            output: The file to write.
            name: The annotation source. Without it, or for a new source, all the variants are
                written.
            version: The source's release. If the store has another release, all the variants are
                written.

        Example:
            >>> genarray.open("cohort").write_sites("sites.vcf", name="vep")
        """
        from genarray.export.output import write_vcf
        from genarray.export.sites import sites_texts

        write_vcf(sites_texts(self._reader.catalog, name, version), os.fspath(output), None, False)
