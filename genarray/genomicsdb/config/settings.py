"""What the three configuration files say, whichever of their forms they were written in."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from genarray.core.callsets import Callsets, Mask
from genarray.core.contigs import ContigMap
from genarray.core.fields import Field
from genarray.core.intervals import Intervals
from genarray.core.ragged import Ragged
from genarray.formats.folders import FolderOpener
from genarray.fs.locations import Location, location_of
from genarray.genomicsdb.config.known_inputs import KnownInput, read_known_inputs

SUMS = "sum", "element_wise_sum", "histogram_sum"
"""The operations under which GenomicsDB divides a joint file's INFO among its samples."""


@dataclass(frozen=True)
class VidField:
    """One entry of a vid's `fields`."""

    name: str
    vcf_name: str
    classes: tuple[str, ...]  # drawn from INFO, FORMAT and FILTER
    types: tuple[str, ...]  # int, int64, float, string or flag; several make a tuple field
    lengths: tuple[str, ...]  # per dimension: a count, A, R, G, VAR, P or PP
    declarations: tuple[Field, ...]  # as a VCF header would put it, one per INFO or FORMAT class
    combine_operation: str | None = None
    delimiters: tuple[str, ...] = ()
    remap_missing_with_non_ref: bool = True

    @property
    def is_nested(self) -> bool:
        """Whether it has tuples or several dimensions, so that a VCF has it as text."""
        return len(self.types) > 1 or len(self.lengths) > 1

    @property
    def numbered_names(self) -> list[str]:
        """GenomicsDB also numbers the FORMAT twin of an INFO field, and each part of a tuple."""
        twins = 2 if {"INFO", "FORMAT"} <= {*self.classes} else 1
        parts = len(self.types) if len(self.types) > 1 else 0
        return [self.vcf_name, *[""] * (twins * (1 + parts) - 1)]


@dataclass(frozen=True)
class Vid:
    origin: str  # the file that holds it, for messages
    contigs: ContigMap
    fields: tuple[VidField, ...]
    keep_unlisted_fields: bool = False


def merge_callsets(*tables: Callsets) -> Callsets:
    """As a loader has them: by row and index in a file, and each source of those once.

    A row and index take the name that they are given last.
    """
    merged = Callsets.concatenate([each for each in dict.fromkeys(tables) if len(each)])
    if (merged.rows[1:] > merged.rows[:-1]).all():
        return merged
    merged = merged.take(np.lexsort([merged.indexes, merged.rows]))
    starts = np.ones(len(merged) + 1, bool)
    starts[1:-1] = (np.diff(merged.rows) != 0) | (np.diff(merged.indexes) != 0)
    group = starts[:-1].cumsum() - 1
    merged = replace(merged, names=merged.names.take(np.flatnonzero(starts[1:])[group]))
    is_kept, shared = np.ones(len(merged), bool), np.flatnonzero(~(starts[:-1] & starts[1:]))
    is_kept[shared] = merged.take(shared).is_first("row", "index", "path")
    return merged.where(is_kept)


@dataclass(frozen=True)
class Partition:
    """Columns `begin` up to, not including, `stop`. Its rank is its place in the loader's list.

    A row partition has all the columns, and `rows`, which are half-open too.
    """

    rank: int
    begin: int
    stop: int
    workspace: Location  # absolute
    array: str
    vcf_output_filename: str | None = None
    vcf_header_filename: str | None = None
    rows: tuple[int, int] | None = None


@dataclass(frozen=True)
class GvcfOptions:
    reference: str | None = None
    header_template: str | None = None
    output: str | None = None
    output_format: str | None = None  # v, z, b or u, as in bcftools
    writes_index: bool = False
    produce_gt: bool = False
    least_pl_gt: bool = False
    produce_filter: bool = False
    sites_only: bool = False
    max_alts: int = 50
    max_genotypes: int = 2**31 - 1


@dataclass(frozen=True)
class Loader:
    origin: str
    partitions: tuple[Partition, ...]
    vid: Vid
    callsets: Callsets  # all of them, as `merge_callsets` leaves them
    lb_row: int = 0
    ub_row: int | None = None  # inclusive
    delete_and_create: bool = False
    fail_if_updating: bool = False
    treat_deletions_as_intervals: bool = True
    discard_missing_gts: bool = False
    no_mandatory_vcf_fields: bool = False
    ignore_cells_not_in_partition: bool = False
    produce_tiledb_array: bool = True
    produce_combined_vcf: bool = False
    gvcf: GvcfOptions = GvcfOptions()
    only_rank: int | None = None  # set if other ranks load from other sources
    intervals: Intervals | None = None  # only the records that overlap these are loaded
    skipped_files: tuple[str, ...] = ()  # listed, but loaded for other intervals
    inputs: Mapping[str, KnownInput] | None = None  # in place of the file beside its vid
    open_folder: FolderOpener | None = None  # for the inputs that are stores or workspaces

    @cached_property
    def known_inputs(self) -> Mapping[str, KnownInput]:
        """By path."""
        if self.inputs is not None:
            return self.inputs
        return read_known_inputs(location_of(self.vid.origin).parent)

    def takes(self, callsets: Callsets) -> Mask:
        """Which of them are within its bounds on rows, and not skipped."""
        taken = callsets.rows >= self.lb_row
        if self.skipped_files:
            places = callsets.sources.texts("path").find_in(Ragged.from_texts(self.skipped_files))
            taken &= places[callsets.source_of] < 0
        return taken if self.ub_row is None else taken & (callsets.rows <= self.ub_row)

    @property
    def wanted(self) -> Callsets:
        return self.callsets.where(self.takes(self.callsets))
