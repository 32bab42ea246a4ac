"""What a run of joint genotyping is asked to do, besides its regions and samples."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from genarray.core.errors import QueryError
from genarray.formats.region_files import IntervalsLike
from genarray.fs.locations import LocationLike
from genarray.genotyping.options import GatkOptions, GlnexusOptions, options_of
from genarray.scan.request import Selection
from genarray.scan.snapshot import Snapshot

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

    def method_options(self, snapshot: Snapshot) -> GatkOptions | GlnexusOptions:
        given = {name: each for name, each in self.options.items() if name != IDLE_OPTION}
        if (forced := given.get("force_output_intervals")) is not None:
            given["force_output_intervals"] = snapshot.genes.intervals(forced)
        return options_of(self.config, given)

    def with_intervals(self, selection: Selection, snapshot: Snapshot) -> Selection:
        region = None
        if self.intervals is not None:
            if selection.region is not None:
                raise QueryError("give --intervals or regions, not both")
            region = snapshot.genes.intervals(self.intervals)
        elif selection.region is not None:
            region = snapshot.genes.resolved(selection.region, snapshot.contigs)
        if self.interval_padding:
            if region is None:
                raise QueryError("--interval-padding needs intervals or regions to widen")
            region = region.padded(self.interval_padding)
        starts_inside = self.only_output_calls_starting_in_intervals
        overlap = "pos" if starts_inside else selection.regions_overlap
        return replace(selection, region=region, regions_overlap=overlap)
