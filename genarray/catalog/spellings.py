"""Reads how the stored records spell their variants."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import pyarrow as pa

from genarray.catalog.genome import Genome, Reference
from genarray.catalog.normalise import REASONS, Outcome, Split, normalise
from genarray.catalog.outcomes import CHANGES, NO_ALT, RECORDS, SPLIT
from genarray.catalog.rows import distinct_spellings
from genarray.core.batch import ALLELES, ID, Batch, true_lengths
from genarray.core.contigs import COLUMN_LIMIT, ContigMap
from genarray.core.fields import SVLEN
from genarray.core.intervals import Int64s, Intervals
from genarray.core.ragged import Array, first_appearances, offsets_of
from genarray.sites.grouping import places_of
from genarray.sites.svlen import with_svlen_as_text
from genarray.storage.log.catalog_entries import Tally
from genarray.storage.log.commits import Log
from genarray.storage.log.extents import PartitionExtent, all_extents
from genarray.storage.log.state import State
from genarray.storage.pages import WRONG_REF
from genarray.storage.segment.reader import Segment, cut_by_size

_LABELS = CHANGES | REASONS


def whole_parts(state: State) -> list[PartitionExtent]:
    """With what other loads have erased of them, since an abort may bring that back."""
    parts = {extent.part.commit: extent for extent in all_extents(state) if extent.part}
    return [
        PartitionExtent.whole(extent.load, extent.rank, extent.part) for extent in parts.values()
    ]


def by_partition(found: Iterable[PartitionExtent]) -> list[list[PartitionExtent]]:
    groups = defaultdict(list)
    for extent in found:
        groups[extent.begin, extent.stop, extent.load.schema].append(extent)
    return [groups[key] for key in sorted(groups)]


class RecordReader:
    """Goes once through the variant records of some parts that have one partition and vid."""

    def __init__(self, log: Log, extents: Sequence[PartitionExtent], genome: Genome) -> None:
        self._contigs = ContigMap(log.state.schemas[extents[0].load.schema].contigs)
        self._in_genome = genome.numbers_of(self._contigs.names)
        self._sources: dict[str, int] = {}
        self._segments: list[tuple[Segment, Intervals, Int64s, Int64s]] = []
        for extent in extents:
            load, is_live = extent.load, np.zeros(len(extent.load.callsets), bool)
            is_live[extent.callsets] = True
            keys = (each.records_key for each in load.sources)
            sources = [self._sources.setdefault(each, len(self._sources)) for each in keys]
            numbering = offsets_of(is_live), np.array(sources, np.int64)[load.callsets.source_of]
            for each in extent.part.segments if extent.part else ():
                bounds = Intervals.of([(each.start, each.stop)])
                self._segments.append((Segment(log.workspace, each), bounds, *numbering))

    def batches(self, step_bytes: int) -> Iterator[tuple[Batch, float]]:
        """With a cell for each record, and the fraction that is then done."""
        segments = (segment for segment, *_ in self._segments)
        cuts = list(cut_by_size(segments, 0, COLUMN_LIMIT, step_bytes))
        for done, (start, stop) in enumerate(cuts, 1):
            if batches := list(self._read(start, stop)):
                # The bands of a joint file's record are one record.
                cells = (batch := Batch.merge(batches)).cells
                keys = [places_of(cells), cells["callset"], cells["ordinal"]]
                yield batch.take(first_appearances(keys)[1]), done / len(cuts)

    def places(self, batch: Batch) -> tuple[Int64s, Int64s]:
        """Each record's contig, as its place in the genome or -1, and its POS."""
        contig, pos = self._contigs.locate(batch.starts)
        return self._in_genome[contig], pos + batch.cells["shift"]

    def _read(self, start: int, stop: int) -> Iterator[Batch]:
        """A cell's callset becomes the number of its source."""
        for segment, bounds, live_before, sources in self._segments:
            columns = bounds.clip(start, stop)
            for info in segment.manifest.arrays if columns else ():
                if info.holds_blocks:
                    continue
                if batch := segment.read(info, columns, {ALLELES, SVLEN, ID}.__contains__):
                    cells, first = batch.cells, batch.cells["callset"]
                    is_live = live_before[first + cells["size"]] > live_before[first]
                    cells["callset"] = sources[first]
                    kept = is_live & (cells["is_block"] == 0) & (start <= batch.starts)
                    if kept.any():
                        yield with_svlen_as_text(batch.take(np.flatnonzero(kept)))


class SpellingReader(RecordReader):
    def __init__(self, log: Log, extents: Sequence[PartitionExtent], genome: Reference) -> None:
        super().__init__(log, extents, genome)
        self._genome, self._names = genome, pa.array(self._contigs.names, pa.string())
        self._begin, self._stop = extents[0].begin, extents[0].stop
        self._counts: Counter[tuple[int, int, str]] = Counter()

    def tallies(self) -> list[Tally]:
        counts: defaultdict[int, dict[str, dict[str, int]]] = defaultdict(dict)
        for (source, contig, label), count in sorted(self._counts.items()):
            counts[source].setdefault(self._contigs.names[contig], {})[label] = count
        return [
            Tally(fingerprint, self._begin, self._stop, counts[source])
            for fingerprint, source in self._sources.items()
            if source in counts
        ]

    def spellings(self, batch: Batch) -> pa.Table:
        """The distinct ones, as rows of a page without ids. It also adds to the tallies."""
        contig, (in_genome, pos) = self._contigs.locate(batch.starts)[0], self.places(batch)
        split, lengths = Split.of_records(batch), true_lengths(batch.cells)
        found = normalise(self._genome, in_genome, pos, split, lengths)
        self._tally(batch, contig, split, found.outcome)
        rows = pa.table(
            {
                "column": found.column,
                "stop": found.column + found.span,
                "ref": found.ref,
                "alt": found.alt,
                "at_contig": self._names.take(contig[split.record]),
                "at_pos": pos[split.record],
                "at_ref": split.ref,
                "at_alt": split.alt,
                "svlen": found.svlen,
                WRONG_REF: found.outcome == Outcome.WRONG_REF,
            }
        ).take(found.kept)
        return distinct_spellings(rows)

    def _tally(self, batch: Batch, contig: Int64s, split: Split, outcome: Array) -> None:
        every = np.arange(len(batch))
        records = {
            RECORDS: every,
            NO_ALT: np.setdiff1d(every, split.record),
            SPLIT: split.record[split.were_split() & (split.allele == 1)],
        } | {label: split.record[outcome == each] for each, label in _LABELS.items()}
        # A contig that is skipped is counted in records.
        unknown = REASONS[Outcome.UNKNOWN_CONTIG]
        records[unknown] = np.unique(records[unknown])
        places = batch.cells["callset"].astype(np.int64) * len(self._contigs) + contig
        # A record that crosses in is counted by the partition in which it starts.
        is_own = batch.starts >= self._begin
        for label, chosen in records.items():
            distinct, counts = np.unique(places[chosen[is_own[chosen]]], return_counts=True)
            for place, count in zip(distinct.tolist(), counts.tolist(), strict=True):
                source, number = divmod(place, len(self._contigs))
                self._counts[source, number, label] += count
