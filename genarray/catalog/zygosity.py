"""Finds, in the stored calls, what each sample has of each variant."""

import enum
import warnings
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from genarray.catalog import _zygosity
from genarray.catalog.keys import keys_of
from genarray.catalog.listing import Variants
from genarray.catalog.normalise import Split
from genarray.catalog.reader import Catalog
from genarray.core.arrow import as_arrow_strings, compute
from genarray.core.batch import ALLELES, FILTER, Records
from genarray.core.contigs import Contig
from genarray.core.errors import GenarrayWarning, QueryError, abridged
from genarray.core.fields import GT, GT_FIELD, Field
from genarray.core.intervals import Int64s, Intervals
from genarray.core.ragged import Array, expand
from genarray.scan.call_table import CallTable
from genarray.scan.reader import Scan
from genarray.scan.request import Request
from genarray.sites.grouping import AlleleTable
from genarray.sites.resolve import cover_positions

GQ = "FORMAT/GQ"
HAS_REF, SPELLED = 4, 8
"""Bits beside the zygosity: the call has a REF allele; its record has the variant as an ALT."""

_CALLS_IN_SLICE = 4  # times those of a genotype slice, which has many fields


class Zygosity(enum.IntEnum):
    NO_CALL = 0
    HOM_REF = 1
    HET = 2
    HOM_ALT = 3


@dataclass(frozen=True)
class Calls:
    """Some variants of one contig, by all the samples."""

    variants: Variants
    codes: Array
    totals: Int64s  # by variant: the samples of each zygosity, then AC and AN
    records: Records
    winners: Array  # the cell, the place in its band, and the variant's number among its alleles
    has_evidence: Array
    offers: Int64s  # every record of a variant: its cell, the variant and that number
    repeats: Int64s  # by sample: further records of a variant, which do not count
    scan: Scan

    @property
    def zygosities(self) -> Array:
        return self.codes & 3

    def warn_of_repeats(self, samples: Sequence[str]) -> bool:
        if repeated := [samples[number] for number in np.flatnonzero(self.repeats).tolist()]:
            warnings.warn(
                f"only the first record counts where a sample has one variant twice, as in "
                f"{abridged(repeated)}; genarray view shows them all",
                GenarrayWarning,
                stacklevel=2,
            )
        return bool(repeated)


class Genotyper:
    def __init__(
        self,
        catalog: Catalog,
        samples: list[str],
        fields: Iterable[Field] = (),
        min_gq: float | None = None,
        infers: bool = True,
    ) -> None:
        """Unless it `infers`, a sample without a record of a variant is left as not called."""
        snapshot = self._snapshot = catalog.snapshot
        self._genome, self._namesakes = catalog.genome, catalog.namesakes
        self._samples, self._tuning = samples, catalog.tuning
        self._fields, self._min_gq, self._infers = [GT_FIELD, *fields], min_gq, infers
        self._texts = [FILTER] if fields or not infers else []
        if min_gq is not None:
            if GQ not in snapshot.fields or snapshot.fields[GQ].type.is_text:
                raise QueryError("the store has no numeric FORMAT/GQ to compare with the minimum")
            self._fields.append(snapshot.fields[GQ])

    def calls(self, steps: Iterable[Variants]) -> Iterator[Calls]:
        for variants in filter(len, steps):
            contigs = self._genome.locate(variants.columns)[0]
            for first, stop in _runs(np.diff(contigs) != 0):
                namesakes = self._namesakes.get(int(contigs[first]), [])
                yield from self._on_contig(variants.between(first, stop), namesakes)

    def _on_contig(self, variants: Variants, namesakes: Sequence[Contig]) -> Iterator[Calls]:
        pos = self._genome.locate(variants.columns)[1]
        homes = [_columns_on(contig, pos) for contig in namesakes]
        request = Request(
            _points([_spelled_columns(variants, namesakes), *homes]), self._samples, {}
        )
        scan = Scan(self._snapshot, request, self._fields, self._texts)
        # A piece ends where the stored data under it, or its matrices, would be too large.
        steps = np.array([step.start for step in scan.steps(self._tuning.step_bytes)], np.int64)
        most = max(_CALLS_IN_SLICE * self._tuning.slice_calls // max(len(self._samples), 1), 1)
        pieces = [pos.searchsorted(pos) // most, *(steps.searchsorted(h, "right") for h in homes)]
        for first, stop in _runs(np.diff(sum(pieces)) != 0):
            piece = variants.between(first, stop)
            spelled_at = _spelled_columns(piece, namesakes)
            yield self._read(scan, piece, spelled_at, [home[first:stop] for home in homes])

    def _read(
        self, scan: Scan, variants: Variants, spelled_at: Int64s, homes: list[Int64s]
    ) -> Calls:
        parts = []
        # Each of the store's names for the contig is read apart, as other contigs lie between.
        for points in self._by_contig(_points([spelled_at, *homes])):
            parts += scan.records(scan.columns.clip(points.start, points.stop), covering=True)
        for points in (_points([home]) for home in homes if self._infers):
            parts += scan.blocks(points, covering=True) if points else []
        records, shape = scan.merge(parts), (len(variants), len(self._samples))
        evidence, winners = np.zeros(shape, np.uint8), np.empty((*shape, 3), np.int32)
        repeats, (cell, spelling, allele) = (
            np.zeros(shape[1], np.int64),
            _spellers(records, variants, spelled_at),
        )
        offers = np.column_stack([cell, variants.spelled[spelling], allele])
        offers = offers[offers[:, 1] >= 0]
        _zygosity.claim(records.cells, offers, scan.sample_of, evidence, winners, repeats)
        if self._infers and not evidence.all():
            others = _neighbours(records, variants, cell, spelling, homes)
            _zygosity.claim(records.cells, others, scan.sample_of, evidence, winners, repeats)
        for home in homes if self._infers and not evidence.all() else ():
            columns, table = home[home >= 0], AlleleTable.of(records)
            cover_positions(records, table, columns, columns, scan.sample_of, evidence, winners)
        if self._min_gq is not None:
            called = evidence > 0
            evidence[called] *= self._are_confident(records, winners[called], self._min_gq)
        codes, totals = np.empty(shape, np.uint8), np.zeros((shape[0], 6), np.int64)
        _zygosity.classify(records.cells, records.columns[GT], evidence, winners, codes, totals)
        return Calls(variants, codes, totals, records, winners, evidence > 0, offers, repeats, scan)

    def _by_contig(self, columns: Intervals) -> Iterator[Intervals]:
        contigs = self._snapshot.contigs
        for number in np.flatnonzero(columns.overlap(contigs.offsets, contigs.stops)):
            yield columns.clip(contigs.offsets[number], contigs.stops[number])

    def _are_confident(self, records: Records, winners: Array, least: float) -> Array:
        cell, slot = (winners[:, n].astype(np.int64) for n in (0, 1))
        return CallTable(records, cell, slot, self._snapshot.contigs).reach(GQ, least)


def passes_filters(records: Records) -> Array:
    """By cell. `.` passes too."""
    filters = as_arrow_strings(records.columns[FILTER])
    return np.asarray(pc.is_in(filters, pa.array(["", "PASS"], filters.type)))


def _runs(changes: Array) -> Iterator[tuple[int, int]]:
    """`changes` says of each item but the first whether it starts a run."""
    return pairwise([0, *(np.flatnonzero(changes) + 1).tolist(), len(changes) + 1])


def _columns_on(contig: Contig, pos: Int64s) -> Int64s:
    return np.where(pos <= contig.length, contig.offset + pos - 1, -1)


def _points(columns: list[Int64s]) -> Intervals:
    starts = np.concatenate(columns)
    return Intervals.covering(starts[starts >= 0], starts[starts >= 0] + 1)


def _spelled_columns(variants: Variants, namesakes: Sequence[Contig]) -> Int64s:
    """-1 on a contig that the store no longer has."""
    pos = variants.spellings["at_pos"].to_numpy()
    columns = np.full(len(pos), -1)
    for contig in namesakes:
        here = np.asarray(compute("equal", variants.spellings["at_contig"], contig.name))
        columns[here] = contig.offset + np.minimum(pos[here], contig.length) - 1
    return columns


def _variant_cells(records: Records, columns: Int64s) -> Int64s:
    """Those that start in one of the columns, in the order of their files."""
    cells = records.cells
    is_variant = (cells["is_block"] == 0) & (cells["shift"] >= 0)
    chosen = np.flatnonzero(
        is_variant & _points([columns]).overlap(records.starts, records.starts + 1)
    )
    return chosen[np.lexsort((cells["ordinal"][chosen], cells["column"][chosen]))]


def _spellers(
    records: Records, variants: Variants, spelled_at: Int64s
) -> tuple[Int64s, Int64s, Int64s]:
    """For each ALT that is one of the spellings: its cell, that spelling, and its number."""
    chosen, spellings = _variant_cells(records, spelled_at), variants.spellings
    cells = records.cells.take(chosen)
    split = Split.of(as_arrow_strings(records.columns[ALLELES].take(chosen)))
    spans = split.spans(cells["span"] + cells["overhang"])
    spelled_spans = np.where(
        pc.starts_with(spellings["at_alt"], "<"),
        spellings["stop"].to_numpy() - spellings["column"].to_numpy(),
        pc.binary_length(spellings["at_ref"]),
    )
    places = pc.index_in(
        keys_of([cells["column"][split.record], spans], split.ref, split.alt),
        keys_of([spelled_at, spelled_spans], spellings["at_ref"], spellings["at_alt"]),
    )
    found = np.asarray(places.is_valid())
    return chosen[split.record[found]], places.drop_null().to_numpy(), split.allele[found]


def _neighbours(
    records: Records, variants: Variants, spellers: Int64s, spelling: Int64s, homes: list[Int64s]
) -> Int64s:
    """Offers of the records that start where a variant does, as written or once normalised."""
    cells, columns = [spellers], [variants.spellings["column"].to_numpy()[spelling]]
    for home in (home[home >= 0] for home in homes):
        cells.append(_variant_cells(records, home))
        columns.append(variants.columns[home.searchsorted(records.starts[cells[-1]])])
    cell, column = np.concatenate(cells), np.concatenate(columns)
    order = np.lexsort((records.cells["ordinal"][cell], records.cells["column"][cell]))
    first, stop = (variants.columns.searchsorted(column[order], side) for side in ("left", "right"))
    owner, step = expand(stop - first)
    return np.column_stack([cell[order][owner], first[owner] + step, np.zeros_like(step)])
