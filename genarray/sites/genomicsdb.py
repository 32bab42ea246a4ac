"""Records and genotypes as GenomicsDB's combined gVCF has them."""

from collections.abc import Callable, Collection
from dataclasses import dataclass

import numpy as np

from genarray.core._genotypes import Separator
from genarray.core.batch import Records
from genarray.core.fields import GQ, GT, PL
from genarray.core.genotypes import allele_of, code_of, separator_of
from genarray.core.intervals import Int64s, Intervals
from genarray.core.ragged import (
    MISSING,
    PADDING,
    Array,
    Ragged,
    decode,
    first_appearances,
)
from genarray.scan.blocks import BlockCalls, BlockCursor
from genarray.scan.reader import Scan
from genarray.scan.thresholds import uncalled
from genarray.sites._resolve import OverlapPolicy
from genarray.sites.alleles import AlleleTable
from genarray.sites.batches import CELL_EXPANSION, SitePlan, every_edge, stretches
from genarray.sites.combined import Combiner, cut_short, cutting_alleles
from genarray.sites.resolve import SiteBatch, StepRecords


@dataclass(frozen=True)
class GenomicsDb:
    """Each call speaks for all that it covers, until its sample's next one begins."""

    read: Callable[[Scan], tuple[Records, BlockCursor]]  # with one sample in each cell, in order
    reference: Callable[[Int64s], Array]
    keys: Collection[str]  # of the fields that the query asks for; no other has a say
    shows_gt: bool = True
    keeps_phase: bool = True
    least_pl: bool = False  # under a deletion, GT is that of the lowest PL
    drops_calls: bool = False
    is_sparse = False

    def step_bytes(self, scan: Scan, usual: int) -> int:
        return usual // CELL_EXPANSION if self.drops_calls or scan.has_bands else usual

    def plan(self, scan: Scan, step: Intervals) -> SitePlan:
        scan = scan.within(step)
        records, cursor = self.read(scan)
        # A telomere has no column of its own.
        records = records.take(np.flatnonzero(records.cells["shift"] == 0))
        records.columns.update({key: _without_blanks(c) for key, c in records.columns.items()})
        cells, table = records.cells, AlleleTable.of(records)
        cut_short(cells)
        is_narrow = table.cells_with(cutting_alleles) & (cells["is_block"] == 0)
        narrow = every_edge(records.starts[is_narrow], records.stops[is_narrow], step)
        # A sample's further call at one position goes to a further record.
        own = np.flatnonzero(step.contain(records.starts))
        starts = records.starts[own]
        rounds = first_appearances([starts, scan.sample_of[cells["callset"][own]]])[2]
        further = starts[rounds > 0][first_appearances([starts[rounds > 0], rounds[rounds > 0]])[1]]
        edges = [cursor.edges(step), records.starts, records.stops, narrow, further + 1]
        edges.append(scan.loaded_for.edges(step))
        sites, cuts = stretches(np.concatenate([*edges, scan.snapshot.seams.columns]), step)
        places = sites["column"].searchsorted(further)
        repeated = sites.take(places)
        repeated["is_covered"] = False
        sites = np.insert(sites, places + 1, repeated)
        site = sites["column"].searchsorted(starts) + rounds
        order = site.argsort(kind="stable")
        refs = table.refs(records, site[order], own[order], np.zeros_like(own))
        genotypes, fails = self._shown(cells, records.columns)
        calls = StepRecords(scan, records, table, genotypes, fails)
        costs = np.full(len(sites), len(scan.request.samples))
        return SitePlan(calls, cursor, sites, refs, np.zeros(1, np.int32), [], costs, cuts)

    def resolve(self, plan: SitePlan) -> SiteBatch:
        blocks = plan.cursor.over(plan.columns)
        if blocks:
            _drop_blanks(blocks)
            blocks.columns[GT] = self._shown(blocks.band(), blocks.columns)[0]
        combiner = Combiner(
            self.reference,
            reads_pl=PL in self.keys,
            reads_gt=GT in self.keys,
            least_pl=self.least_pl and self.shows_gt,
        )
        return combiner.combined(plan.resolved(OverlapPolicy.GENOMICSDB, blocks))

    def _shown(self, cells: Array, columns: dict[str, Ragged]) -> tuple[Ragged, Array]:
        """GT as the query wants it, and which calls have no reads. The cells are of one size."""
        column, size = columns[GT], int(cells["size"].max(initial=1))
        fails = np.zeros(len(cells) * size, bool)
        if GT not in self.keys or not len(column.values):
            return column, fails
        codes = column.values
        separators = np.full_like(codes, Separator.SLASH)
        if self.keeps_phase:
            separators[separator_of(codes) == Separator.PIPE] = Separator.PIPE
        separators[_first_places(column, size)] = Separator.FIRST
        alleles = allele_of(codes) if self.shows_gt else np.full_like(codes, MISSING)
        column = Ragged(column.offsets, np.where(codes < 0, codes, code_of(alleles, separators)))
        # GQ 0 and a first PL of 0 are how GATK writes a sample that has no reads.
        if self.shows_gt and GQ in self.keys and PL in self.keys:
            fails = _starts_with_zero(columns[GQ], size) & _starts_with_zero(columns[PL], size)
        return uncalled(cells, column, fails), fails


def _without_blanks(column: Ragged) -> Ragged:
    """A call whose values are all `.` does not have the field."""
    return column if column.is_text or not len(column.values) else column.where(column.has_value)


def _drop_blanks(blocks: BlockCalls) -> None:
    for key in blocks.columns.keys() - {GT}:
        planes = blocks.planes(key)
        codes = planes.view(np.int32) if planes.dtype.kind == "f" else planes
        if len(codes) and (codes[0] == MISSING).any():
            codes[:, decode(planes)[1].all(axis=0)] = PADDING


def _first_places(column: Ragged, size: int) -> Array | slice:
    """Of the calls' first values, in one band or in cells of one call."""
    return slice(size) if size > 1 else column.offsets[:-1][column.lengths > 0]


def _starts_with_zero(column: Ragged, size: int) -> Array:
    is_zero = np.zeros(len(column) * size, bool)
    if column.tokens is None:
        firsts = column.values[_first_places(column, size)]
        is_zero[np.repeat(column.lengths > 0, size)] = firsts == 0
    return is_zero
