"""The Python API for reading."""

import os
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from genarray.core.regions import Regions
from genarray.families import defaults
from genarray.fs.locations import LocationLike
from genarray.genotyping.summary import JointReport
from genarray.reader import Reader
from genarray.runtime.tuning import DEFAULT_TUNING, MIB, Tuning
from genarray.scan.arrow_streams import LazyTable, OnceReader
from genarray.scan.info import describe
from genarray.scan.request import Names, Positions, Selection, listed, make_request
from genarray.scan.snapshot import Snapshot
from genarray.sites.matrix import GenotypeSlice

if TYPE_CHECKING:
    from genarray.catalog.lookup import Variant
    from genarray.catalog.variants import Zygosities
    from genarray.formats.region_files import IntervalsLike


class Store:
    """A cohort as of one snapshot, as `genarray.open` gives it.

    A region is `chr1`, `chr1:100` or `chr1:100-200` (1-based, inclusive), a list of them, or None
    for everything. Results follow the order of `samples`. A bare field name means FORMAT if there
    is one, else INFO. `where` is an expression in bcftools' syntax, which calls or sites must meet.
    `samples_where` is one on the columns of the sample table, which the samples must meet.

    A call or a block below `min_gq` or `min_dp` is a no-call. A site is in a region if it overlaps
    it or, with `regions_overlap="pos"`, if it starts there. A `rank` keeps to that partition's
    sites or variants, so that the ranks together give each once.
    """

    def __init__(self, reader: Reader) -> None:
        self._reader, self._snapshot = reader, reader.snapshot

    def __reduce__(self) -> tuple[object, ...]:
        return Store, (self._reader,)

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

    def sample_table(self, samples: Names = None, *, samples_where: str | None = None) -> pa.Table:
        """A row for each sample, with the columns that `genarray.set_samples` has given it."""
        return self._reader.sample_table(Selection(samples=samples, samples_where=samples_where))

    def intervals(self, sample: str) -> list[str] | None:
        """The regions that the sample was loaded for; None if it was loaded whole."""
        snapshot = self._snapshot
        [name] = make_request(snapshot, Selection([], sample)).samples
        group = snapshot.loaded_for.group_of[snapshot.numbers[name]]
        return (
            [*Regions.at(snapshot.loaded_for.columns[group], snapshot.contigs)] if group else None
        )

    def info(self) -> dict[str, Any]:
        """Samples, contigs, fields, partitions, size, and the URIs of the TileDB arrays."""
        return describe(self._snapshot, self.samples, self._reader.catalog_is_behind)

    def calls(
        self,
        region: Names = None,
        samples: Names = None,
        fields: Names = None,
        *,
        samples_where: str | None = None,
        where: str | None = None,
    ) -> pa.Table:
        """A row for each record and sample that overlaps the region; all fields by default."""
        request = self._reader.call_request(
            Selection(region, samples, fields, samples_where=samples_where)
        )
        return self._reader.calls(request, where).read_all()

    def scan_calls(
        self,
        region: Names = None,
        samples: Names = None,
        fields: Names = None,
        *,
        samples_where: str | None = None,
        where: str | None = None,
    ) -> pa.RecordBatchReader:
        """`calls`, streamed in bounded memory."""
        request = self._reader.call_request(
            Selection(region, samples, fields, samples_where=samples_where)
        )
        return OnceReader(self._reader.calls(request, where))

    def lazy_calls(
        self,
        region: Names = None,
        samples: Names = None,
        fields: Names = None,
        *,
        samples_where: str | None = None,
        where: str | None = None,
    ) -> LazyTable:
        """`calls`, for DuckDB or Polars to query any number of times."""
        request = self._reader.call_request(
            Selection(region, samples, fields, samples_where=samples_where)
        )
        return LazyTable(partial(self._reader.calls, request, where))

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        """All the calls."""
        return self.scan_calls().__arrow_c_stream__(requested_schema)

    def to_dask(
        self,
        region: Names = None,
        samples: Names = None,
        fields: Names = None,
        *,
        samples_where: str | None = None,
        where: str | None = None,
        partition_bytes: int = 8 * MIB,
    ) -> Any:
        """`calls` as a lazy Dask dataframe, cut by region into pieces of so much stored data."""
        from genarray.export.dask import to_dask

        request = self._reader.call_request(
            Selection(region, samples, fields, samples_where=samples_where)
        )
        return to_dask(self._snapshot, request, self._reader.tuning, where, partition_bytes)

    def export(
        self,
        format: str,
        output: str | os.PathLike[str],
        region: Names = None,
        samples: Names = None,
        fields: Names = None,
        *,
        samples_where: str | None = None,
        where: str | None = None,
        rank: int | None = None,
        min_gq: float | None = None,
        min_dp: float | None = None,
        regions_overlap: str = "record",
        **options: Any,
    ) -> list[Path]:
        """As `genarray export`, with the format's own options. Returns what it made."""
        selection = Selection(
            region,
            samples,
            fields,
            where,
            min_gq,
            min_dp,
            regions_overlap,
            samples_where=samples_where,
        )
        return self._reader.export(selection, format, output, options, rank)

    def joint_genotype(
        self,
        output: str | os.PathLike[str] | None = None,
        region: Names = None,
        samples: Names = None,
        *,
        samples_where: str | None = None,
        output_type: str | None = None,
        write_index: bool = False,
        into: LocationLike | None = None,
        reference: str | os.PathLike[str] | None = None,
        dbsnp: str | os.PathLike[str] | None = None,
        intervals: "IntervalsLike | None" = None,
        interval_padding: int = 0,
        regions_overlap: str = "record",
        only_output_calls_starting_in_intervals: bool = False,
        rank: int | None = None,
        config: str | None = None,
        **options: Any,
    ) -> JointReport | None:
        """As `genarray genotype`, with the method's own options.

        Under a launcher every rank must call it, and only the one that writes gets the report.
        """
        from genarray.genotyping.run import joint_genotype
        from genarray.genotyping.settings import Settings

        selection = Selection(
            region, samples, regions_overlap=regions_overlap, samples_where=samples_where
        )
        settings = Settings(
            output=output,
            output_type=output_type,
            write_index=write_index,
            into=into,
            reference=reference,
            dbsnp=dbsnp,
            intervals=intervals,
            interval_padding=interval_padding,
            only_output_calls_starting_in_intervals=only_output_calls_starting_in_intervals,
            rank=rank,
            config=config,
            options=options,
        )
        snapshot, tuning = self._snapshot, self._reader.tuning
        return joint_genotype(lambda: snapshot, tuning, lambda _: selection, settings)

    def genotypes(
        self,
        region: Names = None,
        samples: Names = None,
        fields: Names = None,
        *,
        samples_where: str | None = None,
        positions: Positions = None,
        where: str | None = None,
        min_gq: float | None = None,
        min_dp: float | None = None,
        regions_overlap: str = "record",
        rank: int | None = None,
    ) -> GenotypeSlice:
        """The matrix at the region's variant sites, or at the (contig, pos) `positions`."""
        selection = Selection(
            region,
            samples,
            fields,
            where,
            min_gq,
            min_dp,
            regions_overlap,
            positions,
            samples_where=samples_where,
        )
        return self._reader.genotypes(selection, rank)

    def iter_genotypes(
        self,
        region: Names = None,
        samples: Names = None,
        fields: Names = None,
        *,
        samples_where: str | None = None,
        positions: Positions = None,
        where: str | None = None,
        min_gq: float | None = None,
        min_dp: float | None = None,
        regions_overlap: str = "record",
        rank: int | None = None,
    ) -> Iterator[GenotypeSlice]:
        """`genotypes`, as consecutive slices in bounded memory."""
        selection = Selection(
            region,
            samples,
            fields,
            where,
            min_gq,
            min_dp,
            regions_overlap,
            positions,
            samples_where=samples_where,
        )
        return self._reader.genotype_slices(selection, rank)

    def variants(
        self,
        region: Names = None,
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
            region, samples, where=where, min_gq=min_gq, min_dp=min_dp, samples_where=samples_where
        )
        return self._reader.variants(selection, zygosity, rank=rank, by=by, calls=calls).read_all()

    def scan_variants(
        self,
        region: Names = None,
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
            region, samples, where=where, min_gq=min_gq, min_dp=min_dp, samples_where=samples_where
        )
        return OnceReader(self._reader.variants(selection, zygosity, rank=rank, by=by, calls=calls))

    def lazy_variants(
        self,
        region: Names = None,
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
            region, samples, where=where, min_gq=min_gq, min_dp=min_dp, samples_where=samples_where
        )
        return LazyTable(
            partial(self._reader.variants, selection, zygosity, rank=rank, by=by, calls=calls)
        )

    def family(
        self,
        model: str,
        proband: Names = None,
        region: Names = None,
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
        selection = Selection(region, samples, where=where, samples_where=samples_where)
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
        region: Names = None,
        samples: Names = None,
        *,
        samples_where: str | None = None,
        rank: int | None = None,
    ) -> pa.Table:
        """A row for each ALT of a record that the catalog split, left-aligned or trimmed."""
        return self._reader.modified(
            Selection(region, samples, samples_where=samples_where), rank
        ).read_all()

    def tallies(self, samples: Names = None, *, samples_where: str | None = None) -> pa.Table:
        """What the catalog kept, changed and skipped: by file, contig and outcome."""
        from genarray.catalog.tallies import tallies

        return tallies(
            self._reader.catalog, Selection(samples=samples, samples_where=samples_where).samples
        )

    def stats(
        self,
        region: Names = None,
        samples: Names = None,
        *,
        samples_where: str | None = None,
        by: str | None = None,
        min_gq: float | None = None,
        min_dp: float | None = None,
        rank: int | None = None,
    ) -> pa.Table:
        """For each sample, a row for all its calls and one for those that pass their filters.

        With `by`, an annotation's column, the variants that it carries with each value of that.
        """
        selection = Selection(
            region, samples, min_gq=min_gq, min_dp=min_dp, samples_where=samples_where
        )
        return self._reader.stats(selection, by, rank)

    def kinship(
        self,
        region: Names = None,
        samples: Names = None,
        *,
        samples_where: str | None = None,
        min: float = 0.0442,
        new: Names = None,
        where: str | None = None,
        missing_to_ref: bool = False,
        min_gq: float | None = None,
        min_dp: float | None = None,
    ) -> pa.Table:
        """The pairs whose KING-robust kinship is `min` or more; with `new`, only those samples'."""
        from genarray.quality.kinship import Pairs

        selection = Selection(
            region, samples, where=where, min_gq=min_gq, min_dp=min_dp, samples_where=samples_where
        )
        pairs = Pairs(min, None if new is None else listed(new), missing_to_ref)
        return self._reader.kinship(selection, pairs).read_all()

    def write_sites(
        self, output: str | os.PathLike[str], *, name: str | None = None, version: str | None = None
    ) -> None:
        """A VCF of the variants that the annotation source `name` lacks; for a new one, all."""
        from genarray.export.output import write_vcf
        from genarray.export.sites import sites_texts

        write_vcf(sites_texts(self._reader.catalog, name, version), os.fspath(output), None, False)

    def write_report(
        self,
        output: str | os.PathLike[str],
        region: Names = None,
        samples: Names = None,
        *,
        samples_where: str | None = None,
        min_gq: float | None = None,
        min_dp: float | None = None,
    ) -> None:
        """One HTML page: sample QC, frequencies, what was skipped, and the loads' timeline."""
        from genarray.quality.report.page import write_report

        selection = Selection(
            region, samples, min_gq=min_gq, min_dp=min_dp, samples_where=samples_where
        )
        write_report(self._reader.catalog, os.fspath(output), selection)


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
    return Store(Reader(Snapshot(store, array, snapshot), _tuning))
