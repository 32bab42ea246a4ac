"""What the three configuration files say, whichever of their forms they were written in."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal

from genarray.core.contigs import ContigMap
from genarray.core.fields import Field
from genarray.fs.locations import Location

SourceKind = Literal["vcf", "sorted_csv", "unsorted_csv", "stream"]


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


@dataclass(frozen=True)
class Callset:
    name: str
    row: int
    index_in_file: int
    sources: tuple[str, ...]  # absolute file paths, or one stream name
    kind: SourceKind = "vcf"


def merge_callsets(callsets: Iterable[Callset]) -> tuple[Callset, ...]:
    """In row order: one for each row and index in a file, with all the sources given for that."""
    merged: dict[tuple[int, int], Callset] = {}
    for callset in callsets:
        key = callset.row, callset.index_in_file
        if known := merged.get(key):
            sources = tuple(dict.fromkeys(known.sources + callset.sources))
            callset = replace(callset, sources=sources)
        merged[key] = callset
    return tuple(merged[key] for key in sorted(merged))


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
    callsets: tuple[Callset, ...]  # all of them, in row order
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

    def takes_row(self, row: int) -> bool:
        return self.lb_row <= row and (self.ub_row is None or row <= self.ub_row)
