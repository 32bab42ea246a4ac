"""Brings the catalog up to date with the parts that it lacks, and gives new variants their ids."""

import time
from collections.abc import Callable, Iterator
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from msgspec.structs import replace

from genarray.catalog.drafts import Drafts, OutdatedError, drafting
from genarray.catalog.first_edition import renew
from genarray.catalog.genome import Reference
from genarray.catalog.index import IndexWriter, merge_runs
from genarray.catalog.outcomes import CatalogReport
from genarray.catalog.rows import in_pages, rows_at, spelling_keys, variant_keys
from genarray.catalog.spellings import SpellingReader, by_partition, whole_parts
from genarray.core.arrow import number_keys
from genarray.core.intervals import Intervals
from genarray.runtime.tuning import Tuning
from genarray.storage.log.catalog_entries import AddVariants, Catalogued
from genarray.storage.log.commits import Log
from genarray.storage.log.entries import Entry
from genarray.storage.log.extents import PartitionExtent
from genarray.storage.log.state import State
from genarray.storage.pages import pages_under


def update_catalog(
    log: Log,
    takes: Callable[[int], bool],
    tuning: Tuning,
    report: CatalogReport,
    on_step: Callable[[int, float], None] = lambda rank, fraction: None,
) -> None:
    """Does nothing for a workspace without a catalog. `takes` chooses among the ranks."""

    def lacking(state: State) -> list[list[PartitionExtent]]:
        found = whole_parts(state) if state.catalog.reference else []
        behind = (each for each in found if each.part and not state.catalog.covers(each.part))
        return by_partition(each for each in behind if takes(each.rank))

    if log.state.catalog.is_first_edition:
        renew(log, Reference(log.state.catalog), tuning)
    # Again, since compact may have merged a part meanwhile.
    while groups := log.look(lacking):
        with suppress(OutdatedError):
            update = _Update(log, tuning, report)
            for group in groups:
                update.add(group, on_step)
            merge_runs(log, tuning)


class _Update:
    def __init__(self, log: Log, tuning: Tuning, report: CatalogReport) -> None:
        self._log, self._tuning, self._report = log, tuning, report
        catalog = log.state.catalog
        self._edition, self._genome = catalog.edition, Reference(catalog)

    def add(self, group: list[PartitionExtent], on_step: Callable[[int, float], None]) -> None:
        log, rank, began = self._log, group[0].rank, time.time()
        reader = SpellingReader(log, group, self._genome)

        parts = [extent.part.commit for extent in group if extent.part]

        def steps(index: IndexWriter) -> Iterator[pa.Table]:
            for batch, fraction in reader.batches(self._tuning.step_bytes):
                index.add_records(batch)
                yield reader.spellings(batch)
                on_step(rank, fraction)

        def propose(state: State) -> list[Entry]:
            self._check_edition(state)
            return [Catalogued(parts, tallies, rank, began, time.time())]

        with drafting(log, self._tuning.page_rows, rank) as drafts:
            index = IndexWriter(log, drafts, self._tuning)
            for rows in in_pages(steps(index), self._tuning.page_rows):
                while not self._register(rows, drafts):
                    drafts.discard()
            tallies = reader.tallies()
            index.commit(parts, before=propose)
        self._report.parts += len(parts)
        # Each row partition reads all the records of a file that it has samples of.
        for tally in {each.fingerprint: each for each in tallies}.values():
            for contig, counts in tally.counts.items():
                self._report.counts.update({(contig, label): n for label, n in counts.items()})

    def _register(self, rows: pa.Table, drafts: Drafts) -> bool:
        """False if another process came first with variants that these may be."""
        self._log.look(self._check_edition)
        pages = list(self._log.state.catalog.pages)
        known = rows_at(self._log.workspace, pages, rows["column"].to_numpy())
        rows, new_ids = _with_ids(rows, known)
        if not len(rows):
            return True
        page, seen = drafts.write_page(rows), {each.path for each in pages}

        def propose(state: State) -> list[Entry]:
            self._check_edition(state)
            near = pages_under(state.catalog.pages, Intervals.of([(page.start, page.last + 1)]))
            if any(each.path not in seen for each in near):
                raise OutdatedError
            first = state.catalog.next_id
            last = first + new_ids - 1 if new_ids else page.last_id
            return [AddVariants(replace(page, first_new_id=first, last_id=last), new_ids)]

        try:
            drafts.commit(propose)
        except OutdatedError:
            if drafts.is_given_up:
                raise
            return False
        self._report.new_variants += new_ids
        return True

    def _check_edition(self, state: State) -> None:
        if state.catalog.edition != self._edition:
            raise OutdatedError


def _with_ids(rows: pa.Table, known: list[pa.Table]) -> tuple[pa.Table, int]:
    """The spellings that are not known, and the number of new variants: -1, -2 and so on."""
    ids, seen = np.zeros(len(rows), np.int64), np.full(len(rows), time.time_ns() // 10**6)
    if known:
        earlier = pa.concat_tables(known)
        is_new = ~np.asarray(pc.is_in(spelling_keys(rows), spelling_keys(earlier)))
        rows, ids, seen = rows.filter(is_new), ids[is_new], seen[is_new]
        places = pc.index_in(variant_keys(rows), variant_keys(earlier))
        ids[np.asarray(places.is_valid())] = earlier["variant_id"].take(places.drop_null())
        seen[ids > 0] = earlier["seen"].take(places.drop_null())
    numbers, firsts = number_keys(variant_keys(rows).filter(ids == 0))
    ids[ids == 0] = -1 - numbers
    return rows.append_column("variant_id", [ids]).append_column("seen", [seen]), len(firsts)
