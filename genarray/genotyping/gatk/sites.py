"""The sites that GATK genotypes, and the combined record that it starts from at each."""

import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from genarray.core.batch import FILLER, VARIANT, Records
from genarray.core.errors import GenarrayWarning, QueryError
from genarray.core.fields import GT
from genarray.core.genotypes import allele_of
from genarray.core.intervals import Int64s, Intervals, distinct
from genarray.core.ragged import MISSING, Array, expand, first_appearances
from genarray.genotyping.gatk._fit import MAX_ALLELES
from genarray.genotyping.surroundings import check_loaded
from genarray.scan.call_table import unbanded
from genarray.scan.reader import Scan
from genarray.scan.request import Request
from genarray.scan.snapshot import Snapshot
from genarray.sites._resolve import ANY_ALLELE, Evidence, OverlapPolicy
from genarray.sites.alleles import SPANNING_DELETION, Alleles, AlleleTable
from genarray.sites.batches import CELL_EXPANSION, SitePlan
from genarray.sites.combined import Combiner, cut_short
from genarray.sites.resolve import SiteBatch, StepRecords, new_sites

_OLD_STAR = "<*:DEL>"
_FORCED_IN_STEP = 2**17
# A call takes the room that a slice allows for so many, and one more for each few PLs.
_CALL_COST, _PLS_IN_CALL = 3, 4


@dataclass(frozen=True)
class GatkSites:
    forced: Intervals  # every position of these that a record covers is a site
    reference: Callable[[Int64s], Array] | None

    @property
    def is_sparse(self) -> bool:
        return not self.forced

    def step_bytes(self, scan: Scan, usual: int) -> int:
        return usual // CELL_EXPANSION if scan.has_bands else usual

    def cut(self, step: Intervals) -> Iterator[Intervals]:
        forced = self.forced & step
        ends = (forced.stops - forced.starts).cumsum()
        counts = np.arange(_FORCED_IN_STEP, forced.size, _FORCED_IN_STEP)
        within = ends.searchsorted(counts)
        cuts = forced.stops[within] - (ends[within] - counts)
        return (step.clip(*each) for each in pairwise([step.start, *cuts.tolist(), step.stop]))

    def plan(self, scan: Scan, step: Intervals) -> SitePlan:
        scan = scan.within(step)
        records = scan.records()
        if (records.cells["size"] > 1).any():
            records = unbanded(records, scan.sample_of)
        records = records.take(np.flatnonzero(records.cells["is_block"] != FILLER))
        cells, table = records.cells, _allele_table(records)
        cut_short(cells)
        starts_here = step.contain(records.starts) & (cells["shift"] == 0)
        variants = np.flatnonzero(starts_here & (cells["is_block"] == VARIANT))
        columns = of_variants = distinct(records.starts[variants])
        forced = self.forced & step
        cursor = scan.blocks(near=forced | Intervals.points(columns))
        if forced:
            rows = cursor.over(forced).rows
            covered = Intervals.covering(
                np.append(rows["column"], records.starts), np.append(rows["stop"], records.stops)
            )
            columns = distinct(
                np.append(columns, (forced & covered if covered else covered).each())
            )
        sites = new_sites(columns, columns + 1)
        sites["is_variant"][columns.searchsorted(of_variants)] = True
        own = np.flatnonzero(starts_here & Intervals.points(columns).contain(records.starts))
        own = _by_precedence(scan, records, table, own)
        site = columns.searchsorted(records.starts[own])
        refs = table.refs(records, site, own, np.zeros_like(own))
        calls = StepRecords(scan, records, table, records.columns[GT], np.zeros(len(cells), bool))
        alleles = _count_alleles(scan, records, table, variants, columns).clip(max=MAX_ALLELES)
        pls = alleles * (alleles + 1) // 2
        costs = len(scan.request.samples) * (pls // _PLS_IN_CALL + _CALL_COST)
        return SitePlan(calls, cursor, sites, refs, np.zeros(1, np.int32), [], costs)

    def resolve(self, plan: SitePlan) -> SiteBatch:
        batch = plan.resolved(OverlapPolicy.GENOMICSDB, plan.cursor.over(plan.columns))
        batch.refs = batch.refs[~_say_nothing(batch)]
        batch = Combiner(self.reference, _deletions).combined(batch)
        batch.allele_maps[batch.allele_maps == MISSING] = ANY_ALLELE  # those of an upstream MNP
        return batch


def upstream_sites(snapshot: Snapshot, request: Request) -> Intervals:
    """Those outside the columns whose REF reaches in, and those that reach them in turn."""
    columns = request.columns
    reached = columns.starts[~np.isin(columns.starts, snapshot.contigs.offsets)]
    while len(reached):
        points = Intervals.points(reached)
        check_loaded(snapshot, points, request.samples)
        records = Scan(snapshot, replace(request, columns=points, floor=0)).records()
        table, starts = AlleleTable.of(records), records.starts
        lengths = np.array([len(each.ref) for each in table.distinct], np.int64)[table.of_cell]
        is_new = (records.cells["is_block"] == VARIANT) & ~columns.contain(starts)
        reached = distinct(starts[is_new & points.overlap(starts, starts + lengths)])
        columns |= Intervals.points(reached)
    return columns - request.columns


def _by_precedence(scan: Scan, records: Records, table: AlleleTable, own: Int64s) -> Int64s:
    """By column. Of a sample's records there the last speaks, unless only an earlier has an ALT."""
    cells, starts = records.cells, records.starts
    if not cells["ordinal"][own].any():
        return own[starts[own].argsort(kind="stable")]
    call, allele = _called(records, own)
    is_alt = (allele > 0) & (allele != table.lists["any_allele"][table.of_cell[own[call]]])
    carries = np.bincount(call[is_alt], minlength=len(own)) > 0
    samples = scan.sample_of[cells["callset"][own[carries]]]
    for sample in {*samples[first_appearances([starts[own[carries]], samples])[2] > 0].tolist()}:
        warnings.warn(
            f"{scan.request.samples[sample]} calls variants in two records at one position, and "
            "only the last is genotyped; join such records with bcftools norm -m +any",
            GenarrayWarning,
            stacklevel=1,
        )
    return own[np.lexsort((-cells["ordinal"][own], ~carries, starts[own]))]


def _say_nothing(batch: SiteBatch) -> Array:
    """By ref: whether it is of an upstream SV, or of an upstream MNP that changes this base.

    GATK takes neither. By their <NON_REF>, their samples would be called hom-ref.
    """
    refs, table, found = batch.refs, batch.step.alleles, np.zeros(len(batch.refs), bool)
    upstream = np.flatnonzero(refs["evidence"] != Evidence.RECORD)
    kinds = table.of_cell[refs["cell"][upstream]]
    for kind in distinct(kinds).tolist():
        each = table.distinct[kind]
        changes = [
            (number, distance)
            for number, alt in enumerate(each.alts, 1)
            if len(alt) == len(each.ref) and alt.isalpha() and alt[1:] != each.ref[1:]
            for distance in range(1, len(alt))
            if alt[distance] != each.ref[distance]
        ]
        if each.is_symbolic:
            found[upstream[kinds == kind]] = True
        elif changes:
            chosen = upstream[kinds == kind]
            cells, columns = refs["cell"][chosen], batch.sites["column"][refs["site"][chosen]]
            call, allele = _called(batch.records, cells)
            distances = (columns - batch.records.cells["column"][cells])[call]
            for number, distance in changes:
                found[chosen[call[(allele == number) & (distances == distance)]]] = True
    return found


def _called(records: Records, cells: Int64s) -> tuple[Int64s, Array]:
    """The alleles of those cells' genotypes, each after its cell's place among them."""
    genotypes = records.columns[GT].take(cells)
    return expand(genotypes.lengths)[0], allele_of(genotypes.values)


def _allele_table(records: Records) -> AlleleTable:
    def renamed(each: Alleles) -> Alleles:
        alts = (SPANNING_DELETION if alt == _OLD_STAR else alt for alt in each.alts)
        return Alleles(each.ref, tuple(alts)) if _OLD_STAR in each.alts else each

    table = AlleleTable.of(records)
    return replace(table, distinct=[*map(renamed, table.distinct)])


def _deletions(alleles: Alleles) -> list[int]:
    return [
        number
        for number, alt in enumerate(alleles.alts, 1)
        if len(alt) < len(alleles.ref) and (alt.isalpha() or alt == SPANNING_DELETION)
    ]


def _count_alleles(
    scan: Scan, records: Records, table: AlleleTable, variants: Int64s, columns: Int64s
) -> Int64s:
    """At most how many each site has. It refuses REFs that cannot be of one genome."""
    kinds = len(table.distinct) or 1
    pairs = distinct(
        columns.searchsorted(records.starts[variants]) * kinds + table.of_cell[variants]
    )
    site, kind = np.divmod(pairs, kinds)
    alts = np.array([len(each.variant.alts) for each in table.distinct], np.int64)
    counts = np.bincount(site, alts[kind], len(columns)).astype(np.int64) + 2
    starts = np.flatnonzero(np.diff(site, prepend=-1, append=-1))
    for number in np.flatnonzero(np.diff(starts) > 1).tolist():
        first, stop = starts[number : number + 2]
        *others, longest = sorted({table.distinct[k].ref for k in kind[first:stop]}, key=len)
        for other in (each for each in others if not longest.startswith(each)):
            here = variants[records.starts[variants] == columns[site[first]]]
            names = {
                table.distinct[table.of_cell[cell]].ref: scan.request.samples[sample]
                for cell, sample in zip(
                    here, scan.sample_of[records.cells["callset"][here]], strict=True
                )
            }
            raise QueryError(
                f"at {scan.snapshot.contigs.describe(columns[site[first]])} {names[other]} has REF "
                f"{other} and {names[longest]} has {longest}; do they share a reference?"
            )
    return counts
