"""The names of genes as regions, from the features that `annotate` has attached."""

import re
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from genarray.core.contigs import COLUMN_LIMIT, ContigMap
from genarray.core.errors import QueryError, abridged, contig_hint, nearest_hint
from genarray.core.intervals import Int64s
from genarray.core.lists import split_regions
from genarray.core.ragged import offsets_of
from genarray.core.regions import THE_STORE, Regions, as_regions
from genarray.fs.locations import Location
from genarray.storage.log.catalog_entries import Annotation
from genarray.storage.log.catalog_state import CatalogState

if TYPE_CHECKING:
    import pyarrow as pa

    from genarray.formats.region_files import IntervalsLike

# Only these lose their versions: AC012345.1 and AC012345.2 are the names of two genes.
_VERSION = re.compile(r"^(ens[a-z]*[0-9]{6,}|[nx][mr]_[0-9]+)(\.[0-9]+(_[0-9]+)?)?(_par_y)?$")
_SYMBOL = re.compile(r"[A-Z][A-Z0-9]{2,}[-\w.]*")
_HINTS = 3


def _folded(name: str) -> str:
    match = _VERSION.match(lower := name.lower())
    return match[1] if match else lower


class _Source:
    def __init__(self, home: Location, catalog: CatalogState, annotation: Annotation) -> None:
        self._home, self._catalog, self._annotation = home, catalog, annotation

    @cached_property
    def rows(self) -> "pa.Table":
        import pyarrow as pa  # slow to import, and of no use to most loads

        from genarray.storage.pages import read_page

        keys = [f".{each.key}" for each in self._annotation.columns if each.key in ("name", "id")]
        pages = (read_page(self._home, page) for page in self._annotation.features)
        return pa.concat_tables(rows.select(["column", "stop", "contig", *keys]) for rows in pages)

    @cached_property
    def _labels(self) -> tuple[dict[str, int], Int64s, Int64s]:
        """A number for each name and id; the rows, in that order; and where each one's begin."""
        import pyarrow as pa

        columns = [chunk for each in self.rows.columns[3:] for chunk in each.chunks]
        encoded = pa.concat_arrays(columns).fill_null("").dictionary_encode()
        numbers, texts = encoded.indices.to_numpy(), encoded.dictionary.to_pylist()
        labels = {text: number for number, text in enumerate(texts) if text}
        return labels, numbers.argsort() % len(self.rows), offsets_of(np.bincount(numbers))

    @property
    def labels(self) -> Iterable[str]:
        return self._labels[0]

    @cached_property
    def _by_folded(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for label in self.labels:
            found.setdefault(_folded(label), []).append(label)
        return found

    def spelled(self, name: str, is_exact: bool) -> list[str]:
        """An id stands for all its versions, and for its copy on Y."""
        if is_exact and not _VERSION.match(name.lower()):
            return [name] * (name in self._labels[0])
        return self._by_folded.get(_folded(name), [])

    def loci(self, label: str, contigs: ContigMap) -> Iterator[tuple[list[str], str, int, int]]:
        """Each one's contig, under its names in `contigs` and in the file, and its positions."""
        labels, order, offsets = self._labels
        rows = order[offsets[labels[label]] : offsets[labels[label] + 1]]
        for row, (start, stop) in zip(rows.tolist(), self._bounds[rows].tolist(), strict=True):
            number = int(self._offsets.searchsorted(start, "right")) - 1
            names = self._names[number] if start >= 0 else []
            found = (contig.name for name in names for contig in contigs.spelled_like(name))
            own = [name for name in found if name in names or name not in self._catalog.lengths]
            offset = int(self._offsets[number])
            yield own, self.rows["contig"][row].as_py(), start - offset + 1, stop - offset

    @cached_property
    def _bounds(self) -> Int64s:
        return np.column_stack([self.rows[key].to_numpy() for key in ("column", "stop")])

    @cached_property
    def _offsets(self) -> Int64s:
        """Of the reference's contigs, each of which has a spare column after it."""
        return offsets_of(np.array([*self._catalog.lengths.values()], np.int64) + 1)

    @cached_property
    def _names(self) -> list[list[str]]:
        """Of each of the reference's contigs."""
        names = {name: [name] for name in self._catalog.lengths}
        for alias, meant in self._catalog.aliases.items():
            names.get(meant, []).append(alias)
        return list(names.values())


class Genes:
    """Nothing is read until some region is no contig. It is false if no source names any genes."""

    def __init__(self, catalogs: Mapping[Location, CatalogState], contigs: ContigMap) -> None:
        self._contigs, self._sources = contigs, dict[str, list[_Source]]()
        # Each workspace has its own copy of a source, and as a rule the same.
        copies = {
            (name, each.version, *each.fingerprints): _Source(home, catalog, each)
            for home, catalog in catalogs.items()
            for name, each in catalog.annotations.items()
            if each.features and any(column.key == "name" for column in each.columns)
        }
        for (name, *_), source in copies.items():
            self._sources.setdefault(name, []).append(source)

    def __bool__(self) -> bool:
        return bool(self._sources)

    def features(self, source: str) -> "pa.Table":
        """`column` and `stop` on the catalog's contigs, `contig`, `.name`, and perhaps `.id`."""
        return self._sources[source][0].rows

    def has(self, name: str) -> bool:
        """A store's contig, and a region of one, go before a gene of that name."""
        if self._contigs.get(name) or self._contigs.get(name.rpartition(":")[0]):
            return False
        return self._asked(name)[1] != name or bool(self._meant(name))

    def resolved(self, regions: Iterable[str], contigs: ContigMap) -> Regions:
        """With each gene's loci in its place. `contigs` are the store's, or the catalog's."""

        def knows(name: str) -> object:
            return contigs.get(name) or self.has(name)

        if self and not isinstance(regions, Regions):
            texts = [regions] if isinstance(regions, str) else regions
            regions = [part for text in texts for part in split_regions(text, knows)]
        regions = as_regions(regions, knows)
        names = [n for n in regions.contigs if not (contigs.get(n) or self._contigs.get(n))]
        if not names:
            return regions
        if unknown := [name for name in names if not self._meant(name)]:
            raise QueryError(self._lack_of(unknown, contigs))
        genes = regions.without({*regions.contigs} - {*names})
        if (are_cut := (genes.rows[:, 1:] != (0, COLUMN_LIMIT)).any(axis=1)).any():
            name = genes.contigs[genes.rows[are_cut][0, 0]]
            raise QueryError(f"{name} is a gene, which takes no positions")
        loci = (locus for name in names for locus in self._loci(name, contigs))
        return Regions.joined([regions.without({*names}), Regions.of(loci)])

    def intervals(self, intervals: "IntervalsLike", is_for_load: bool = False) -> Regions:
        """The same for what -L takes, on the store's contigs."""
        from genarray.formats.region_files import read_intervals  # slow to import

        found = read_intervals(
            intervals, self._contigs.get, is_for_load, self.has if self else None
        )
        return self.resolved(found, self._contigs)

    def hint(self, name: str, others: Iterable[str] = ()) -> str:
        """Of the nearest gene, unless the name is one."""
        sources, own = self._asked(name)
        near = (n for each in sources for n in each.labels if abs(len(n) - len(own)) < 3)
        return "" if self._meant(name) else nearest_hint(own, [*near, *others])

    def _asked(self, name: str) -> tuple[list[_Source], str]:
        """`SOURCE:NAME` asks one source."""
        source, _, own = name.partition(":")
        if own and source in self._sources:
            return self._sources[source], own
        return [each for copies in self._sources.values() for each in copies], name

    def _meant(self, name: str) -> list[tuple[_Source, str]]:
        if not name or name.isdecimal():  # a BED's rows may be numbered, as contigs are
            return []
        sources, own = self._asked(name)
        exact = [(each, label) for each in sources for label in each.spelled(own, True)]
        return exact or [(each, label) for each in sources for label in each.spelled(own, False)]

    def _loci(self, name: str, contigs: ContigMap) -> list[tuple[str, int, int]]:
        meant = self._meant(name)
        labels = sorted({label for _, label in meant})
        if len(labels) > 1 and not _VERSION.match(labels[0].lower()):
            raise QueryError(f"{name!r} could be the gene {' or '.join(labels)}; mind the case")
        found = [locus for source, label in meant for locus in source.loci(label, contigs)]
        loci = [(contig, first, last) for own, _, first, last in found for contig in own]
        if not loci:
            where = abridged(dict.fromkeys(contig for _, contig, *_ in found), 3)
            raise QueryError(f"the gene {name} is on {where}, outside the store's contigs")
        return loci

    def _lack_of(self, names: list[str], contigs: ContigMap) -> str:
        if not self:
            hint = contig_hint(names[0], contigs.names)
            if not hint and _SYMBOL.fullmatch(names[0]):
                hint = "; for genes as regions, give genarray annotate a GTF, GFF3 or BED"
            return f"{THE_STORE} no contig {names[0]!r}{hint}"
        notes = [f"{name[:200]!r}{self.hint(name, contigs.names)}" for name in names[:_HINTS]]
        others = f" nor {abridged(names[_HINTS:], 30)}" * (len(names) > _HINTS)
        return f"{THE_STORE} no contig or gene {' nor '.join(notes)}{others}"
