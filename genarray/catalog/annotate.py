"""Looks the catalog's variants up in a file of annotations, from a source's watermark on."""

import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from msgspec.structs import replace

from genarray.catalog.annotation_files import AnnotationFile
from genarray.catalog.drafts import Drafts, OutdatedError, drafting
from genarray.catalog.genome import Reference
from genarray.catalog.listing import Listing, Variants, first_id_of
from genarray.catalog.normalise import Normalised, Outcome, normalise
from genarray.catalog.rows import variant_keys, with_columns
from genarray.core.arrow import number_keys
from genarray.core.errors import ConflictError, GenarrayWarning, InputError, abridged
from genarray.core.fields import Field
from genarray.core.intervals import Intervals
from genarray.runtime.tuning import Tuning
from genarray.storage.log.catalog_entries import Annotate, Annotation
from genarray.storage.log.catalog_state import CatalogState
from genarray.storage.log.commits import Log
from genarray.storage.log.entries import Entry
from genarray.storage.log.state import State

REACH = 1000
"""How far from a variant's own position the file may have spelled it."""
_USUAL_FRACTION = 0.02  # of unusable alleles, or of variants on contigs that the files lack


@dataclass
class AnnotationReport:
    """What `annotate` did for one source.

    Attributes:
        name, version: The source's name, and the label of its release.
        looked_up: The number of variants that were looked up in the source.
        found: The number of those that the source has.
        is_behind: Whether newer variants are still to be looked up.
        features: The number of genes or intervals of a BED, GFF3 or GTF that lie on the reference.

    Example:
        >>> [report] = genarray.annotate("cohort", "data/clinical.vcf.gz", name="new", columns="AF")
        >>> report.looked_up, report.found
        (1078, 559)
    """

    name: str
    version: str = ""
    looked_up: int = 0
    found: int = 0
    is_behind: bool = False
    features: int = 0


@dataclass(frozen=True)
class Wish:
    """What is left out is as the source has it already."""

    name: str
    paths: Sequence[str] = ()
    version: str | None = None
    columns: Sequence[str] | None = None


def annotate_workspace(log: Log, wish: Wish, tuning: Tuning, report: AnnotationReport) -> None:
    while True:
        with suppress(OutdatedError), drafting(log, tuning.page_rows) as drafts:
            return _Annotator(log, wish, tuning).run(drafts, report)


class _Annotator:
    def __init__(self, log: Log, wish: Wish, tuning: Tuning) -> None:
        self._wish = wish
        catalog = log.look(lambda state: state.catalog)
        self._basis = self._basis_in(catalog)
        self._earlier = earlier = catalog.annotations.get(wish.name)
        if earlier and earlier.features:
            raise ConflictError(f"{wish.name} attaches by overlap; --drop it, or give another name")
        paths = list(dict.fromkeys(wish.paths)) or (earlier.paths if earlier else [])
        self._files, self._genome = list(map(AnnotationFile, paths)), Reference(catalog)
        self._origin = abridged(paths, 2)
        self._listing = Listing({log.workspace: replace(catalog, annotations={})}, tuning.page_rows)
        self._next_id, self._goal = catalog.next_id, self._settle(paths, catalog)
        self._continues = bool(earlier and earlier.version == self._goal.version)
        self._from_id = earlier.watermark if earlier and self._continues else first_id_of(catalog)
        reaches = (self._reach_of_sites(file, catalog) for file in self._files if file.id_ranges)
        self._goal = replace(self._goal, watermark=min(reaches, default=self._goal.watermark))

    def run(self, drafts: Drafts, report: AnnotationReport) -> None:
        places = [(file, contig) for file in self._files for contig in file.table.contigs]
        contigs = [contig.strip(' "') for _, contig in places]
        self._namesakes = self._genome.namesakes(contigs, places)
        if self._namesakes.keys() == {-1}:
            raise InputError(
                f"{self._origin}: the reference has none of its contigs, "
                f"{abridged(contigs, 3)}; give their other names to genarray catalog --aliases"
            )
        self._looked_up, self._outcomes, self._lacking = 0, Counter[int](), Counter[str]()
        pages = drafts.write(self._found())
        goal = replace(self._goal, pages=pages)

        def propose(state: State) -> list[Entry]:
            if self._basis_in(state.catalog) != self._basis:
                raise OutdatedError
            is_same = self._earlier and not pages and replace(self._earlier, pages=[]) == goal
            return [] if is_same else [Annotate(self._wish.name, goal, self._continues)]

        drafts.commit(propose)
        for doubt in self._doubts():
            warnings.warn(f"{self._origin}: {doubt}", GenarrayWarning, stacklevel=2)
        report.version, report.looked_up = goal.version, report.looked_up + self._looked_up
        report.found += sum(page.rows for page in pages)
        report.is_behind |= goal.watermark < self._next_id

    def _reach_of_sites(self, file: AnnotationFile, catalog: CatalogState) -> int:
        """A file that began as our sites VCF says nothing of the variants that were not in that."""
        for first, stop in file.id_ranges:
            if first_id_of(catalog) <= first <= stop <= catalog.next_id:
                if first > self._from_id:
                    raise ConflictError(
                        f"{self._origin} has only the variants from id {first} on, but "
                        f"{self._wish.name} {self._goal.version} needs those from {self._from_id}"
                    )
                return max(stop, self._from_id)
        raise ConflictError(f"{self._origin} was made from the sites of another catalog")

    def _basis_in(self, catalog: CatalogState) -> object:
        earlier = catalog.annotations.get(self._wish.name)
        return catalog.defined_in, catalog.pruned_in, earlier and replace(earlier, pages=[])

    def _settle(self, paths: list[str], catalog: CatalogState) -> Annotation:
        wish, earlier, (file, *others) = self._wish, self._earlier, self._files
        fingerprints = [each.table.file.fingerprint for each in self._files]
        version = wish.version or (earlier.version if earlier else "1")
        if wish.columns:
            columns = file.columns(wish.columns)
        elif earlier:
            columns = file.columns(as_asked(earlier.columns))
        else:
            offered = abridged(file.names, 100)
            raise InputError(f"{self._origin}: choose some of its columns: {offered}")
        if any(each.columns(as_asked(columns)) != columns for each in others):
            raise InputError(f"{self._origin}: the files declare these columns differently")
        if earlier and version == earlier.version:
            if columns != earlier.columns:
                raise ConflictError(
                    f"{wish.name} {version} has the columns "
                    f"{abridged(each.description for each in earlier.columns)}; for others, or "
                    "other types, give a new --version"
                )
            is_same = {*fingerprints} == {*earlier.fingerprints}
            is_vouched_for = wish.version and {*paths} == {*earlier.paths}
            if not (is_same or is_vouched_for or all(each.id_ranges for each in self._files)):
                raise ConflictError(
                    f"{self._origin} is not what {wish.name} {version} came from, and its variants "
                    "would not be looked up again; give all the source's files at once, with a "
                    "new --version"
                )
        return Annotation(version, paths, fingerprints, columns, catalog.next_id, [])

    def _doubts(self) -> Iterator[str]:
        """A null that comes of a file that does not fit would read as "rare"."""
        read = self._outcomes.total()
        odd = sum(self._outcomes[each] for each in (Outcome.ODD_REF, Outcome.ODD_ALT))
        wrong = sum(self._outcomes[each] for each in (Outcome.WRONG_REF, Outcome.OFF_CONTIG))
        if wrong > _USUAL_FRACTION * read:
            yield f"REF is wrong for {wrong:,} of {read:,} alleles; is it of another build?"
        if odd > _USUAL_FRACTION * read:
            yield f"{odd:,} of {read:,} alleles cannot be matched, not being spelled as in a VCF"
        if self._lacking.total() > _USUAL_FRACTION * self._looked_up:
            unknown = abridged((contig for _, contig in self._namesakes.get(-1, ())), 3)
            yield (
                f"it has no row on {abridged(self._lacking, 4)}, so the columns are null there"
                + (f"; the reference does not know its {unknown}" if unknown else "")
            )

    def _found(self) -> Iterator[pa.Table]:
        genome = self._genome
        for variants in self._listing.steps(Intervals.of([(0, genome.stop)]), self._from_id):
            ids = variants.rows["variant_id"].to_numpy()
            variants = variants.where(ids < self._goal.watermark)
            self._looked_up += len(variants)
            contigs = genome.locate(variants.columns)[0]
            for contig in np.unique(contigs).tolist():
                if parts := list(self._on_contig(variants.where(contigs == contig), contig)):
                    rows = pa.concat_tables(parts)
                    yield rows.take(number_keys(rows["variant_id"].combine_chunks())[1])

    def _on_contig(self, variants: Variants, contig: int) -> Iterator[pa.Table]:
        genome, fields = self._genome, self._goal.columns
        pos = np.append(genome.locate(variants.columns)[1], variants.spellings["at_pos"])
        ranges = Intervals.covering((pos - REACH).clip(1), pos + REACH + 1)
        if contig not in self._namesakes:
            self._lacking[genome.names[contig]] += len(variants)
        for file, name in self._namesakes.get(contig, ()):
            for lines in file.lines(name, ranges, fields):
                contigs = np.full(len(lines.pos), contig)
                found = normalise(genome, contigs, lines.pos, lines.split, lines.lengths)
                self._outcomes.update(dict(enumerate(np.bincount(found.outcome).tolist())))
                places = _matches(variants.rows, found)
                if len(rows := found.kept[places.drop_null().to_numpy()]):
                    ids = variants.rows.select(["column", "stop", "variant_id"])
                    values = {f".{field.key}": file.values(lines, rows, field) for field in fields}
                    yield with_columns(ids.filter(places.is_valid()), values)


def _matches(variants: pa.Table, found: Normalised) -> pa.Array:
    """Each variant's first place among those kept. One without SVLEN matches any length."""
    own, theirs = variant_keys(variants), found.keys().take(found.kept)
    places = [pc.index_in(own, theirs)]
    if found.svlen.any() or variants["svlen"].to_numpy().any():
        places.append(pc.index_in(variant_keys(variants, with_svlen=False), theirs))
        places.append(pc.index_in(own, found.keys(with_svlen=False).take(found.kept)))
    return pc.coalesce(*places)


def as_asked(columns: Sequence[Field]) -> list[str]:
    kinds = (
        "Integer" if c.type.is_integer else c.type.value.replace("Flag", "String") for c in columns
    )
    return [f"{column.description}:{kind}" for column, kind in zip(columns, kinds, strict=True)]
