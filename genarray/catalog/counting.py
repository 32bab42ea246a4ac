"""Stores the counts of a part.

It puts probes where the part's calls may change, has the Genotyper count them as if they were
variants, and keeps the differences. So nothing here knows what makes a zygosity.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from genarray.catalog.count_rows import (
    EXACT_KINDS,
    Kind,
    added,
    keys_for,
    new_rows,
    range_rows,
    totals_at,
)
from genarray.catalog.doubtful_records import unlisted_cells, vouched_bases
from genarray.catalog.drafts import OutdatedError, drafting
from genarray.catalog.edges import Ranges, block_ranges, contested, edges_of
from genarray.catalog.genotyper import TOTALLED_SLICES, Genotyper
from genarray.catalog.listing import Variants, distinct_variants
from genarray.catalog.reader import Catalog
from genarray.catalog.spellings import whole_parts
from genarray.core.batch import VARIANT
from genarray.core.errors import StoreError
from genarray.core.intervals import Int64s, Intervals, distinct
from genarray.core.ragged import Array, first_appearances
from genarray.runtime.tuning import Tuning
from genarray.scan.snapshot import Snapshot
from genarray.sites.as_called import step_records
from genarray.sites.grouping import fixed_lengths
from genarray.sites.resolve import StepRecords
from genarray.sites.svlen import site_svlens
from genarray.storage.log.catalog_entries import Counted, Counts
from genarray.storage.log.commits import Log
from genarray.storage.log.entries import Entry
from genarray.storage.log.extents import PartitionExtent
from genarray.storage.log.state import State
from genarray.storage.pages import page_content

_NO_SITE = 2**62  # an SVLEN that no record has
_NO_BASE = "?"
_PAGES_IN_WINDOW = 8


def count_parts(
    log: Log,
    takes: Callable[[int], bool],
    tuning: Tuning,
    on_step: Callable[[int, float], None] = lambda rank, fraction: None,
    catalogued_after: int = 0,
) -> int:
    """Those that are catalogued and have no counts, of the ranks it `takes`. Returns how many."""

    def lacking(state: State) -> list[tuple[PartitionExtent, Int64s, object]]:
        catalog = state.catalog
        found = whole_parts(state) if catalog.reference and not catalog.is_first_edition else []
        return [
            (each, each.callsets, catalog.edition)
            for each in found
            if each.part and each.part.commit not in catalog.counts and catalog.covers(each.part)
            if max(each.part.catalogued_in) > catalogued_after and takes(each.rank)
            if len(each.callsets)
        ]

    done = 0
    # Again, since compact may have merged a part meanwhile.
    while found := log.look(lacking):
        with suppress(OutdatedError):
            for extent, callsets, edition in found:
                _count(log, extent, callsets, edition, tuning, partial(on_step, extent.rank))
                done += 1
    return done


def drop_damaged_counts(log: Log, takes: Callable[[int], bool]) -> None:
    """They can be made again, unlike the ids in the other pages."""
    parts = [part.commit for part in log.state.parts if takes(part.rank)]
    for commit, counts in [(each, log.state.catalog.counts.get(each)) for each in parts]:
        try:
            for page in counts.pages if counts else ():
                page_content(log.workspace, page)
        except StoreError:
            log.commit(partial(_dropping, commit, counts))


def _dropping(part: int, counts: Counts | None, state: State) -> list[Entry]:
    return [Counted(part, None)] if state.catalog.counts.get(part) == counts else []


def _count(
    log: Log,
    extent: PartitionExtent,
    callsets: Int64s,
    edition: object,
    tuning: Tuning,
    on_step: Callable[[float], None],
) -> None:
    assert extent.part
    commit, counted = extent.part.commit, list(Intervals.points(callsets))

    def check(state: State) -> None:
        part, catalog = state.part(commit), state.catalog
        is_lacking = catalog.edition == edition and commit not in catalog.counts
        if not (is_lacking and part and state.still_stores(part, counted)):
            raise OutdatedError

    log.look(check)
    alone = Snapshot.of_callsets({log.workspace: log}, log.workspace, extent, callsets)
    counter = _PartCounter(Catalog(alone, tuning))
    with drafting(log, tuning.page_rows, extent.rank) as drafts:
        pages = drafts.write_counts(counter.steps(on_step), tuning.count_page_bytes)

        def propose(state: State) -> list[Entry]:
            check(state)
            return [Counted(commit, Counts(counted, list(counter.occupied), pages))]

        drafts.commit(propose)


class _PartCounter:
    """Of a catalog whose snapshot has one extent."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog, snapshot = catalog, catalog.snapshot
        [extent] = snapshot.committed
        self._is_per_rank, self._stored = extent.load.is_per_rank, snapshot.stored
        self._own = catalog.genome_columns(self._stored)
        self._touched = [np.empty(0, np.int64)]  # the outermost columns, and one of each contig
        load, sources = extent.load, np.zeros(len(snapshot.names), np.int64)
        samples = snapshot.roster(load).samples[extent.callsets]
        sources[samples] = snapshot.origins(load)["source"][extent.callsets]
        groups = np.unique(sources, return_inverse=True)[1] // catalog.tuning.counted_sources
        self._genotypers = [
            Genotyper(
                catalog,
                [snapshot.names[n] for n in np.flatnonzero(groups == group)],
                slices=TOTALLED_SLICES,
            )
            for group in range(groups.max() + 1)
        ]

    @property
    def occupied(self) -> Intervals:
        """Once the steps are done. It is coarse, since the log holds it."""
        genome, touched = self._catalog.genome, np.concatenate(self._touched)
        if not len(touched):
            return Intervals.of([])
        contigs = distinct(genome.locate(touched)[0])
        # With the spare columns, so that neighbouring contigs are one range.
        whole = Intervals.covering(genome.offsets[contigs], genome.stops[contigs] + 1)
        foreign = genome.columns - self._own
        return (whole - foreign).clip(touched.min(), touched.max() + 1)

    def steps(self, on_step: Callable[[float], None]) -> Iterator[pa.Table]:
        catalog, windows = self._catalog, list(self._windows())
        for done, window in enumerate(windows, 1):
            spellings = catalog.listing.spellings_in(window)
            spelled_at = catalog.spelled_columns(spellings)
            stored = catalog.store_columns(window)
            stored |= Intervals.points(spelled_at[(spelled_at >= 0) & ~stored.contain(spelled_at)])
            rows: list[pa.Table] = []
            for genotyper in self._genotypers:
                rows += self._rows(genotyper, window, stored, spellings, spelled_at)
                if sum(map(len, rows[1:])) > max(sum(map(len, rows[:1])), 4 * len(spellings)):
                    rows = [added(rows)]
            if rows:
                yield added(rows) if len(rows) > 1 else rows[0]
            on_step(done / len(windows))

    def _windows(self) -> Iterator[Intervals]:
        """Each has a step or two of any group's calls, and a few pages of the catalog."""
        catalog, plans = self._catalog, []
        for genotyper in self._genotypers:
            steps = genotyper.scan(self._stored).steps(catalog.tuning.step_bytes)
            plans.append(catalog.genome_points(np.array([each.start for each in steps][1:], int)))
        plans.append(catalog.listing.cuts(_PAGES_IN_WINDOW))
        start, stop = 0, catalog.genome.stop
        while start < stop:
            # Past the next cut, or else each cut of each group would end a window.
            ahead = (each[each.searchsorted(start, "right") + 1 :] for each in plans)
            end = min((int(each[0]) for each in ahead if len(each)), default=stop)
            if window := self._own.clip(start, end):
                yield window
            start = end

    def _rows(
        self,
        genotyper: Genotyper,
        window: Intervals,
        stored: Intervals,
        spellings: pa.Table,
        spelled_at: Int64s,
    ) -> Iterator[pa.Table]:
        catalog, scan = self._catalog, genotyper.scan(stored)
        step, cursor = step_records(scan, scan.records()), scan.blocks()
        if not (len(step.records) or cursor):
            return
        blocks = block_ranges(scan, cursor)
        near = spellings.filter(Intervals.points(step.records.starts).contain(spelled_at))
        own, cell, column = _own_variants(genotyper, step, near)

        edges = edges_of(step, blocks)
        # An edge at a contig's end is the first column of the next, so it is found from the left.
        edges = np.append(catalog.genome_points(edges), catalog.genome_points(edges - 1) + 1)
        edges = distinct(np.append(edges[window.contain(edges)], window.starts))
        probes = {
            Kind.RUN: _probes(edges, np.zeros_like(edges), np.full_like(edges, _NO_SITE)),
            **self._site_probes(step, window, cell, column),
            Kind.VARIANT: own.rows.select(["column", "stop", "ref", "alt", "svlen"]),
        }
        variants, places = _in_order(probes, own)
        totals = np.concatenate(
            [calls.totals() for calls in genotyper.calls_in(step, cursor, variants)]
        )

        ends = window.stops[window.starts.searchsorted(edges, "right") - 1]
        stops = np.minimum(np.append(edges[1:], window.stop), ends)
        rows = range_rows(Kind.RUN, edges, stops, totals[places[Kind.RUN]])
        for kind in (each for each in EXACT_KINDS if len(probes[each])):
            rest = totals[places[kind]] - totals_at(rows, probes[kind])
            rows = pa.concat_tables([rows, new_rows(kind, keys_for(kind, probes[kind]), rest)])
        is_called = totals[places[Kind.RUN]].any(axis=1) | self._are_covered(step, blocks, edges)
        self._touch(edges[is_called], stops[is_called] - 1, probes[Kind.SITE]["column"].to_numpy())
        yield added([rows, *self._exceptions(step, blocks, window, cell, column)])

    def _are_covered(self, step: StepRecords, blocks: Ranges, edges: Int64s) -> Array:
        """A call that counts for nothing may still silence that of another part."""
        starts = np.append(step.records.starts, blocks.starts)
        covered = Intervals.covering(starts, np.append(step.records.stops, blocks.stops))
        return self._catalog.genome_columns(covered).contain(edges)

    def _touch(self, *columns: Int64s) -> None:
        if len(touched := np.concatenate(columns)):
            genome = self._catalog.genome
            firsts = np.unique(genome.locate(touched)[0], return_index=True)[1]
            self._touched.append(np.append(touched[firsts], [touched.min(), touched.max()]))

    def _site_probes(
        self, step: StepRecords, window: Intervals, cell: Int64s, column: Int64s
    ) -> dict[Kind, pa.Table]:
        """For each record, as written and as normalised. `cell` and `column` are the second."""
        records = step.records
        written = np.flatnonzero(records.cells["is_block"] == VARIANT)
        at, is_known = self._catalog.in_genome_columns(records.starts[written])
        cell, column = np.append(cell, written[is_known]), np.append(column, at[is_known])
        sizes, svlens = fixed_lengths(records, step.alleles)[cell], site_svlens(records)[cell]
        is_wanted = window.contain(column) & (sizes >= 0) & (svlens >= 0)
        bases, probes = vouched_bases(step.alleles)[step.alleles.of_cell[cell]], {}
        for kind, chosen in (Kind.SITE, is_wanted), (Kind.BASE, is_wanted & (bases != ord("N"))):
            keys = [each[chosen] for each in (bases * (kind is Kind.BASE), svlens, sizes, column)]
            firsts = first_appearances(keys)[1]
            firsts = firsts[keys[-1][firsts].argsort(kind="stable")]
            base, svlen, size, start = (each[firsts] for each in keys)
            refs = [*map(chr, base.tolist())] if kind is Kind.BASE else None
            probes[kind] = _probes(start, size, svlen, refs)
        return probes

    def _exceptions(
        self, step: StepRecords, blocks: Ranges, window: Intervals, cell: Int64s, column: Int64s
    ) -> Iterator[pa.Table]:
        """The rows that say where a sum would not be what the calls give."""
        catalog, records = self._catalog, step.records
        starts = np.append(records.starts, blocks.starts)
        stops = np.append(records.stops, blocks.stops)
        beyond = Intervals.covering(starts, stops) - self._stored
        stored = contested(step, blocks)
        if self._is_per_rank:  # the next rank may have other records, or none, for those that cross
            crosses_in = starts < self._stored.start
            stored |= Intervals.covering(starts[crosses_in], stops[crosses_in])
        unsummed = catalog.genome_columns(stored) & window
        unsummed |= Intervals.points(column[stored.contain(records.starts[cell])])
        # What lies beyond is among this part's columns only under another name of its contig.
        outside = catalog.genome_columns(beyond)
        unsummed |= outside if self._is_per_rank else outside & self._own

        unlisted = records.cells.take(unlisted_cells(catalog, step))
        at, is_known = catalog.in_genome_columns(unlisted["column"])
        at, ends = at[is_known], (at + unlisted["span"])[is_known]
        are_wrong = catalog.have_wrong_refs(at)
        unsummed |= Intervals.covering(at[are_wrong], ends[are_wrong])
        is_new = window.contain(at) | ~self._own.contain(at)
        yield range_rows(Kind.UNLISTED, at[is_new], ends[is_new])
        yield range_rows(Kind.UNSUMMED, unsummed.starts, unsummed.stops)


def _own_variants(
    genotyper: Genotyper, step: StepRecords, spellings: pa.Table
) -> tuple[Variants, Int64s, Int64s]:
    """Those that the records spell; and for each such ALT, its cell and its variant's column."""
    variants = distinct_variants(spellings)
    cell, spelling, refs, _ = genotyper.spellers(step, variants)
    is_own = np.zeros(len(variants), bool)
    is_own[refs["site"]] = True
    return variants.where(is_own), cell, variants.spellings["column"].to_numpy()[spelling]


def _probes(
    columns: Int64s, sizes: Int64s, svlens: Int64s, refs: list[str] | None = None
) -> pa.Table:
    """Variants that no record has. One with a size is symbolic."""
    return pa.table(
        {
            "column": columns,
            "stop": columns + sizes.clip(1),
            "ref": pa.repeat(_NO_BASE, len(columns)) if refs is None else pa.array(refs, "string"),
            "alt": pc.if_else(sizes > 0, "<>", ""),
            "svlen": svlens,
        }
    )


def _in_order(probes: dict[Kind, pa.Table], own: Variants) -> tuple[Variants, dict[Kind, Int64s]]:
    """All as one list of variants, and each's place in it."""
    rows = pa.concat_tables(probes.values())
    order = rows["column"].to_numpy().argsort(kind="stable")
    bounds = np.cumsum([*map(len, probes.values())])[:-1]
    places = dict(zip(probes, np.split(order.argsort(), bounds), strict=True))
    spelled = np.append(places[Kind.VARIANT], -1)[own.spelled]
    return Variants(rows.take(order).combine_chunks(), own.spellings, spelled), places
