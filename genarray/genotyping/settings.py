"""What a run of joint genotyping is asked to do, besides its regions and samples."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from genarray.core.contigs import ContigMap
from genarray.core.errors import QueryError
from genarray.core.regions import as_regions
from genarray.formats.region_files import IntervalsLike, read_intervals
from genarray.fs.locations import LocationLike
from genarray.genotyping.options import GatkOptions, GlnexusOptions, options_of
from genarray.scan.request import Selection

# GATK needs it for old gVCFs, which are read here in any case.
IDLE_OPTION = "allow_old_rms_mapping_quality_annotation_data"


@dataclass(frozen=True, kw_only=True)
class Settings:
    """Under the names of the command's flags."""

    output: str | os.PathLike[str] | None
    output_type: str | None
    write_index: bool
    into: LocationLike | None
    reference: str | os.PathLike[str] | None
    dbsnp: str | os.PathLike[str] | None
    intervals: IntervalsLike | None
    interval_padding: int
    only_output_calls_starting_in_intervals: bool
    rank: int | None
    config: str | None
    options: Mapping[str, Any]  # the method's own

    def method_options(self, contigs: ContigMap) -> GatkOptions | GlnexusOptions:
        given = {name: each for name, each in self.options.items() if name != IDLE_OPTION}
        if (forced := given.get("force_output_intervals")) is not None:
            given["force_output_intervals"] = read_intervals(forced, contigs.get)
        return options_of(self.config, given)

    def with_intervals(self, selection: Selection, contigs: ContigMap) -> Selection:
        region = selection.region
        if self.intervals is not None:
            if region is not None:
                raise QueryError("give --intervals or regions, not both")
            region = read_intervals(self.intervals, contigs.get)
        if self.interval_padding:
            if region is None:
                raise QueryError("--interval-padding needs intervals or regions to widen")
            region = as_regions(region, contigs.get).padded(self.interval_padding)
        starts_inside = self.only_output_calls_starting_in_intervals
        overlap = "pos" if starts_inside else selection.regions_overlap
        return replace(selection, region=region, regions_overlap=overlap)
