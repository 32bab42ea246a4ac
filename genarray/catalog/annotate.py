"""Looks the catalog's variants up in a file of annotations, from a source's watermark on."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from msgspec.structs import replace

from genarray.catalog.annotation_files import AnnotationFile
from genarray.catalog.drafts import Drafts, OutdatedError, drafting
from genarray.catalog.listing import Listing, Variants, first_id_of
from genarray.catalog.normalise import normalise
from genarray.catalog.spellings import firsts_of, open_reference, variant_keys
from genarray.catalog.update import in_pages
from genarray.model.errors import ConflictError, InputError, abridged
from genarray.model.fields import Field
from genarray.model.intervals import Intervals
from genarray.model.sizes import Sizes
from genarray.storage.catalog_entries import Annotate, Annotation
from genarray.storage.catalog_state import CatalogState
from genarray.storage.entries import Entry
from genarray.storage.log import Log
from genarray.storage.state import State

REACH = 1000
"""How far from a variant's own position the file may have spelled it."""


@dataclass
class AnnotationReport:
    name: str
    version: str = ""
    looked_up: int = 0
    found: int = 0
    is_behind: bool = False
    """Whether newer variants are still to be looked up."""


@dataclass(frozen=True)
class Wish:
    """What is left out is as the source has it already."""

    name: str
    path: str | None = None
    version: str | None = None
    columns: Sequence[str] | None = None


def annotate_workspace(log: Log, wish: Wish, sizes: Sizes, report: AnnotationReport) -> None:
    while True:
        with suppress(OutdatedError), drafting(log, sizes.page_rows) as drafts:
            return _Annotator(log, wish, sizes).run(drafts, report)


class _Annotator:
    def __init__(self, log: Log, wish: Wish, sizes: Sizes) -> None:
        self._wish, self._sizes = wish, sizes
        catalog = log.look(lambda state: state.catalog)
        self._basis = self._basis_in(catalog)
        self._earlier = earlier = catalog.annotations.get(wish.name)
        path = wish.path or (earlier.path if earlier else "")
        self._file, self._fasta = AnnotationFile(path), open_reference(catalog)
        self._listing = Listing({log.workspace: replace(catalog, annotations={})}, sizes.page_rows)
        self._next_id, self._goal = catalog.next_id, self._settle(path, catalog)
        self._continues = bool(earlier and earlier.version == self._goal.version)
        self._from_id = earlier.watermark if earlier and self._continues else first_id_of(catalog)
        if self._file.id_ranges:
            self._goal = replace(self._goal, watermark=self._reach_of_sites(catalog))

    def run(self, drafts: Drafts, report: AnnotationReport) -> None:
        genome, contigs = self._listing.genome, list(self._file.table.contigs)
        self._namesakes = genome.namesakes(contigs, contigs)
        if self._namesakes.keys() == {-1}:
            raise InputError(
                f"{self._goal.path}: the reference has none of its contigs, "
                f"{abridged(contigs, 3)}; give their other names to genarray catalog --aliases"
            )
        self._looked_up = 0
        pages = list(map(drafts.write_page, in_pages(self._found(), self._sizes.page_rows)))
        goal = replace(self._goal, pages=pages)

        def propose(state: State) -> list[Entry]:
            if self._basis_in(state.catalog) != self._basis:
                raise OutdatedError
            is_same = self._earlier and not pages and replace(self._earlier, pages=[]) == goal
            return [] if is_same else [Annotate(self._wish.name, goal, self._continues)]

        drafts.commit(propose)
        report.version, report.looked_up = goal.version, report.looked_up + self._looked_up
        report.found += sum(page.rows for page in pages)
        report.is_behind |= goal.watermark < self._next_id

    def _reach_of_sites(self, catalog: CatalogState) -> int:
        """A file that began as our sites VCF says nothing of the variants that were not in that."""
        for first, stop in self._file.id_ranges:
            if first_id_of(catalog) <= first <= stop <= catalog.next_id:
                if first > self._from_id:
                    raise ConflictError(
                        f"{self._goal.path} has only the variants from id {first} on, but "
                        f"{self._wish.name} {self._goal.version} needs those from {self._from_id}"
                    )
                return max(stop, self._from_id)
        raise ConflictError(f"{self._goal.path} was made from the sites of another catalog")

    def _basis_in(self, catalog: CatalogState) -> object:
        earlier = catalog.annotations.get(self._wish.name)
        return catalog.defined_in, catalog.pruned_in, earlier and replace(earlier, pages=[])

    def _settle(self, path: str, catalog: CatalogState) -> Annotation:
        wish, earlier, file = self._wish, self._earlier, self._file
        fingerprint = file.table.file.fingerprint
        version = wish.version or (earlier.version if earlier else "1")
        is_new = not earlier or version != earlier.version
        if wish.columns:
            columns = file.columns(wish.columns)
        elif earlier:
            columns = file.columns([f"{c.description}:{_type_name(c)}" for c in earlier.columns])
        else:
            raise InputError(f"{path}: choose some of its columns: {abridged(file.names, 100)}")
        if earlier and not is_new:
            if columns != earlier.columns:
                raise ConflictError(
                    f"{wish.name} {version} has the columns "
                    f"{abridged(each.description for each in earlier.columns)}; for others, or "
                    "other types, give a new --version"
                )
            if fingerprint != earlier.fingerprint and not (wish.version or file.id_ranges):
                raise ConflictError(
                    f"{path} is not the file that {wish.name} {version} came from; give a new "
                    f"--version to look every variant up again, or --version {version} for only "
                    "the new ones"
                )
        return Annotation(version, path, fingerprint, columns, catalog.next_id, [])

    def _found(self) -> Iterator[pa.Table]:
        genome = self._listing.genome
        for variants in self._listing.steps(Intervals.of([(0, genome.stop)]), self._from_id):
            ids = variants.rows["variant_id"].to_numpy()
            variants = variants.where(ids < self._goal.watermark)
            self._looked_up += len(variants)
            contigs = genome.locate(variants.columns)[0]
            for contig in np.unique(contigs).tolist():
                if parts := list(self._on_contig(variants.where(contigs == contig), contig)):
                    rows = pa.concat_tables(parts)
                    yield rows.take(firsts_of(rows["variant_id"].combine_chunks())[0])

    def _on_contig(self, variants: Variants, contig: int) -> Iterator[pa.Table]:
        genome, fields, keys = self._listing.genome, self._goal.columns, variant_keys(variants.rows)
        pos = np.append(genome.locate(variants.columns)[1], variants.spellings["at_pos"])
        ranges = Intervals.covering((pos - REACH).clip(1), pos + REACH + 1)
        for name in self._namesakes.get(contig, ()):
            for lines in self._file.lines(name, ranges, fields):
                contigs, spans = np.full(len(lines.pos), contig), lines.split.spans(lines.lengths)
                found = normalise(genome, self._fasta, contigs, lines.pos, lines.split, spans)
                places = pc.index_in(found.keys().take(found.kept), keys)
                rows = found.kept[np.asarray(places.is_valid())]
                table = variants.rows.select(["column", "stop", "variant_id"])
                table = table.take(places.drop_null())
                for field in fields if len(rows) else ():
                    values = self._file.values(lines, rows, field)
                    table = table.append_column(f".{field.key}", values)
                yield from [table] * bool(len(rows))


def _type_name(field: Field) -> str:
    return "Integer" if field.type.is_integer else field.type.value.replace("Flag", "String")
