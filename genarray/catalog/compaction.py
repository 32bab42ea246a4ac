"""Rewrites the catalog's pages: to merge them, or to forget variants that nobody has."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from genarray.catalog.drafts import Drafts, OutdatedError, drafting
from genarray.catalog.genome import Reference
from genarray.catalog.rows import distinct_spellings, rows_at, spelling_keys
from genarray.catalog.spellings import SpellingReader, by_partition, whole_parts
from genarray.core.errors import IncompleteError
from genarray.core.intervals import Intervals
from genarray.runtime.tuning import Tuning
from genarray.storage.log.catalog_entries import Counted, PageRef, Pruned, SwapPages
from genarray.storage.log.commits import Log
from genarray.storage.log.entries import Entry
from genarray.storage.log.extents import PartitionExtent
from genarray.storage.log.state import State
from genarray.storage.pages import read_page

_MOST_PAGES = 16  # merged at once


def merge_pages(log: Log, tuning: Tuning) -> Iterator[tuple[list[PageRef], list[PageRef]]]:
    """Until no two of the variants' pages overlap, nor two of one annotation's. Gives each swap."""
    for name in log.look(lambda state: [None, *state.catalog.annotations]):
        while group := _to_merge(log.state.catalog.pages_of(name), tuning.page_rows):
            with suppress(OutdatedError), drafting(log, tuning.page_rows) as drafts:
                rows = pa.concat_tables(read_page(log.workspace, page) for page in group)
                if name is None:
                    rows = distinct_spellings(rows)
                swap = SwapPages([page.path for page in group], drafts.write([rows]), name)
                drafts.commit(partial(_if_still_there, swap))
                yield group, swap.new


def _to_merge(pages: Sequence[PageRef], page_rows: int) -> list[PageRef]:
    """The leftmost ones that overlap, or that are small enough to share a page."""
    group: list[PageRef] = []
    for page in sorted(pages, key=lambda page: (page.start, page.last)):
        overlaps = any(each.last >= page.start for each in group)
        fits = sum(each.rows for each in group) + page.rows <= page_rows
        if len(group) < _MOST_PAGES and (overlaps or fits):
            group.append(page)
        elif len(group) > 1:
            break
        else:
            group = [page]
    return group if len(group) > 1 else []


def _if_still_there(swap: SwapPages, state: State) -> list[Entry]:
    if {*swap.old} - {page.path for page in state.catalog.pages_of(swap.annotation)}:
        raise OutdatedError
    return [swap]


def prune(log: Log, tuning: Tuning) -> None:
    """Keep only the spellings that the records of present samples have."""
    while True:
        with suppress(OutdatedError), drafting(log, tuning.page_rows) as drafts:
            return _prune(log, tuning, drafts)


def _prune(log: Log, tuning: Tuning, drafts: Drafts) -> None:
    found, catalog = log.look(whole_parts), log.state.catalog
    if not all(extent.part and catalog.covers(extent.part) for extent in found):
        raise IncompleteError(
            "cannot prune a catalog that is behind; run this again after the load"
        )
    genome, before, kept = Reference(catalog), _basis(log.state), list[PageRef]()

    def used(group: list[PartitionExtent]) -> Iterator[pa.Table]:
        reader = SpellingReader(log, group, genome)
        for rows in (reader.spellings(batch) for batch, _ in reader.batches(tuning.step_bytes)):
            for known in rows_at(log.workspace, catalog.pages, rows["column"].to_numpy()):
                yield known.filter(pc.is_in(spelling_keys(known), spelling_keys(rows)))

    def of_kept(pages: list[PageRef]) -> Iterator[pa.Table]:
        for rows in (read_page(log.workspace, page) for page in pages):
            for known in rows_at(log.workspace, kept, rows["column"].to_numpy()):
                yield rows.filter(pc.is_in(rows["variant_id"], known["variant_id"]))

    for group in by_partition(found):
        kept += drafts.write(used(group))
    swaps = [SwapPages([page.path for page in catalog.pages], kept)]
    for name, annotation in catalog.annotations.items():
        pages = drafts.write(of_kept(annotation.pages))
        swaps.append(SwapPages([page.path for page in annotation.pages], pages, name))

    def propose(state: State) -> list[Entry]:
        if _basis(state) != before:
            raise OutdatedError
        present = {extent.part.commit: extent.callsets for extent in found if extent.part}
        # Without its spellings, a hidden sample can no longer be taken off the counts.
        dropped = [
            Counted(part, None)
            for part, counts in state.catalog.counts.items()
            if part not in present
            or Intervals.of(counts.callsets) - Intervals.points(present[part])
        ]
        return [*swaps, *dropped, Pruned([*present])]

    drafts.commit(propose)


def _basis(state: State) -> object:
    return state.catalog.defined_in, state.catalog.all_pages().keys()
