"""Copies the features of a BED, GFF3 or GTF into the catalog, as a source of annotations."""

import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from genarray.catalog.annotate import AnnotationReport, Wish, as_asked
from genarray.catalog.annotation_files import column_key, name_and_type, typed
from genarray.catalog.drafts import Drafts, OutdatedError, drafting
from genarray.catalog.genome import Genome
from genarray.core.arrow import in_one_piece, number_keys
from genarray.core.errors import ConflictError, GenarrayWarning, InputError, abridged
from genarray.core.fields import Field, FieldType
from genarray.formats.feature_files import FeatureFile, feature_file
from genarray.runtime.tuning import Tuning
from genarray.storage.log.catalog_entries import Annotate, Annotation
from genarray.storage.log.catalog_state import CatalogState
from genarray.storage.log.commits import Log
from genarray.storage.log.entries import Entry
from genarray.storage.log.state import State

_OVERLAPS = Field("overlaps", FieldType.FLAG, "0", "overlaps")
_ALWAYS_TEXT = "name", "id"
_HUMAN = {f"NC_{n:06}": str(n) for n in range(1, 23)}
_HUMAN |= {"NC_000023": "X", "NC_000024": "Y", "NC_012920": "MT"}
# Such as GRCh38's alternate loci and patches, which most references leave out.
_MINOR_CONTIG = re.compile(r"_|^(GL|KI|K[A-Z]|M[A-Z]|JH)[0-9]{6}")


class FeatureAnnotator:
    """Reads the files once, however many workspaces there are."""

    def __init__(self, tuning: Tuning) -> None:
        self._tuning = tuning
        self._last: tuple[object, _Features] | None = None

    def attach(self, log: Log, wish: Wish, report: AnnotationReport) -> bool:
        """False if the source is one of alleles."""
        while True:
            catalog = log.look(lambda state: state.catalog)
            earlier = catalog.annotations.get(wish.name)
            paths, columns = list(dict.fromkeys(wish.paths)), wish.columns
            if not paths:
                if not (earlier and earlier.features):
                    return False
                if not (wish.version or wish.columns):
                    _tell(report, earlier)
                    return True
                paths, columns = earlier.paths, columns or as_asked(earlier.columns)
            if not (features := self._read(catalog, paths, columns)):
                return False
            with suppress(OutdatedError), drafting(log, self._tuning.page_rows) as drafts:
                _tell(report, _commit(drafts, catalog, wish, features))
                return True

    def _read(
        self, catalog: CatalogState, paths: list[str], asked: Sequence[str] | None
    ) -> "_Features | None":
        key = paths, asked, catalog.lengths, catalog.aliases
        if not self._last or self._last[0] != key:
            genome = Genome(catalog.lengths, catalog.aliases)
            found = [feature_file(path, genome.get, self._tuning.chunk_bytes) for path in paths]
            if not (files := [file for file in found if file]):
                return None
            if len(files) < len(paths):
                raise InputError(f"{abridged(paths, 2)}: some have alleles, and some intervals")
            self._last = key, _Features(files, genome, asked)
        return self._last[1]


def _tell(report: AnnotationReport, source: Annotation) -> None:
    report.version = source.version
    report.features = sum(page.rows for page in source.features if page.start >= 0)


def _commit(drafts: Drafts, catalog: CatalogState, wish: Wish, features: "_Features") -> Annotation:
    """The source takes the place of any earlier one, since nothing is carried over from that."""
    basis, earlier = catalog.defined_in, catalog.annotations.get(wish.name)
    if earlier and not earlier.features:
        raise ConflictError(f"{wish.name} attaches by allele; --drop it, or give another name")
    paths = [each.file.path for each in features.files]
    fingerprints = [each.file.outline for each in features.files]
    version = wish.version or (earlier.version if earlier else "1")
    if earlier and not wish.version and {*fingerprints} != {*earlier.fingerprints}:
        raise ConflictError(
            f"{abridged(paths, 2)} is not what {wish.name} {version} came from; to replace that, "
            "give a --version"
        )
    is_placed = features.rows["column"].to_numpy() >= 0
    pages = [
        p for kept in (~is_placed, is_placed) for p in drafts.write([features.rows.filter(kept)])
    ]
    has_genes = all(each.has_genes for each in features.files)
    source = Annotation(version, paths, fingerprints, features.columns, 0, [], pages, has_genes)

    def propose(state: State) -> list[Entry]:
        if (state.catalog.defined_in, state.catalog.annotations.get(wish.name)) != (basis, earlier):
            raise OutdatedError
        return [Annotate(wish.name, source)]

    drafts.commit(propose)
    return source


class _Features:
    """The rows of a source's pages. One that is not on the reference has the column -1."""

    def __init__(
        self, files: list[FeatureFile], genome: Genome, asked: Sequence[str] | None
    ) -> None:
        self.files, self._genome = files, genome
        self._origin = origin = abridged((each.file.path for each in files), 2)
        # Names and ids are what regions are found by, so they are kept in any case.
        names = [name for name in files[0].defaults if not asked or name in _ALWAYS_TEXT]
        types = dict.fromkeys(names) | dict(map(name_and_type, asked or ()))
        has_flag = _OVERLAPS.key in types or not types
        types.pop(_OVERLAPS.key, None)
        parts = [rows for each in files for rows in each.features([*types]) if len(rows)]
        if not parts:
            raise InputError(f"{origin}: it has no gene, and no other feature of its own")
        found = pa.concat_tables(parts)
        self.columns, values = [_OVERLAPS] * has_flag, {}
        for name, kind in types.items():
            field, texts = self._typed(name, kind, in_one_piece(found[f".{name}"]))
            self.columns.append(field)
            values[f".{field.key}"] = texts
        if len(values) < len(types):
            raise InputError(f"{origin}: two of the columns {abridged(types)} would have one name")
        kinds = np.zeros(len(found), np.int64)
        for each in values.values():
            codes = each.dictionary_encode(null_encoding="encode").indices.to_numpy()
            kinds = number_keys(pa.array(kinds * len(found) + codes))[0]
        self.rows = pa.table(self._placed(found) | {"kind": kinds} | values)
        for doubt in self._doubts(found):
            warnings.warn(f"{origin}: {doubt}", GenarrayWarning, stacklevel=2)

    def _typed(self, name: str, kind: FieldType | None, texts: pa.Array) -> tuple[Field, pa.Array]:
        """Unless its type is stated, a column is numbers if all of it is."""
        field = Field(column_key(name), FieldType.FLOAT, ".", name)
        if kind is None and name not in _ALWAYS_TEXT:
            with suppress(InputError):
                if (numbers := typed(self._origin, field, texts)).null_count < len(texts):
                    return field, numbers
        kind = FieldType.STRING if kind is None or name in _ALWAYS_TEXT else kind
        field = Field(field.key, kind, ".", name)
        return field, typed(self._origin, field, texts)

    def _number_of(self, contig: str) -> int:
        """RefSeq's files have accessions."""
        stated = (each.chromosomes.get(contig) for each in self.files)
        names = [contig, *filter(None, stated), _HUMAN.get(contig.partition(".")[0], contig)]
        return next((n for n in self._genome.numbers_of(names).tolist() if n >= 0), -1)

    def _placed(self, found: pa.Table) -> dict[str, object]:
        genome, contigs = self._genome, in_one_piece(found["contig"]).dictionary_encode()
        names = contigs.dictionary.to_pylist()
        self._numbers = dict(zip(names, map(self._number_of, names), strict=True))
        if max(self._numbers.values()) < 0:
            raise InputError(
                f"{self._origin}: the reference has none of its contigs, {abridged(names, 3)}; "
                "give their other names to genarray catalog --aliases"
            )
        contig = np.array([*self._numbers.values()])[contigs.indices.to_numpy()]
        offsets, ends = genome.offsets[contig], genome.stops[contig]
        starts, stops = offsets + found["start"].to_numpy() - 1, offsets + found["end"].to_numpy()
        self._beyond = int(np.count_nonzero((contig >= 0) & (stops > ends)))
        if not (is_placed := (contig >= 0) & (starts < ends) & (starts < stops)).any():
            raise InputError(f"{self._origin}: all its features lie past the ends of the contigs")
        return {
            "column": np.where(is_placed, starts, -1),
            "stop": np.where(is_placed, np.minimum(stops, ends), -1),
            "contig": found["contig"],
        }

    def _doubts(self, found: pa.Table) -> Iterator[str]:
        genome = self._genome
        lengths = genome.stops - genome.offsets
        stated = {name: n for each in self.files for name, n in each.lengths.items()}
        if others := [
            name
            for name, number in self._numbers.items()
            if number >= 0 and stated.get(name) not in (None, lengths[number])
        ]:
            yield f"its {abridged(others, 3)} and the reference's differ in length; another build?"
        if self._beyond:
            yield f"{self._beyond:,} of its features pass the end of a contig; another build?"
        lacking = [name for name, number in self._numbers.items() if number < 0]
        if major := [n for n in lacking if n.startswith("NC_") or not _MINOR_CONTIG.search(n)]:
            yield f"the reference has no {abridged(major, 4)}, so the features there are left out"
        names = pc.unique(found[".name"]).drop_null() if ".name" in found.column_names else ()
        if hidden := [n for n in map(str, names) if not n.isdecimal() and genome.get(n)]:
            yield f"as a region, {abridged(hidden, 3)} is a contig; write SOURCE:NAME for the gene"
