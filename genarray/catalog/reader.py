"""The catalog as a snapshot has it, which answers only for samples that it has caught up with."""

import warnings
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from genarray.catalog.first_edition import parts_behind
from genarray.catalog.genome import Reference
from genarray.catalog.listing import Listing, Variants
from genarray.catalog.normalise import Outcome, Split, normalise
from genarray.catalog.outcomes import CHANGES, outcomes_in
from genarray.catalog.rows import keys_of, rows_at
from genarray.core.arrow import in_one_piece, names_at
from genarray.core.errors import CatalogError, GenarrayWarning, QueryError, abridged
from genarray.core.fields import SVLEN
from genarray.core.intervals import Int64s, Intervals, distinct
from genarray.core.ragged import Array, expand
from genarray.core.regions import Regions, parse_regions
from genarray.fs.locations import Location
from genarray.runtime.tuning import Tuning
from genarray.scan.request import (
    Names,
    Samples,
    elsewhere_note,
    listed,
    ready_samples,
    warn_of_unloaded,
)
from genarray.scan.snapshot import Snapshot
from genarray.storage.log.catalog_entries import Counts
from genarray.storage.log.extents import PartitionExtent
from genarray.storage.pages import WRONG_REF

IDENTITY = pa.schema(
    {
        "variant_id": pa.int64(),
        "contig": pa.string(),
        "pos": pa.int64(),
        "ref": pa.string(),
        "alt": pa.string(),
    }
)


def no_catalog(store: Location) -> CatalogError:
    return CatalogError(
        f"{store} has no catalog; make one with genarray catalog {store} --reference REF"
    )


def extents_behind(snapshot: Snapshot, tuning: Tuning) -> list[PartitionExtent]:
    parts = {home: parts_behind(log, tuning) for home, log in snapshot.logs.items()}
    return [e for e in snapshot.committed if e.part and e.part.commit in parts[snapshot.homes[e]]]


class Found(NamedTuple):
    """Some of the catalog's variants."""

    columns: Intervals
    steps: Iterable[Variants]
    unseen: Sequence[str] = ()  # as they were asked for
    unanswered: Sequence[str] = ()  # why, for each that the catalog could not have
    is_share: bool = False  # one rank's, of a query that has been told what was not loaded


class Catalog:
    def __init__(self, snapshot: Snapshot, tuning: Tuning) -> None:
        self.snapshot, self.tuning = snapshot, tuning
        states = {home: log.state.catalog for home, log in snapshot.logs.items()}
        if not (catalogs := {home: each for home, each in states.items() if each.reference}):
            raise no_catalog(snapshot.path)
        self.listing = Listing(catalogs, tuning.page_rows)
        self.genome = self.listing.genome
        # The store's contigs, by their places in the genome.
        self._namesakes = self.genome.namesakes(snapshot.contigs.names, snapshot.contigs)
        self._namesakes.pop(-1, None)
        self._behind = snapshot.held(extents_behind(snapshot, tuning))[0]
        self.svlen = [pa.field("svlen", pa.int64())] * (SVLEN in snapshot.fields)
        """The column that results have if the store has that field."""

    @cached_property
    def reference(self) -> Reference:
        return Reference(next(iter(self.listing.catalogs.values())))

    def columns(self, region: Names) -> Intervals:
        if region is None:
            return Intervals.of([(0, self.genome.stop)])
        regions = region if isinstance(region, Regions) else listed(region)
        try:
            return parse_regions(self.snapshot.genes.resolved(regions, self.genome), self.genome)
        except QueryError:
            for name in (text.strip().rpartition(":")[0] or text.strip() for text in regions):
                self.check_not_skipped(name)
            raise

    def find(self, region: Names) -> Found:
        columns = self.columns(region)
        return Found(columns, self.listing.steps(columns))

    def find_between(self, wanted: Intervals, begin: int, stop: int, by_pos: bool = False) -> Found:
        """Those that fall to a range of the store's columns, and so to no other range."""
        own, passed = wanted & self.columns_of(begin, stop), wanted & self.columns_of(0, begin)

        def steps() -> Iterator[Variants]:
            for variants in self.listing.steps(own):
                starts = variants.columns
                is_first = ~passed.overlap(starts, starts + variants.spans)
                if kept := variants.where(own.contain(starts) if by_pos else is_first):
                    yield kept

        return Found(own, steps(), is_share=True)

    def check_not_skipped(self, contig: str) -> None:
        if self.snapshot.contigs.get(contig) and not self.genome.get(contig):
            raise QueryError(
                f"the catalog skips {contig}, which its reference lacks; if that has it under "
                "another name, run genarray catalog with --aliases"
            ) from None

    def in_store(self, columns: Int64s) -> Int64s:
        """A row for each name that the store has for a contig: its column for these, or -1."""
        (offsets, lengths), (contig, pos) = self._homes, self.genome.locate(columns)
        return np.where(pos <= lengths[:, contig], offsets[:, contig] + pos - 1, -1)

    def in_genome(self, columns: Int64s) -> tuple[Int64s, Int64s]:
        """For the store's columns: the places of their contigs in the genome, or -1, and POS."""
        contig, pos = self.snapshot.contigs.locate(columns)
        used, place = np.unique(contig, return_inverse=True)
        return self.genome.numbers_of([self.snapshot.contigs.names[n] for n in used])[place], pos

    @cached_property
    def has_wrong_refs(self) -> bool:
        pages = (page for each in self.listing.catalogs.values() for page in each.pages)
        return self._has_unmarked_refs or any(page.wrong_refs for page in pages)

    @cached_property
    def _has_unmarked_refs(self) -> bool:
        return any(
            CHANGES[Outcome.WRONG_REF] in outcomes_in(log, commit)
            for log in self.snapshot.logs.values()
            if log.state.catalog.is_first_edition
            for commit in {number for part in log.state.parts for number in part.catalogued_in}
        )

    def are_wrong(self, contig: Int64s, pos: Int64s, split: Split) -> Array:
        """For each ALT of some stored records: whether its REF contradicts the reference."""
        if self._has_unmarked_refs:
            found = normalise(self.reference, contig, pos, split, np.ones_like(pos))
            return np.asarray(found.outcome == Outcome.WRONG_REF)
        columns = (self.genome.offsets[contig] + pos - 1)[split.record]
        are_wrong = np.zeros(len(columns), bool)
        for wrong in self._wrong_spellings(columns):
            keys = keys_of([wrong["column"].to_numpy()], wrong["at_ref"])
            are_wrong |= np.asarray(pc.is_in(keys_of([columns], split.ref), keys))
        return are_wrong

    def have_wrong_refs(self, columns: Int64s) -> Array:
        """For each of the catalog's columns: whether a spelling with a wrong REF starts there."""
        found = [wrong["column"].to_numpy() for wrong in self._wrong_spellings(columns)]
        return np.isin(columns, np.concatenate([columns[:0], *found]))

    def _wrong_spellings(self, columns: Int64s) -> Iterator[pa.Table]:
        for home, state in self.listing.catalogs.items() if self.has_wrong_refs else ():
            for rows in rows_at(home, [page for page in state.pages if page.wrong_refs], columns):
                yield rows.filter(rows[WRONG_REF])

    def store_columns(self, columns: Intervals) -> Intervals:
        """Those that stand for the catalog's columns."""
        inside = columns & self.genome.columns
        (offsets, lengths), (contig, pos) = self._homes, self.genome.locate(inside.starts)
        stops = np.minimum(pos - 1 + inside.stops - inside.starts, lengths[:, contig])
        return Intervals.covering(
            (offsets[:, contig] + pos - 1).ravel(), (offsets[:, contig] + stops).ravel()
        )

    def genome_columns(self, columns: Intervals) -> Intervals:
        """The catalog's, for any of the store's, under whichever name of a contig."""
        contigs, (shifts, ends) = self.snapshot.contigs, self._images
        firsts = contigs.stops.searchsorted(columns.starts, "right")
        owner, step = expand((contigs.offsets.searchsorted(columns.stops) - firsts).clip(0))
        contig = firsts[owner] + step
        starts = np.maximum(columns.starts[owner], contigs.offsets[contig])
        stops = np.minimum(columns.stops[owner], ends[contig])
        return Intervals.covering(starts + shifts[contig], stops + shifts[contig])

    def in_genome_columns(self, columns: Int64s) -> tuple[Int64s, Array]:
        """For each of the store's: the catalog's, and whether it has one."""
        (shifts, ends), contig = self._images, self.snapshot.contigs.locate(columns)[0]
        return columns + shifts[contig], (contig >= 0) & (columns < ends[contig])

    def genome_points(self, columns: Int64s) -> Int64s:
        """Those that it has, in order."""
        found, is_known = self.in_genome_columns(columns)
        return distinct(found[is_known])

    @cached_property
    def _images(self) -> tuple[Int64s, Int64s]:
        """By contig of the store: what to add to its columns, and where the genome's copy ends."""
        contigs, genome = self.snapshot.contigs, self.genome
        numbers = genome.numbers_of(contigs.names)
        lengths = (genome.stops - genome.offsets)[numbers] * (numbers >= 0)
        ends = np.minimum(contigs.stops, contigs.offsets + lengths)
        return genome.offsets[numbers] - contigs.offsets, ends

    def spelled_columns(self, spellings: pa.Table) -> Int64s:
        """The store's, for each spelling; -1 on a contig that it no longer has."""
        offsets, lengths = self.spelled_contigs(spellings)
        return np.asarray(offsets + np.minimum(spellings["at_pos"].to_numpy(), lengths) - 1)

    def spelled_contigs(self, spellings: pa.Table) -> Int64s:
        """The offset and the length that each's contig has in the store, or zeros."""
        names = in_one_piece(spellings["at_contig"]).dictionary_encode()
        contigs = map(self.snapshot.contigs.get, names.dictionary.to_pylist())
        bounds = np.array([(c.offset, c.length) if c else (0, 0) for c in contigs], np.int64)
        return np.asarray(bounds.reshape(-1, 2)[names.indices.to_numpy()].T)

    def counts_of(self, extent: PartitionExtent) -> Counts | None:
        """Its part's stored counts, if they hold for it."""
        catalogs, partition = self.listing.catalogs, extent.load.partitions[extent.rank]
        state = catalogs.get(self.snapshot.homes[extent])
        if not (state and extent.part) or any(each.is_first_edition for each in catalogs.values()):
            return None
        is_whole = (extent.begin, extent.stop) == (partition.begin, partition.stop)
        has_same_genome = state.aliases == next(iter(catalogs.values())).aliases
        return state.counts.get(extent.part.commit) if is_whole and has_same_genome else None

    @cached_property
    def _homes(self) -> Int64s:
        """The offsets and the lengths of the store's contigs: names by the genome's contigs."""
        known = self._namesakes
        homes = np.zeros((2, max(map(len, known.values()), default=1), len(self.genome)), np.int64)
        for number, contigs in known.items():
            for row, contig in enumerate(contigs):
                homes[0, row, number], homes[1, row, number] = contig.offset, contig.length
        return homes

    def columns_of(self, begin: int, stop: int) -> Intervals:
        """The catalog's, for a range of the store's. Of a contig's names, the first decides."""
        pairs = []
        for number, (contig, *_) in self._namesakes.items():
            if contig.offset < stop and begin < contig.stop:
                offset, end = int(self.genome.offsets[number]), int(self.genome.stops[number])
                last = end if contig.stop <= stop else min(offset + stop - contig.offset, end)
                pairs.append((offset + max(begin - contig.offset, 0), last))
        return Intervals.of(pairs)

    def ready(self, columns: Intervals, asked: Samples) -> list[str]:
        """The samples asked for, or else all whose loads are complete there."""
        stored = self.store_columns(columns)
        if note := elsewhere_note(self.snapshot, stored):
            warnings.warn(note, GenarrayWarning, stacklevel=5)
        return ready_samples(self.snapshot, stored, asked)

    def samples(self, columns: Intervals, asked: Samples, is_told: bool = False) -> list[str]:
        """The same, but only if the catalog has all their variants."""
        snapshot, names = self.snapshot, self.ready(columns, asked)
        if behind := [name for name in names if self._behind[snapshot.numbers[name]]]:
            raise CatalogError(
                f"the catalog is behind the store, and lacks the variants of {abridged(behind)}; "
                f"run genarray catalog {snapshot.path}"
            )
        if snapshot.loaded_for and not is_told:
            is_asked = not columns.equals(self.columns(None))
            warn_of_unloaded(snapshot, self.store_columns(columns), names, is_asked)
        return names

    def samples_for(self, found: Found, asked: Samples) -> list[str]:
        return self.samples(found.columns, asked, found.is_share)

    def identity(self, variants: Variants) -> dict[str, pa.Array]:
        """The columns of IDENTITY, `end` and `svlen`."""
        contig, pos = self.genome.locate(variants.columns)
        svlen = variants.rows["svlen"].to_numpy()
        return {key: in_one_piece(variants.rows[key]) for key in ("variant_id", "ref", "alt")} | {
            "contig": names_at(self.genome.names, contig),
            "pos": pa.array(pos),
            "end": pa.array(pos + variants.spans - 1),
            "svlen": pa.array(svlen, mask=svlen == 0),
        }

    def places(self, rows: pa.Table | pa.RecordBatch) -> tuple[Int64s, Int64s]:
        """For rows with `contig` and `pos`: their contigs' numbers, and their columns."""
        names = in_one_piece(rows["contig"]).dictionary_encode()
        contig = self.genome.numbers_of(names.dictionary.to_pylist())[names.indices.to_numpy()]
        return contig, self.genome.offsets[contig] + rows["pos"].to_numpy() - 1

    def warning_of_gaps(self, steps: Iterable[Variants]) -> Iterator[Variants]:
        """A null would otherwise read as "not in ClinVar"."""
        states = self.listing.catalogs.values()
        untold = list(dict.fromkeys(name for each in states for name in each.annotations))
        for variants in steps:
            ids = variants.rows["variant_id"].to_numpy()
            for name in [name for name in untold if not self.listing.is_annotated(name, ids)]:
                untold.remove(name)
                warnings.warn(
                    f"some of these variants have yet to be looked up in {name}, so its "
                    "columns are null for them; run genarray annotate",
                    GenarrayWarning,
                    stacklevel=2,
                )
            yield variants
