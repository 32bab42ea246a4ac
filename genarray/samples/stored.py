"""The sample table's page, of which each workspace has a copy."""

from collections.abc import Callable, Collection, Sequence
from copy import deepcopy
from dataclasses import dataclass, field

import pyarrow as pa
import pyarrow.compute as pc

from genarray.core.arrow import as_arrow_strings, in_one_piece
from genarray.core.sex_chromosomes import Pars
from genarray.samples.subsets import after_moves
from genarray.samples.table import SampleTable
from genarray.samples.values import SAMPLE
from genarray.storage.log.catalog_entries import PageRef
from genarray.storage.log.commits import Log
from genarray.storage.log.entries import Entry, SetSamples
from genarray.storage.log.extents import all_extents, live_callsets, unsettled_loads
from genarray.storage.log.state import State, TableState
from genarray.storage.log.workers import Worker
from genarray.storage.pages import read_table_page, write_table_page
from genarray.storage.segment.folders import SAMPLE_TABLE, discard


@dataclass(frozen=True)
class Change:
    """A new table, and what the log is to say of it."""

    table: SampleTable
    pars: Pars | None
    columns: list[str] = field(default_factory=list)
    dropped: list[str] = field(default_factory=list)
    origin: str = ""


def read_table(logs: Collection[Log]) -> SampleTable:
    log = _newest(logs)
    return _read(log, log.state.sample_table)


def change_table(logs: Sequence[Log], change: Callable[[SampleTable, Pars | None], Change]) -> bool:
    """Give every workspace what `change` makes of the newest table. Returns whether any differed.

    It is asked again if another process changes the table meanwhile.
    """
    has_changed = False
    while True:
        seen = {log: log.look(lambda state: deepcopy(state.sample_table)) for log in logs}
        newest = seen[home := _newest(logs)]
        old = _read(home, newest)
        new = change(old, newest.pars)
        is_same = _are_equal(new.table, old) and _listed(new.pars) == newest.pars
        edition = newest.edition + (not is_same)
        # A copy that a killed process left behind is brought up to date.
        behind = [log for log in logs if seen[log].edition < edition]
        has_changed |= bool(behind)
        if all(_commit(log, seen[log], new, edition) for log in behind):
            return has_changed


def purge_table(log: Log) -> tuple[list[PageRef], list[PageRef]]:
    """Write it anew if its page has a name that the store has lost. Returns the old and the new."""
    while (seen := log.look(lambda state: deepcopy(state.sample_table))).page:
        table, present = _read(log, seen), log.look(_present)
        if present is not None:
            table = table.where(pc.is_in(table.texts[SAMPLE], present))
        if not seen.moves and len(table) == seen.page.rows:
            break
        if _commit(log, seen, Change(table, seen.pars), seen.edition):
            return [seen.page], list(filter(None, [log.state.sample_table.page]))
    return [], []


def _present(state: State) -> pa.Array | None:
    """The samples that it has or may get back. None if another workspace may have more."""
    extents = all_extents(state, doubted=unsettled_loads(state))
    if not all(each.here for load in state.loads.values() for each in load.partitions):
        return None
    return as_arrow_strings(live_callsets(extents).names).cast(pa.string())


def _newest(logs: Collection[Log]) -> Log:
    return max(logs, key=lambda log: log.state.sample_table.edition)


def _read(log: Log, stored: TableState) -> SampleTable:
    if not stored.page:
        return SampleTable.blank()
    rows = read_table_page(log.workspace, stored.page)
    texts = {name: in_one_piece(rows[name]) for name in rows.column_names}
    return after_moves(SampleTable(texts), stored.moves)


def _are_equal(one: SampleTable, other: SampleTable) -> bool:
    return bool(pa.table(one.texts).equals(pa.table(other.texts)))


def _listed(pars: Pars | None) -> dict[str, list[tuple[int, int]]] | None:
    return None if pars is None else {key: list(regions) for key, regions in pars.items()}


def _commit(log: Log, seen: TableState, new: Change, edition: int) -> bool:
    """False if the table is no longer as it was `seen`."""
    with Worker(log.workspace, "samples", 0, SAMPLE_TABLE) as worker:
        worker.tells_why, page = False, None
        if new.table.columns:
            page = write_table_page(log.workspace, worker.id, pa.table(new.table.texts))
        entry = SetSamples(page, edition, _listed(new.pars), new.columns, new.dropped, new.origin)

        def propose(state: State) -> list[Entry]:
            return [entry] if state.sample_table == seen and worker.id not in log.given_up else []

        if not (is_done := bool(log.commit(propose))) and page:
            discard(log.workspace, page)
        return is_done
