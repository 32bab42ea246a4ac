"""Which row a sample's name has, or is to get."""

import numpy as np

from genarray.core.callsets import Callset, Callsets, Source
from genarray.core.errors import ConfigError, ConflictError, abridged
from genarray.core.intervals import Int64s
from genarray.genomicsdb.config.settings import Loader
from genarray.ingest.diagnostics import warn_of
from genarray.storage.log.commits import Log
from genarray.storage.log.entries import Begin, Entry, Reserve
from genarray.storage.log.extents import all_extents, live_callsets, pending_extents
from genarray.storage.log.state import State
from genarray.storage.log.tables import joined

NO_ROW = -1


def rows_in(known: Callsets, given: Callsets) -> Int64s:
    """For each of the given, the row that its name has last among the known, or NO_ROW."""
    latest_first = known.take(np.flatnonzero(known.among(given, "name"))[::-1])
    return np.append(latest_first.rows, NO_ROW)[given.find_in(latest_first, "name")]


def known_rows(given: Callsets, held: Callsets, listed: Callsets, state: State) -> Int64s:
    """By what the store holds, else by what is reserved, else by what the names once had."""
    rows = rows_in(held, given)
    if state.reserved:
        reserved = _table(state.reserved)
        # A load that states its rows may have taken one since.
        is_lost = reserved.among(held, "row") | reserved.on_rows(state.removed)
        rows = np.where(rows < 0, rows_in(reserved.where(~is_lost), given), rows)
    if (lapsed := rows < 0).any():
        rows[lapsed] = _lapsed_rows(given.where(lapsed), held, listed, state)
    return rows


def with_new_rows(given: Callsets, rows: Int64s, listed: Callsets, state: State) -> Int64s:
    """The names that have none get the next that are free, in the order in which they come."""
    rows, firsts = rows.copy(), given.find_in(given, "name")
    new = np.flatnonzero((rows < 0) & (firsts == np.arange(len(given))))
    rows[new] = max(int(listed.rows.max(initial=-1)) + 1, state.free_row) + np.arange(len(new))
    return rows[firsts]


def reserve_rows(
    loader: Loader, rank: int, names: list[str], stated: dict[str, int]
) -> dict[str, int]:
    """A row for each name, which any other rank that asks for the name gets too.

    `stated` are the rows that the caller has chosen for other samples.
    """
    log = Log(loader.partitions[rank].workspace)
    # Sorted, so that the rows do not depend on which rank comes first.
    given = _table(dict.fromkeys(sorted(names), NO_ROW))
    listed = Callsets.concatenate([loader.callsets, _table(stated)])
    found: dict[str, int] = {}

    def propose(state: State) -> list[Entry]:
        held = live_callsets(all_extents(state))
        rows = _as_other_ranks_had_them(given, known_rows(given, held, listed, state), log, state)
        _check_can_be_chosen(loader, given.where(rows < 0))
        rows = with_new_rows(given, rows, listed, state)
        found.update(zip(given.names.texts(), rows.tolist(), strict=True))
        is_new = ~np.isin(rows, held.rows) & ~np.isin(rows, [*state.removed])
        new = {name: found[name] for name in given.where(is_new).names.texts()}
        new = {name: row for name, row in new.items() if state.reserved.get(name) != row}
        return [Reserve(new)] if new else []

    log.look(propose)
    # Warnings may be set to raise, and must then leave nothing committed.
    warn_of(reused_name_notes(_table(found), log.state))
    log.commit(propose)
    return found


def reused_name_notes(given: Callsets, state: State) -> list[str]:
    histories = state.histories.values()
    former = (name for history in histories for name in (history.name, *history.former_names))
    new = given.where(given.named(former) & (given.rows >= state.free_row)).names.text_set()
    return [
        f"{name} is added as a new sample; the store's earlier {name} was "
        + ("removed" if history.is_removed else f"renamed to {history.name}")
        for history in histories
        for name in new.intersection([history.name, *history.former_names])
    ]


def _table(rows: dict[str, int]) -> Callsets:
    return Callsets.of([Callset(name, row, 0, 0) for name, row in rows.items()], [Source("")])


def _check_can_be_chosen(loader: Loader, new: Callsets) -> None:
    if new and loader.partitions[0].rows:
        reason = "its partitions are ranges of rows"
    elif new and len({partition.workspace for partition in loader.partitions}) > 1:
        reason = "its ranks have no workspace in common, in which to agree"
    else:
        return
    raise ConfigError(
        f"{loader.origin}: no rows can be chosen for {abridged(new.names.texts())}, as {reason}; "
        "give their row_idx, in sample_index_to_info or the callset file"
    )


def _as_other_ranks_had_them(given: Callsets, rows: Int64s, log: Log, state: State) -> Int64s:
    """A sample may have been renamed or removed since the import's first ranks ran."""
    unfinished = {extent.load.id: extent.load for extent in pending_extents(state)}
    for load in unfinished.values():
        if not (load.callsets.are("stream") & load.callsets.on_rows(state.histories)).any():
            continue
        entries = log.files.commit(state.began[load.id]).entries
        for then in (each.load.callsets for each in entries if isinstance(each, Begin)):
            renamed = then.where(~then.among(load.callsets, "name", "row"))
            theirs = rows_in(renamed, given)
            if doubtful := given.where((theirs >= 0) & (rows >= 0) & (theirs != rows)):
                raise ConflictError(
                    f"{abridged(doubtful.names.texts())} named another sample when this import's "
                    f"first ranks wrote to {log.workspace}; give the row_idx of the one meant"
                )
            theirs = rows_in(then.where(then.on_rows(state.histories)), given)
            rows = np.where(rows < 0, theirs, rows)
    return rows


def _lapsed_rows(given: Callsets, held: Callsets, listed: Callsets, state: State) -> Int64s:
    """A row stays with its name even if that load was aborted or erased.

    The log outranks the JSON.
    """
    tables = [joined(load.table for load in state.loads.values()).live, listed]
    rows = np.concatenate([each.rows[each.among(given, "name")] for each in tables])
    if not len(rows):
        return np.full(len(given), NO_ROW, np.int64)
    taken = [*state.removed, *state.reserved.values()]
    rows = rows[~np.isin(rows, held.rows) & ~np.isin(rows, taken)]
    known = Callsets.concatenate([each.where(np.isin(each.rows, rows)) for each in tables])
    latest_first = known.take(np.arange(len(known))[::-1])
    owners = known.find_in(latest_first, "row")[known.is_first("row")]
    return rows_in(latest_first.take(owners), given)
