"""What bcftools' flags ask for, whether a command was given them or `Store.view` as keywords."""

import os
import warnings
from collections.abc import Callable, Container, Iterable, Sized
from dataclasses import dataclass
from itertools import islice
from typing import TYPE_CHECKING, TypeVar

from genarray.core.errors import GenarrayWarning, QueryError
from genarray.core.lines import read_lines
from genarray.core.lists import split_at_commas, split_regions

# A load uses this module too, and has no need of the readers, which are slow to import.
if TYPE_CHECKING:
    from genarray.core.contigs import ContigMap
    from genarray.core.regions import Regions
    from genarray.formats.region_files import RegionSource
    from genarray.reader import Reader
    from genarray.scan.request import Names, Selection
    from genarray.scan.snapshot import Snapshot

T = TypeVar("T", bound=Sized)


class UsageError(QueryError):
    """Flags that do not go together, whatever the store holds."""


@dataclass(frozen=True)
class SelectionFlags:
    """A list may be one text with commas, as on a command line."""

    regions: "Names" = None
    regions_file: "RegionSource | None" = None
    regions_base: int | None = None
    regions_overlap: str = "record"
    samples: "Names" = None
    samples_file: str | os.PathLike[str] | None = None
    samples_where: str | None = None
    fields: "Names" = None
    include: str | None = None
    exclude: str | None = None
    min_gq: float | None = None
    min_dp: float | None = None

    def __post_init__(self) -> None:
        rivals = ("regions", "regions_file"), ("samples", "samples_file"), ("include", "exclude")
        for one, other in rivals:
            if getattr(self, one) is not None and getattr(self, other) is not None:
                raise UsageError(f"give {one} or {other}, not both")
        if self.regions_base is not None and self.regions_file is None:
            raise UsageError("--regions-base goes with -R; -r always counts from 1")

    def selection(
        self,
        reader: "Reader",
        in_catalog: bool = False,
        is_strict: bool = False,
        rank: int | None = None,
    ) -> "Selection":
        """With `is_strict`, all the other samples include those whose load is incomplete."""
        from genarray.scan.request import Selection, make_request
        from genarray.scan.shards import shard_of

        snapshot, regions, fields = reader.snapshot, self.regions, self.fields
        contigs = reader.catalog.genome if in_catalog else snapshot.contigs
        if isinstance(regions, str):
            regions = split_regions(regions, lambda n: contigs.get(n) or snapshot.genes.has(n))
        elif self.regions_file is not None:
            regions = regions_from(self.regions_file, snapshot, contigs, self.regions_base)

        def everyone() -> list[str]:
            if in_catalog:
                return reader.catalog.ready(reader.catalog.columns(regions), None)
            if is_strict:
                return snapshot.names
            needed = shard_of(snapshot, rank)[:2]
            return make_request(snapshot, Selection(regions), needed, is_read=False).samples

        return Selection(
            regions,
            self._samples(snapshot, everyone),
            filter(None, fields.split(",")) if isinstance(fields, str) else fields,
            self.include if self.exclude is None else self.exclude,
            self.min_gq,
            self.min_dp,
            self.regions_overlap,
            excludes=self.exclude is not None,
            samples_where=self.samples_where,
        )

    def _samples(
        self, snapshot: "Snapshot", everyone: Callable[[], list[str]]
    ) -> Iterable[str] | None:
        from genarray.scan.request import Selection, make_request

        is_file = self.samples_file is not None
        listed = self.samples if self.samples_file is None else os.fspath(self.samples_file)
        if not isinstance(listed, str):
            return listed
        names, is_inverted = listed_names(listed, is_file, snapshot.numbers)
        if is_inverted:
            left_out = {*make_request(snapshot, Selection([], names)).samples}
            names = [name for name in everyone() if name not in left_out]
        return _noting_none(names, f"{listed} selects no sample")


@dataclass(frozen=True)
class ViewFlags:
    """All that `view` takes besides."""

    chosen: SelectionFlags
    gvcf: bool
    fasta_ref: str | os.PathLike[str] | None
    no_header: bool
    header_only: bool
    output: str | os.PathLike[str] | None
    output_type: str | None
    write_index: bool
    rank: int | None

    def __post_init__(self) -> None:
        from genarray.export.output import format_of

        if self.gvcf != (self.fasta_ref is not None):
            raise UsageError("--gvcf and --fasta-ref REF go together")
        if self.gvcf and (self.chosen.include, self.chosen.exclude) != (None, None):
            raise UsageError("gvcf takes no expression; leave out include and exclude")
        if self.no_header and self.header_only:
            raise UsageError("give no_header or header_only, not both")
        output_type = format_of(_path(self.output), self.output_type)
        if self.no_header and (self.write_index or output_type in "bu"):
            raise UsageError("BCF and an index need the header; leave out --no-header")

    def write(self, reader: "Reader") -> None:
        from genarray.export.output import write_vcf

        selection = self.chosen.selection(reader, rank=self.rank)
        texts = reader.vcf(selection, "--fields", _path(self.fasta_ref), self.rank)
        texts = islice(texts, bool(self.no_header), 1 if self.header_only else None)
        write_vcf(texts, _path(self.output), self.output_type, self.write_index)


def regions_from(
    source: "RegionSource", snapshot: "Snapshot", contigs: "ContigMap", base: int | None
) -> "Regions":
    """Those of a file or a table. `contigs` are the store's, or the catalog's."""
    from genarray.formats.region_files import origin_of, read_regions

    def knows(name: str) -> object:
        """One that only the store has is kept, for the catalog to refuse."""
        return contigs.get(name) or snapshot.contigs.get(name)

    found = read_regions(source, knows, base, genes=snapshot.genes.has if snapshot.genes else None)
    return _noting_none(found, f"{origin_of(source)} selects no region")


def listed_names(listed: str, is_file: bool, known: Container[str]) -> tuple[list[str], bool]:
    """As in bcftools, a ^ before the list or the file's name asks for all the other samples."""
    is_inverted = listed.startswith("^") and listed not in known
    return names_in(listed[is_inverted:], is_file, known), is_inverted


def names_in(text: str, is_file: bool, known: Container[str]) -> list[str]:
    if is_file:
        return [line if line in known else line.strip() for line in read_lines(text)]
    return split_at_commas(text, known.__contains__)


def _path(path: str | os.PathLike[str] | None) -> str | None:
    return None if path is None else os.fspath(path)


def _noting_none(items: T, note: str) -> T:
    if not items:
        warnings.warn(note, GenarrayWarning, stacklevel=2)
    return items
