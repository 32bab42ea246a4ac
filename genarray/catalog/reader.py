"""The catalog as a snapshot has it, which answers only for samples that it has caught up with."""

import warnings
from collections.abc import Iterable, Iterator
from functools import cached_property

import numpy as np
import pyarrow as pa

from genarray.catalog.genome import open_reference
from genarray.catalog.listing import Listing, Variants
from genarray.core.arrow import in_one_piece, names_at
from genarray.core.errors import CatalogError, GenarrayWarning, QueryError, abridged
from genarray.core.intervals import Intervals
from genarray.core.regions import parse_regions
from genarray.formats.fasta import Fasta
from genarray.fs.locations import Location
from genarray.runtime.tuning import Tuning
from genarray.scan.request import Names, elsewhere_note, listed, ready_samples
from genarray.scan.snapshot import Snapshot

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


class Catalog:
    def __init__(self, snapshot: Snapshot, tuning: Tuning) -> None:
        self.snapshot, self.tuning = snapshot, tuning
        states = {home: log.state.catalog for home, log in snapshot.logs.items()}
        if not (catalogs := {home: each for home, each in states.items() if each.reference}):
            raise no_catalog(snapshot.path)
        self.listing = Listing(catalogs, tuning.page_rows)
        self.genome = self.listing.genome
        self.namesakes = self.genome.namesakes(snapshot.contigs.names, list(snapshot.contigs))
        """The store's contigs, by their places in the genome."""
        self._behind = snapshot.held(
            [
                c
                for c in snapshot.committed
                if c.part and not states[snapshot.homes[c]].covers(c.part)
            ]
        )[0]

    @cached_property
    def fasta(self) -> Fasta:
        return open_reference(next(iter(self.listing.catalogs.values())))

    def columns(self, region: Names) -> Intervals:
        if region is None:
            return Intervals.of([(0, self.genome.stop)])
        regions = listed(region)
        try:
            return parse_regions(regions, self.genome)
        except QueryError:
            for name in (text.strip().rpartition(":")[0] or text.strip() for text in regions):
                self.check_not_skipped(name)
            raise

    def check_not_skipped(self, contig: str) -> None:
        if self.snapshot.contigs.get(contig) and not self.genome.get(contig):
            raise QueryError(
                f"the catalog skips {contig}, which its reference lacks; if that has it under "
                "another name, run genarray catalog with --aliases"
            ) from None

    def store_columns(self, columns: Intervals) -> Intervals:
        """Those that stand for the catalog's columns."""
        genome, starts, stops = self.genome, [np.empty(0, np.int64)], [np.empty(0, np.int64)]
        for number in np.flatnonzero(columns.overlap(genome.offsets, genome.stops)).tolist():
            offset = genome.offsets[number]
            inside = columns.clip(offset, genome.stops[number])
            for contig in self.namesakes.get(number, ()):
                starts.append(inside.starts - offset + contig.offset)
                stops.append(np.minimum(inside.stops - offset + contig.offset, contig.stop))
        return Intervals.covering(np.concatenate(starts), np.concatenate(stops))

    def columns_of(self, begin: int, stop: int) -> Intervals:
        """The catalog's, for a range of the store's. Of a contig's names, the first decides."""
        pairs = []
        for number, (contig, *_) in self.namesakes.items():
            if number >= 0 and contig.offset < stop and begin < contig.stop:
                offset, end = int(self.genome.offsets[number]), int(self.genome.stops[number])
                last = end if contig.stop <= stop else min(offset + stop - contig.offset, end)
                pairs.append((offset + max(begin - contig.offset, 0), last))
        return Intervals.of(pairs)

    def ready(self, columns: Intervals, asked: Names) -> list[str]:
        """The samples asked for, or else all whose loads are complete there."""
        stored = self.store_columns(columns)
        if note := elsewhere_note(self.snapshot, stored):
            warnings.warn(note, GenarrayWarning, stacklevel=5)
        return ready_samples(self.snapshot, stored, asked)

    def samples(self, columns: Intervals, asked: Names) -> list[str]:
        """The same, but only if the catalog has all their variants."""
        snapshot, names = self.snapshot, self.ready(columns, asked)
        if behind := [name for name in names if self._behind[snapshot.numbers[name]]]:
            raise CatalogError(
                f"the catalog is behind the store, and lacks the variants of {abridged(behind)}; "
                f"run genarray catalog {snapshot.path}"
            )
        return names

    def identity(self, variants: Variants) -> pa.RecordBatch:
        contig, pos = self.genome.locate(variants.columns)
        ids, ref, alt = (in_one_piece(variants.rows[n]) for n in ("variant_id", "ref", "alt"))
        columns = [ids, names_at(self.genome.names, contig), pa.array(pos), ref, alt]
        return pa.record_batch(columns, schema=IDENTITY)

    def warning_of_gaps(self, steps: Iterable[Variants]) -> Iterator[Variants]:
        """A null would otherwise read as "not in ClinVar"."""
        told: set[str] = set()
        for variants in steps:
            for name in self.listing.unannotated(variants.rows["variant_id"].to_numpy()):
                if name not in told:
                    told.add(name)
                    warnings.warn(
                        f"some of these variants have yet to be looked up in {name}, so its "
                        "columns are null for them; run genarray annotate",
                        GenarrayWarning,
                        stacklevel=2,
                    )
            yield variants
