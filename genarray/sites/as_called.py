"""Sites and genotypes as the samples' own calls have them: the rules of docs/genotypes.md."""

import enum
import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from genarray.core.batch import ANY_ALLELES, BLOCK, VARIANT, Records, true_lengths
from genarray.core.contigs import COLUMN_LIMIT
from genarray.core.errors import GenarrayWarning
from genarray.core.fields import END, END_FIELD, GT, GT_FIELD, LAA, SVLEN, Field
from genarray.core.genotypes import allele_of
from genarray.core.intervals import Int64s, Intervals, distinct
from genarray.core.ragged import Array, expand, offsets_of
from genarray.scan.blocks import BlockCalls, BlockCursor
from genarray.scan.call_table import CallTable, record_numbers, unbanded
from genarray.scan.reader import Scan
from genarray.scan.request import Request, unloaded
from genarray.scan.snapshot import Snapshot
from genarray.scan.thresholds import evidence_fields, uncalled
from genarray.sites import _resolve
from genarray.sites._resolve import ANY_ALLELE, OverlapPolicy
from genarray.sites.alleles import SPANNING_DELETION, Alleles, AlleleTable
from genarray.sites.bases import bases_in_refs, first_bases
from genarray.sites.batches import CELL_EXPANSION, SitePlan, every_edge, stretches
from genarray.sites.grouping import Grouping, group_records
from genarray.sites.recount import FILE_COUNTS, recounted
from genarray.sites.remap import local_number
from genarray.sites.resolve import SiteBatch, StepRecords, new_sites

# A call in a band takes this many times less memory than one in a cell of its own.
_BAND_SAVING = 16
_CALLS_IN_CELL = 32  # a cell's own columns take the room of this many calls
_MOST_PACKING_GAIN = 32
_VALUES_IN_CALL = 16


class Coverage(enum.Enum):
    """What is a site, besides the positions at which variant records start."""

    VARIANTS = enum.auto()
    POSITIONS = enum.auto()  # every other column
    GVCF = enum.auto()  # every stretch between them over which the same calls speak


def as_called_scan(
    snapshot: Snapshot,
    request: Request,
    fields: list[Field],
    texts: tuple[str, ...] = (),
    bases: bool = False,
) -> Scan:
    """With all that the rules read, besides those fields."""
    known = snapshot.fields
    needed = [GT_FIELD, *request.thresholds.fields(known)]
    if SVLEN in known:
        needed.append(known[SVLEN])
    if LAA in known and any(local_number(field, known) for field in fields):
        needed.append(known[LAA])
    of_blocks = [known.get(END, END_FIELD), *evidence_fields(known)]
    return Scan(snapshot, request, [*needed, *fields], texts, of_blocks, bases)


def step_records(scan: Scan, records: Records) -> StepRecords:
    table = AlleleTable.of(records)
    _mark_star_blocks(scan, records, table)
    thresholds, genotypes = scan.request.thresholds, records.columns[GT]
    fails = thresholds.failures(records.cells, records.columns)
    if thresholds.can_fail(records.cells):
        genotypes = uncalled(records.cells, genotypes, fails)
    if any(field.key in FILE_COUNTS for field in scan.request.fields.values()):
        records = recounted(records, scan, np.zeros_like(fails))
    return StepRecords(scan, records, table, genotypes, fails)


def masked_blocks(scan: Scan, cursor: BlockCursor, columns: Intervals) -> BlockCalls:
    return masked(scan, cursor.over(columns))


def masked(scan: Scan, blocks: BlockCalls) -> BlockCalls:
    if blocks:
        fails = scan.request.thresholds.failures(blocks.band(), blocks.columns)
        blocks.columns[GT] = uncalled(blocks.band(), blocks.columns[GT], fails)
    return blocks


@dataclass(frozen=True)
class AsCalled:
    coverage: Coverage = Coverage.VARIANTS
    is_streamed: bool = True  # a caller that keeps everything anyway gets fewer and larger batches
    reference: Callable[[Int64s], Array] | None = None  # gives the bases of a gVCF's columns
    is_filtered: bool = False  # by an expression, which may unpack every genotype

    @property
    def is_sparse(self) -> bool:
        return self.coverage is Coverage.VARIANTS

    def step_bytes(self, scan: Scan, usual: int) -> int:
        unbands = self.coverage is Coverage.GVCF and scan.has_bands
        return usual // CELL_EXPANSION if unbands else usual * self._packing_gain(scan)

    def plan(self, scan: Scan, step: Intervals) -> SitePlan:
        calls, columns = self._read(scan, step), step
        beyond: list[SitePlan] = []
        if not scan.request.starts_inside:
            starts = calls.records.starts[calls.records.cells["is_block"] == VARIANT]
            is_earlier = (starts >= scan.floor_of(step)) & ~scan.request.columns.contain(starts)
            # Such a site needs the other samples' calls at its own position.
            earlier, seams = _loaded(scan, starts[is_earlier]), scan.snapshot.seams.columns
            sides = seams.searchsorted(earlier, "right")
            for side in distinct(sides).tolist():
                points = Intervals.points(earlier[sides == side])
                if side == seams.searchsorted(step.start, "right"):
                    columns |= points
                    calls = self._read(scan, columns)
                else:
                    only_variants = replace(self, coverage=Coverage.VARIANTS)
                    beyond.append(only_variants._planned(self._read(scan, points), points, step))
        return replace(self._planned(calls, columns, step), earlier=tuple(beyond))

    def _planned(self, calls: StepRecords, columns: Intervals, step: Intervals) -> SitePlan:
        """The sites that start in the columns, and overlap the step."""
        records = calls.records
        is_variant = (records.cells["is_block"] == VARIANT) & columns.contain(records.starts)
        grouping = group_records(records, calls.alleles, np.flatnonzero(is_variant))
        sites, own, allele_maps = _variant_sites(calls, grouping, step)
        cursor = calls.scan.blocks(
            near=Intervals.points(sites["column"]) if self.is_sparse else None
        )
        cuts: tuple[int, ...] = ()
        if self.coverage is Coverage.GVCF:
            edges = cursor.edges(step), _edges(calls, step), calls.scan.snapshot.seams.columns
            bounds = calls.scan.loaded_for.edges(step)
            others, cuts = stretches(np.concatenate([*edges, bounds]), step)
            sites = _with_others(sites, own, others)
        elif self.coverage is Coverage.POSITIONS:
            sites = _with_others(sites, own, new_sites(step.each(), step.each() + 1))
        costs = self._costs(calls.scan, sites, own, records)
        return SitePlan(calls, cursor, sites, own, allele_maps, grouping.layouts, costs, cuts)

    def resolve(self, plan: SitePlan) -> SiteBatch:
        blocks = masked_blocks(plan.step.scan, plan.cursor, plan.columns)
        batch = plan.resolved(OverlapPolicy.AS_CALLED, blocks)
        self._set_alleles(batch, plan.layouts)
        return batch

    def _read(self, whole: Scan, columns: Intervals) -> StepRecords:
        scan = whole.within(columns)
        records = scan.records()
        if self.coverage is Coverage.GVCF:
            records = unbanded(records, scan.sample_of)
        return step_records(scan, records)

    def _packing_gain(self, scan: Scan) -> int:
        """How many times as much can be read at once, where only packed genotypes are."""
        if self.is_streamed or self.is_filtered:
            return 1
        return min(max(scan.packed_band // _CALLS_IN_CELL, 1), _MOST_PACKING_GAIN)

    def _costs(self, scan: Scan, sites: Array, own: Array, records: Records) -> Int64s:
        costs = np.full(len(sites), len(scan.request.samples))
        if not self.is_streamed:
            banded = scan.chosen_counts(records.cells.take(own["cell"])) - 1
            saving = _BAND_SAVING * self._packing_gain(scan)
            saved = np.bincount(own["site"], banded * (1 - 1 / saving), len(sites))
            costs -= saved.astype(np.int64)
        numbers = {field.number for field in scan.fields.values()}
        values = sites["allele_count"].astype(np.int64) * bool(numbers & {"A", "R", "G"})
        if "G" in numbers:
            values = values * (values + 1) // 2
        return np.asarray(costs * (values // _VALUES_IN_CALL + 1))

    def _set_alleles(self, batch: SiteBatch, layouts: list[Alleles]) -> None:
        """`*` and <NON_REF> follow the ALTs where they are needed."""
        layout = batch.sites["layout"].astype(np.int64)
        calls_star, callers = np.zeros(len(batch), np.uint8), np.full(len(batch), -1)
        _resolve.find_callers(batch, calls_star, callers)
        if self.coverage is Coverage.GVCF:
            any_allele = batch.has_any_allele.astype(np.int64)
        else:
            any_allele = _called_any_alleles(batch, callers)
        if len(others := np.flatnonzero(batch.sites["is_variant"] == 0)):
            bases = first_bases(batch, bases_in_refs(batch), self.reference)
            layout[others] = len(layouts) + bases[others]
        keys = (layout * 2 + calls_star) * 3 + any_allele
        is_used = np.bincount(keys) > 0
        number, extras = np.divmod(np.flatnonzero(is_used), 6)
        count = len(layouts)
        texts = [layouts[n].texts if n < count else (chr(n - count),) for n in number.tolist()]
        for at in np.flatnonzero(extras).tolist():
            has_star, spelling = divmod(int(extras[at]), 3)
            star = [SPANNING_DELETION] * (has_star and SPANNING_DELETION not in texts[at][1:])
            texts[at] = (*texts[at], *star, *ANY_ALLELES[spelling - 1 : spelling])
        batch.set_alleles(texts, is_used.cumsum()[keys] - 1)


def _called_any_alleles(batch: SiteBatch, callers: Int64s) -> Int64s:
    """By site: 0, or 1 plus the place in ANY_ALLELES of the one that a genotype calls."""
    spellings, blocks, table = np.zeros(len(batch), np.int64), batch.blocks, batch.step.alleles
    if (allele_of(blocks.columns[GT].values) > 0).any():
        of_shape = np.array([("", *ANY_ALLELES).index(each.alt) for each in blocks.shapes])
        of_block = of_shape[blocks.rows["shape"]] * (allele_of(blocks.planes(GT)) > 0).any(axis=0)
        spellings = np.append(of_block, 0)[batch.block_of].max(axis=0)
    for site in np.flatnonzero(callers >= 0):
        caller = table.distinct[table.of_cell[callers[site]]]
        spellings[site] = 1 + ANY_ALLELES.index(caller.alts[caller.any_index - 1])
    return spellings


def _mark_star_blocks(scan: Scan, records: Records, table: AlleleTable) -> None:
    """Octopus writes `*` where other callers write <NON_REF>. A load stores those as variants."""
    if not table.has_star:
        return
    chosen = np.flatnonzero(table.cells_with(lambda each: each.alts == (SPANNING_DELETION,)))
    if not len(chosen):
        return
    cells = records.cells.take(chosen)
    cell, slot = expand(cells["size"])
    genotypes = CallTable(records, chosen[cell], slot, scan.snapshot.contigs).genotypes()
    calling = expand(genotypes.lengths)[0][allele_of(genotypes.values) > 0]
    calling = calling[scan.sample_of[cells["callset"][cell[calling]] + slot[calling]] >= 0]
    record = record_numbers(cells, scan.origins)[0]
    in_file = scan.origins["samples"][cells["callset"]]
    is_block = (in_file == 1) | ((in_file > 1) & (records.columns[END].lengths[chosen] > 0))
    is_block &= ~np.isin(record, record[cell[calling]]) & (cells["is_block"] == VARIANT)
    records.cells["is_block"][chosen[is_block]] = BLOCK


def _variant_sites(
    calls: StepRecords, grouping: Grouping, step: Intervals
) -> tuple[Array, Array, Array]:
    """Those that overlap the step, their records' refs, and the refs' allele maps."""
    table, layouts = calls.alleles, grouping.layouts
    cells, columns = calls.records.cells.take(grouping.cells), grouping.places >> 2
    lengths, reach = np.ones(len(columns), np.int64), columns + 1
    np.maximum.at(lengths, grouping.site_of_cell, true_lengths(cells))
    np.maximum.at(reach, grouping.site_of_cell, cells["column"] + cells["span"])
    sites = new_sites(columns, columns + lengths)
    for name in "position", "stop":
        sites[name] += (grouping.places & 3) - 1
    sites["is_variant"], sites["layout"] = True, grouping.layout_of_site
    sites["allele_count"] = np.array([len(each.alts) + 1 for each in layouts])[sites["layout"]]

    is_kept = step.overlap(columns, reach)
    order = grouping.site_of_cell.argsort(kind="stable")
    order = order[is_kept[grouping.site_of_cell[order]]]
    site, cell = grouping.site_of_cell[order], grouping.cells[order]
    layout, kind = grouping.layout_of_site[site], table.of_cell[cell]
    # Most records have just their site's alleles, and share the first map, which changes none.
    moved = (layout != grouping.own_layouts[kind]) | (table.lists["any_allele"][kind] > 0)
    pairs = layout[moved] * len(table.distinct) + kind[moved]
    pairs, pair_of_cell = np.unique(pairs, return_inverse=True)
    numbers = cache(lambda layout: _alt_numbers(layouts[layout]))
    maps = [[*range(table.lists["count"].max(initial=0))]]
    for number, own in np.column_stack(np.divmod(pairs, len(table.distinct) or 1)).tolist():
        alts = table.distinct[own].extended(layouts[number].ref)
        maps.append([0, *(numbers(number).get(alt, ANY_ALLELE) for alt in alts)])
    starts = np.zeros(len(cell), np.int64)
    starts[moved] = offsets_of(np.array([*map(len, maps)], np.int64))[pair_of_cell + 1]
    refs = table.refs(calls.records, is_kept.cumsum()[site] - 1, cell, starts)
    allele_maps = np.array([number for each in maps for number in each], np.int32)
    return sites.compress(is_kept), refs, allele_maps


def _alt_numbers(site: Alleles) -> dict[str, int]:
    """The first of two equal ALTs takes both."""
    return {alt: number for number, alt in reversed([*enumerate(site.alts, 1)])}


def _with_others(sites: Array, own: Array, others: Array) -> Array:
    """Those at positions that have no variant site, put in their places. `own` is renumbered."""
    taken = sites["column"][sites["position"] == sites["column"]]
    others = others[~Intervals.points(taken).contain(others["column"])]
    places = others["column"].searchsorted(sites["column"] + (sites["position"] > sites["column"]))
    own["site"] += places[own["site"]]
    return np.insert(others, places, sites)


def _edges(calls: StepRecords, step: Intervals) -> Int64s:
    """Where one of these records, which have one sample each, may begin or cease to speak."""
    records, table = calls.records, calls.alleles
    lists, origins = table.lists.take(table.of_cell), records.starts + records.cells["shift"]
    variants = np.flatnonzero(records.cells["is_block"] == VARIANT)
    vouched = np.minimum(origins + lists["vouched"], records.stops)[variants]
    cell, allele = expand(records.columns[GT].lengths)[0], allele_of(records.columns[GT].values)
    is_alt = (allele > 0) & (allele < lists["count"][cell])
    is_alt &= records.cells["is_block"][cell] == VARIANT
    cell, carried = cell[is_alt], table.alleles.take(lists["first"][cell[is_alt]] + allele[is_alt])
    is_of_bases = carried["deleted_to"] < COLUMN_LIMIT
    starts = origins[cell] + carried["deleted_from"]
    stops = np.minimum(origins[cell] + carried["deleted_to"], records.stops[cell])
    deleted = every_edge(starts[is_of_bases], stops[is_of_bases], step)
    seconds = records.starts[variants] + 1
    return np.concatenate([records.starts, records.stops, seconds, vouched, deleted])


def _loaded(scan: Scan, starts: Int64s) -> Int64s:
    """Those columns that are loaded for every sample. At the others, a site would lack calls."""
    if not len(starts):
        return starts
    snapshot, points = scan.snapshot, Intervals.points(starts)
    for extent, needed, _ in unloaded(snapshot, points, scan.request.samples):
        starts = starts[~needed.contain(starts)]
        warnings.warn(
            f"left out the site at {snapshot.contigs.describe(needed.start)}, which "
            f"reaches the region but belongs to rank {extent.rank}, not loaded here",
            GenarrayWarning,
            stacklevel=2,
        )
    return starts
