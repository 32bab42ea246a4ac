"""What variant ids and rsIDs stand for. The index says where to look."""

import warnings
from collections import defaultdict
from collections.abc import Collection, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from genarray.catalog.index import (
    IN_RECORDS,
    IN_SOURCES,
    hashes_of,
    hinted,
    name_columns,
    names_of_records,
    names_of_rows,
    unindexed_pages,
)
from genarray.catalog.normalise import Split
from genarray.catalog.reader import Catalog
from genarray.core.batch import ANY_ALLELES, ID, Batch, true_lengths
from genarray.core.errors import GenarrayWarning
from genarray.core.intervals import Int64s, Intervals
from genarray.scan.reader import Scan
from genarray.scan.request import Request
from genarray.storage.pages import pages_under, read_page


def rows_with_ids(catalog: Catalog, ids: Collection[int]) -> Iterator[pa.Table]:
    """Of the variants' pages; at least one for each id that the catalog has."""
    left = np.array(sorted(ids), np.int64)
    for home, state in catalog.listing.catalogs.items() if len(left) else ():
        asked = Intervals.points(left)
        pages = [
            p for p in state.pages if p.first_new_id and asked.clip(p.first_new_id, p.last_id + 1)
        ]
        pages += pages_under(state.pages, Intervals.points(hinted(home, state, left)))
        pages += sorted(unindexed_pages(state, None), key=lambda page: page.last_id)
        for page in dict.fromkeys(pages):
            if len(left) and left[0] <= page.last_id:
                rows = read_page(home, page)
                yield (rows := rows.filter(asked.contain(rows["variant_id"].to_numpy())))
                left = np.setdiff1d(left, rows["variant_id"].to_numpy())


class Names:
    """What the present samples' records, and the annotations, have under some names."""

    def __init__(self, catalog: Catalog, names: Collection[str]) -> None:
        self._catalog, self._names = catalog, pc.ascii_lower(pa.array(names, pa.string()))
        self._asked = defaultdict[str, list[str]](list)
        for lower, name in zip(self._names.to_pylist(), names, strict=True):
            self._asked[lower].append(name)
        self.spellings = defaultdict[str, dict[str, None]](dict)
        """Of the ALTs of the records that have the name."""
        self.ids = defaultdict[str, set[int]](set)
        """Of the variants to which a source gives it."""
        self.has_any = False
        """Whether anything in the store has a name."""
        self._is_slow = False
        if names:
            hashes = hashes_of(self._names)
            self._search_records(IN_RECORDS + hashes)
            self._search_sources(IN_SOURCES + hashes)
        if self._is_slow:
            _warn("the index of rsIDs is incomplete, which is slow; run genarray catalog")

    def _search_records(self, keys: Int64s) -> None:
        snapshot, places = self._catalog.snapshot, Intervals.of([])
        for home, state in self._catalog.listing.catalogs.items():
            places |= Intervals.points(hinted(home, state, keys))
            self.has_any |= any(run[-1].last >= IN_RECORDS for run in state.index)
        unindexed = Intervals.of(
            (each.start, each.stop)
            for extent in snapshot.committed
            if extent.part and not extent.part.is_indexed and len(extent.callsets)
            for each in extent.part.segments
            if any(ID in info.attributes for info in snapshot.segment(extent, each).manifest.arrays)
        )
        self._is_slow |= bool(unindexed)
        self.has_any |= bool(unindexed)
        scan = Scan(snapshot, Request(places | unindexed, snapshot.names, {}), (), [ID])
        for step in scan.steps(self._catalog.tuning.step_bytes):
            self._note(scan.records(step))

    def _note(self, records: Batch) -> None:
        rows, names = names_of_records(records)
        kept = np.asarray(pc.is_in(names, self._names))
        if not len(records := records.take(rows[kept])):
            return
        contigs, names = self._catalog.snapshot.contigs, names.filter(kept)
        split, (contig, pos) = Split.of_records(records), contigs.locate(records.starts)
        pos = pos + records.cells["shift"]
        lengths = true_lengths(records.cells)
        columns = [each[split.record] for each in (contig, pos, pos + lengths - 1)]
        columns += [split.svlen, split.ref, split.alt, names.take(split.record)]
        alleles = zip(*(each.tolist() for each in columns), strict=True)
        for number, first, last, svlen, ref, alt, lower in dict.fromkeys(alleles):
            if alt not in ("*", *ANY_ALLELES):
                end, size = f"-{last}" * alt.startswith("<"), f":{svlen}" * bool(svlen)
                text = f"{contigs.names[number]}:{first}{end}:{ref}:{alt}{size}"
                for name in self._asked[lower]:
                    self.spellings[name][text] = None

    def _search_sources(self, keys: Int64s) -> None:
        for home, state in self._catalog.listing.catalogs.items():
            sources = {name: each for name, each in state.annotations.items() if name_columns(each)}
            places = Intervals.points(hinted(home, state, keys) if sources else keys[:0])
            for name, source in sources.items():
                unindexed = unindexed_pages(state, name)
                self.has_any, self._is_slow = True, self._is_slow or bool(unindexed)
                if source.watermark < state.next_id:
                    _warn(f"newer variants lack the names that {name} gives; run genarray annotate")
                for page in {*pages_under(source.pages, places), *unindexed}:
                    rows = read_page(home, page)
                    if page not in unindexed:
                        rows = rows.filter(places.contain(rows["column"].to_numpy()))
                    for owners, names in names_of_rows(source, rows):
                        kept = np.asarray(pc.is_in(names, self._names))
                        ids = rows["variant_id"].to_numpy()[owners[kept]].tolist()
                        for lower, number in zip(names.filter(kept).to_pylist(), ids, strict=True):
                            for each in self._asked[lower]:
                                self.ids[each].add(number)


def _warn(message: str) -> None:
    warnings.warn(message, GenarrayWarning, stacklevel=6)
