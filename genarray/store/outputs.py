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
        """As `genarray export`, with the format's own options. Returns what it made."""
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
        """As `genarray genotype`, with the method's own options.

        Under a launcher every rank must call it, and only the one that writes gets the report.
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
