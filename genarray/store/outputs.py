"""The methods of `Store` that write genotypes to files."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from genarray.core.regions import Regions
from genarray.flags import SelectionFlags, ViewFlags
from genarray.fs.locations import LocationLike
from genarray.genotyping.summary import JointReport
from genarray.scan.request import Names, Selection
from genarray.store.base import RegionLike, StoreBase

if TYPE_CHECKING:
    from genarray.formats.region_files import IntervalsLike, RegionSource


class OutputMethods(StoreBase):
    def view(
        self,
        regions: RegionLike = None,
        samples: Names = None,
        fields: Names = None,
        *,
        regions_file: "RegionSource | None" = None,
        regions_base: int | None = None,
        regions_overlap: str = "record",
        samples_file: str | os.PathLike[str] | None = None,
        samples_where: str | None = None,
        include: str | None = None,
        exclude: str | None = None,
        min_gq: float | None = None,
        min_dp: float | None = None,
        gvcf: bool = False,
        fasta_ref: str | os.PathLike[str] | None = None,
        no_header: bool = False,
        header_only: bool = False,
        output: str | os.PathLike[str] | None = None,
        output_type: str | None = None,
        write_index: bool = False,
        rank: int | None = None,
    ) -> None:
        """Write genotypes as a multi-sample VCF or BCF, as `genarray view` does.

        Args:
            regions: Text such as "chr20:100-200" (1-based, inclusive), a gene, a file or table of
                regions, or a list of these. By default, everything.
            samples: A list of names, or text such as "A,B". "^A,B" means all the others. By
                default, all.
            fields: The FORMAT fields to write besides GT. By default, all.
            regions_file: A file or table of regions, in place of `regions`.
            regions_base: 0 if the positions of a file or table count as in BED, and 1 if they count
                as in VCF.
            regions_overlap: "record" takes the sites that overlap a region, and "pos" only those
                that start in it.
            samples_file: A file with a sample's name on each line, in place of `samples`.
            samples_where: An expression on the sample table, such as 'sex="female"'.
            include: Keep only the sites that meet this expression, in bcftools' syntax.
            exclude: Leave out the sites that meet this expression.
            min_gq: A call or reference block with a lower GQ counts as not called.
            min_dp: A call or reference block with a lower depth counts as not called.
            gvcf: Write a combined gVCF, with reference blocks. It needs `fasta_ref`.
            fasta_ref: The reference FASTA, plain or bgzipped.
            no_header: Write the records without the header.
            header_only: Write only the header.
            output: The file to write. By default the VCF is printed.
            output_type: "v" is plain VCF, "z" bgzipped VCF, "b" BCF and "u" uncompressed BCF. By
                default the suffix of `output` decides.
            write_index: Also index the output, which must be bgzipped VCF or BCF.
            rank: Write only this partition's sites.

        Example:
            >>> store = genarray.open("cohort")
            >>> store.view("chr20:1200", "mother,child", ["GT"], no_header=True)
            chr20	1200	.	T	C	381	.	AC=1;AN=4;AF=0.25	GT	0/0	0/1
            >>> store.view("GENE1", include="AF > 0.1", output="common.vcf.gz", write_index=True)
        """
        found = self._regions(regions, base=regions_base)
        chosen = SelectionFlags(
            regions=found,
            regions_file=regions_file,
            regions_base=None if isinstance(found, Regions) else regions_base,
            regions_overlap=regions_overlap,
            samples=samples,
            samples_file=samples_file,
            samples_where=samples_where,
            fields=fields,
            include=include,
            exclude=exclude,
            min_gq=min_gq,
            min_dp=min_dp,
        )
        ViewFlags(
            chosen, gvcf, fasta_ref, no_header, header_only, output, output_type, write_index, rank
        ).write(self._reader)

    def export(
        self,
        format: str,
        output: str | os.PathLike[str],
        region: RegionLike = None,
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
        """Write the cohort in another format, as `genarray export` does. Returns the paths.

        Args:
            format: "bigquery", "parquet", "plink", "postgres", "samples" or "zarr".
            output: A file for parquet and bigquery, a prefix for plink, or else a new folder.
            region: Text such as "chr20:100-200" (1-based, inclusive), a gene, a file or table of
                regions, or a list of these. By default, everything.
            samples: Names, in the order that you want them. By default, all.
            fields: The fields to write, such as "DP" or "INFO/MQ". By default, all.
            samples_where: An expression on the sample table, such as 'sex="female"'.
            where: An expression in bcftools' syntax, which each site, call or variant must meet.
            rank: Write only this partition's shard. By default there is one output, or under mpirun
                a shard for each partition.
            min_gq: A call or reference block with a lower GQ counts as not called.
            min_dp: A call or reference block with a lower depth counts as not called.
            regions_overlap: "record" takes the sites that overlap a region, and "pos" only those
                that start in it.
            **options: The format's own options, such as `table="variants"` for parquet.

        Example:
            >>> paths = genarray.open("cohort").export("plink", "common", "chr21", where="AF > 0.1")
            >>> sorted(path.name for path in paths)
            ['common.bed', 'common.bim', 'common.fam']
        """
        selection = Selection(
            self._regions(region),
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
        region: RegionLike = None,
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
        """Joint-call the gVCFs, as `genarray genotype` does. Returns a `JointReport`.

        Under a launcher every rank must call it. The rank that writes gets the report, and the
        others get None.

        Args:
            output: The VCF or BCF to write. With neither this nor `into`, it is standard output.
            region: Text such as "chr20:100-200" (1-based, inclusive), a gene, a file or table of
                regions, or a list of these. By default, everything.
            samples: Names, in the order that you want them. By default, all.
            samples_where: An expression on the sample table, such as 'sex="female"'.
            output_type: "v" is plain VCF, "z" bgzipped VCF, "b" BCF and "u" uncompressed BCF. By
                default the suffix of `output` decides.
            write_index: Also index the output, which must be bgzipped VCF or BCF.
            into: Another store, into which the joint calls are loaded.
            reference: The reference FASTA, which is needed only to write non-variant sites.
            dbsnp: An indexed VCF or BCF, from which ID and the DB flag are set.
            intervals: Regions, or files of them, as GATK's -L takes them.
            interval_padding: Widen each of `intervals` by this many bases on both sides.
            regions_overlap: "record" takes the sites that overlap a region, and "pos" only those
                that start in it.
            only_output_calls_starting_in_intervals: GATK's name for `regions_overlap="pos"`.
            rank: Write only this partition's sites.
            config: A preset such as "DeepVariant", which chooses GLnexus's method. By default the
                method is GATK's.
            **options: The method's own flags, such as `hard_filters=True` or `min_AQ1=20`.

        Example:
            >>> store = genarray.open("cohort")
            >>> store.joint_genotype("joint.vcf.gz", "chr21", hard_filters=True).sites
            175
        """
        from genarray.genotyping.run import joint_genotype
        from genarray.genotyping.settings import Settings

        selection = Selection(
            self._regions(region),
            samples,
            regions_overlap=regions_overlap,
            samples_where=samples_where,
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
